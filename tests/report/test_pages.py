"""The committed pages, the code that makes them, and how they behave in a browser."""

import html
import re
import shutil
from contextlib import chdir
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell

from notebooks import sweeps
from notebooks.support import appendix, page, prose, targets

ROOT = Path(__file__).parents[2]
PAGES = ROOT / page.PAGES
PHONE = {"width": 360, "height": 740}


def read(file):
    return file.read_text(encoding="utf-8")


def words(markup):
    return html.unescape(re.sub(r"<[^>]*>", "", markup))


def contents(folder):
    files = [file for file in folder.rglob("*") if file.is_file()]
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def test_the_committed_page_is_report_md():
    expected = page.shared_files() | {"report.html": page.render(ROOT / "report.md")}
    stale = [name for name, text in expected.items() if read(PAGES / name) != text]
    assert not stale, "run `make report ONLY=prose`"


@pytest.mark.parametrize("name", prose.questions())
def test_the_committed_appendix_is_current_and_clean(name):
    file = ROOT / appendix.FOLDER / f"{name}.html"
    assert not appendix.changed_since(file, ROOT, ROOT), f"run `make report ONLY={name}`"
    markup = read(file)
    assert "output_stderr" not in markup
    assert not re.search(r">\.\.\.</t[dh]>|\w\.\.\.</td>", markup)
    assert "data:image" not in markup
    assert not re.search(r"(^|[\s\"'(=])(/\w+/|[A-Z]:\\)|site-packages", words(markup))


def test_the_committed_pages_are_small_and_have_no_strays():
    files = contents(PAGES)
    appendices = {f"appendix/{name}.html" for name in prose.questions()}
    assert set(files) == {"report.html", *page.shared_files(), *appendices}
    figures = sum(file.stat().st_size for file in (ROOT / "figures").glob("*.png"))
    assert figures + sum(map(len, files.values())) < 5e6


def test_each_link_in_the_summary_leads_to_a_table_that_holds_its_number():
    text = read(ROOT / "report.md")
    links = re.findall(r"\[(\d[^]]*)\]\(#(table-[\w/]+)\)", text.partition("\n## ")[0])
    assert links
    for number, anchor in links:
        table = text.partition(f'<a id="{anchor}">')[2].split("\n\n")[1]
        assert number.rstrip("%×") in re.findall(r"\d+(?:[.,]\d+)*", table), (number, anchor)


def test_the_readme_quotes_the_measured_accuracies():
    rows = [
        line.strip("| ").split(" | ") for line in read(ROOT / "figures/defaults.md").split("\n")
    ]
    readme = read(ROOT / "README.md")
    for name, labels, *cells in rows[2:]:
        *peers, ours = (float(cell.strip("*")) for cell in cells)
        if "‡" in name or labels == "1":
            assert f"| {name} | {labels} | {ours}% | {max(peers)}% |" in readme


def test_a_misspelt_formula_stops_the_page(tmp_path):
    (file := tmp_path / "report.md").write_text(r"$\alpah$")
    with pytest.raises(ValueError, match="alpah"):
        page.render(file)


DEFAULTS = """\
rows = [
    "α",
]  # how many
kept = "β"; spare = 1
output = "nowhere"
"""
NOISY = """\
import sys, pandas as pd
from lp.runtime import progress
from notebooks.support import results, style

progress.QUIET_SECONDS = 0
with progress.Progress() as bar:
    bar.stage("solving", 2)
    bar.advance(1)
print("lp: compiling kernels for this processor; later runs reuse them", file=sys.stderr)
stored = results.Results(output)
display(stored.save("long", pd.DataFrame({"n": range(rows), "text": "long " * 30 + "end"})))
stored.show("dot", style.panels()[0])
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A project with the committed measurements, in which two notebooks have run again."""
    folder = tmp_path_factory.mktemp("site")
    shutil.copytree(ROOT / "figures", folder / "figures")
    shutil.copy(ROOT / "report.md", folder)
    (folder / "notebooks").mkdir()
    shutil.copy(ROOT / "notebooks/peers.ipynb", folder / "notebooks")
    notebook = nbformat.read(ROOT / "notebooks/graph.ipynb", 4)
    notebook.cells = [
        new_markdown_cell("# What is noisy?"),
        new_code_cell(DEFAULTS, metadata={"tags": ["parameters"]}),
        new_code_cell(NOISY),
        new_code_cell("import warnings; warnings.warn('mend' + ' me')"),
    ]
    nbformat.write(notebook, folder / "notebooks/noisy.ipynb")
    with chdir(folder), pytest.MonkeyPatch.context() as patch:
        patch.setattr(targets, "_shape_sets", list)
        patch.setattr(sweeps, "grids", lambda sets, quick: {"noisy": {"rows": 200}})
        targets.report(quick=False, only=["noisy", "peers"])
    return folder


def test_an_appendix_shows_one_parameters_cell_whole_tables_and_only_real_warnings(site):
    markup = read(site / "report/appendix/noisy.html")
    text = words(markup)
    assert re.findall(r"^rows = .*", text, re.MULTILINE) == ["rows = 200  # how many"]
    assert 'kept = "β"; spare = 1' in text
    assert text.count("long end") == 200
    (warning,) = re.findall(r"output_stderr.*?</pre>", markup, re.DOTALL)
    assert "mend me" in warning
    assert 'src="../../figures/dot.png"' in markup
    assert '<a href="../report.html">' in markup


def test_a_slow_notebooks_page_shows_its_stored_results_without_measuring(site):
    text = words(read(site / "report/appendix/peers.html"))
    assert "def default_and_tuned" in text
    assert "Noisy moons" in text.partition("The stored accuracies")[2]
    assert contents(site / "figures/peers") == contents(ROOT / "figures/peers")


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("noisy", "figures/long.csv"),
        ("noisy", "notebooks/noisy.ipynb"),
        ("peers", "figures/peers/peers.csv"),
    ],
)
def test_an_appendix_knows_what_has_changed(site, tmp_path, name, file):
    project = shutil.copytree(site, tmp_path / "copy", ignore=shutil.ignore_patterns("build"))
    made = project / appendix.FOLDER / f"{name}.html"
    assert appendix.changed_since(made, project, project) == []
    edited = read(project / file).replace("long", "short").replace("Iris", "Rose")
    (project / file).write_text(edited, encoding="utf-8")
    assert appendix.changed_since(made, project, project) == [file]


def test_prose_alone_measures_nothing_and_a_quick_run_stays_in_build(site, tmp_path, monkeypatch):
    monkeypatch.chdir(project := shutil.copytree(site, tmp_path / "copy"))
    monkeypatch.delattr(sweeps, "grids")

    def outside_build():
        return {k: v for k, v in contents(project).items() if not k.startswith("build/")}

    before = outside_build()
    Path("report.md").write_text("edited by hand")
    targets.report(quick=False, only=["prose"])
    assert outside_build() == before

    with pytest.raises(targets.Refused, match="last report"):
        targets.report(quick=True, only=["prose"])
    shutil.copytree("figures", "build/figures")
    shutil.copy("report.md", "build")
    assert "This is a quick run" in read(targets.report(quick=True, only=["prose"]))
    assert "This is a quick run" not in read(targets.html())
    assert Path("build/appendix/noisy.html").exists()
    assert outside_build() == before


def test_a_redrawn_page_follows_its_notebook_and_keeps_its_measurements(
    site, tmp_path, monkeypatch
):
    monkeypatch.chdir(project := shutil.copytree(site, tmp_path / "copy"))
    made = Path(shutil.copy(PAGES / "appendix/growth.html", appendix.FOLDER))
    edited = read(ROOT / "notebooks/growth.ipynb").replace("## Conclusion", "## Upshot")
    Path("notebooks/growth.ipynb").write_text(edited, encoding="utf-8")
    assert appendix.changed_since(made, project) == ["notebooks/growth.ipynb"]

    targets.redraw(["growth"])
    assert appendix.changed_since(made, project) == []
    assert "Upshot" in read(made)
    assert "figures/growth.csv" in appendix.made_from(made)
    assert read(project / "figures/growth.csv") == read(ROOT / "figures/growth.csv")
    with pytest.raises(targets.Refused, match="ladder"):
        targets.redraw(["lader"])


def open_cleanly(browser, file, width):
    """Open a page, check what holds for every page, and return its tab and its requests."""
    tab = browser.new_page(viewport={"width": width, "height": 800})
    requests = []
    errors = []
    tab.on("request", lambda request: requests.append(request.url))
    tab.on("pageerror", lambda error: errors.append(error))
    tab.on("console", lambda message: errors.append(message.text))
    tab.goto(file.as_uri())
    assert errors == []
    assert tab.evaluate("document.documentElement.scrollWidth") <= width, file
    assert tab.evaluate("[...document.images].every(image => image.naturalWidth && image.alt)")
    tab.evaluate("document.querySelectorAll('pre').forEach(code => code.remove())")
    assert not re.search(r"\$|\\[a-z]{2}|<a id", tab.inner_text("body")), file
    for link in tab.evaluate("[...document.links].map(link => link.hash.slice(1))"):
        assert not link or tab.locator(f'[id="{link}"]').count() == 1, link
    return tab, requests


@pytest.mark.parametrize("width", [1280, 360])
def test_each_built_page_is_one_file(browser, site, width):
    for file in [site / "build/report.html", *site.glob("build/appendix/*.html")]:
        tab, requests = open_cleanly(browser, file, width)
        assert requests == [file.as_uri()]
        assert file.stat().st_size < 5e6
        tab.close()


@pytest.mark.parametrize("width", [1280, 360])
def test_the_committed_pages_need_no_network_and_their_links_work(browser, width):
    for file in [PAGES / "report.html", *PAGES.glob("appendix/*.html")]:
        tab, requests = open_cleanly(browser, file, width)
        assert all(url.startswith(ROOT.as_uri()) for url in requests)
        for link in tab.evaluate("[...document.links].map(link => link.href)"):
            assert Path(url2pathname(urlparse(link).path)).exists(), link
        tab.close()


@pytest.fixture
def phone(browser, site):
    tab = browser.new_page(viewport=PHONE, has_touch=True, is_mobile=True)
    tab.goto((site / "report/report.html").as_uri())
    yield tab
    tab.close()


def test_a_figure_enlarges_on_a_phone(phone):
    enlarged = phone.locator("dialog img")
    phone.tap("#figure-accuracy img")
    assert enlarged.get_attribute("src").endswith("/figures/accuracy.png")
    assert enlarged.bounding_box()["width"] > 2 * PHONE["width"]
    phone.evaluate("document.querySelector('dialog div').scrollTo(9999, 0)")
    box = enlarged.bounding_box()
    assert box["x"] + box["width"] == pytest.approx(PHONE["width"], abs=1)
    phone.tap("dialog button")
    assert enlarged.is_hidden()
    phone.press("#figure-regions .enlarge", "Enter")
    assert enlarged.is_visible()
    phone.keyboard.press("Escape")
    assert enlarged.is_hidden()


def test_a_table_says_that_it_scrolls_only_while_it_is_too_wide(phone):
    hint = phone.locator("#table-against_blas + .hint")
    hint.wait_for(state="visible")
    assert phone.eval_on_selector("#table-against_blas ~ .scroll", "box => box.scrollWidth") > 360
    phone.set_viewport_size({"width": 1280, "height": 800})
    hint.wait_for(state="hidden")


def test_a_number_in_the_summary_leads_to_its_table(phone):
    phone.tap('ol strong a[href="#table-accuracy"]')
    assert 0 <= phone.locator("#table-accuracy").bounding_box()["y"] < 100
    for link in phone.locator('ol a[href^="#table-"]').all():
        if link.inner_text()[0].isdigit():
            link.tap()
            box = phone.locator(".cited").bounding_box()
            assert 0 <= box["x"] < box["x"] + box["width"] <= PHONE["width"]


def test_a_phone_gets_stacked_panels(phone):
    box = phone.locator("#figure-block_size img").bounding_box()
    assert box["height"] > box["width"]


def test_the_animations_button_shows_its_state(browser, site):
    tab = browser.new_page()
    tab.clock.install(time=0)
    tab.goto((site / "build/report.html").as_uri())
    tab.clock.pause_at(3600)
    button = tab.locator(".player button")
    slider = tab.locator(".player input")
    start = tab.inner_html(".player svg")

    button.click()
    tab.clock.run_for(1000)
    assert (button.inner_text(), slider.input_value()) == ("Pause", "5")
    slider.press("ArrowLeft")
    tab.clock.run_for(1000)
    assert (button.inner_text(), slider.input_value()) == ("Play", "4")
    slider.press("End")
    assert button.inner_text() == "Replay"
    assert tab.inner_html(".player svg") != start

    button.click()
    assert (button.inner_text(), tab.inner_html(".player svg")) == ("Pause", start)
    tab.clock.run_for(60_000)
    assert (button.inner_text(), slider.input_value()) == ("Replay", slider.get_attribute("max"))
