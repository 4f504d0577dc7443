"""From report.md to a page that needs no network, and from any page to one self-contained file."""

import base64
import csv
import html
import json
import re
from pathlib import Path

from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

PAGES = Path("report")  # beside report.md and figures/
_ASSETS = Path(__file__).parent / "assets"


def shared_files() -> dict[str, str]:
    """The style sheet and the script that every page links, by file name."""
    colors = "\n".join(HtmlFormatter(style="default").get_token_style_defs("pre"))
    return {
        "report.css": f"{colors}\n{(_ASSETS / 'report.css').read_text('utf-8')}",
        "report.js": (_ASSETS / "report.js").read_text("utf-8"),
    }


def document(title: str, body: str, kind: str, up: str = "") -> str:
    """A whole page. `up` leads from its folder to the shared files."""
    body = re.sub(r"<table\b.*?</table>", r'<div class="scroll">\g<0></div>', body, flags=re.DOTALL)
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<link rel="icon" href="data:,"><title>{html.escape(title)}</title>'
        f'<link rel="stylesheet" href="{up}report.css"></head>'
        f'<body><main class="{kind}">{body}</main>'
        f'<script src="{up}report.js"></script></body></html>\n'
    )


def _formula(tex: str, options: dict[str, bool]) -> str:
    tex, *tag = re.split(r"\\tag\{(\d+)\}", tex)
    markup = convert(tex.strip(), display="block" if options["display_mode"] else "inline")
    if "\\" in markup:  # latex2mathml lets a misspelt command through
        raise ValueError(f"unknown command in the formula {tex!r}")
    return f'<span class="formula">{markup}</span><span>({tag[0]})</span>' if tag else markup


def _slider(table: Path) -> str:
    with table.open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    steps = header[3:]
    points = [[float(x), float(y), labelled == "True", *colors] for x, y, labelled, *colors in rows]
    frames = json.dumps({"steps": steps, "points": points}, separators=(",", ":"))
    return (_ASSETS / "spreading.html").read_text("utf-8").replace("FRAMES", frames)


def from_markdown(text: str) -> str:
    """HTML with formulas as MathML, which needs no script."""
    options = {
        "html": False,
        "highlight": lambda code, *_: highlight(code, PythonLexer(), HtmlFormatter(nowrap=True)),
    }
    parser = MarkdownIt("commonmark", options).enable("table").use(anchors_plugin, max_level=3)
    return parser.use(dollarmath_plugin, renderer=_formula).render(text)


def render(markdown: Path) -> str:
    """The page for the folder `PAGES` beside `markdown`. It links its figures."""
    text = markdown.read_text(encoding="utf-8")
    body = from_markdown(text)

    def figure(match: re.Match[str]) -> str:
        image = markdown.parent / match["file"]
        live = _slider(image.with_suffix(".csv")) if image.stem == "spreading" else ""
        picture = f'<img src="../{match["file"]}" alt="{match["alt"]}">'
        if image.with_stem(f"{image.stem}_phone").exists():
            stacked = match["file"].replace(".png", "_phone.png")
            source = f'<source media="(max-width: 40rem)" srcset="../{stacked}">'
            picture = f"<picture>{source}{picture}</picture>"
        caption = f"<figcaption>{match['caption']}</figcaption>"
        return f'<figure id="{match["id"]}">{live}{picture}{caption}</figure>'

    def link(match: re.Match[str]) -> str:
        if match["file"].startswith(f"{PAGES}/"):
            return f'<a href="{match["file"].removeprefix(f"{PAGES}/")}">{match["text"]}</a>'
        return f"{match['text']} (<code>{match['file']}</code>)"  # the page may travel without it

    # The parser has escaped the anchors, as it does all HTML.
    anchor = r"<p>&lt;a id=&quot;(?P<id>[\w/-]+)&quot;&gt;&lt;/a&gt;"
    image = r'<img src="(?P<file>[^"]+)" alt="(?P<alt>[^"]*)" /></p>'
    body = re.sub(rf"(?s){anchor}{image}\n<p>(?P<caption>.*?)</p>", figure, body)
    body = re.sub(anchor, r'<p class="caption" id="\g<id>">', body)
    body = re.sub(r'(?s)<a href="(?!#|https?:)(?P<file>[^"]+)">(?P<text>.*?)</a>', link, body)
    return document(text.partition("\n")[0].lstrip("# "), body, "report")


def self_contained(file: Path) -> str:
    """The page in `file`, with its figures, style sheet and script inside it."""

    def content(match: re.Match[str]) -> bytes:
        return (file.parent / match[1]).read_bytes()

    def image(match: re.Match[str]) -> str:
        return f'"data:image/png;base64,{base64.b64encode(content(match)).decode()}"'

    text = file.read_text(encoding="utf-8")
    text = re.sub(r'(?:(?<=src=)|(?<=srcset=))"([^"]+\.png)"', image, text)
    text = re.sub(
        r'<link rel="stylesheet" href="([^"]+)">',
        lambda match: f"<style>{content(match).decode()}</style>",
        text,
    )
    return re.sub(
        r'<script src="([^"]+)">', lambda match: f"<script>{content(match).decode()}", text
    )
