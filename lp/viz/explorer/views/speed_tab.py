"""The tab that times one step on the reader's own machine."""

from functools import partial

import ipywidgets as widgets
import pandas as pd

from lp.gemm import tuning
from lp.kernels import prepare
from lp.runtime import machine, timing
from lp.viz import units
from lp.viz.demonstrations import random_labels, transitions

_WIDE = {"style": {"description_width": "7em"}}


class SpeedTab:
    def __init__(self) -> None:
        cores = machine.cores()
        caches = machine.caches()

        def powers(description: str, value: int) -> widgets.SelectionSlider:
            options = sorted({value, *(2**power for power in range(3, 14))})
            return widgets.SelectionSlider(
                options=options, value=value, description=description, **_WIDE
            )

        self.size = widgets.Dropdown(
            options=[788, 3100, 6000], value=3100, description="Points", **_WIDE
        )
        self.classes = widgets.Dropdown(
            options=[2, 7, 15, 31], value=15, description="Classes", **_WIDE
        )
        self.threads = widgets.IntSlider(
            cores, min=1, max=4 * cores, description="Threads", **_WIDE
        )
        self.rows = powers("Rows a task", tuning.rows_per_task(3100, cores, float))
        self.block = powers("Block size", tuning.block_size(float))
        run = widgets.Button(description="Run the step", button_style="primary")
        self.fills = widgets.HTML()
        self.table = widgets.HTML().add_class("lp-table")
        self.runs: list[dict[str, object]] = []
        for control in (self.block, self.classes):
            control.observe(lambda _: self.describe(), "value")
        run.on_click(lambda _: self.run())
        sizes = ", ".join(
            f"{units.kibibytes(getattr(caches, level))} of {level.upper()}"
            for level in ("l1", "l2", "l3")
        )
        about = widgets.HTML(f"This machine has {cores} cores, {sizes}.")
        self.widget = widgets.VBox(
            [
                about,
                self.size,
                self.classes,
                self.threads,
                self.rows,
                self.block,
                self.fills,
                run,
                self.table,
            ]
        )
        self.describe()

    def describe(self) -> None:
        limits = tuning.filling_sizes(self.classes.value)
        self.fills.value = "<br>".join(
            f"{text} at a block size of {size:,.0f}: this one takes "
            f"<b>{self.block.value / size:.0%}</b>."
            for text, size in limits.items()
        )

    def run(self) -> None:
        self.table.value = "Timing…"
        P = transitions(self.size.value)
        F = random_labels(self.size.value, self.classes.value)
        threads = self.threads.value
        rows = self.rows.value
        block = self.block.value
        ops = {
            "ours": prepare(P, "blocked", threads, block_size=block, rows_per_task=rows),
            "one thread": prepare(P, "blocked", 1, block_size=block, rows_per_task=rows),
            "plain compiled loops": prepare(P, "compiled"),
            "BLAS": prepare(P, "blas", threads),
        }
        steps = {name: partial(op.__matmul__, F) for name, op in ops.items()}
        times = timing.race(steps, timing.close_to(P @ F), 1, 0.1, timing.BLAS_SETTLES)
        ours = times.pop("ours")["seconds"]
        setting = {
            "Points": len(P),
            "Classes": F.shape[1],
            "Threads": threads,
            "Rows": rows,
            "Block": block,
            "Step": units.duration(ours),
        }
        speedups = {
            f"Speedup over {name}": units.times(other["seconds"] / ours)
            for name, other in times.items()
        }
        self.runs.append(setting | speedups)
        self.table.value = pd.DataFrame(self.runs[::-1]).to_html(index=False, border=0)
