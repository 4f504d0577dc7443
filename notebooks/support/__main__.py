"""The Makefile's report targets. Run `python -m notebooks.support` from the project's root."""

import argparse
import gc
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from . import targets
from .runner import NotebookFailed

JOBS: dict[str, Callable[[], Path]] = {
    "full": lambda: targets.report(quick=False, only=arguments.only),
    "quick": lambda: targets.report(quick=True, only=arguments.only),
    "redraw": lambda: targets.redraw(arguments.only),
    "html": targets.html,
    "record": targets.record,
    **{name: partial(targets.measure_slow, name) for name in targets.SLOW},
}

parser = argparse.ArgumentParser(prog="python -m notebooks.support", description=__doc__)
parser.add_argument("job", choices=JOBS)
parser.add_argument("only", nargs="*", help=f"the notebooks to run, or {targets.PROSE} for none")
arguments: argparse.Namespace = parser.parse_args()
gc.set_threshold(500_000)  # as in the notebooks' kernels
try:
    print(f"Wrote {JOBS[arguments.job]()}")
except (NotebookFailed, targets.Refused, MemoryError) as error:
    sys.exit(f"\n{error}\nThe last report is unchanged.")
