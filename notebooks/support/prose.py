"""The report's text: the templates, filled in with what the notebooks stored."""

import inspect
import re
import textwrap
from importlib import import_module
from pathlib import Path

import jinja2

from lp.viz import units

from .results import Results

_TEMPLATES = Path(__file__).parents[1] / "report"
_FILTERS = {
    "number": units.number,
    "times": units.times,
    "duration": units.duration,
    "kibibytes": units.kibibytes,
    "percent": "{:.0%}".format,
    "tenth": "{:.1f}".format,
    "whole": "{:,.0f}".format,
}


def source(name: str, start: str = "", stop: str | None = None) -> str:
    """The code of "module:function" as a fenced block, from the line with `start` to `stop`'s."""
    module, function = name.split(":")
    found = getattr(import_module(f"lp.{module}"), function)
    lines = inspect.getsource(getattr(found, "py_func", found)).splitlines()
    first = next(i for i, line in enumerate(lines) if start in line)
    last = next(i for i, line in enumerate(lines) if i > first and stop in line) if stop else None
    code = textwrap.dedent("\n".join(lines[first:last])).rstrip()
    return f"```python\n# lp/{module.replace('.', '/')}.py\n{code}\n```"


def _number(text: str, kind: str) -> str:
    """Number figures or tables in the order of their captions: @figure:name becomes Figure 3."""
    names = re.findall(rf"\*\*@{kind}:([\w/]+)\.\*\*", text)
    titles = {name: f"{kind.title()}\u00a0{number}" for number, name in enumerate(names, 1)}
    return re.sub(rf"@{kind}:([\w/]+)", lambda match: titles[match[1]], text)


def _contents(text: str) -> str:
    links = []
    for title in re.findall(r"^## (.+)$", text, re.MULTILINE):
        anchor = re.sub(r"[^a-z0-9 -]", "", title.lower()).replace(" ", "-")
        links.append(f"- [{title}](#{anchor})")
    return "\n".join(links)


def render(figures: Path, *, quick: bool) -> str:
    results = Results(figures)
    notebooks = results.with_findings()

    def figure(name: str, alt: str, caption: str) -> str:
        return f"![{alt}](figures/{name}.png)\n\n**@figure:{name}.** {caption}"

    def table(name: str, caption: str) -> str:
        return f"**@table:{name}.** {caption}\n\n{results.documented(name)}"

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES), undefined=jinja2.StrictUndefined
    )
    templates.filters |= _FILTERS
    text = templates.get_template("report.md.jinja").render(
        found={name: results.findings(name) for name in notebooks},
        given={name: results.recorded(name)["parameters"] for name in notebooks},
        machine=results.recorded("against_blas"),
        elsewhere={folder.name: Results(folder) for folder in sorted(figures.glob("recorded/*/"))},
        quick=quick,
        figure=figure,
        table=table,
        source=source,
    )
    text = text.replace("@contents", _contents(text))
    text = _number(text, "figure")
    text = _number(text, "table")
    return re.sub(r"\n{3,}", "\n\n", text).strip() + "\n"
