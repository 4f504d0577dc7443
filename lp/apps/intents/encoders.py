"""Utterances to unit vectors: a sentence encoder's, joined to LSA of the training texts."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Self

import numpy as np
from sklearn.preprocessing import normalize

from lp import sentences
from lp.lsa import LSA, words

from .scope import UNRELATED
from .storage import Json

_LSA_DIMENSIONS = 400
_LSA_SHARE = 0.4  # its weight beside a pretrained encoder, which may not know the key words
_CROWDED = 0.5  # the length of unrelated texts' mean vector, beyond which it is subtracted


class Encoder:
    def __init__(self, pretrained: sentences.SentenceEncoder | None) -> None:
        self.pretrained = pretrained
        self.lsa = LSA(_LSA_DIMENSIONS)
        self.share = _LSA_SHARE
        self.centre = np.zeros((), np.float32)
        self.discounts_unknown_words = True

    @classmethod
    def new(cls, name: str | Path) -> Self:
        return cls(None if name == "lsa" else sentences.load(name))

    def fit_transform(self, texts: list[str], threads: int) -> np.ndarray:
        self.lsa.dimensions = min(_LSA_DIMENSIONS, len(texts))
        if self.pretrained:
            # Some encoders, such as E5, give any two texts a cosine of 0.7 or more.
            mean = self.pretrained.transform(UNRELATED, threads).mean(axis=0)
            self.centre = mean * (np.linalg.norm(mean) > _CROWDED)
        return self._joined(texts, self.lsa.fit_transform(texts), threads)

    def transform(self, texts: list[str], threads: int) -> np.ndarray:
        if not texts:
            return self.transform([""], threads)[:0]
        return self._joined(texts, self.lsa.transform(texts), threads)

    def of_names(self, classes: np.ndarray, threads: int) -> np.ndarray | None:
        """The meanings of labels such as "card_arrival" or "CardArrival". A number gets zeros."""
        if self.pretrained is None:
            return None
        spaced = [re.sub(r"[_./-]+|(?<=[a-z])(?=[A-Z])", " ", str(name)) for name in classes]
        names = [name if any(map(str.isalpha, name)) else "" for name in spaced]
        return np.pad(self._meanings(names, threads), [(0, 0), (0, self.lsa.axes_.shape[1])])

    def coverage(self, texts: list[str]) -> np.ndarray:
        """The factor by which a text's cosines should shrink, for what its vector leaves out."""
        if self.pretrained or not self.discounts_unknown_words:
            return np.ones(len(texts), np.float32)
        return self._known_shares(texts)

    def _meanings(self, texts: list[str], threads: int) -> np.ndarray:
        assert self.pretrained is not None
        vectors = self.pretrained.transform(texts, threads)
        vectors[vectors.any(axis=1)] -= self.centre
        return normalize(vectors, copy=False)

    def _joined(self, texts: list[str], by_words: np.ndarray, threads: int) -> np.ndarray:
        if self.pretrained is None:
            return by_words
        if self.discounts_unknown_words:  # in another language, a word may be known by accident
            by_words = by_words * self._known_shares(texts)[:, None]
        joined = np.hstack([self._meanings(texts, threads), self.share * by_words])
        return normalize(joined, copy=False)

    def _known_shares(self, texts: list[str]) -> np.ndarray:
        known = self.lsa.bag.known
        found = map(words, texts)
        return np.array([sum(map(known, text)) / (len(text) or 1) for text in found], np.float32)

    def state(self) -> tuple[Json, dict[str, np.ndarray]]:
        """What to save: JSON, and arrays."""
        about = {"name": "lsa", "share": self.share, "words": self.lsa.bag.words_}
        about["discounts_unknown_words"] = self.discounts_unknown_words
        arrays = {"idf": self.lsa.bag.idf_, "axes": self.lsa.axes_, "centre": self.centre}
        if self.pretrained:
            about |= asdict(self.pretrained.source)
            arrays["probe"] = self.pretrained.probe
        return about, arrays

    @classmethod
    def restore(
        cls, about: Json, arrays: dict[str, np.ndarray], moved_to: str | Path | None
    ) -> Self:
        encoder = cls(None)
        if about["name"] != "lsa":
            source = sentences.Source(
                about["name"], about["revision"], about["prompt"], about["bare"]
            )
            encoder.pretrained = sentences.reload(source, arrays["probe"], moved_to)
        encoder.share = about["share"]
        encoder.centre = arrays["centre"]
        encoder.discounts_unknown_words = about["discounts_unknown_words"]
        encoder.lsa.bag.words_ = about["words"]
        encoder.lsa.bag.idf_ = arrays["idf"]
        encoder.lsa.axes_ = arrays["axes"]
        return encoder
