"""Any model, through the sentence-transformers library."""

import threading

import numpy as np

from lp.runtime.extras import require
from lp.runtime.progress import Progress

from .hub import Files

_AT_ONCE = 512  # texts between two reports of progress
_USUAL_TOKENS = 512  # for a model that names no limit
_turn = threading.Lock()  # a tokenizer's settings and PyTorch's thread count are shared


def require_library(name: str) -> None:
    require(f"the encoder {name!r}", "encoders", "sentence_transformers")


class LibraryRunner:
    def __init__(self, files: Files, prompt: str) -> None:
        from sentence_transformers import SentenceTransformer
        from transformers.utils import logging

        logging.disable_progress_bar()  # it would show one for loading the weights, every time
        # The library's default refuses a model that brings code of its own.
        self._model = SentenceTransformer(files.name, revision=files.revision)
        self._prompt = prompt
        self.most_tokens = int(min(self._model.max_seq_length or _USUAL_TOKENS, 10**6))

    def vectors(self, texts: list[str], threads: int, progress: Progress) -> np.ndarray:
        import torch

        order = np.argsort(list(map(len, texts)))  # so that little is padded
        parts = []
        for first in range(0, len(texts), _AT_ONCE):
            some = [texts[row] for row in order[first : first + _AT_ONCE]]
            with _turn:
                before = torch.get_num_threads()
                torch.set_num_threads(threads)
                try:
                    found = self._model.encode(some, prompt=self._prompt, show_progress_bar=False)
                finally:
                    torch.set_num_threads(before)
            parts.append(found)
            progress.advance(len(some))
        return np.vstack(parts)[order.argsort()]
