"""Shapes of work that were slow in the first release, timed beside it.

`make bench ONLY=workloads:moons` measures one part, and leaves the others as they are.
"""

import io
import json
import subprocess
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from notebooks.support import processes, style

from . import Rows

RELEASE = "1645e35"
_PATIENCE = 150  # seconds, for one run
_WARM_UP = 12_000  # points: enough to need the kernels that the large fit needs


@dataclass(frozen=True)
class Work:
    title: str
    size: int
    data: str  # an expression in `size`, for X and y
    model: str = "LabelPropagation()"
    per_class: int = 10
    timed: str = "model.fit(X, given)"
    before: str = "pass"
    warm_up: int = _WARM_UP


def _blobs(features: int, classes: str = "10") -> str:
    return f"make_blobs(size, {features}, centers={classes}, cluster_std=6, random_state=0)"


def _sweep(features: int) -> Work:
    size = 60_000
    title = f"Defaults, {size:,} points in {features}-D"
    # A small fit may take another search or solver, and so load other kernels.
    return Work(title, size, _blobs(features), warm_up=size - 1)


def _spreading(alpha: float) -> Work:
    title = f"Label spreading, `alpha={alpha}`, 50,000 points in 8-D"
    return Work(title, 50_000, _blobs(8), f"LabelSpreading(alpha={alpha})")


_EIGHT = Work("Defaults, 200,000 points in 8-D", 200_000, _blobs(8))
WORK: dict[str, list[Work]] = {
    "eight": [_EIGHT],
    "suggest": [
        Work(
            "`suggest(100)` after that fit",
            _EIGHT.size,
            _EIGHT.data,
            timed="model.suggest(100)",
            before=_EIGHT.timed,
        )
    ],
    "dimensions": [_sweep(features) for features in (3, 5, 8, 12, 20, 50)],
    "classes": [
        Work(
            "Defaults, 30,000 points in 64-D, 1,000 classes of 5 labels",
            30_000,
            _blobs(64, "size // 30"),
            per_class=5,
        )
    ],
    "moons": [
        Work(
            '`kernel="rbf"`, default bandwidth, 20,000 points of two moons',
            20_000,
            "make_moons(size, noise=0.1, random_state=0)",
            'LabelPropagation("rbf")',
            warm_up=5000,
        )
    ],
    "spreading": [_spreading(0.99), _spreading(0.9999)],
}


def _released_folder() -> Path:
    """Kept between runs, and so are its compiled kernels."""
    folder = Path("build", f"release-{RELEASE}").absolute()
    if not folder.exists():
        archive = subprocess.check_output(["git", "archive", RELEASE, "lp"])
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder)
    return folder


def _measure(work: Work, folder: Path) -> tuple[dict[str, float], int]:
    """In a process of its own, with the `lp` in `folder`. A run cut short has no figures."""
    command = processes.python(f"""
        import json, os, statistics, sys, threading, time
        sys.path.insert(0, {str(folder)!r})
        from sklearn.datasets import make_blobs, make_moons
        import lp
        from lp.datasets import hide_labels

        def give_up():
            print("{{}}", flush=True)
            os._exit(0)

        for size in ({work.warm_up}, {work.size}):
            X, y = {work.data}
            given = hide_labels(y, per_class={work.per_class})
            model = lp.{work.model}
            {work.before}
            runs = []
            while len(runs) < (3 if size == {work.size} else 1) and sum(runs) < 4:
                model = model if {work.before != "pass"} else lp.{work.model}
                timer = threading.Timer({_PATIENCE}, give_up)
                timer.daemon = True
                timer.start()
                start = time.perf_counter()
                {work.timed}
                runs.append(time.perf_counter() - start)
                timer.cancel()
        assert lp.__file__.startswith({str(folder)!r}) and model.converged_
        accuracy = (model.transduction_ == y)[given < 0].mean()
        print(json.dumps({{"seconds": statistics.median(runs), "accuracy": accuracy}}))
    """)
    printed, peak = processes.with_peak(command)
    return json.loads(printed), peak


def _row(work: Work) -> dict[str, str]:
    ours, our_peak = _measure(work, Path.cwd())
    theirs, their_peak = _measure(work, _released_folder())
    released = f"over {style.duration(_PATIENCE)}"
    accuracy = f"{ours['accuracy']:.1%}"
    if theirs:
        released = style.against(ours["seconds"], theirs["seconds"])
        accuracy += f" ({theirs['accuracy']:.1%})"
    return {
        "Work": work.title,
        "lp": style.duration(ours["seconds"]),
        "0.1.0": released,
        "Peak GB (0.1.0's)": f"{our_peak / 1e9:.2f} ({their_peak / 1e9:.2f})",
        "Accuracy (0.1.0's)": accuracy,
    }


def _recorded(page: Path) -> Iterator[dict[str, str]]:
    table = page.read_text(encoding="utf-8").split("<!-- workloads -->")[1].split("<!-- end -->")[0]
    lines = [line[2:-2].split(" | ") for line in table.splitlines() if line.startswith("|")]
    for cells in lines[2:]:
        yield dict(zip(lines[0], cells, strict=True))


def rows(page: Path, only: str | None = None) -> Rows:
    """With `only`, that part is measured, and the other rows are read from the page."""
    recorded = {row["Work"]: row for row in _recorded(page)}
    for name, works in WORK.items():
        for work in works:
            if only in (name, None):
                yield _row(work)
            elif work.title in recorded:
                yield recorded[work.title]
