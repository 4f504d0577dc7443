"""`make bench`: whole fits against the peers, written into docs/performance.md.

`make bench ONLY="step knn"` runs some sections, and leaves the others' tables as they are.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from notebooks.support import manual
from notebooks.support.browser import CHROMIUM
from notebooks.support.results import environment

from . import Rows
from .against_peers import FASHION, fashion, full, knn, predict, shapes, step
from .alone import scale, start
from .cluster import cluster, cost_model
from .latency import explorer

PAGE = Path("docs/performance.md")


def gpu() -> Rows:
    from .gpu import rows

    return rows()


_ALL = (step, full, shapes, knn, fashion, scale, predict, start, explorer, cluster, cost_model, gpu)
SECTIONS: dict[str, Callable[[], Rows]] = {f.__name__: f for f in _ALL}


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
        if name == "explorer" and not CHROMIUM:
            print("Skipped: install chromium, or set LP_CHROMIUM.")
            continue
        if name == "gpu" and not machine["gpu"]:
            print("Skipped: PyTorch finds no GPU. `make gpu` installs it.")
            continue
        print(table := manual.timed(pd.DataFrame(SECTIONS[name]()), name == "gpu"), flush=True)
        manual.fill(PAGE, name, table)


if __name__ == "__main__":
    main(sys.argv[1:])
