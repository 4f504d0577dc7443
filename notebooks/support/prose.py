"""The report's text: the templates, filled in with what the notebooks stored."""

import inspect
import re
import string
import textwrap
from importlib import import_module
from pathlib import Path

import jinja2
import nbformat

from lp.viz import units

from . import appendix, style
from .results import Results

_TEMPLATES = Path(__file__).parents[1] / "report"
_FILTERS = {
    "number": units.number,
    "times": units.times,
    "duration": units.duration,
    "kibibytes": units.kibibytes,
    "listed": style.listed,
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


def outline(name: str, call: str) -> str:
    """Like `source`, with only the function's `for` lines and its `call`, without arguments."""
    fence, file, *lines = source(name).splitlines()
    kept = [line for line in lines if line.lstrip().startswith(("for ", f"{call}("))]
    code = textwrap.dedent("\n".join(kept)).replace(f"{call}(", f"{call}(...)")
    return f"{fence}\n{file}\n{code}\n```"


def in_table(value: object, name: str) -> str:
    """A number that links to the table that holds it: `{{ R | number | in_table("ladder") }}`."""
    return f"[{value}](#table-{name})"


def _anchor(title: str) -> str:
    return re.sub(r"[^a-z0-9 -]", "", title.lower()).replace(" ", "-")


def _number(text: str, kind: str) -> str:
    """Number figures or tables in the order of their captions: @figure:name links to Figure 3."""
    caption = rf"\*\*@{kind}:([\w/]+)\.\*\*"
    names = re.findall(caption, text)
    titles = {name: f"{kind.title()}\u00a0{number}" for number, name in enumerate(names, 1)}
    if unknown := set(re.findall(rf"[@#]{kind}[:-]([\w/]+)", text)) - set(names):
        raise ValueError(f"the text refers to the {kind} {min(unknown)}, which it does not show")
    text = re.sub(caption, lambda match: f"**{titles[match[1]]}.**", text)
    return re.sub(
        rf"@{kind}:([\w/]+)", lambda match: f"[{titles[match[1]]}](#{kind}-{match[1]})", text
    )


def _letter(text: str) -> str:
    """Letter the headings `## @appendix:name. Title`. Elsewhere, @appendix:name links to one."""
    headings = re.findall(r"^## @appendix:(\w+)\. (.+)$", text, re.MULTILINE)
    for letter, (name, title) in zip(string.ascii_uppercase, headings, strict=False):
        heading = f"Appendix {letter}. {title}"
        text = text.replace(f"## @appendix:{name}. {title}", f"## {heading}")
        text = re.sub(
            rf"@appendix:{name}\b", f"[Appendix\u00a0{letter}](#{_anchor(heading)})", text
        )
    if unknown := re.search(r"@appendix:(\w+)", text):
        raise ValueError(f"the text refers to the appendix {unknown[1]}, which it does not have")
    return text


def _contents(text: str) -> str:
    titles = re.findall(r"^## (.+)$", text, re.MULTILINE)
    return "\n".join(f"- [{title}](#{_anchor(title)})" for title in titles)


def questions() -> dict[str, str]:
    """The title of each notebook that takes parameters, by its name. These get a page."""
    files = sorted(_TEMPLATES.parent.glob("*.ipynb"))
    notebooks = {file.stem: nbformat.read(file, 4) for file in files}
    return {
        name: appendix.question(notebook)
        for name, notebook in notebooks.items()
        if appendix.tagged(notebook, "parameters")
    }


def render(figures: Path, *, quick: bool) -> str:
    results = Results(figures)
    titles = questions()
    # A notebook that is too slow for every report has a folder of its own.
    folders = [Results(figures / name) for name in titles if (figures / name).is_dir()]
    stores = {name: store for store in [*folders, results] for name in store.with_findings()}

    def figure(name: str, alt: str, caption: str) -> str:
        image = f"![{alt}](figures/{name}.png)"
        return f'<a id="figure-{name}"></a>{image}\n\n**@figure:{name}.** {caption}'

    def table(name: str, caption: str) -> str:
        rows = results.documented(name)
        return f'<a id="table-{name}"></a>**@table:{name}.** {caption}\n\n{rows}'

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        undefined=jinja2.StrictUndefined,
        extensions=["jinja2.ext.do"],
    )
    templates.filters |= _FILTERS | {"in_table": in_table}
    text = templates.get_template("report.md.jinja").render(
        found={name: store.findings(name) for name, store in stores.items()},
        given={name: store.parameters(name) for name, store in stores.items()},
        machine=results.recorded("against_blas"),
        elsewhere={folder.name: Results(folder) for folder in sorted(figures.glob("recorded/*/"))},
        questions=titles,
        quick=quick,
        figure=figure,
        table=table,
        source=source,
        outline=outline,
    )
    text = _letter(text)
    text = text.replace("@contents", _contents(text))
    text = _number(text, "figure")
    text = _number(text, "table")
    return re.sub(r"\n{3,}", "\n\n", text).strip() + "\n"
