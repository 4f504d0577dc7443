"""Utterances to unit vectors: a pretrained sentence encoder on ONNX Runtime, beside LSA."""

import json
import os
import sys
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from importlib.util import find_spec
from itertools import batched
from pathlib import Path
from typing import Self

import numpy as np
from sklearn.preprocessing import normalize

from lp.apps.text import LSA
from lp.runtime.extras import require
from lp.runtime.progress import Progress
from lp.runtime.threads import map_tasks

from .storage import Json

DEFAULT = "Xenova/all-MiniLM-L6-v2"
MOST_TOKENS = 256
_MOST_CHARACTERS = 32 * MOST_TOKENS
_BATCH = 32
_MODEL_FILES = ("onnx/model.onnx", "model.onnx")
# Its vector is saved with a model, to tell later whether an encoder is the same one.
_PROBE = "Where is my card? It should have arrived on Friday."
_LSA_DIMENSIONS = 400
_LSA_SHARE = 0.4  # its weight beside a pretrained encoder, which may not know the key words


def _download(name: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    files = [*_MODEL_FILES, "tokenizer.json", "1_Pooling/config.json"]
    try:
        model = try_to_load_from_cache(name, _MODEL_FILES[0], revision=revision)
        tokens = try_to_load_from_cache(name, "tokenizer.json", revision=revision)
        if isinstance(model, str) and isinstance(tokens, str):  # the hub need not be asked again
            return Path(tokens).parent
        return Path(snapshot_download(name, revision=revision, allow_patterns=files))
    except Exception as error:  # the hub's errors share no narrower base
        raise OSError(
            f"the encoder {name!r} is no folder, and the model hub did not give it "
            f'({str(error).strip().splitlines()[0]}). The encoder "lsa" needs no download.'
        ) from None


def _require_runtime() -> None:
    if sys.version_info >= (3, 15) and find_spec("onnxruntime") is None:
        raise ModuleNotFoundError(
            "a sentence encoder needs onnxruntime, which has no build for Python 3.15: "
            'use Python 3.14, or the encoder "lsa"',
            name="onnxruntime",
        )
    require("a sentence encoder", "intents", "onnxruntime", "tokenizers", "huggingface_hub")


class Pretrained:
    """A model with tokenizer.json and onnx/model.onnx, from a folder or from the model hub."""

    def __init__(self, name: str, revision: str | None) -> None:
        _require_runtime()
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        local = Path(name).is_dir()
        folder = Path(name).resolve() if local else _download(name, revision)
        self.name = str(folder) if local else name
        self.revision: str | None = None if local else folder.name
        model = next((file for file in _MODEL_FILES if (folder / file).is_file()), None)
        if model is None or not (folder / "tokenizer.json").is_file():
            raise ValueError(f"the encoder {name!r} lacks tokenizer.json or onnx/model.onnx")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # batches run side by side, and no idle thread spins
        try:
            tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
            self.session = onnxruntime.InferenceSession(
                folder / model, options, ["CPUExecutionProvider"]
            )
        except Exception as error:  # both libraries raise plain exceptions
            raise ValueError(f"the encoder {name!r} is damaged: {error}") from None
        tokenizer.padding = None
        tokenizer.truncation = Truncation(MOST_TOKENS)
        self.tokenizer = tokenizer.compile()
        pooling = folder / "1_Pooling/config.json"
        settings = json.loads(pooling.read_bytes()) if pooling.is_file() else {}
        self.first_token = settings.get("pooling_mode_cls_token", False)
        self.inputs = [argument.name for argument in self.session.get_inputs()]
        self.probe = self._encode([self._tokens(_PROBE)])[0]

    def _tokens(self, text: str) -> list[int]:
        valid = text[:_MOST_CHARACTERS].encode(errors="replace").decode()  # no lone surrogates
        return self.tokenizer.encode(valid).ids

    def _encode(self, tokens: list[list[int]]) -> np.ndarray:
        ids = np.array(tokens, np.int64)
        given = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        states = self.session.run(None, {name: given[name] for name in self.inputs})[0]
        if states.ndim == 3:
            states = states[:, 0] if self.first_token else states.mean(axis=1)
        return states / np.linalg.norm(states, axis=1, keepdims=True)

    def transform(self, texts: list[str], threads: int) -> np.ndarray:
        """A batch holds texts of one length, so nothing is padded. A blank text gets zeros."""
        tokens = list(map(self._tokens, texts))
        by_length = defaultdict(list)
        for row, text in enumerate(texts):
            if text.strip():
                by_length[len(tokens[row])].append(row)
        batches = [
            list(batch)
            for rows in by_length.values()
            for batch in batched(rows, _BATCH, strict=False)
        ]
        vectors = np.zeros((len(texts), len(self.probe)), np.float32)

        def encode(rows: list[int]) -> None:
            vectors[rows] = self._encode([tokens[row] for row in rows])
            progress.advance(len(rows))

        with Progress() as progress:
            progress.stage("embedding", len(texts))
            map_tasks(encode, batches, threads)
        return vectors

    def __reduce__(self) -> tuple[Callable[..., Pretrained], tuple[str, str | None]]:
        return pretrained, (self.name, self.revision)


@lru_cache(2)
def pretrained(name: str, revision: str | None) -> Pretrained:
    return Pretrained(name, revision)


class Encoder:
    """LSA of the training texts, joined to a pretrained encoder's vectors if there is one."""

    def __init__(self, pretrained: Pretrained | None, share: float = _LSA_SHARE) -> None:
        self.pretrained = pretrained
        self.share = share
        self.lsa = LSA(_LSA_DIMENSIONS)

    @classmethod
    def new(cls, name: str) -> Self:
        return cls(None if name == "lsa" else pretrained(name, None))

    def fit_transform(self, texts: list[str], threads: int) -> np.ndarray:
        self.lsa.dimensions = min(_LSA_DIMENSIONS, len(texts))
        return self._joined(texts, self.lsa.fit_transform(texts), threads)

    def transform(self, texts: list[str], threads: int) -> np.ndarray:
        if not texts:
            return self.transform([""], threads)[:0]
        return self._joined(texts, self.lsa.transform(texts), threads)

    def _joined(self, texts: list[str], words: np.ndarray, threads: int) -> np.ndarray:
        if self.pretrained is None:
            return words
        meanings = self.pretrained.transform(texts, threads)
        return normalize(np.hstack([meanings, self.share * words]), copy=False)

    def state(self) -> tuple[Json, dict[str, np.ndarray]]:
        """What to save: JSON, and arrays."""
        about = {"name": "lsa", "share": self.share, "words": self.lsa.bag.words_}
        arrays = {"idf": self.lsa.bag.idf_, "axes": self.lsa.axes_}
        if model := self.pretrained:
            about |= {"name": model.name, "revision": model.revision}
            arrays["probe"] = model.probe
        return about, arrays

    @classmethod
    def restore(cls, about: Json, arrays: dict[str, np.ndarray], name: str | None) -> Self:
        """`name` says where the pretrained encoder is now."""
        model = None
        if about["name"] != "lsa":
            model = pretrained(name, None) if name else pretrained(about["name"], about["revision"])
            if model.probe.shape != arrays["probe"].shape or model.probe @ arrays["probe"] < 0.999:
                raise ValueError(
                    f"{model.name!r} is not the encoder that this model was trained with"
                )
        encoder = cls(model, about["share"])
        encoder.lsa.bag.words_ = about["words"]
        encoder.lsa.bag.idf_ = arrays["idf"]
        encoder.lsa.axes_ = arrays["axes"]
        return encoder
