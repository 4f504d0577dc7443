"""The labeller against its two parts, out of scope, and with classes that have no label."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from lp.apps.intents import Labeller, encoders
from lp.runtime import timing
from lp.runtime.machine import cores
from notebooks.support import samples, style

from .corpora import utterances


@cache
def _meanings(texts: tuple[str, ...]) -> np.ndarray:
    return _transform(encoders.pretrained(encoders.DEFAULT, None), list(texts), cores())


_transform = encoders.Pretrained.transform


@contextmanager
def embedding_once() -> Iterator[None]:
    """Within this, a list of texts goes through the pretrained encoder only the first time."""
    with patch.object(
        encoders.Pretrained, "transform", lambda _, texts, __: _meanings(tuple(texts))
    ):
        yield


def _run(name: str, given: np.ndarray) -> dict[str, float]:
    (pool, _), (test, truth) = utterances(name, "train"), utterances(name, "test")
    X, T, known = _meanings(tuple(pool)), _meanings(tuple(test)), given != -1
    seconds, model = timing.seconds(partial(Labeller().fit, pool, given))
    answers = model.classify(test, 1)
    regression = partial(LogisticRegression(C=100, max_iter=1000).fit, y=given[known].astype(str))
    joined = [model._encoder.transform(texts, cores()) for texts in (pool, test)]
    scores = {
        "regression": regression(X[known]).score(T, truth),
        "joined": regression(joined[0][known]).score(joined[1], truth),
        "propagation": samples.fit(X, given).score(T, truth),
        "labeller": model.score(test, truth),
        "lsa": Labeller("lsa").fit(pool, given).score(test, truth),
        "confidence": np.mean([answer.ranking[0][1] for answer in answers]),
        "refused": np.mean([answer.label is None for answer in answers]),
        "accepted_right": np.mean(
            [a.label == t for a, t in zip(answers, truth, strict=True) if a.label]
        ),
    }
    if name == "CLINC150":
        outside = model.classify(utterances(name, "oos_test")[0], 1)
        kinds = [1] * len(answers) + [0] * len(outside)
        scores["caught"] = np.mean([answer.label is None for answer in outside])
        scores["auc"] = roc_auc_score(kinds, [answer.similarity for answer in answers + outside])
    return {key: 100 * float(score) for key, score in scores.items()} | {"seconds": seconds}


def measure(names: list[str], shots: list[int], draws: int) -> pd.DataFrame:
    rows: list[dict[str, Any]] = []
    with embedding_once():
        Labeller("lsa").fit(utterances(names[0], "train")[0][:400], [0, 1] + [-1] * 398)  # compiles
        for name in names:
            for count in shots:
                for given in samples.draws(utterances(name, "train")[1], draws, per_class=count):
                    rows.append({"set": f"{name}, {count}"} | _run(name, given))
    return pd.DataFrame(rows)


def _means(runs: pd.DataFrame, titles: dict[str, str]) -> pd.DataFrame:
    means = (
        runs.groupby("set", sort=False)[list(titles)]
        .mean()
        .map("{:.1f}".format, "ignore")
        .fillna("")
    )
    return means.rename(columns=titles).rename_axis("Data, labels a class").reset_index()


def accuracy_table(runs: pd.DataFrame) -> pd.DataFrame:
    titles = {
        "regression": "Logistic regression",
        "joined": "The same, with LSA joined on",
        "propagation": "Plain propagation",
        "labeller": "**Labeller**",
        "lsa": "Labeller, LSA alone",
    }
    slowest = runs.groupby("set", sort=False).seconds.max().map(style.duration)
    return _means(runs, titles).assign(**{"Slowest training, beyond embedding": slowest.to_numpy()})


def scope_table(runs: pd.DataFrame) -> pd.DataFrame:
    titles = {
        "confidence": "Mean top probability",
        "refused": "In scope, but refused",
        "accepted_right": "Right, if not refused",
        "caught": "Out of scope, and refused",
        "auc": "Area under the ROC curve",
    }
    return _means(runs, titles)


def topics_table(names: list[str], hidden: int) -> pd.DataFrame:
    """Five labels a class, but none for `hidden` classes."""
    rows = []
    for name in names:
        texts, y = utterances(name, "train")
        absent = np.isin(y, np.random.default_rng(0).choice(np.unique(y), hidden, replace=False))
        with embedding_once():
            model = Labeller().fit(
                texts, np.where(absent, -1, next(samples.draws(y, 1, per_class=5)))
            )
        offered = model.topic_numbers_ >= 0
        rows.append(
            {
                "Data": name,
                "Topics offered": len(model.topics_),
                "Of those classes' texts, in a topic": f"{offered[absent].mean():.0%}",
                "Of the other texts": f"{offered[~absent].mean():.0%}",
                "The largest topics": "; ".join(topic.name for topic in model.topics_[:3]),
            }
        )
    return pd.DataFrame(rows)
