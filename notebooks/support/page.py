"""From report.md to one HTML file that needs no network, and the notebooks as its appendices."""

import base64
import csv
import hashlib
import html
import json
import re
from pathlib import Path

from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from nbconvert import HTMLExporter
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from lp.runtime.files import write_text

_ASSETS = Path(__file__).parent / "assets"


def _document(title: str, body: str, kind: str) -> str:
    css = HtmlFormatter(style="default").get_token_style_defs("pre")
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<link rel="icon" href="data:,"><title>{html.escape(title)}</title>'
        f"<style>{''.join(css)}\n{(_ASSETS / 'report.css').read_text('utf-8')}</style></head>"
        f'<body><main class="{kind}">{body}</main></body></html>\n'
    )


def _formula(tex: str, options: dict[str, bool]) -> str:
    tex, *tag = re.split(r"\\tag\{(\d+)\}", tex)
    markup = convert(tex.strip(), display="block" if options["display_mode"] else "inline")
    if "\\" in markup:  # latex2mathml lets a misspelt command through
        raise ValueError(f"unknown command in the formula {tex!r}")
    return f'<span class="formula">{markup}</span><span>({tag[0]})</span>' if tag else markup


def _stamp(text: str) -> str:
    """Ties an appendix to its report, so that a page never links another run's numbers."""
    return f"<!-- report {hashlib.sha256(text.encode()).hexdigest()} -->"


def _slider(table: Path) -> str:
    with table.open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    steps = header[3:]
    points = [[float(x), float(y), labelled == "True", *colors] for x, y, labelled, *colors in rows]
    frames = json.dumps({"steps": steps, "points": points}, separators=(",", ":"))
    return (_ASSETS / "spreading.html").read_text("utf-8").replace("FRAMES", frames)


def render(markdown: Path, appendix: Path) -> str:
    text = markdown.read_text(encoding="utf-8")
    options = {
        "html": False,
        "highlight": lambda code, *_: highlight(code, PythonLexer(), HtmlFormatter(nowrap=True)),
    }
    parser = MarkdownIt("commonmark", options).enable("table").use(anchors_plugin, max_level=3)
    body = parser.use(dollarmath_plugin, renderer=_formula).render(text)

    def figure(match: re.Match[str]) -> str:
        image = markdown.parent / match["file"]
        data = base64.b64encode(image.read_bytes()).decode()
        live = _slider(image.with_suffix(".csv")) if image.stem == "spreading" else ""
        picture = f'<img src="data:image/png;base64,{data}" alt="{match["alt"]}">'
        return f"<figure>{live}{picture}<figcaption>{match['caption']}</figcaption></figure>"

    def link(match: re.Match[str]) -> str:
        target = appendix / f"{Path(match['file']).stem}.html"
        if (
            match["file"].endswith(".ipynb")
            and target.exists()
            and _stamp(text) in target.read_text(encoding="utf-8")
        ):
            return f'<a href="appendix/{target.name}">{match["text"]}</a>'
        return f"{match['text']} (<code>{match['file']}</code>)"

    body = re.sub(
        r'<p><img src="(?P<file>[^"]+)" alt="(?P<alt>[^"]*)" /></p>\n<p>(?P<caption>.*?)</p>',
        figure,
        body,
        flags=re.DOTALL,
    )
    body = re.sub(
        r'<a href="(?!#|https?:)(?P<file>[^"]+)">(?P<text>.*?)</a>', link, body, flags=re.DOTALL
    )
    body = re.sub(r"<p>(?=<strong>Table)", '<p class="caption">', body)
    body = body.replace("<table>", '<div class="scroll"><table>')
    body = body.replace("</table>", "</table></div>")
    return _document(text.partition("\n")[0].lstrip("# "), body, "report")


def appendices(executed: Path, target: Path, report: str) -> None:
    """Render each executed notebook with nbconvert's bare template, which loads no script."""
    exporter = HTMLExporter(
        template_name="basic",
        exclude_input_prompt=True,
        exclude_output_prompt=True,
        exclude_anchor_links=True,
    )
    target.mkdir(exist_ok=True)
    for notebook in executed.glob("*.ipynb"):
        cells, _ = exporter.from_filename(str(notebook))
        body = f'<p><a href="../report.html">← The report</a></p>{cells}'
        title = f"Appendix: {notebook.stem.replace('_', ' ')}"
        document = _document(title, body, "appendix")
        write_text(target / f"{notebook.stem}.html", document + _stamp(report))
