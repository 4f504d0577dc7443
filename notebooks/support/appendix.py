"""An executed notebook as a page, and the stamp that tells when that page is out of date."""

import ast
import base64
import hashlib
import json
import re
from collections.abc import Iterable
from pathlib import Path

import nbformat
from nbconvert import HTMLExporter
from nbformat import NotebookNode

from . import page

FOLDER = page.PAGES / "appendix"
_STAMP = re.compile(r"<!-- made from\n(.*)\n-->", re.DOTALL)
# lp's notice that it is compiling, and its progress bars. They speak only to someone who waits.
_STATUS = re.compile(r"lp: compiling kernels .*|lp: .* \d+%( \|.*\|)?\s*")


def question(notebook: NotebookNode) -> str:
    """The notebook's title."""
    return notebook.cells[0].source.partition("\n")[0].lstrip("# ")


def tagged(notebook: NotebookNode, tag: str) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if tag in cell.metadata.get("tags", [])]


def _values(source: str) -> dict[str, ast.expr]:
    assignments = [line for line in ast.parse(source).body if isinstance(line, ast.Assign)]
    return {ast.unparse(line.targets[0]): line.value for line in assignments}


def _merge_parameters(notebook: NotebookNode) -> None:
    """Write the values that ran over the defaults, whose comments stay, and drop their own cell."""
    (defaults,) = tagged(notebook, "parameters")
    (injected,) = tagged(notebook, "injected-parameters")
    given = _values(injected.source)
    lines = defaults.source.encode().split(b"\n")  # ast counts columns in bytes
    for name, default in reversed(_values(defaults.source).items()):
        if name in given:
            first = default.lineno - 1
            last = (default.end_lineno or default.lineno) - 1
            before = lines[first][: default.col_offset]
            after = lines[last][default.end_col_offset :]
            lines[first : last + 1] = [before + ast.unparse(given[name]).encode() + after]
    defaults.source = b"\n".join(lines).decode()
    notebook.cells.remove(injected)


def _drop_status(cell: NotebookNode) -> None:
    """All else on standard error stays, so that a warning is seen and mended."""
    for output in list(cell.get("outputs", [])):
        if output.get("name") == "stderr":
            lines = filter(str.strip, output.text.splitlines())
            output.text = "\n".join(line for line in lines if not _STATUS.fullmatch(line))
            if not output.text:
                cell.outputs.remove(output)


def _link_figures(body: str, home: Path, files: Iterable[Path]) -> str:
    figures = {(home / file).read_bytes(): file for file in files if file.suffix == ".png"}

    def link(match: re.Match[str]) -> str:
        file = figures.get(base64.b64decode(match[1]))
        return f'src="../../{file.as_posix()}"' if file else match[0]

    return re.sub(r'src="data:image/png;base64,([^"]+)"', link, body)


def _digest(file: Path) -> str | None:
    if not file.exists():
        return None
    content = file.read_bytes()
    if file.suffix == ".ipynb":  # JupyterLab rewrites the metadata at each save
        content = json.dumps([cell.source for cell in nbformat.read(file, 4).cells]).encode()
    return hashlib.sha256(content).hexdigest()[:16]


def render(executed: Path, source: Path, home: Path, files: list[Path]) -> str:
    """The page of `executed`, a run of `source` that read or wrote these `files` under `home`."""
    notebook = nbformat.read(executed, 4)
    _merge_parameters(notebook)
    for cell in notebook.cells:
        _drop_status(cell)
    exporter = HTMLExporter(
        template_name="basic",  # which loads no script
        filters={"markdown2html": page.from_markdown},
        exclude_input_prompt=True,
        exclude_output_prompt=True,
        exclude_anchor_links=True,
    )
    cells, _ = exporter.from_notebook_node(notebook)
    back = '<a href="../report.html">← Back to the report</a>'
    skip = ' · <a href="#conclusion">Skip to the conclusion</a>' * ('id="conclusion"' in cells)
    body = f"<nav>{back}{skip}</nav>{_link_figures(cells, home, files)}<nav>{back}</nav>"
    digests = {file.as_posix(): _digest(home / file) for file in sorted(files)}
    stamp = json.dumps({source.as_posix(): _digest(source)} | digests, indent=0)
    whole = page.document(question(notebook), body, "appendix", up="../")
    return f"{whole}<!-- made from\n{stamp}\n-->\n"


def made_from(file: Path) -> dict[str, str]:
    """The notebook and the measurements behind this page, with their digests at the time."""
    (stamp,) = _STAMP.findall(file.read_text(encoding="utf-8"))
    return json.loads(stamp)


def changed_since(file: Path, home: Path, project: Path = Path()) -> list[str]:
    """What has changed since this page was made: its notebook, or measurements under `home`."""
    return [
        name
        for name, digest in made_from(file).items()
        if _digest((project if name.endswith(".ipynb") else home) / name) != digest
    ]
