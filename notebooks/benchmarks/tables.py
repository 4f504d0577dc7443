"""`AutoLabeller`'s fit and update, beside `LabelPropagation` on the same rows."""

import json
import sys
from functools import partial
from statistics import median

import numpy as np
from sklearn.datasets import make_blobs, make_classification

import lp
from lp.runtime import timing
from notebooks.support import processes, style

from . import Rows

_SIZES = (3000, 100_000, 1_000_000)
_MOST_FOR_PLAIN = 100_000


def _data(kind: str, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The blend leaves propagation out on the first kind, and needs it on the second."""
    if kind == "Blobs":
        return make_blobs(size, 50, centers=10, cluster_std=12, random_state=1)
    return make_classification(
        size, 50, n_informative=10, n_classes=5, n_clusters_per_class=3, class_sep=2, random_state=1
    )


def _measure(kind: str, size: int) -> dict[str, float]:
    X, y = _data(kind, size)
    given = lp.datasets.hide_labels(y, per_class=20)
    small = np.r_[np.flatnonzero(given >= 0), : min(size, 30_000)]
    for estimator in (lp.AutoLabeller(), lp.LabelPropagation()):
        estimator.fit(X[small], given[small])  # loads the kernels

    def seconds(estimator: lp.AutoLabeller | lp.LabelPropagation) -> float:
        runs = 3 if size <= _MOST_FOR_PLAIN else 1
        return median(timing.seconds(partial(estimator.fit, X, given))[0] for _ in range(runs))

    model = lp.AutoLabeller()
    found = {"fit": seconds(model)}
    if size <= _MOST_FOR_PLAIN:
        found["plain"] = seconds(lp.LabelPropagation())
    updates = []
    for _ in range(3):
        picks = model.suggest(5)
        given[picks] = y[picks]
        updates.append(timing.seconds(partial(model.update, given))[0])
    return found | {"update": median(updates)}


def rows() -> Rows:
    for kind in ("Blobs", "Clusters"):
        for size in _SIZES:
            printed, peak = processes.with_peak([sys.executable, "-m", __name__, kind, str(size)])
            found = json.loads(printed)
            fit = found["fit"]
            yield {
                "Work": f"{kind}, {size:,} rows",
                "Fit": style.duration(fit),
                "LabelPropagation": style.against(fit, found["plain"]) if "plain" in found else "",
                "Update": style.duration(found["update"]),
                "Fit over update": style.times(fit / found["update"]),
                "Peak memory": f"{peak / 1e9:.1f} GB",
            }


if __name__ == "__main__":
    print(json.dumps(_measure(sys.argv[1], int(sys.argv[2]))))
