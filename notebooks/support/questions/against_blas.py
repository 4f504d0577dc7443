"""How does the top rung compare with the BLAS library, and with the machine's own limits?"""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lp.kernels import prepare
from lp.runtime import machine, timing
from lp.runtime.blas_limits import blas_threads
from lp.viz import regions
from lp.viz.demonstrations import random_labels, transitions
from notebooks.support import ceilings, style

OURS, PLAIN, TRANSPOSED = "Top rung", "P @ F", "F.T @ P.T"


def measure(
    sizes: list[int], classes: list[int], threads: int, rounds: int, symmetric: bool = False
) -> pd.DataFrame:
    rows = []
    for size in sizes:
        P = transitions(size)
        P = P + P.T if symmetric else P
        prepare(P[:99, :99], threads=threads, symmetric=symmetric)  # compiling is not packing
        packing, op = timing.seconds(partial(prepare, P, threads=threads, symmetric=symmetric))
        for count in classes:
            F = random_labels(size, count)
            products = {
                OURS: partial(op.__matmul__, F),
                PLAIN: partial(np.matmul, P, F),
                TRANSPOSED: partial(lambda A, B: (A @ B).T, F.T, P if symmetric else P.T),
            }
            turns = rounds * (3 if size < 1000 else 1)  # short steps feel the scheduler's moods
            with blas_threads(threads):
                times = timing.race(
                    products, timing.close_to(P @ F), turns, 0.05, timing.BLAS_SETTLES
                )
            rows += [
                {"n": size, "classes": count, "method": m, "packing": packing} | t
                for m, t in times.items()
            ]
        del P, op, products  # before the next size's are made
    return pd.DataFrame(rows)


def measure_ceilings(threads: int, rounds: int) -> pd.DataFrame:
    size = max(256 << 20, 8 * machine.caches().l3)
    # A ceiling is the best that the machine can do, so one busy second must not set it.
    tries = [
        {"gflops": ceilings.gflops(threads, 3), "bandwidth": ceilings.bandwidth(size, threads, 3)}
        for _ in range(2 * rounds)
    ]
    return pd.DataFrame(tries).max().to_frame().T


def ratios(table: pd.DataFrame) -> pd.DataFrame:
    """For each size and class count, BLAS's time over ours, and packing's cost in our steps."""
    seconds = table.pivot_table("seconds", ["n", "classes"], "method")
    packing, faster = (
        table.groupby(["n", "classes"]).packing.first(),
        seconds[[PLAIN, TRANSPOSED]].min(axis=1),
    )
    return pd.DataFrame(
        {
            "plain": seconds[PLAIN] / seconds[OURS],
            "faster": faster / seconds[OURS],
            "packing": packing,
            "repaid": np.ceil(packing / (faster - seconds[OURS]).clip(lower=0)),
        }
    )


def summary(table: pd.DataFrame) -> pd.DataFrame:
    ratio = ratios(table)
    cells = (ratio.plain.map("{:.2f}".format) + " / " + ratio.faster.map("{:.2f}".format)).unstack()
    cells.columns = [f"{count} classes" for count in cells.columns]
    cells["Packing"] = ratio.packing.groupby("n").first().map(style.duration)
    cells["Steps to repay"] = (
        ratio.repaid.groupby("n").max().map(lambda n: f"≤ {n:.0f}" if n < np.inf else "never")
    )
    return cells.rename(index="{:,}".format).reset_index(names="N")


def intensity(size: float, classes: pd.Series) -> pd.Series:
    """Flops for each byte of P and F read, and of the result written."""
    return 2 * size * classes / (8 * (size + 2 * classes))


def plot_roofline(table: pd.DataFrame, limits: pd.DataFrame, blas: str) -> Figure:
    figure, (axes,) = style.panels(1, 1, 3.2)
    size, peak, bandwidth = table.n.max(), limits.gflops[0], limits.bandwidth[0]
    rows = table[table.n == size]
    x = np.array(
        [0.35, peak / bandwidth, 1.5 * max(peak / bandwidth, intensity(size, rows.classes).max())]
    )
    axes.plot(
        x,
        np.minimum(peak, bandwidth * x),
        color="black",
        label=f"Roof: {bandwidth:.0f} GB/s, {peak:.0f} GFLOP/s",
    )
    for series, method in enumerate((OURS, PLAIN, TRANSPOSED)):
        one = rows[rows.method == method]
        label = method if method == OURS else f"{blas}, {method}"
        style.rate_line(
            axes, intensity(size, one.classes), 2e-9 * size**2 * one.classes, one, series, label
        )
    ours = rows[rows.method == OURS]
    for count, x, seconds in zip(
        ours.classes, intensity(size, ours.classes), ours.seconds, strict=True
    ):
        place = x, 2e-9 * size**2 * count / seconds
        axes.annotate(
            f"C = {count}", place, (4, -12), textcoords="offset points", color=regions.COLORS[0]
        )
    style.log_axis(axes.xaxis, [0.5, 1, 2, 4, 8, 16])
    style.log_axis(axes.yaxis, [2**power for power in range(12)])
    axes.set(xlabel="Arithmetic intensity (flops a byte)", ylabel="GFLOP/s, float64")
    axes.legend(loc="lower right")
    return figure


def share_of_roof(table: pd.DataFrame, limits: pd.DataFrame) -> pd.Series:
    size = table.n.max()
    ours = table[(table.n == size) & (table.method == OURS)].set_index("classes", drop=False)
    roof = np.minimum(limits.gflops[0], limits.bandwidth[0] * intensity(size, ours.classes))
    return 2e-9 * size**2 * ours.classes / ours.seconds / roof


def conclusion(table: pd.DataFrame, wide: pd.DataFrame, blas: str) -> str:
    ratio = ratios(table)
    (size, classes), least = ratio.faster.idxmin(), ratio.faster.min()
    return (
        "As a geometric mean, the top rung runs at "
        f"{style.times(timing.geometric_mean(ratio.plain))} the speed of {blas}'s `P @ F`, and "
        f"{style.times(timing.geometric_mean(ratio.faster))} that of the faster of `P @ F` and "
        f"`F.T @ P.T`. It is {'nowhere behind' if least >= 1 else 'not ahead everywhere'}: its "
        f"worst case is {style.times(least)}, at N = {size:,} with {classes} classes. On a wide "
        f"product of {wide.classes[0]} columns it reaches {ratios(wide).faster.iloc[0]:.0%} of "
        f"{blas}'s speed."
    )
