"""How should the size of a block fit the caches?"""

from functools import partial
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from lp.kernels import prepare
from lp.runtime import timing
from lp.viz.demonstrations import random_labels, transitions
from notebooks.support import style

TITLES = {"loops": "Cache blocks alone", "narrow": "Top rung", "wide": "Top rung, wide F"}


def measure(
    case: str, rows: int, inner: int, classes: int, sizes: list[int], threads: int, rounds: int
) -> pd.DataFrame:
    """`rows` rows of P at each block size, with no blocking, and at the automatic size."""
    P, F = transitions(inner, rows), random_labels(inner, classes)
    backend = "cache_blocks" if case == "loops" else "blocked"
    model = prepare(P, backend, threads)
    ops = {
        size: model if size == model.block_size else prepare(P, backend, threads, block_size=size)
        for size in sorted({*(s for s in sizes if s < inner), inner, model.block_size or inner})
    }
    times = timing.race(
        {size: partial(op.__matmul__, F) for size, op in ops.items()},
        timing.close_to(P @ F),
        rounds,
        burst=0.012,
    )
    shape = {"case": case, "rows": rows, "inner": inner, "classes": classes}
    return pd.DataFrame(
        [shape | {"block": size, "automatic": ops[size] is model} | t for size, t in times.items()]
    )


def overflows(case: str, classes: int, machine: dict[str, Any]) -> dict[str, float]:
    """The block sizes at which what is reused stops fitting a cache."""
    caches, (height, width) = machine["caches"], machine["tile"]
    if case == "loops":
        return {
            f"F's block fills {level.upper()}": caches[level] / (8 * classes)
            for level in ("l1", "l2")
        }
    panels = 8 * (height + width)
    in_l2 = {"F's block fills L2": 8 * classes} if case == "narrow" else {"They fill L2": panels}
    return {"Micro-panels fill L1": caches["l1"] / panels} | {
        text: caches["l2"] / size for text, size in in_l2.items()
    }


def extremes(table: pd.DataFrame, case: str) -> dict[str, pd.Series]:
    rows = table[table.case == case]
    return {
        "automatic": rows[rows.automatic].iloc[0],
        "best": rows.loc[rows.seconds.idxmin()],
        "smallest": rows.loc[rows.block.idxmin()],
        "unblocked": rows.loc[rows.block.idxmax()],
    }


def plot(table: pd.DataFrame, machine: dict[str, Any]) -> Figure:
    figure, axes = style.panels(1, 3, 3.1)
    for panel, (case, title) in zip(axes, TITLES.items(), strict=True):
        rows, chosen = (
            table[table.case == case],
            extremes(table, case)["automatic"],
        )
        work = 2e-9 * chosen.rows * chosen.inner * chosen.classes
        style.rate_line(panel, rows.block, work, rows, 0, "Measured")
        if case != "loops":  # the model is the micro-kernel's
            style.star(panel, chosen.block, work / chosen.seconds, "The cache model's choice")
        for text, size in overflows(case, chosen.classes, machine).items():
            if size < 1.5 * chosen.inner:
                style.mark(panel, size, text, top=case == "loops")
        style.log_axis(panel.xaxis)
        panel.set(
            title=f"{title}\nN = {chosen.inner:,}, C = {chosen.classes}",
            xlabel="Block size $k_c$ (columns of P)",
        )
        panel.set_ylim(0, 1.1 * work / rows.low.min())
    axes[0].set_ylabel("GFLOP/s, float64")
    style.legend(figure, axes[1])
    return figure


def summary(table: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for case, title in TITLES.items():
        found = extremes(table, case)
        best = found["best"]
        shares = [
            f"{best.seconds / found[name].seconds:.0%}"
            for name in ("automatic", "smallest", "unblocked")
        ]
        model = ["", ""] if case == "loops" else [found["automatic"].block, shares[0]]
        rows.append([title, model[0], f"{best.block:,}", model[1], *shares[1:]])
    speeds = ["Speed at the model's", f"At {table.block.min()}", "With no blocking"]
    return pd.DataFrame(rows, columns=["Kernel", "Model's size", "Best size", *speeds])


def conclusion(table: pd.DataFrame) -> str:
    narrow, wide = (extremes(table, case) for case in ("narrow", "wide"))
    return (
        f"The cache model predicts a block of {narrow['automatic'].block} columns. With "
        f"{narrow['best'].classes} classes the measured best is {narrow['best'].block:,}, and the "
        f"model's choice {style.against_best(narrow['automatic'], narrow['best'])}. With "
        f"{wide['best'].classes} columns the best is {wide['best'].block:,}, and the model's "
        f"choice {style.against_best(wide['automatic'], wide['best'])}."
    )
