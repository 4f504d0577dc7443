"""What `make report`, `redraw`, `html`, `peers` and `record` do. Each returns its output."""

import re
import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from lp.runtime.files import write_text
from notebooks import sweeps

from . import appendix, page, prose, samples
from .page import PAGES
from .results import Results, environment
from .runner import BUILD, FIGURES, NOTEBOOKS, execute, publish, replay

REPORT = Path("report.md")
RECORDED = FIGURES / "recorded"
STAGING = BUILD / "staging"
RECORDS = ("granularity", "ladder")  # the notebooks that `make record` runs
PROSE = "prose"  # in `only`, it stands for no notebook

SLOW: dict[str, Callable[[list[str]], sweeps.Grids]] = {
    "peers": sweeps.peer_grids,
    "tables": sweeps.table_grids,
    "trust": sweeps.trust_grids,
}
"""Notebooks too slow for every report, and their grids. `make NAME` stores each in figures/NAME."""


class Refused(Exception):
    pass


def _shape_sets() -> list[str]:
    sets = samples.shape_sets()
    if "Compound" not in sets:
        advice = "Compound could not be had, so it is left out. Set LP_DATA to include it."
        print(advice, file=sys.stderr)
    return sets


def report(*, quick: bool, only: Sequence[str] = ()) -> Path:
    """Build everything in a staging folder, so that a failure leaves the last report whole.

    With `only`, run just those notebooks, and take the rest from the last report.
    """
    home = BUILD if quick else Path()
    chosen = [name for name in only if name != PROSE]
    measures = not only or set(chosen) - set(SLOW)
    grids = sweeps.grids(_shape_sets(), quick=quick) if measures else {}
    if unknown := sorted(set(chosen) - {*grids, *SLOW}):
        raise Refused(f"ONLY takes {', '.join([PROSE, *SLOW, *grids])}, not {', '.join(unknown)}.")
    if only and not (home / REPORT).exists():
        raise Refused(f"ONLY builds on the last report, and there is no {home / REPORT}.")

    _start_staging(home if only else None)
    for name in [*SLOW, *grids]:
        if name in chosen or not only:
            _stage_notebook(name, grids)
    return _finish(home, quick=quick)


def redraw(names: Sequence[str]) -> Path:
    """Renew these notebooks' figures, tables and pages from their stored measurements."""
    stored = [*Results(FIGURES).with_findings(), *SLOW]
    if not names or set(names) - set(stored):
        raise Refused(f"ONLY takes one or more of {', '.join(sorted(stored))}.")
    _start_staging(Path())
    for name in names:
        for folder in (STAGING / RECORDED).glob("*/") if name in RECORDS else ():
            replay(NOTEBOOKS / f"{name}.ipynb", Results(folder).parameters(name), folder, STAGING)
        _stage_notebook(name, grids={})
    return _finish(Path(), quick=False)


def _finish(home: Path, *, quick: bool) -> Path:
    _stage_text(quick=quick)
    publish(STAGING / FIGURES, home / FIGURES)
    publish(STAGING / PAGES, home / PAGES)
    for file in (home / appendix.FOLDER).glob("*.html"):
        if not (NOTEBOOKS / f"{file.stem}.ipynb").exists():
            file.unlink()
    write_text(home / REPORT, (STAGING / REPORT).read_text(encoding="utf-8"))
    return html(home)


def _start_staging(last: Path | None) -> None:
    """Begin with the `last` report's files, if any, and with what other targets have stored."""
    shutil.rmtree(STAGING, ignore_errors=True)
    (STAGING / appendix.FOLDER).mkdir(parents=True)
    copies = {last / part: part for part in (FIGURES, appendix.FOLDER)} if last else {}
    copies |= {part: part for part in (RECORDED, *(FIGURES / name for name in SLOW))}
    for source, part in copies.items():
        if source.is_dir():
            shutil.copytree(source, STAGING / part, dirs_exist_ok=True)


def _stored(folder: Path) -> dict[Path, int]:
    """The staged files under `folder`, each with the time when it was written."""
    files = filter(Path.is_file, (STAGING / folder).rglob("*"))
    return {file.relative_to(STAGING): file.stat().st_mtime_ns for file in files}


def _stage_notebook(name: str, grids: sweeps.Grids) -> None:
    """Run a notebook and make its page. With no grid, it reads its stored tables."""
    source = NOTEBOOKS / f"{name}.ipynb"
    made = STAGING / appendix.FOLDER / f"{name}.html"
    before = _stored(FIGURES)
    files: set[Path] = set()
    if name in grids:
        execute({name: grids[name]}, NOTEBOOKS, STAGING, keep=True)
    else:
        folder = STAGING / FIGURES / name if name in SLOW else STAGING / FIGURES
        replay(source, Results(folder).parameters(name), folder, STAGING)
        if made.exists():
            files = set(map(Path, appendix.made_from(made))) & set(before)

    files |= {file for file, written in _stored(FIGURES).items() if before.get(file) != written}
    code = source.read_text(encoding="utf-8")
    for slow in SLOW:
        if slow == name or f"{FIGURES}/{slow}" in code:  # it reads that folder
            files |= set(_stored(FIGURES / slow))
    text = appendix.render(STAGING / source.name, source, STAGING, list(files))
    if "output_stderr" in text:
        print(f"{source} printed a warning, which its page shows.", file=sys.stderr)
    write_text(made, text)


def _stage_text(*, quick: bool) -> None:
    write_text(STAGING / REPORT, prose.render(STAGING / FIGURES, quick=quick))
    pages = page.shared_files() | {"report.html": page.render(STAGING / REPORT)}
    for name, text in pages.items():
        write_text(STAGING / PAGES / name, text)


def html(home: Path = Path()) -> Path:
    """Copy the pages under `home` into build/, each as one self-contained file."""
    pages = home / PAGES
    if not (pages / "report.html").exists():
        raise Refused(f"There is no {pages / 'report.html'}. `make report` writes it.")
    shutil.rmtree(BUILD / "appendix", ignore_errors=True)
    (BUILD / "appendix").mkdir(parents=True)
    for file in pages.rglob("*.html"):
        write_text(BUILD / file.relative_to(pages), page.self_contained(file))
    for file in (home / appendix.FOLDER).glob("*.html"):
        if changed := appendix.changed_since(file, home):
            advice = f"`make report ONLY={file.stem}` renews it"
            print(f"{file} is older than {', '.join(changed)}: {advice}.", file=sys.stderr)
    return BUILD / "report.html"


def measure_slow(name: str) -> Path:
    staging = BUILD / name
    execute(SLOW[name](_shape_sets()), NOTEBOOKS, staging)
    publish(staging / FIGURES, FIGURES / name)
    return FIGURES / name


def record() -> Path:
    """Keep this machine's ladder and granularity sweep, for reports built on any other."""
    staging = BUILD / "record"
    grids = sweeps.grids(_shape_sets(), quick=False)
    execute({name: grids[name] for name in RECORDS}, NOTEBOOKS, staging)
    hardware = "{processor} {cores}".format_map(environment())
    target = RECORDED / re.sub(r"\W+", "_", hardware).lower()
    publish(staging / FIGURES, target)
    report(quick=False, only=[PROSE])
    return target
