"""`make bench`: whole fits against the peers, written into docs/performance.md.

`make bench ONLY="step knn"` runs some sections, and leaves the others' tables as they are.
"""

import gzip
import os
import re
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn import semi_supervised

from ..datasets import hide_labels
from ..files import write_text
from ..kernels.machine import cores
from . import regions, samples, style, timing
from .questions import against_blas, growth, peers
from .results import environment

PAGE = Path("docs/performance.md")
FASHION = Path(os.environ.get("LP_FASHION", "/usr/share/datasets/fashion-mnist"))
BLOBS = ((2, 0.5), (2, 3), (64, 20))  # features and bandwidth
Rows = Iterator[dict[str, Any]]


def _against(ours: float, theirs: float) -> str:
    return f"{style.duration(theirs)} ({style.times(theirs / ours)})"


def _fit_row(title: str, fits: dict[str, Any], rounds: int = 5) -> dict[str, Any]:
    times = growth.race(fits, cores(), rounds)
    ours = times.pop(growth.OURS)
    row = {
        "Work": title,
        "lp": style.duration(ours["seconds"]),
        "lp's error": f"{ours['error']:.0e}",
    }
    return (
        row
        | {name: _against(ours["seconds"], t["seconds"]) for name, t in times.items()}
        | {
            f"{name}'s error": f"{t['error']:.1g}"
            for name, t in times.items()
            if name == growth.PEER
        }
    )


def step() -> Rows:
    table = against_blas.measure([3000, 6000, 12_000], [2, 4, 7, 10], cores(), 5, symmetric=True)
    for size, ratios in against_blas.ratios(table).faster.unstack().iterrows():
        yield {"N": f"{size:,}"} | {
            f"{count} classes": style.times(r) for count, r in ratios.items()
        }


def full() -> Rows:
    for size in (6000, 20_000):
        for features, alpha in BLOBS:
            X, _, given = samples.blobs(size, features)
            fits = growth.contestants("rbf", X, given, alpha, cores())
            if size > 6000:
                del fits[growth.PEER]
            yield _fit_row(f"{size:,} points, {features}-D, α = {alpha}", fits, 3)


def shapes() -> Rows:
    for name in samples.shape_sets():
        X, y = samples.load(name)
        yield _fit_row(name, growth.contestants("rbf", X, hide_labels(y, 0.05), 1, cores()))


def knn() -> Rows:
    from scipy.spatial import KDTree

    X, _, given = samples.blobs(200_000, 2)

    def graphlearning() -> np.ndarray:
        found = KDTree(X).query(X, 11, workers=cores())[::-1]
        return np.eye(10)[peers.graphlearning_labels(found, 10, given, "laplace")]

    for alpha in (0.5, 3):
        fits = growth.contestants("knn", X, given, alpha, cores()) | {
            "GraphLearning": graphlearning
        }
        row = _fit_row(f"200,000 points, 2-D, α = {alpha}", fits)
        del row[f"{growth.PEER}'s error"]  # its graph is another one
        yield row


def _fashion() -> tuple[np.ndarray, np.ndarray]:
    def read(kind: str, header: int) -> np.ndarray:
        files = (FASHION / f"{part}-{kind}-ubyte.gz" for part in ("train", "t10k"))
        return np.concatenate(
            [np.frombuffer(gzip.decompress(f.read_bytes()), np.uint8, offset=header) for f in files]
        )

    return read("images-idx3", 16).reshape(-1, 784).astype(np.float32), read("labels-idx1", 8)


def fashion() -> Rows:
    from pynndescent import NNDescent

    from ..graphs.neighbors import Neighbors
    from ..progress import Progress

    X, y = _fashion()
    found: dict[str, np.ndarray] = {}

    def poisson(X: np.ndarray, given: np.ndarray) -> np.ndarray:
        graph = NNDescent(X, n_neighbors=11, n_jobs=cores(), random_state=0).neighbor_graph
        found["pynndescent, Poisson"] = graph[0][:, 1:]
        return peers.graphlearning_labels(graph, 10, given, "poisson")

    def ours(X: np.ndarray, given: np.ndarray) -> np.ndarray:
        return samples.fit(X, given).transduction_

    methods = {"lp": ours, "pynndescent, Poisson": poisson}
    runs: dict[str, list[tuple[float, float]]] = {name: [] for name in methods}
    for turn, given in enumerate(samples.draws(y, 6, per_class=5)):
        for name, method in methods.items():
            seconds, labels = timing.seconds(partial(method, X, given))
            runs[name] += [(seconds, samples.accuracy(labels, y, given))] * (turn > 0)  # 0 compiles
    peer = semi_supervised.LabelPropagation("knn", n_jobs=cores())
    seconds, model = timing.seconds(partial(samples.fit, X, given, peer))
    runs["scikit-learn, k-NN (one draw)"] = [
        (seconds, samples.accuracy(model.transduction_, y, given))
    ]

    index, generator = Neighbors(X), np.random.default_rng(0)
    found["lp"] = index.of_each(15, "auto", cores(), generator, Progress())[1]
    some = np.random.default_rng(1).choice(len(X), 2000, replace=False)
    true = index.query(X[some], 16, cores(), Progress())[1][:, 1:]
    recall = {
        name: (near[some, :, None] == true[:, None, : near.shape[1]]).any(axis=2).mean()
        for name, near in found.items()
    }
    for name, results in runs.items():
        seconds, scores = np.array(results).T
        time, first = float(np.median(seconds)), float(np.median(np.array(runs["lp"])[:, 0]))
        row = {
            "Method": name,
            "Time": style.duration(time) if name == "lp" else _against(first, time),
        }
        yield row | {
            "Accuracy": f"{scores.mean():.1f}%",
            "Neighbour recall": f"{recall.get(name, 1):.1%}",
        }


def _alone(
    size: int, features: int, options: dict[str, Any], cold: bool = False
) -> tuple[float, int]:
    """A fit's seconds in a process of its own, and that process's peak memory."""
    code = f"""
        import resource, sys, lp
        from lp.report import samples, timing
        X, _, given = samples.blobs({size}, {features})
        model = lp.LabelPropagation(**{options})
        if not {cold}:
            samples.fit(*samples.blobs(8000, {features})[::2], model)
        runs = [timing.seconds(lambda: samples.fit(X, given, model))[0]]
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        while not {cold} and sum(runs) < 10 and len(runs) < 5:
            runs.append(timing.seconds(lambda: samples.fit(X, given, model))[0])
        assert model.converged_
        print(timing.summary(runs)["seconds"], peak * (1 if sys.platform == "darwin" else 1024))
    """
    # A shell in between, so that the child does not inherit this process's peak.
    command = ["sh", "-c", '"$0" -c "$1"; exit $?', sys.executable, textwrap.dedent(code)]
    seconds, peak = subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).split()
    return float(seconds), int(peak)


def scale() -> Rows:
    jobs = [
        (f"Full graph, 100,000 points, α = {a}", 100_000, {"kernel": "rbf", "bandwidth": a})
        for a in (0.5, 3)
    ]
    for title, size, options in jobs + [
        (f"Defaults, {n:,} points", n, {}) for n in (100_000, 1_000_000)
    ]:
        seconds, peak = _alone(size, 2, options)
        yield {
            "Work, in 2-D": title,
            "Time": style.duration(seconds),
            "Peak memory": f"{peak / 1e9:.2f} GB",
        }


def predict() -> Rows:
    import tracemalloc

    X, y = samples.load("D31")
    given, cells = hide_labels(y, 0.05), regions.grid(regions.frame(X), 500)
    models = {
        "lp": samples.fit(X, given, kernel="rbf", bandwidth=1),
        "scikit-learn": samples.fit(X, given, semi_supervised.LabelPropagation(gamma=1)),
    }
    tracemalloc.start()
    expected = models["lp"].predict(cells)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    runs = {name: partial(model.predict, cells) for name, model in models.items()}
    ours, theirs = (
        t["seconds"]
        for t in timing.race(runs, lambda got: (got == expected).mean() > 0.9, 3).values()
    )
    yield {
        "Work": "500 × 500 grid after D31",
        "lp": style.duration(ours),
        "lp's memory": f"{peak / 1e6:.0f} MB",
        "scikit-learn": _against(ours, theirs),
    }


def start() -> Rows:
    jobs = {
        "Defaults, 1,000 points in 2-D": (1000, 2, {}),
        "Defaults, 30,000 points in 200-D": (30_000, 200, {}),
        "Full graph, 500 points in 2-D": (500, 2, {"kernel": "rbf", "bandwidth": 1}),
        "Full graph, 6,000 points in 2-D": (6000, 2, {"kernel": "rbf", "bandwidth": 1}),
    }
    for title, job in jobs.items():
        with tempfile.TemporaryDirectory() as empty, patch.dict(os.environ, NUMBA_CACHE_DIR=empty):
            first, later = (style.duration(_alone(*job, cold=True)[0]) for _ in range(2))
        yield {"A process's first fit": title, "After installing": first, "Later": later}
    with tempfile.TemporaryDirectory() as folder:
        X, y = samples.load("D31")
        np.savetxt(
            file := Path(folder, "D31.txt"), np.column_stack([X, hide_labels(y, 0.05)]), "%g", "\t"
        )
        run = partial(
            subprocess.run, [sys.executable, "-m", "lp", "label", file], capture_output=True
        )
        whole = timing.race({"": run}, lambda done: done.stdout.count(b"\n") == len(X) + 1, 5)[""]
    yield {
        "A process's first fit": "`labelprop label` on D31, whole process",
        "Later": style.duration(whole["seconds"]),
    }


SECTIONS: dict[str, Callable[[], Rows]] = {
    f.__name__: f for f in (step, full, shapes, knn, fashion, scale, predict, start)
}


def main(names: list[str]) -> None:
    if unknown := set(names) - set(SECTIONS):
        sys.exit(f"unknown section {', '.join(unknown)}: choose from {', '.join(SECTIONS)}")
    machine = environment()
    for name in names or SECTIONS:
        print(f"{name} ...", flush=True)
        if name == "fashion" and not FASHION.is_dir():
            print(
                "Skipped: install Debian's dataset-fashion-mnist, or set LP_FASHION to its "
                "files' folder."
            )
            continue
        table = style.markdown(pd.DataFrame(SECTIONS[name]()).fillna(""))
        print(table, flush=True)
        table += "\n\n*{processor}, {cores} cores, {vectors}, {date}.*".format_map(machine)
        before, _, after = re.split(
            rf"(?s)(?<=<!-- {name} -->\n)(.*?)(?=<!-- end -->)", PAGE.read_text(encoding="utf-8")
        )
        write_text(PAGE, f"{before}{table}\n{after}")


if __name__ == "__main__":
    main(sys.argv[1:])
