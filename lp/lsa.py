"""Texts to vectors: a bag of words, and latent semantic analysis (Deerwester et al. 1990)."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cached_property

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from lp.runtime.machine import require_memory
from lp.runtime.options import positive_integer

MOST_WORDS = 100_000
_FEW_TEXTS = 200  # among fewer, a word that occurs once is kept too
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Chinese and Japanese: each character counts as a word
# \w leaves out combining marks, which would cut up every word of Hindi or Thai.
_MARKS = "".join(c for c in map(chr, range(0x300, 0x2000)) if unicodedata.category(c)[0] == "M")
_LETTER = f"(?:[^\\W{_UNSPACED}]|[{_MARKS}])"
_WORD = re.compile(f"[{_UNSPACED}]|{_LETTER}+(?:'{_LETTER}+)*")
_ASCII_WORD = re.compile(r"\w+(?:'\w+)*", re.ASCII)


def words(text: str) -> list[str]:
    """A text's words, in lower case."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold().replace("’", "'"))


def checked_texts(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str | bytes) or getattr(texts, "ndim", 1) != 1:
        raise ValueError("texts must be a list of strings, or one column of a table")
    texts = list(texts)
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise ValueError(f'text {row} is {text!r:.40}, not a string: use "" for a missing text')
    return texts


class BagOfWords:
    """Sparse rows of unit length: (1 + log count) times each word's inverse document frequency."""

    words_: list[str]
    idf_: np.ndarray

    def fit_transform(self, texts: Iterable[str]) -> sp.csr_matrix:
        texts = checked_texts(texts)
        if not any(map(words, texts)):
            raise ValueError("the texts hold no words")
        counter = CountVectorizer(analyzer=words, dtype=np.float32)
        counts = counter.fit_transform(texts)
        spread = np.bincount(counts.indices)  # how many texts hold each word
        least = 2 if len(texts) >= _FEW_TEXTS and spread.max() > 1 else 1
        # Words are ranked by their number of texts, so that one huge text cannot fill the list.
        kept = np.sort(np.argsort(-spread, kind="stable")[:MOST_WORDS])
        kept = kept[spread[kept] >= least]
        for outdated in ("_places", "_counter"):
            vars(self).pop(outdated, None)
        self.words_ = counter.get_feature_names_out()[kept].tolist()
        self.idf_ = (1 + np.log((1 + len(texts)) / (1 + spread[kept]))).astype(np.float32)
        return self._weighted(counts[:, kept])

    def transform(self, texts: Iterable[str]) -> sp.csr_matrix:
        return self._weighted(self._counter.transform(checked_texts(texts)))

    def known(self, word: str) -> bool:
        return word in self._places

    @cached_property
    def _places(self) -> dict[str, int]:
        return {word: place for place, word in enumerate(self.words_)}

    @cached_property
    def _counter(self) -> CountVectorizer:
        """It is kept, because indexing the words takes far longer than counting one text."""
        return CountVectorizer(analyzer=words, dtype=np.float32, vocabulary=self._places)

    def _weighted(self, counts: sp.csr_matrix) -> sp.csr_matrix:
        counts.data = (1 + np.log(counts.data)) * self.idf_[counts.indices]
        return normalize(counts, copy=False)


class LSA:
    """The bag of words, projected on its leading singular vectors and scaled to unit length.

    A text with no known word gets zeros. So do the dimensions beyond the texts' rank.
    """

    axes_: np.ndarray  # (words, dimensions)

    def __init__(self, dimensions: int = 50, random_state: int = 0) -> None:
        self.dimensions = positive_integer("dimensions", dimensions)
        self.random_state = random_state
        self.bag = BagOfWords()

    def fit_transform(self, texts: Iterable[str]) -> np.ndarray:
        bag = self.bag.fit_transform(texts)
        self.axes_ = leading_axes(bag, self.dimensions, self.random_state)
        return project(bag, self.axes_)

    def transform(self, texts: Iterable[str]) -> np.ndarray:
        return project(self.bag.transform(texts), self.axes_)


def leading_axes(rows: sp.csr_matrix, dimensions: int, random_state: int) -> np.ndarray:
    """The leading right singular vectors, (columns, dimensions). Those beyond the rank are zero."""
    require_memory(16 * sum(rows.shape) * dimensions, "LSA", "Use fewer dimensions.")
    _, sizes, found = randomized_svd(
        rows, min(dimensions, *rows.shape), n_iter=5, random_state=random_state
    )
    axes = np.zeros((rows.shape[1], dimensions), np.float32)
    within_rank = sizes > 1e-5 * sizes[0]
    axes[:, : len(found)] = found.T * within_rank
    return axes


def project(rows: sp.csr_matrix, axes: np.ndarray) -> np.ndarray:
    """Rows of unit length, projected on the axes and scaled to unit length again."""
    vectors = rows @ axes
    vectors[np.linalg.norm(vectors, axis=1) < 1e-4] = 0  # such a vector is only rounding error
    return normalize(vectors, copy=False)
