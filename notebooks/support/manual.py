"""Measured tables in the docs. Each stands between `<!-- its name -->` and `<!-- end -->`."""

from pathlib import Path

from lp.runtime.files import write_text


def fill(page: Path, name: str, text: str) -> None:
    marker = f"<!-- {name} -->\n"
    before, rest = page.read_text(encoding="utf-8").split(marker)
    after = rest[rest.index("<!-- end -->") :]
    write_text(page, f"{before}{marker}{text}\n{after}")
