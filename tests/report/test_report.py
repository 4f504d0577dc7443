import json
import re
import runpy
import shutil
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import nbformat
import numpy as np
import papermill
import pytest
from sklearn.metrics import f1_score

from lp import datasets
from lp.runtime import timing
from notebooks.support import page, prose, runner
from notebooks.support.questions import accuracy, granularity

ROOT = Path(__file__).parents[2]
NOTEBOOKS = ROOT / "notebooks"


def test_the_committed_report_is_its_template_filled_with_its_measurements():
    text = prose.render(NOTEBOOKS, ROOT / "figures", ROOT / "figures/peers", quick=False)
    assert text == (ROOT / "report.md").read_text(encoding="utf-8")
    assert not re.search(r"\bnan\b|@figure|@table", text)


def test_another_machines_record_is_shown_apart(tmp_path):
    shutil.copytree(ROOT / "figures", figures := tmp_path / "figures")
    shutil.copytree(ROOT / "figures", other := figures / "recorded/big")
    machine = json.loads((other / "ladder.json").read_text())
    (other / "ladder.json").write_text(json.dumps(machine | {"processor": "Big", "gpu": "Card"}))
    text = prose.render(NOTEBOOKS, figures, figures / "peers", quick=False)
    assert f"### Recorded on Big, {machine['cores']} cores, with Card" in text
    (tmp_path / "report.md").write_text(text, encoding="utf-8")
    assert "@figure" not in (html := page.render(tmp_path / "report.md", tmp_path))
    assert html.count("<img") == text.count("![")


@pytest.mark.parametrize("quick", [False, True])
def test_each_grid_fits_its_notebook(quick):
    sweeps = runpy.run_path(str(NOTEBOOKS / "sweeps.py"))
    grids = sweeps["grids"](list(datasets.NAMES), quick) | sweeps["peer_grids"](["Jain"])
    for name, parameters in grids.items():
        assert set(parameters) <= set(papermill.inspect_notebook(NOTEBOOKS / f"{name}.ipynb"))


def test_notebooks_hold_no_outputs():
    cells = [cell for file in NOTEBOOKS.rglob("*.ipynb") for cell in nbformat.read(file, 4).cells]
    assert cells
    assert not any(cell.get("outputs") for cell in cells)


def test_a_failed_notebook_names_itself_and_leaves_the_last_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    notebook = nbformat.read(NOTEBOOKS / "graph.ipynb", 4)
    notebook.cells[4:] = [nbformat.v4.new_code_cell("1 / 0")]
    Path("notebooks").mkdir()
    nbformat.write(notebook, "notebooks/broken.ipynb")
    Path("report.md").write_text("the last one")
    for parameters, message in (({}, "broken.ipynb failed with ZeroDiv"), ({"drows": 1}, "drows")):
        grids = {"grids": lambda sets, quick, given=parameters: {"broken": given}}
        monkeypatch.setattr(runner, "_sweeps", lambda grids=grids: (grids, []))
        with pytest.raises(runner.NotebookFailed, match=message):
            runner.report(quick=False)
    assert Path("report.md").read_text() == "the last one"
    assert not Path("figures").exists()


def test_a_wrong_answer_is_not_timed():
    for wrong in (np.full(3, np.nan), np.ones(1), np.full(3, 1.001)):
        with pytest.raises(AssertionError, match="rung"):
            timing.race({"rung": wrong.copy}, timing.close_to(np.ones(3)), 1)


def test_scores_match_their_definitions():
    truth, predicted = np.random.default_rng(0).integers(1, 6, (2, 200))
    assert accuracy.macro_f1(predicted, truth) == pytest.approx(
        100 * f1_score(truth, predicted, average="macro")
    )
    assert granularity.serial_fraction(1 / (0.1 + 0.9 / 8), 8) == pytest.approx(0.1)


def test_a_misspelt_formula_stops_the_page(tmp_path):
    (file := tmp_path / "report.md").write_text(r"$\alpah$")
    with pytest.raises(ValueError, match="alpah"):
        page.render(file, tmp_path)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The committed report's page, with one appendix of its own run and one of another."""
    folder = tmp_path_factory.mktemp("site")
    for name, report in (
        ("graph", (ROOT / "report.md").read_text(encoding="utf-8")),
        ("ladder", ""),
    ):
        (executed := folder / name).mkdir()
        (executed / f"{name}.ipynb").write_bytes((NOTEBOOKS / f"{name}.ipynb").read_bytes())
        page.appendices(executed, folder / "appendix", report)
    html = page.render(ROOT / "report.md", folder / "appendix")
    (folder / "report.html").write_text(html, encoding="utf-8")
    return folder


@pytest.mark.parametrize("width", [1280, 360])
def test_pages_in_a_browser(browser, site, width):
    built = [ROOT / "build/report.html", *(ROOT / "build/appendix").glob("*.html")]
    for file in [site / "report.html", site / "appendix/graph.html", *filter(Path.exists, built)]:
        tab, requests, errors = browser.new_page(viewport={"width": width, "height": 800}), [], []
        tab.on("request", lambda request, seen=requests: seen.append(request.url))
        tab.on("pageerror", lambda error, seen=errors: seen.append(error))
        tab.on("console", lambda message, seen=errors: seen.append(message.text))
        tab.goto(file.as_uri())
        assert (requests, errors) == ([file.as_uri()], [])
        assert tab.evaluate("document.documentElement.scrollWidth") <= width, file
        assert tab.evaluate("[...document.images].every(image => image.naturalWidth && image.alt)")
        assert not re.search(r"\$|\\[a-z]{2}", tab.inner_text("body")), file
        for link in map(urlparse, tab.evaluate("[...document.links].map(link => link.href)")):
            assert Path(url2pathname(link.path)).exists()
            assert not link.fragment or tab.locator(f'[id="{link.fragment}"]').count() == 1
        assert file.stat().st_size < 5e6
        tab.close()


def test_the_slider_spreads_labels_and_only_this_runs_appendices_are_linked(browser, site):
    tab = browser.new_page()
    tab.goto((site / "report.html").as_uri())
    assert [link.get_attribute("href") for link in tab.locator('a[href^="appendix"]').all()] == [
        "appendix/graph.html"
    ]
    before = tab.inner_html(".player svg")
    tab.press(".player input", "End")
    assert tab.inner_html(".player svg") != before
    assert tab.inner_text(".player output") != "Step 1"
