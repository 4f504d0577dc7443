"""Running Python in a process of its own, to see its start-up and its peak memory."""

import os
import subprocess
import sys
import textwrap

# The system's own count of the peak starts at the parent's size, so a small parent is put between.
_WATCH = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
unit = 1 if sys.platform == "darwin" else 1024
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * unit)
"""


def python(code: str) -> list[str]:
    return [sys.executable, "-c", textwrap.dedent(code)]


def labelprop(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "lp", *map(str, arguments)]


def output(command: list[str], **environment: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    if done.returncode:
        raise RuntimeError(f"a measured process failed: {done.stderr[-2000:]}")
    return done.stdout


def with_peak(command: list[str]) -> tuple[str, int]:
    """What the command prints, and the bytes of its largest process."""
    printed, _, peak = output([*python(_WATCH), *command]).rstrip().rpartition("\n")
    return printed, int(peak)
