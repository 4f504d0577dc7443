import re
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import lp
from lp.viz import regions
from notebooks.support.browser import control, explorer_tab

NOTEBOOK = Path(__file__).parents[2] / "notebooks/explorer.ipynb"


def pixel_of(X, point):
    left, right, bottom, top = regions.frame(X, 600 / 450)
    return {
        "x": 600 * (X[point, 0] - left) / (right - left),
        "y": 450 * (top - X[point, 1]) / (top - bottom),
    }


def test_in_jupyterlab(browser, tmp_path):
    expect.set_options(timeout=60_000)
    X, y = lp.datasets.load("Spiral")
    with explorer_tab(browser, NOTEBOOK, tmp_path) as tab:
        status, picture = tab.get_by_text("points labelled."), tab.locator("img.lp-picture")
        expect(status).to_contain_text("9 of 312 points labelled. Accuracy on the rest: 100.0%")

        before = picture.get_attribute("src")
        control(tab, "α").locator(".noUi-handle").press("End")
        expect(status).not_to_contain_text("100.0%")
        assert picture.get_attribute("src") != before

        picture.click(position=pixel_of(X, 0))
        expect(status).to_contain_text("10 of 312")
        tab.get_by_role("button", name="Undo").click()
        expect(status).to_contain_text("9 of 312")
        picture.click(position=pixel_of(X, 0))
        expect(status).to_contain_text("10 of 312")

        (bad := tmp_path / "bad.csv").write_text("x,y,label\n1,2,a\n3,<b>4,b\n5,6,\n")
        with tab.expect_file_chooser() as chooser:
            tab.get_by_role("button", name="Upload a table").click()
        chooser.value.set_files(bad)
        expect(tab.get_by_role("alert").filter(has_text="bad.csv")).to_contain_text(
            "row 3, column 'y': '<b>4'"
        )
        tab.get_by_role("button", name="Save labels").click()
        tab.get_by_text("Saved the labels").wait_for()
        saved = (tmp_path / "labels.csv").read_text().splitlines()[1:]
        assert sum(not line.endswith(",") for line in saved) == 10
        assert saved[0].endswith(f",{y[0]}")

        with tab.expect_file_chooser() as chooser:
            tab.get_by_role("button", name="Upload a table").click()
        chooser.value.set_files(tmp_path / "labels.csv")
        expect(status).to_contain_text("10 of 312 points labelled. Mean confidence")

        tab.get_by_role("tab", name="The loop").click()
        tab.get_by_text("Step 1 of").wait_for()
        control(tab, "Step").locator(".noUi-handle").press("ArrowRight")
        tab.get_by_text("Step 2 of").wait_for()

        tab.get_by_role("tab", name="Speed").click()
        tab.get_by_role("button", name="Run the step").click()
        expect(tab.locator(".jp-OutputArea tbody")).to_contain_text(re.compile(r"\d×"))


def test_labelling_ones_own_data_from_nothing(blobs, tmp_path):
    X, y, _ = blobs
    app = lp.explore(X)
    assert "two classes to begin" in app.status.value
    for point, name in ((0, "<oak>"), (79, "=elm"), (1, " <OAK>")):
        app.name.value = name
        app.click(**pixel_of(X, point))
    assert app.session.classes == ["<oak>", "=elm"]
    assert (app.session.model.transduction_ == y).all()
    assert "<oak>" not in app.key.value

    (kept := tmp_path / "kept.csv").write_text("someone else's")
    with pytest.raises(ValueError, match="exists"):
        app.session.save(kept)
    assert app.session.save(tmp_path / "new.csv").read_text().endswith(",'=elm\n")


def test_edits_outlive_other_controls_and_many_features_are_projected(blobs):
    X, y, _ = blobs
    app = lp.explore(np.tile(X, 5), y)
    point = int(np.flatnonzero(app.session.given == -1)[0])
    app.click(**pixel_of(app.session.points, point))
    for widget, value in (
        (app.draw, 3),
        (app.graph, "knn"),
        (app.data, "Jain"),
        (app.data, "Your data"),
    ):
        widget.value = value
        assert app.message.value == ""
    assert app.session.given[point] == y[point]
    assert "principal components" in app.key.value


def upload(app, content):
    about = {"name": "own.csv", "type": "", "size": len(content), "last_modified": datetime.now()}
    app.upload.value = [about | {"content": memoryview(content.encode())}]


def test_a_save_keeps_every_label_as_typed(blobs, tmp_path):
    X, y, _ = blobs
    typed = [("oak", "Oak ")[row % 2] if code else "1.0" for row, code in enumerate(y)]
    lines = ["x,y,label", *(f"{a},{b},{label}" for (a, b), label in zip(X, typed, strict=True))]
    app = lp.explore()
    upload(app, "\n".join(lines))
    session = app.session
    assert session.save(tmp_path / "a.csv").read_text().splitlines() == lines

    session.toggle(np.flatnonzero(session.given >= 0)[0], "")  # this only hides the label
    changed = np.flatnonzero(session.given < 0)[-1]
    session.toggle(changed, "1")
    lines[1 + changed] = lines[1 + changed].replace(typed[changed], "1.0")
    assert session.save(tmp_path / "a.csv").read_text().splitlines() == lines


def test_saving_complete_and_partial_arrays(blobs, tmp_path):
    X, y, partial = blobs
    signs = lp.explore(X, 2 * y - 1, unlabeled=None).session.save(tmp_path / "all.csv")
    assert pd.read_csv(signs)["label"].tolist() == list(2 * y - 1)
    session = lp.explore(X, partial).session
    session.toggle(removed := np.flatnonzero(partial >= 0)[0], "")
    partial[removed] = -1
    saved = pd.read_csv(session.save(tmp_path / "some.csv"))
    assert saved["label"].fillna(-1).tolist() == list(partial)


def test_labels_in_another_order_are_refused(blobs):
    X, y, _ = blobs
    with pytest.raises(ValueError, match="another order"):
        lp.explore(pd.DataFrame(X), pd.Series(y)[::-1])


def test_an_upload_is_not_told_to_pass_an_option():
    upload(app := lp.explore(), "x,y,label\n1,2,a\n3,four,b\n5,6,\n")
    assert "--features. Such options belong to labelprop label" in app.message.value


@pytest.mark.parametrize("copies", [1, 3])
def test_a_far_point_is_drawn_and_can_be_clicked(blobs, copies):
    X, _, _ = blobs
    X = np.tile(X, copies)
    X[7, 0] = 1e30
    app = lp.explore(X)
    assert "1 far point" in app.key.value
    app.name.value = "oak"
    for point in (7, 79):
        app.click(**pixel_of(app.session.points, point))
    assert np.flatnonzero(app.session.given >= 0).tolist() == [7, 79]
