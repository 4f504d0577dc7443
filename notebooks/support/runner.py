"""Running the notebooks, and putting a finished report in the last one's place."""

import os
import re
import runpy
import shutil
import sys
import time
from pathlib import Path
from typing import Any

from lp.runtime import machine
from lp.runtime.files import replacing, write_text

from . import page

NOTEBOOKS, FIGURES, BUILD, REPORT = map(Path, ("notebooks", "figures", "build", "report.md"))
RECORDED = FIGURES / "recorded"
_KERNEL_OPTIONS = [
    "--log-level=CRITICAL",  # a normal shutdown may log an error
    # Garbage collections slow imports and compiling, and land in timings.
    "--IPKernelApp.exec_lines=import atexit, gc; gc.set_threshold(500_000)",
    "--IPKernelApp.exec_lines=atexit.register(gc.freeze)",
]


class NotebookFailed(Exception):
    pass


def execute(grids: dict[str, dict[str, Any]], source: Path, staging: Path) -> None:
    """Run each notebook. Its executed copy and its `figures` go under `staging`."""
    import papermill
    from traitlets.config import Config

    # The only way to give Apple's BLAS a number of threads. Each kernel reads it as it starts.
    os.environ["VECLIB_MAXIMUM_THREADS"] = str(machine.cores())
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir(parents=True)
    for number, (name, parameters) in enumerate(grids.items(), 1):
        notebook, executed = source / f"{name}.ipynb", staging / f"{name}.ipynb"
        print(f"[{number}/{len(grids)}] {notebook} ... ", end="", flush=True)
        declared = papermill.inspect_notebook(notebook)
        if unknown := sorted(set(parameters) - set(declared)):  # papermill would only warn
            raise NotebookFailed(f"{notebook} has no parameter {', '.join(unknown)}")
        output = {"output": os.path.relpath(staging / FIGURES, source)}
        started = time.monotonic()
        try:
            papermill.execute_notebook(
                notebook,
                executed,
                parameters | output,
                cwd=source,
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


def _sweeps() -> tuple[dict[str, Any], list[str]]:
    from .samples import shape_sets

    sets = shape_sets()
    if "Compound" not in sets:
        print(
            "Compound could not be had, so it is left out. Set LP_DATA to include it.",
            file=sys.stderr,
        )
    return runpy.run_path(str(NOTEBOOKS / "sweeps.py")), sets


def report(quick: bool) -> Path:
    from . import prose

    sweeps, sets = _sweeps()
    staging, home = BUILD / "staging", BUILD if quick else Path()
    execute(sweeps["grids"](sets, quick), NOTEBOOKS, staging)
    if RECORDED.is_dir():
        publish(RECORDED, staging / RECORDED)
    write_text(
        staging / REPORT,
        text := prose.render(NOTEBOOKS, staging / FIGURES, FIGURES / "peers", quick),
    )
    page.appendices(staging, staging / "appendix", text)
    page.render(
        staging / REPORT, staging / "appendix"
    )  # whatever can fail, fails before publishing

    publish(staging / FIGURES, home / FIGURES)
    publish(staging / "appendix", BUILD / "appendix")
    write_text(home / REPORT, text)
    return html(home / REPORT)


def html(markdown: Path = REPORT) -> Path:
    BUILD.mkdir(exist_ok=True)
    write_text(target := BUILD / "report.html", page.render(markdown, BUILD / "appendix"))
    return target


def peers() -> Path:
    sweeps, sets = _sweeps()
    execute(sweeps["peer_grids"](sets), NOTEBOOKS, BUILD / "peers")
    publish(BUILD / "peers" / FIGURES, FIGURES / "peers")
    return FIGURES / "peers"


def record() -> Path:
    """Keep this machine's ladder and granularity sweep, for reports built on any other."""
    from . import prose
    from .results import environment

    sweeps, sets = _sweeps()
    grids, staging = sweeps["grids"](sets, False), BUILD / "record"
    execute({name: grids[name] for name in ("ladder", "granularity")}, NOTEBOOKS, staging)
    name = re.sub(r"\W+", "_", "{processor} {cores}".format_map(environment())).lower()
    publish(staging / FIGURES, RECORDED / name)
    write_text(REPORT, prose.render(NOTEBOOKS, FIGURES, FIGURES / "peers", quick=False))
    return RECORDED / name
