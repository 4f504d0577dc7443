"""The report's text: a template, filled in from the stored measurements."""

import inspect
import re
import textwrap
from importlib import import_module
from pathlib import Path
from typing import Any

import jinja2

from lp.runtime import timing

from . import style
from .results import Results

QUESTIONS = (
    "accuracy",
    "graph",
    "convergence",
    "ladder",
    "granularity",
    "block_size",
    "against_blas",
    "growth",
    "defaults",
)


def source(name: str, start: str = "", stop: str | None = None) -> str:
    """The code of "module:function" as a fenced block, from the line with `start` to `stop`'s."""
    module, function = name.split(":")
    found = getattr(import_module(f"lp.{module}"), function)
    lines = inspect.getsource(getattr(found, "py_func", found)).splitlines()
    first = next(i for i, line in enumerate(lines) if start in line)
    last = next(i for i, line in enumerate(lines) if i > first and stop in line) if stop else None
    code = textwrap.dedent("\n".join(lines[first:last])).rstrip()
    return f"```python\n# lp/{module.replace('.', '/')}.py\n{code}\n```"


def _number(text: str) -> str:
    """Number figures and tables in the order of their captions: @figure:name becomes Figure 3."""
    for kind in ("figure", "table"):
        names = re.findall(rf"\*\*@{kind}:([\w/]+)\.\*\*", text)
        numbers = {name: f"{kind.title()}\u00a0{names.index(name) + 1}" for name in names}
        text = re.sub(rf"@{kind}:([\w/]+)", lambda match, known=numbers: known[match[1]], text)  # type: ignore[misc]
    return text


def _contents(text: str) -> str:
    headings = re.findall(r"^## (.+)$", text, re.MULTILINE)
    return "\n".join(
        f"- [{title}](#{re.sub(r'[^a-z0-9 -]', '', title.lower()).replace(' ', '-')})"
        for title in headings
    )


def render(notebooks: Path, figures: Path, peers: Path, quick: bool) -> str:
    results = Results(figures)

    def figure(name: str, alt: str, caption: str) -> str:
        return f"![{alt}](figures/{name}.png)\n\n**@figure:{name}.** {caption}"

    def table(name: str, cells: Any, caption: str) -> str:
        return f"**@table:{name}.** {caption}\n\n{style.markdown(cells)}"

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(notebooks / "report"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=False,
    )
    templates.filters |= {
        f.__name__: f
        for f in (style.number, style.times, style.duration, style.kibibytes, timing.geometric_mean)
    }
    templates.filters |= {
        "percent": "{:.0%}".format,
        "tenth": "{:.1f}".format,
        "whole": "{:,.0f}".format,
    }
    text = templates.get_template("report.md.jinja").render(
        {name: import_module(f".questions.{name}", __package__) for name in QUESTIONS},
        data=results,
        peers=Results(peers),
        elsewhere={folder.name: Results(folder) for folder in sorted(figures.glob("recorded/*/"))},
        given={name: results.recorded(name)["parameters"] for name in QUESTIONS},
        machine=results.recorded("against_blas"),
        quick=quick,
        figure=figure,
        table=table,
        source=source,
        against_best=style.against_best,
    )
    text = _number(text.replace("@contents", _contents(text)))
    return re.sub(r"\n{3,}", "\n\n", text).strip() + "\n"
