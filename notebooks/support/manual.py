"""Measured tables in the docs. Each stands between `<!-- its name -->` and `<!-- end -->`."""

from pathlib import Path

import pandas as pd

from lp.runtime.files import write_text

from . import style
from .results import environment

_MACHINE = "\n\n*{card}{processor}, {cores} cores, {vectors}; {blas} {blas_build}; {date}.*"


def timed(table: pd.DataFrame, on_gpu: bool = False) -> str:
    """The table as Markdown, with the machine below it."""
    machine = environment()
    card = f"{machine['gpu']}; " * on_gpu
    return style.markdown(table.fillna("")) + _MACHINE.format(**machine, card=card)


def fill(page: Path, name: str, text: str) -> None:
    before, rest = page.read_text(encoding="utf-8").split(marker := f"<!-- {name} -->\n")
    write_text(page, f"{before}{marker}{text}\n{rest[rest.index('<!-- end -->') :]}")
