"""Texts to vectors, and the words that tell groups of texts apart."""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import ArrayLike
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from lp.lsa import LSA, BagOfWords, checked_texts, words
from lp.model.names import check_same_order

__all__ = ["LSA", "BagOfWords", "checked_texts", "lsa", "top_words", "words"]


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
