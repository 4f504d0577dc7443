"""A corpus, read once and kept on disk as numbers, so that its length costs no memory."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count
from typing import IO, Any

import numpy as np

from .training import BREAK

_BUFFERED, _LONG = 1 << 20, 10_000  # tokens


def listed(sentence: Iterable[str], number: int) -> Iterable[str]:
    if isinstance(sentence, str | bytes):
        raise ValueError(f"sentence {number} is one string: split it into a list of words")
    return sentence


class Corpus:
    """`tokens` are the distinct ones in order of appearance, and `counts` their frequencies."""

    def __init__(self, sentences: Iterable[Iterable[str]], spool: IO[bytes]) -> None:
        end = object()
        numbers: dict[Any, int] = defaultdict(count().__next__, {end: BREAK})
        self.spool, self.counts, self.length = spool, np.zeros(0, np.int64), 0
        pending: list[Any] = []
        for number, sentence in enumerate(sentences):
            pending.extend(listed(sentence, number))
            pending.append(end)
            if len(pending) >= _BUFFERED:
                self._write(pending, numbers)
        self._write(pending, numbers)
        self.tokens: list[str] = list(numbers)[1:]
        for token in self.tokens:
            if not isinstance(token, str):
                raise ValueError(f"a word must be a string, and {token!r} is not")

    def _write(self, pending: list[Any], numbers: dict[Any, int]) -> None:
        codes = np.fromiter(map(numbers.__getitem__, pending), np.int32, len(pending))
        counts = np.bincount(codes - BREAK, minlength=len(numbers))[1:]
        counts[: len(self.counts)] += self.counts
        self.counts, self.length = counts, self.length + len(codes)
        self.spool.write(codes.data)
        pending.clear()

    def blocks(self, size: int, stretch: int) -> Iterator[list[tuple[np.ndarray, float]]]:
        """`size` tokens at a time, cut into stretches, each with the share of the corpus before it.

        The share counts sentences, as gensim's schedule does. A very long one counts as several.
        """
        self.spool.seek(0)
        done, total = 0.0, self.length - int(self.counts.sum()) + self.length / _LONG
        while len(block := np.frombuffer(self.spool.read(4 * size), np.int32)):
            stretches = []
            for tokens in np.split(block, range(stretch, len(block), stretch)):
                stretches.append((tokens, done / total))
                done += int(np.count_nonzero(tokens == BREAK)) + len(tokens) / _LONG
            yield stretches
