"""`python -m notebooks.support`, from the project's root. The Makefile's report targets call this."""

import argparse
import gc
import sys

from . import runner

JOBS = {
    "full": lambda: runner.report(quick=False),
    "quick": lambda: runner.report(quick=True),
    "html": runner.html,
    "peers": runner.peers,
    "record": runner.record,
}

parser = argparse.ArgumentParser(prog="python -m notebooks.support", description=__doc__)
parser.add_argument("job", choices=JOBS)
gc.set_threshold(500_000)  # as in the notebooks' kernels
try:
    print(f"Wrote {JOBS[parser.parse_args().job]()}")
except (runner.NotebookFailed, MemoryError) as error:
    sys.exit(f"\n{error}\nThe last report is unchanged.")
