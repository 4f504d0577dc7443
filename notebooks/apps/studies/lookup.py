"""The index against loading and scanning its own table."""

import sqlite3
import tempfile
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.preprocessing import normalize

from lp.apps.lookup import Index
from lp.runtime import timing
from notebooks.support import style

from . import corpora

_DIMENSIONS = 384


def _around(size: int, groups: int, cosine: float) -> np.ndarray:
    """Vectors in random groups, any two of a group at about that cosine."""
    generator = np.random.default_rng(0)
    centres, noise = (
        generator.standard_normal((n, _DIMENSIONS), np.float32) for n in (groups, size)
    )
    return (
        centres[generator.integers(groups, size=size)] * cosine**0.5 + noise * (1 - cosine) ** 0.5
    )


KINDS: dict[str, Callable[[int], np.ndarray]] = {
    "200 clusters, cosine 0.9 within": lambda size: _around(size, 200, 0.9),
    "200 clusters, cosine 0.7 within": lambda size: _around(size, 200, 0.7),
    "Near-duplicates in twenties, cosine 0.99": lambda size: _around(size, size // 20, 0.99),
    "No structure": lambda size: _around(size, 1, 0),
    "Film reviews with noise, 50-D": corpora.review_stream,
}


def _scan(file: Path, query: np.ndarray, n: int) -> np.ndarray:
    """A careful scan: in chunks that stay in the cache, which beats loading the table whole."""
    with closing(sqlite3.connect(file)) as db:
        rows, cosines = db.execute("SELECT vector FROM vectors"), []
        while chunk := rows.fetchmany(512):
            X = np.frombuffer(b"".join([row[0] for row in chunk]), "<f4").reshape(len(chunk), -1)
            cosines.append(X @ query / np.sqrt(np.vecdot(X, X)))
    scores = np.concatenate(cosines)
    return scores[np.argpartition(-scores, n)[:n]]


def _afresh(file: Path, query: np.ndarray, n: int) -> np.ndarray:
    with Index(file) as index:
        return index.search(query, n)[1]


def _row(kind: str, size: int, queries: int, n: int) -> dict[str, Any]:
    X = normalize(KINDS[kind](size + queries))
    runs, read = [], []
    with tempfile.TemporaryDirectory() as folder, Index(file := Path(folder, "index")) as index:
        adding = timing.seconds(partial(index.add, X[:size]))[0]
        for query in X[size:]:
            check = timing.close_to(np.sort(X[:size] @ query)[-n:], 1e-5)
            ways = {
                "scan": partial(_scan, file, query, n),
                "open": lambda query=query: index.search(query, n)[1],
                "afresh": partial(_afresh, file, query, n),
            }
            times = timing.race(ways, lambda found, check=check: check(np.sort(found)), 1, 0)  # type: ignore[arg-type,misc]
            runs.append({way: time["seconds"] for way, time in times.items()})
            read.append(index.rows_read / size)
    mean = pd.DataFrame(runs).mean()
    return {
        "Vectors": kind,
        "Adding": style.duration(adding),
        "Rows read": f"{np.mean(read):.2%}",
        "Scan": style.duration(mean["scan"]),
    } | {
        title: f"{style.duration(mean[way])} ({style.times(mean['scan'] / mean[way])})"
        for way, title in (("open", "Search"), ("afresh", "Open and search"))
    }


def table(size: int, queries: int, n: int) -> pd.DataFrame:
    return pd.DataFrame(_row(kind, size, queries, n) for kind in KINDS)
