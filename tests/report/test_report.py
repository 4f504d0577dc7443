import json
import re
import shutil
from pathlib import Path

import nbformat
import numpy as np
import papermill
import pytest

from lp import datasets
from lp.runtime import timing
from notebooks import sweeps
from notebooks.support import page, prose, runner, targets
from notebooks.support.results import Results

ROOT = Path(__file__).parents[2]
NOTEBOOKS = ROOT / "notebooks"


def test_the_committed_report_is_its_template_filled_with_its_measurements():
    text = prose.render(ROOT / "figures", quick=False)
    assert text == (ROOT / "report.md").read_text(encoding="utf-8")
    assert not re.search(r"\bnan\b|@figure|@table|@appendix", text)


def run_reading_cells(name, results):
    """Run a notebook with its recorded parameters, but without the cells tagged "measure"."""
    variables = {}
    for cell in nbformat.read(NOTEBOOKS / f"{name}.ipynb", 4).cells:
        tags = cell.metadata.get("tags", [])
        if cell.cell_type == "code" and "measure" not in tags:
            exec(cell.source, variables)
        if "parameters" in tags:
            variables |= results.parameters(name)
            variables["output"] = results.folder


def test_the_reading_cells_make_the_report_from_the_stored_tables_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(NOTEBOOKS)
    derived = shutil.ignore_patterns("*.md", "*_findings.json", "*.png")
    shutil.copytree(ROOT / "figures", figures := tmp_path / "figures", ignore=derived)
    if (recorded := ROOT / targets.RECORDED).is_dir():
        runner.publish(recorded, figures / "recorded")
    for name in Results(ROOT / "figures").with_findings():
        run_reading_cells(name, Results(figures))
    for name in targets.SLOW:
        run_reading_cells(name, Results(figures / name))
    assert prose.render(figures, quick=False) == (ROOT / "report.md").read_text(encoding="utf-8")


def test_another_machines_record_is_shown_apart(tmp_path):
    shutil.copytree(ROOT / "figures", figures := tmp_path / "figures")
    shutil.copytree(ROOT / "figures", other := figures / "recorded/big")
    machine = json.loads((other / "ladder.json").read_text())
    (other / "ladder.json").write_text(json.dumps(machine | {"processor": "Big", "gpu": "Card"}))
    text = prose.render(figures, quick=False)
    assert f"another machine (Big, {machine['vectors']}, with Card)" in text
    (tmp_path / "report.md").write_text(text, encoding="utf-8")
    assert "@figure" not in (html := page.render(tmp_path / "report.md"))
    assert html.count("<img src") == text.count("![")


@pytest.mark.parametrize("quick", [False, True])
def test_each_grid_fits_its_notebook(quick):
    grids = sweeps.grids(list(datasets.NAMES), quick=quick)
    for slow_grids in targets.SLOW.values():
        grids |= slow_grids(["Jain"])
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
    monkeypatch.setattr(targets, "SLOW", {})
    for parameters, message in (({}, "broken.ipynb failed with ZeroDiv"), ({"drows": 1}, "drows")):
        monkeypatch.setattr(sweeps, "grids", lambda sets, quick, grid=parameters: {"broken": grid})
        with pytest.raises(runner.NotebookFailed, match=message):
            targets.report(quick=False)
    assert Path("report.md").read_text() == "the last one"
    assert not Path("figures").exists()


def test_a_wrong_answer_is_not_timed():
    for wrong in (np.full(3, np.nan), np.ones(1), np.full(3, 1.001)):
        with pytest.raises(AssertionError, match="rung"):
            timing.race({"rung": wrong.copy}, timing.close_to(np.ones(3)), 1)


def test_each_notebook_with_a_page_is_run():
    assert set(prose.questions()) == {*sweeps.grids(["Jain"], quick=True), *targets.SLOW}


def test_the_losses_are_read_from_the_measurements(tmp_path):
    shutil.copytree(ROOT / "figures", tmp_path, dirs_exist_ok=True)
    results = Results(tmp_path)
    table = results["accuracy"].assign(accuracy=90.0, accuracy_spread=0.0)
    nearest = table.method.str.startswith("1-NN") & (table.kind == "fraction")
    table.loc[nearest & (table.set == "Flame") & (table.share >= 0.2), "accuracy"] = 93.0
    table.loc[nearest & (table.set == "Jain") & (table.share == 0.02), "accuracy"] = 90.5
    table.loc[nearest & (table.set == "Spiral"), "accuracy"] = 89.9
    results.save("accuracy", table)
    run_reading_cells("accuracy", results)
    text = prose.render(tmp_path, quick=False)
    assert "1-NN wins on Flame from 20% up, and on Jain at 2%." in text
    assert re.search(r"wins 0 of the \d+ cases, ties \d+ and loses 3", text)
    assert "| Flame | from 20% up | 3.0 ± 0.0 |" in text
    assert text.count("**90.0 /\u00a093.0**") == 2
    assert "*Compound* has" not in text
