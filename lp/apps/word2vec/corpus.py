"""A corpus, read once and kept on disk as numbers, so that its length costs no memory."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count
from typing import IO

import numpy as np

from .training import BREAK

_BUFFERED = 1 << 20  # tokens
_LONG = 10_000  # so many tokens count as one more sentence


def listed(sentence: Iterable[str], number: int) -> Iterable[str]:
    if isinstance(sentence, str | bytes):
        raise ValueError(f"sentence {number} is one string: split it into a list of words")
    return sentence


class Corpus:
    """`tokens` are the distinct ones in order of appearance, and `counts` their frequencies."""

    def __init__(self, sentences: Iterable[Iterable[str]], spool: IO[bytes]) -> None:
        end = object()
        numbers: dict[object, int] = defaultdict(count().__next__, {end: BREAK})
        self.spool = spool
        self.counts = np.zeros(0, np.int64)
        self.length = 0
        pending: list[object] = []
        for number, sentence in enumerate(sentences):
            pending.extend(listed(sentence, number))
            pending.append(end)
            if len(pending) >= _BUFFERED:
                self._write(pending, numbers)
        self._write(pending, numbers)
        self.tokens: list[str] = []
        for token in list(numbers)[1:]:
            if not isinstance(token, str):
                raise ValueError(f"a word must be a string, and {token!r} is not")
            self.tokens.append(token)

    def _write(self, pending: list[object], numbers: dict[object, int]) -> None:
        codes = np.fromiter(map(numbers.__getitem__, pending), np.int32, len(pending))
        counts = np.bincount(codes - BREAK, minlength=len(numbers))[1:]
        counts[: len(self.counts)] += self.counts
        self.counts = counts
        self.length = self.length + len(codes)
        self.spool.write(codes.data)
        pending.clear()

    def blocks(self, size: int, stretch: int) -> Iterator[list[tuple[np.ndarray, float]]]:
        """`size` tokens at a time, cut into stretches, each with the share of the corpus before it.

        The share counts sentences, as gensim's schedule does. A very long one counts as several.
        """
        self.spool.seek(0)
        sentences = self.length - int(self.counts.sum())
        total = sentences + self.length / _LONG
        done = 0.0
        while content := self.spool.read(4 * size):
            block = np.frombuffer(content, np.int32)
            stretches = []
            for tokens in np.split(block, range(stretch, len(block), stretch)):
                stretches.append((tokens, done / total))
                done += int(np.count_nonzero(tokens == BREAK)) + len(tokens) / _LONG
            yield stretches
