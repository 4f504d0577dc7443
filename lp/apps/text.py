"""Texts to vectors: a bag of words, and latent semantic analysis (Deerwester et al. 1990)."""

import re
import unicodedata
from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import ArrayLike
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from lp.model.names import check_same_order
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
        self.words_ = counter.get_feature_names_out()[kept].tolist()
        self.idf_ = (1 + np.log((1 + len(texts)) / (1 + spread[kept]))).astype(np.float32)
        return self._weighted(counts[:, kept])

    def transform(self, texts: Iterable[str]) -> sp.csr_matrix:
        counter = CountVectorizer(analyzer=words, dtype=np.float32, vocabulary=self.words_)
        return self._weighted(counter.transform(checked_texts(texts)))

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
        require_memory(16 * sum(bag.shape) * self.dimensions, "LSA", "Use fewer dimensions.")
        _, sizes, axes = randomized_svd(
            bag, min(self.dimensions, *bag.shape), n_iter=5, random_state=self.random_state
        )
        self.axes_ = np.zeros((bag.shape[1], self.dimensions), np.float32)
        within_rank = sizes > 1e-5 * sizes[0]
        self.axes_[:, : len(axes)] = axes.T * within_rank
        return self._project(bag)

    def transform(self, texts: Iterable[str]) -> np.ndarray:
        return self._project(self.bag.transform(texts))

    def _project(self, bag: sp.csr_matrix) -> np.ndarray:
        vectors = bag @ self.axes_
        vectors[np.linalg.norm(vectors, axis=1) < 1e-4] = 0  # such a vector is only rounding error
        return normalize(vectors, copy=False)


def lsa(texts: Iterable[str], dimensions: int = 50, random_state: int = 0) -> np.ndarray:
    """One float32 unit vector for each text, (texts, dimensions)."""
    return LSA(dimensions, random_state).fit_transform(texts)


def top_words(texts: Iterable[str], groups: ArrayLike, count: int = 5) -> dict[Hashable, list[str]]:
    """For each group of texts, the words whose mean weight most exceeds that in all texts.

    English function words name no topic, so they come last.
    """
    check_same_order(texts, groups)
    bag = BagOfWords()
    weights = bag.fit_transform(texts)
    if np.shape(groups) != weights.shape[:1]:
        raise ValueError(f"there are {weights.shape[0]} texts, but groups is {np.shape(groups)}")
    # As objects, because NumPy would turn NaN beside text into the group "nan".
    codes, names = pd.factorize(np.asarray(groups, object), sort=True)
    weights = weights[codes >= 0]  # None and NaN are no group
    codes = codes[codes >= 0]
    sizes = np.bincount(codes)
    means = sp.csr_array((1 / sizes[codes], (codes, np.arange(len(codes))))) @ weights
    usual = np.asarray(weights.mean(axis=0)).ravel()
    if len(names) < 2:  # a lone group has no others to differ from
        usual[:] = 0
    usual += [word.partition("'")[0] in ENGLISH_STOP_WORDS for word in bag.words_]
    found = {}
    for row, name in enumerate(names.tolist()):
        own = means[[row]]
        best = np.argsort(usual[own.indices] - own.data, kind="stable")[:count]
        found[name] = [bag.words_[word] for word in own.indices[best]]
    return found
