"""`labelprop label` on long files, beside the fit alone and pandas' reading and writing."""

import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp

import lp
from lp.runtime import timing
from notebooks.support import processes, samples, style

from . import Rows
from .networks import labelled_hubs


def _row(
    work: str, arguments: list[object], fit: Callable[[], object], by_pandas: Callable[[], object]
) -> dict[str, str]:
    with warnings.catch_warnings(action="ignore"):
        alone = min(timing.seconds(fit)[0] for _ in range(2))  # the first loads the kernels
    files = timing.seconds(by_pandas)[0]
    command = processes.labelprop("label", *arguments)
    whole, (_, peak) = timing.seconds(partial(processes.with_peak, command))
    return {
        "File": work,
        "The command": style.duration(whole),
        "The fit": style.duration(alone),
        "pandas": style.duration(files),
        "The rest, over pandas": style.times((whole - alone) / files),
        "Peak memory": f"{peak / 1e9:.1f} GB",
    }


def _table(folder: Path, size: int, features: int) -> dict[str, str]:
    X, _, given = samples.blobs(size, features)
    file = folder / f"{size}.csv"
    pd.DataFrame(X).add_prefix("x").assign(label=given).to_csv(file, index=False)
    return _row(
        f"{size:,} rows of {features} numbers",
        [file, "-o", folder / f"{size}-labelled.csv"],
        partial(lp.AutoLabeller().fit, X, given),
        lambda: pd.read_csv(file).to_csv(folder / "copy.csv", index=False),
    )


def _network(folder: Path, size: int) -> dict[str, str]:
    W, _, given = labelled_hubs(size)
    nodes, edges = folder / "nodes.csv", folder / "edges.csv"
    pd.DataFrame({"node": range(size), "label": given}).to_csv(nodes, index=False)
    pairs = np.transpose(sp.triu(W).nonzero())
    pd.DataFrame(pairs, columns=["source", "target"]).to_csv(edges, index=False)
    return _row(
        f"{size:,} nodes and {len(pairs):,} edges",
        [nodes, "--edges", edges, "-o", folder / "labelled.csv"],
        partial(lp.AutoLabeller().fit, None, given, network=W),
        lambda: (pd.read_csv(nodes), pd.read_csv(edges)),
    )


def rows() -> Rows:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield _table(folder, 1_000_000, 2)
        yield _table(folder, 100_000, 20)
        yield _network(folder, 1_000_000)
