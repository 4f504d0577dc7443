"""`make bench`: whole fits against the peers, written into docs/performance.md.

`make bench ONLY="step knn"` runs some sections, and leaves the others' tables as they are.
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

from notebooks.support import manual
from notebooks.support.browser import CHROMIUM
from notebooks.support.results import gpu, timed_table

from . import (
    Rows,
    against_peers,
    alone,
    cluster,
    command,
    fashion,
    first_run,
    general_step,
    latency,
    networks,
    tables,
    workloads,
)

PAGE = Path("docs/performance.md")


def _gpu_rows() -> Rows:
    from .gpu import rows  # needs PyTorch

    return rows()


def _jump_rows() -> Rows:
    from .jumps import rows  # imports every app

    return rows()


SECTIONS: dict[str, Callable[[], Rows]] = {
    "roof": general_step.roof,
    "threads": general_step.threads,
    "step": against_peers.step,
    "full": against_peers.full,
    "shapes": against_peers.shapes,
    "knn": against_peers.knn,
    "fashion": fashion.rows,
    "scale": alone.scale,
    "workloads": partial(workloads.rows, PAGE),
    "predict": against_peers.predict,
    "tables": tables.rows,
    "networks": networks.hubs,
    "directed": networks.directed,
    "command": command.rows,
    "first_run": first_run.rows,
    "jumps": _jump_rows,
    "start": alone.start,
    "explorer": latency.explorer,
    "labelling": latency.labelling,
    "first_picture": latency.first_picture,
    "cluster": cluster.cluster,
    "cost_model": cluster.cost_model,
    "gpu": _gpu_rows,
}


def _reason_to_skip(name: str) -> str | None:
    if name == "fashion" and not fashion.FOLDER.is_dir():
        return "install Debian's dataset-fashion-mnist, or set LP_FASHION to its files' folder."
    if name in ("explorer", "labelling", "first_picture") and not CHROMIUM:
        return "install chromium, or set LP_CHROMIUM."
    if name == "gpu" and not gpu():
        return "PyTorch finds no GPU. `make gpu` installs it."
    return None


def main(choices: list[str]) -> None:
    parts = {f"workloads:{part}": partial(workloads.rows, PAGE, part) for part in workloads.WORK}
    jobs = SECTIONS | parts
    if unknown := set(choices) - set(jobs):
        sys.exit(f"unknown section {', '.join(unknown)}: choose from {', '.join(jobs)}")
    for choice in choices or SECTIONS:
        print(f"{choice} ...", flush=True)
        name = choice.partition(":")[0]
        if reason := _reason_to_skip(name):
            print(f"Skipped: {reason}")
            continue
        table = timed_table(pd.DataFrame(jobs[choice]()), on_gpu=name == "gpu")
        print(table, flush=True)
        manual.fill(PAGE, name, table)


if __name__ == "__main__":
    main(sys.argv[1:])
