"""How well texts are labelled from a few examples, by the number of LSA dimensions."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from lp.apps import text
from lp.apps.intents.learning import learn
from lp.runtime import timing
from lp.runtime.machine import cores
from lp.viz.demonstrations import hidden_accuracy
from notebooks.support import samples, style

from . import corpora


def _load(name: str, most: int | None) -> tuple[list[str], np.ndarray]:
    texts, y = corpora.reviews() if name == "Film reviews" else corpora.utterances(name, "train")
    rows = np.random.default_rng(0).permutation(len(y))[:most]
    return [texts[row] for row in rows], np.unique(y[rows], return_inverse=True)[1]


def _regression(X: Any, given: np.ndarray) -> np.ndarray:
    return LogisticRegression(C=30, max_iter=500).fit(X[given >= 0], given[given >= 0]).predict(X)


def _propagation(X: Any, given: np.ndarray) -> np.ndarray:
    return samples.fit(X, given).transduction_


def _combined(X: Any, given: np.ndarray) -> np.ndarray:
    return learn(X, given, cores(), 0)[1]


def accuracy_table(
    names: list[str], dimensions: list[int], draws: int, most: int | None
) -> pd.DataFrame:
    rows = []
    for name in names:
        texts, y = _load(name, most)
        ways = {"bag of words": partial(text.BagOfWords().fit_transform, texts)}
        for way, make in (
            ways | {f"LSA, {d}": partial(text.lsa, texts, d) for d in dimensions}
        ).items():
            seconds, X = timing.seconds(make)
            row = {
                "Texts and vectors": f"{name}: {way}",
                "Time to make them": style.duration(seconds),
            }
            methods = {"Logistic regression": _regression, "Propagation": _propagation}
            for title, method in (methods | ({} if way in ways else {"Both": _combined})).items():
                hidden = samples.draws(y, draws, first=100, per_class=5)
                row[title] = (
                    f"{np.mean([hidden_accuracy(method(X, g), y, g) for g in hidden]):.1f}%"
                )
            rows.append(row)
    return pd.DataFrame(rows)
