"""SLIM against fastslim, and on a large catalogue."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import fastslim
import numpy as np
import pandas as pd
import scipy.sparse as sp

from lp.apps.slim import SLIM
from lp.runtime import timing
from lp.runtime.machine import cores
from notebooks.support import processes, style

_L1 = _L2 = 2.0
_NEIGHBOURS = 100


def _objective(A: Any, W: Any) -> float:
    return float((A - A @ W).power(2).sum() / 2 + _L2 * W.power(2).sum() / 2 + _L1 * W.sum())


def _fit(A: Any, **options: Any) -> Any:
    return SLIM(_L1, _L2, **options).fit(A).weights_


def _hit_rate(A: Any, scores: np.ndarray, held: pd.DataFrame) -> str:
    best = np.argsort(np.where(A.toarray() > 0, np.inf, -scores), kind="stable")[:, :10]
    return f"{(best[held.user] == held.item.to_numpy()[:, None]).any(axis=1).mean():.3f}"


def peers_table(table: pd.DataFrame, items: int | None, rounds: int) -> pd.DataFrame:
    table = table if items is None else table[table.item < items]
    held = table.groupby("user").sample(1, random_state=0)
    shape, known = (table.user.max() + 1, table.item.max() + 1), table.drop(held.index)
    rows = []
    for kind, values in ("Seen or not", np.ones(len(known))), ("Stars", known.rating):
        A = sp.csr_matrix((values, (known.user, known.item)), shape, float)
        fits = {
            "fastslim": partial(fastslim.fit, A, lambd=_L1, beta=_L2, n_threads=cores()),
            "lp": partial(_fit, A),
            f"lp, {_NEIGHBOURS} neighbours": partial(_fit, A, n_neighbors=_NEIGHBOURS),
        }
        weights = {name: fit() for name, fit in fits.items()}
        least = _objective(A, weights["fastslim"])
        assert _objective(A, weights["lp"]) < (1 + 1e-4) * least
        times = timing.race(fits, lambda W: W.min() >= 0 and not W.diagonal().any(), rounds)
        for name, W in weights.items():
            seconds = times[name]["seconds"]
            rows.append(
                {
                    "Ratings and method": f"{kind}: {name}",
                    "Time": style.duration(seconds),
                    "Speedup": style.times(times["fastslim"]["seconds"] / seconds),
                    "Objective over fastslim's, less 1": f"{_objective(A, W) / least - 1:+.0e}"
                    * (name != "fastslim"),
                    "Hit rate at 10": _hit_rate(A, (A @ W).toarray(), held),
                }
            )
    popular = _hit_rate(A, A.getnnz(axis=0), held)
    return pd.DataFrame(
        [*rows, {"Ratings and method": "The most rated items", "Hit rate at 10": popular}]
    )


def catalogue(users: int, items: int, ratings: int) -> pd.DataFrame:
    """Long tails on both sides. Half of a user's items come from one of 200 tastes."""
    generator = np.random.default_rng(0)
    activity, fame = generator.lognormal(0, 1, users), 1 / (10 + np.arange(items)) ** 0.9
    user = generator.choice(users, drawn := 13 * ratings // 10, p=activity / activity.sum())
    item = generator.choice(items, drawn, p=fame / fame.sum())
    item = np.where(generator.random(drawn) < 0.5, (item - item % 200 + user % 200) % items, item)
    item[:items] = range(items)
    table = pd.DataFrame({"user": user, "item": item}).drop_duplicates()[:ratings]
    return table.assign(rating=generator.integers(1, 6, len(table)))


def scale_table(users: int, items: int, ratings: int) -> pd.DataFrame:
    table, rows = catalogue(users, items, ratings), []
    code = f"""
        import sys, scipy.sparse, lp
        A = scipy.sparse.load_npz(sys.argv[1])
        print(*map(len, lp.apps.slim.SLIM(n_neighbors={_NEIGHBOURS}).fit(A).recommend(A, 10).T))
    """
    with tempfile.TemporaryDirectory() as folder:
        A = sp.csr_array((table.rating, (table.user, table.item)))
        sp.save_npz(matrix := Path(folder, "A.npz"), A, compressed=False)
        table.to_csv(file := Path(folder, "ratings.csv"), index=False)
        commands = {
            "`fit` and `recommend`": [*processes.python(code), str(matrix)],
            "`labelprop recommend`": processes.labelprop(
                "recommend", file, "--n-neighbors", _NEIGHBOURS
            ),
        }
        for name, command in commands.items():
            seconds, (printed, peak) = timing.seconds(partial(processes.with_peak, command))
            assert (
                printed.split()[-1] == str(A.shape[0])
                or printed.count("\n") == 10 * table.user.nunique()
            )
            rows.append(
                (
                    name,
                    f"{A.shape[1]:,}",
                    f"{A.nnz:,}",
                    style.duration(seconds),
                    f"{peak / 1e9:.2f} GB",
                )
            )
    return pd.DataFrame(rows, columns=["Whole process", "Items", "Ratings", "Time", "Peak memory"])
