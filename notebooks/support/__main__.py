"""The Makefile's report targets. Run `python -m notebooks.support` from the project's root."""

import argparse
import gc
import sys
from collections.abc import Callable
from pathlib import Path

from . import targets
from .runner import NotebookFailed

JOBS: dict[str, Callable[[], Path]] = {
    "full": lambda: targets.report(quick=False),
    "quick": lambda: targets.report(quick=True),
    "html": targets.html,
    "peers": targets.peers,
    "record": targets.record,
}

parser = argparse.ArgumentParser(prog="python -m notebooks.support", description=__doc__)
parser.add_argument("job", choices=JOBS)
job = JOBS[parser.parse_args().job]
gc.set_threshold(500_000)  # as in the notebooks' kernels
try:
    print(f"Wrote {job()}")
except (NotebookFailed, MemoryError) as error:
    sys.exit(f"\n{error}\nThe last report is unchanged.")
