"""Running notebooks with their parameters, and copying what they wrote into place."""

import os
import shutil
import time
from collections.abc import Mapping
from pathlib import Path

import papermill
from traitlets.config import Config

from lp.runtime import machine
from lp.runtime.files import replacing

NOTEBOOKS = Path("notebooks")
FIGURES = Path("figures")
BUILD = Path("build")
_KERNEL_OPTIONS = [
    "--log-level=CRITICAL",  # a normal shutdown may log an error
    # Garbage collections slow imports and compiling, and land in timings.
    "--IPKernelApp.exec_lines=import atexit, gc; gc.set_threshold(500_000)",
    "--IPKernelApp.exec_lines=atexit.register(gc.freeze)",
]


class NotebookFailed(Exception):
    pass


def execute(grids: Mapping[str, Mapping[str, object]], source: Path, staging: Path) -> None:
    """Run each notebook. Its executed copy and its `figures` go under `staging`."""
    # The only way to give Apple's BLAS a number of threads. Each kernel reads it as it starts.
    os.environ["VECLIB_MAXIMUM_THREADS"] = str(machine.cores())
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir(parents=True)
    output = os.path.relpath(staging / FIGURES, source)
    for number, (name, parameters) in enumerate(grids.items(), 1):
        notebook = source / f"{name}.ipynb"
        print(f"[{number}/{len(grids)}] {notebook} ... ", end="", flush=True)
        started = time.monotonic()
        _run(notebook, staging / notebook.name, {**parameters, "output": output})
        print(f"{time.monotonic() - started:.0f} s", flush=True)


def _run(notebook: Path, executed: Path, parameters: dict[str, object]) -> None:
    declared = papermill.inspect_notebook(notebook)
    if unknown := sorted(set(parameters) - set(declared)):  # papermill would only warn
        raise NotebookFailed(f"{notebook} has no parameter {', '.join(unknown)}")
    try:
        papermill.execute_notebook(
            notebook,
            executed,
            parameters,
            cwd=notebook.parent,
            progress_bar=False,
            request_save_on_cell_execute=False,
            config=Config(KernelManager={"transport_encryption": "auto"}),
            extra_arguments=_KERNEL_OPTIONS,
        )
    except papermill.PapermillExecutionError as error:
        raise NotebookFailed(
            f"{notebook} failed with {error.ename}: {error.evalue}\nSee {executed}."
        ) from None
    except (RuntimeError, TimeoutError) as error:  # its kernel died or never started
        raise NotebookFailed(f"{notebook} failed: {error}") from None


def publish(source: Path, target: Path) -> None:
    target.mkdir(parents=True, exist_ok=True)
    for file in source.iterdir():
        if file.is_dir():
            publish(file, target / file.name)
            continue
        with replacing(target / file.name) as draft:
            shutil.copyfile(file, draft)
