"""What a method learns from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True, eq=False)
class Lesson:
    labelled: np.ndarray  # (labels, features)
    Y: np.ndarray  # (labels, classes), one-hot
    unlabelled: np.ndarray  # (rows, features): a sample
    relevance: np.ndarray  # (features,), at most 1

    @property
    def codes(self) -> np.ndarray:
        return self.Y.argmax(axis=1)

    @cached_property
    def variances(self) -> np.ndarray:
        return np.vstack([self.labelled, self.unlabelled]).var(axis=0) + np.float32(1e-6)

    def best_features(self, most: int = 256) -> np.ndarray:
        """For the methods whose work grows faster than the number of features."""
        ranked = np.argsort(-self.relevance * self.variances.clip(max=1), kind="stable")
        return np.sort(ranked[:most])

    def all_rows(self, features: np.ndarray) -> np.ndarray:
        """The labelled ones first."""
        return np.vstack([self.labelled.take(features, 1), self.unlabelled.take(features, 1)])

    @cached_property
    def stretch(self) -> np.ndarray:
        """Factors that shrink the features which are probably noise."""
        return self.keeping_size(np.sqrt(self.relevance))

    def keeping_size(self, factors: np.ndarray) -> np.ndarray:
        """The same factors, in a unit that leaves the points' total variance as it is."""
        growth = factors**2 @ self.variances / self.variances.sum()
        return (factors / np.sqrt(growth)).astype(np.float32)
