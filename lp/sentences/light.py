"""A plain recipe on ONNX Runtime, which needs no PyTorch."""

import json
import os
import sys
from collections import defaultdict
from importlib.util import find_spec
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, cast

import numpy as np

from lp.runtime.extras import require
from lp.runtime.progress import Progress
from lp.runtime.threads import map_tasks

from .recipes import Recipe

if TYPE_CHECKING:
    from tokenizers import Encoding

_BATCH = 32


class _Tokenizer(Protocol):
    def encode(self, text: str, /) -> Encoding: ...


def is_installed() -> bool:
    return find_spec("onnxruntime") is not None


def require_runtime() -> None:
    if sys.version_info >= (3, 15) and not is_installed():
        raise ModuleNotFoundError(
            "a sentence encoder needs onnxruntime, which has no build for Python 3.15: "
            'use Python 3.14, or the encoder "lsa"',
            name="onnxruntime",
        )
    require("a sentence encoder", "intents", "onnxruntime", "tokenizers")


class LightRunner:
    def __init__(self, model: Path, tokenizer: str, recipe: Recipe, prompt: str) -> None:
        """`tokenizer` is the text of tokenizer.json."""
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime
        from tokenizers import Tokenizer

        self.most_tokens = recipe.most_tokens
        self._first_token = recipe.first_token
        self._prompt = prompt
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # batches run side by side, and no idle thread spins
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        self._inputs = [argument.name for argument in self._session.get_inputs()]

        # transformers holds tokenizers at 0.23, which shares its JSON with 1.0 but not its calls.
        cut = {"max_length": self.most_tokens, "strategy": "LongestFirst", "stride": 0}
        settings = json.loads(tokenizer) | {"padding": None, "truncation": cut}
        read = Tokenizer.from_str(json.dumps(settings))
        self._tokenizer = cast(_Tokenizer, read.compile() if hasattr(read, "compile") else read)

    def vectors(self, texts: list[str], threads: int, progress: Progress) -> np.ndarray:
        """A batch holds texts of one length, so nothing is padded."""
        tokens = [self._tokenizer.encode(self._prompt + text).ids for text in texts]
        by_length = defaultdict(list)
        for row, ids in enumerate(tokens):
            by_length[len(ids)].append(row)
        batches = [
            batch for rows in by_length.values() for batch in batched(rows, _BATCH, strict=False)
        ]

        def encode(rows: tuple[int, ...]) -> np.ndarray:
            progress.advance(len(rows))
            return self._pooled(np.array([tokens[row] for row in rows], np.int64))

        vectors = np.vstack(map_tasks(encode, batches, threads))
        return vectors[np.concatenate(batches).argsort()]

    def _pooled(self, ids: np.ndarray) -> np.ndarray:
        given = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        states = self._session.run(None, {name: given[name] for name in self._inputs})[0]
        if states.ndim == 2:  # the model does its own pooling
            return states
        return states[:, 0].copy() if self._first_token else states.mean(axis=1)
