"""What `make report`, `make html`, `make peers` and `make record` do. Each returns its output."""

import re
import sys
from pathlib import Path

from lp.runtime.files import write_text
from notebooks import sweeps

from . import page, prose, samples
from .results import environment
from .runner import BUILD, FIGURES, NOTEBOOKS, execute, publish

REPORT = Path("report.md")
RECORDED = FIGURES / "recorded"


def _shape_sets() -> list[str]:
    sets = samples.shape_sets()
    if "Compound" not in sets:
        advice = "Compound could not be had, so it is left out. Set LP_DATA to include it."
        print(advice, file=sys.stderr)
    return sets


def report(*, quick: bool) -> Path:
    """Build everything in a staging folder, so that a failure leaves the last report whole."""
    staging = BUILD / "staging"
    execute(sweeps.grids(_shape_sets(), quick=quick), NOTEBOOKS, staging)
    if RECORDED.is_dir():
        publish(RECORDED, staging / RECORDED)
    text = prose.render(staging / FIGURES, quick=quick)
    write_text(staging / REPORT, text)
    page.appendices(staging, staging / "appendix", text)
    page.render(staging / REPORT, staging / "appendix")  # only to see that it works

    home = BUILD if quick else Path()
    publish(staging / FIGURES, home / FIGURES)
    publish(staging / "appendix", BUILD / "appendix")
    write_text(home / REPORT, text)
    return html(home / REPORT)


def html(markdown: Path = REPORT) -> Path:
    target = BUILD / "report.html"
    BUILD.mkdir(exist_ok=True)
    write_text(target, page.render(markdown, BUILD / "appendix"))
    return target


def peers() -> Path:
    staging = BUILD / "peers"
    execute(sweeps.peer_grids(_shape_sets()), NOTEBOOKS, staging)
    publish(staging / FIGURES, FIGURES / "peers")
    return FIGURES / "peers"


def record() -> Path:
    """Keep this machine's ladder and granularity sweep, for reports built on any other."""
    staging = BUILD / "record"
    grids = sweeps.grids(_shape_sets(), quick=False)
    execute({name: grids[name] for name in ("ladder", "granularity")}, NOTEBOOKS, staging)
    hardware = "{processor} {cores}".format_map(environment())
    target = RECORDED / re.sub(r"\W+", "_", hardware).lower()
    publish(staging / FIGURES, target)
    write_text(REPORT, prose.render(FIGURES, quick=False))
    return target
