"""Running notebooks with their parameters, and copying what they wrote into place."""

import os
import shutil
import time
from collections.abc import Mapping
from pathlib import Path

import nbformat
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


def execute(
    grids: Mapping[str, Mapping[str, object]], source: Path, staging: Path, *, keep: bool = False
) -> None:
    """Run each notebook. Its executed copy and its `figures` go under `staging`.

    That folder is emptied first, unless `keep` is set.
    """
    # The only way to give Apple's BLAS a number of threads. Each kernel reads it as it starts.
    os.environ["VECLIB_MAXIMUM_THREADS"] = str(machine.cores())
    if not keep:
        shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir(parents=True, exist_ok=True)
    for name, parameters in grids.items():
        notebook = source / f"{name}.ipynb"
        _run(notebook, nbformat.read(notebook, 4), parameters, staging / FIGURES, staging)


def replay(notebook: Path, parameters: Mapping[str, object], stored: Path, staging: Path) -> None:
    """Run a notebook on the tables in `stored`. Its cells tagged "measure" are only shown."""
    content = nbformat.read(notebook, 4)
    for place, cell in enumerate(content.cells):
        if "measure" in cell.metadata.get("tags", []):
            content.cells[place] = nbformat.v4.new_markdown_cell(f"```python\n{cell.source}\n```")
    _run(notebook, content, parameters, stored, staging)


def _run(
    notebook: Path,
    content: nbformat.NotebookNode,
    parameters: Mapping[str, object],
    output: Path,
    staging: Path,
) -> None:
    print(f"{notebook} ... ", end="", flush=True)
    started = time.monotonic()
    executed = staging / notebook.name
    parameters = {**parameters, "output": Path(os.path.relpath(output, notebook.parent)).as_posix()}
    declared = papermill.inspect_notebook(notebook)
    if unknown := sorted(set(parameters) - set(declared)):  # papermill would only warn
        raise NotebookFailed(f"{notebook} has no parameter {', '.join(unknown)}")
    try:
        papermill.execute_notebook(
            content,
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
    print(f"{time.monotonic() - started:.0f} s", flush=True)


def publish(source: Path, target: Path) -> None:
    target.mkdir(parents=True, exist_ok=True)
    for file in source.iterdir():
        if file.is_dir():
            publish(file, target / file.name)
            continue
        with replacing(target / file.name) as draft:
            shutil.copyfile(file, draft)
