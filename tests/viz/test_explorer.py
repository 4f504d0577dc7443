"""The explorer's widgets, worked from Python."""

import threading
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from messages import inbox
from sklearn.datasets import load_digits
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

import lp
from lp.viz.explorer.state import fitting, workspace
from lp.viz.explorer.views import drawing, row_panel


@pytest.fixture(autouse=True)
def own_workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    workspace.shared.cache_clear()
    yield
    workspace.shared().worker.submit(lambda: None).result()


def settled(app):
    return app.controller.when_settled(lambda session: session).result()


def upload(app, content, name="own.csv"):
    content = content if isinstance(content, bytes) else content.encode()
    about = {"name": name, "type": "", "size": len(content), "last_modified": datetime.now()}
    app.data_bar.uploader.button.value = [about | {"content": memoryview(content)}]
    return app


def click(app, row, offset=(0, 0)):
    settled(app)
    picture = app.labels_tab.picture
    x, y = picture.scene.pixels[row] + offset
    pointer = {"button": 0, "relativeX": x, "relativeY": y, "boundingRectWidth": drawing.WIDTH}
    for kind in ("mousedown", "mouseup"):
        picture.press(pointer | {"type": kind})


def press(app, key):
    app.labels_tab.row_panel.keys.value = key


def label(app, row, name):
    def action():
        app.controller.session.pick(row)
        app.controller.session.label(name)

    app.controller.act(action, pytest.fail)


def partly_labelled(count=20):
    table, truth = inbox()
    return table.assign(team=np.where(np.arange(len(truth)) < count, truth, None)), truth


def test_labelling_a_frame_from_nothing():
    table, truth = inbox()
    app = lp.explore(table)
    assert app.model is None
    assert app.table.predicted_label.isna().all()
    for _ in range(10):
        row = settled(app).row
        label(app, row, truth[row])
    assert app.table.label.count() == 10
    assert (app.table.predicted_label == truth).mean() > 0.95
    assert app.table[table.columns].equals(table)
    assert app.model.suggested_.sum() == 10
    assert np.array_equal(app.table.confidence, app.model.label_distributions_.max(axis=1))
    assert "<b>Sales" not in app.labels_tab.row_panel.heading.value


def test_keys_label_skip_unlabel_and_undo():
    table, _ = partly_labelled()
    app = lp.explore(table, "team")
    session = settled(app)
    skipped = session.row
    press(app, " ")
    labelled = settled(app).row
    press(app, "R")
    assert len({skipped, labelled, settled(app).row}) == 3
    assert app.table.team[labelled] == "R&D"
    press(app, "z")
    assert settled(app).row == labelled
    click(app, 0)
    press(app, "-")
    assert app.table.team.count() == 19
    press(app, "q")
    assert "No class has the key" in app.labels_tab.row_panel.message.value


def test_each_class_gets_a_key_of_its_own():
    keys = row_panel.class_keys(["0", "1", "Zebra", "cat", "cow", "猫"])
    assert list(keys) == ["0", "1", "e", "c", "o", "2"]


def test_a_review_finds_a_wrong_label_and_asks_once():
    table, truth = partly_labelled(60)
    table.loc[7, "team"] = "R&D" if truth[7] != "R&D" else "<b>Sales"
    app = lp.explore(table, "team")
    session = settled(app)
    app.labels_tab.row_panel.task.value = "Review doubtful"
    assert session.row == 7
    label(app, 7, table.team[7])
    assert 7 not in settled(app).doubtful_rows()
    assert pd.read_csv(app.save("checked.csv")).review[7] == "doubted earlier"


def test_the_points_are_drawn_and_labelled_while_a_fit_is_under_way(monkeypatch):
    release = threading.Event()
    answer = fitting.answer

    def slowly(*args, **options):
        release.wait(60)
        return answer(*args, **options)

    monkeypatch.setattr(fitting, "answer", slowly)
    table, truth = partly_labelled()
    app = lp.explore(table, "team")
    assert app.labels_tab.picture.dots.value.count("h0") == 150
    label(app, 100, truth[100])
    assert "21 of 150" in app.labels_tab.status.value
    release.set()
    assert app.model.label_distributions_[100].max() == 1


def test_many_classes_lie_apart_in_the_picture():
    X, y = load_digits(return_X_y=True)
    session = settled(lp.explore(X, lp.datasets.hide_labels(y, per_class=10)))

    def separation(places):
        return cross_val_score(KNeighborsClassifier(), places, y).mean()

    assert separation(session.places) > 0.88 > 0.7 > separation(session.projection.points)


def test_an_upload_is_saved_as_the_command_saves_it(labelprop):
    table, _ = partly_labelled()
    table["remark"] = np.where(table.team.notna(), "checked", None)
    content = table.to_csv(sep=";", decimal=",")
    app = upload(lp.explore(), content)
    app.data_bar.column.value = "team"
    printed = labelprop("label", content, "--label-column", "team").out
    assert app.save("saved.csv").read_text() == printed


def test_rounds_pass_between_the_command_and_the_explorer(labelprop):
    table, truth = partly_labelled()
    assert labelprop("label", table.to_csv(index=False), "--review", 4, "-o", "1.csv").status == 0
    first = pd.read_csv("1.csv", dtype=str)
    corrected, noted = first.index[first.review.isna() & first.team.isna()][:2]
    other = "R&D" if first.predicted_label[corrected] != "R&D" else "<b>Sales"
    first.loc[corrected, "predicted_label"] = other
    first.loc[noted, "review"] = "ask the lab"

    app = upload(lp.explore(), first.to_csv(index=False))
    row = settled(app).row
    label(app, row, truth[row])
    assert list(app.model.feature_names_in_) == ["id", "amount", "site", "message"]
    second = pd.read_excel(app.save("2.xlsx"))
    assert list(second.columns) == list(first.columns)
    assert second.team[corrected] == other
    assert second.review[noted] == "ask the lab"
    assert second.review[row] == "suggested earlier"
    third = labelprop("label", Path("2.xlsx").read_bytes(), file="in.xlsx")
    assert "in 22 of 150 rows" in third.err
    assert third.out.partition("\n")[0].split(",") == list(first.columns)


def test_a_save_keeps_every_label_as_typed(blobs):
    X, y, _ = blobs
    typed = [("oak", "Oak ")[row % 2] if code else "1.0" for row, code in enumerate(y)]
    lines = ["x,y,label", *(f"{a},{b},{label}" for (a, b), label in zip(X, typed, strict=True))]
    app = upload(lp.explore(), "\n".join(lines))
    shown = np.flatnonzero(settled(app).labelling.given >= 0)
    assert len(shown) == 2
    label(app, shown[0], None)  # this only hides the label
    label(app, 79, "1")
    label(app, 78, "=elm")
    typed[78:] = ["'=elm", "1.0"]
    assert pd.read_csv(app.save("a.csv"), dtype=str).label.tolist() == typed
    app.save("a.csv")
    Path("kept.csv").write_text("someone else's")
    with pytest.raises(ValueError, match="exists"):
        app.save("kept.csv")


def test_numbered_classes_stay_numbers_and_an_index_is_saved(blobs):
    X, y, partial = blobs
    assert lp.explore(X, 2 * y - 1, unlabeled=None).model.classes_.tolist() == [-1, 1]
    frame = pd.DataFrame(X, pd.Index([f"p{row}" for row in range(80)], name="plot"), ["a", "b"])
    app = lp.explore(frame, np.where(partial < 0, np.nan, partial))
    label(app, 5, "7")
    assert app.model.classes_.tolist() == [0, 1, 7]
    assert app.table.index.equals(frame.index)
    saved = pd.read_csv(app.save("some.csv"), index_col="plot", dtype={"label": str})
    assert set(saved.label.dropna()) == {"0", "1", "7"}
    assert saved.index.equals(frame.index)


@pytest.mark.parametrize("method", ["AutoLabeller", "k-NN"])
def test_columns_in_different_units_count_alike(blobs, method):
    X, y, _ = blobs
    app = lp.explore(X * [1, 1e4], lp.datasets.hide_labels(y, per_class=5))
    app.method_bar.method.value = method
    assert (app.table.predicted_label == y).mean() > 0.95


def test_edits_and_notes_outlive_the_controls_and_the_cell():
    table, truth = partly_labelled()
    app = lp.explore(table, "team")
    label(app, 100, truth[100])
    for control, value in (
        (app.method_bar.method, "k-NN"),
        (app.data_bar.column, "site"),
        (app.data_bar.data, "Jain"),
        (app.data_bar.data, "Your data"),
        (app.data_bar.column, "team"),
    ):
        control.value = value
        assert not settled(app).failure
    assert "Not used: &#x27;id&#x27;" in app.labels_tab.notes.value
    again = lp.explore(table.copy(), "team")
    assert again.table.team.count() == 21
    assert "1 earlier edit" in again.data_bar.message.value
    assert lp.explore(table[1:], "team").table.team.count() == 19


def test_a_click_on_a_ring_means_its_point_though_a_neighbour_is_nearer():
    app = lp.explore()
    app.data_bar.data.value = "Aggregation"
    given = settled(app).labelling.given
    scene = app.labels_tab.picture.scene
    gaps = scene.pixels[given < 0] - scene.pixels[given >= 0, None]
    lengths = np.linalg.norm(gaps, axis=2)
    ring, neighbour = np.unravel_index(lengths.argmin(), lengths.shape)
    assert lengths.min() < 2 * scene.ring_radius
    row = np.flatnonzero(given >= 0)[ring]
    click(app, row, gaps[ring, neighbour] / lengths.min() * scene.ring_radius)
    assert np.flatnonzero(settled(app).labelling.given != given).tolist() == [row]


def test_a_column_that_gives_the_label_away_is_named_and_can_be_left_out():
    table, truth = partly_labelled(60)
    app = lp.explore(table.assign(twin=truth), "team")
    settled(app)
    assert "&#x27;twin&#x27; gives the label away" in app.labels_tab.status.value
    app.columns_tab.column.value = "twin"
    app.columns_tab.kind.value = "left out"
    assert app.model.columns_.read_as["twin"] == "left out"


def test_an_upload_is_told_of_controls_and_not_of_options():
    app = upload(lp.explore(), "x,y,label\n1,2,1\n3,4,2\n5,6,?\n7,9,\n")
    assert "Set “No label” to" in app.data_bar.message.value
    assert "--" not in app.data_bar.message.value
    app.columns_tab.unlabeled.value = "?"
    assert app.model.classes_.tolist() == ["1", "2"]


def test_work_that_was_saved_before_any_model_can_be_taken_up_again():
    app = upload(lp.explore(), inbox()[0].to_csv(index=False))
    label(app, settled(app).row, "R&D")
    again = upload(app, app.save("first.csv").read_bytes()).table
    assert list(again.columns[4:]) == ["label", "predicted_label", "confidence"]
    assert again.label.count() == 1


def test_a_file_of_texts_alone_is_one_column():
    texts = inbox()[0][["message"]]
    app = upload(lp.explore(), texts.to_csv(index=False))
    assert app.table.message.tolist() == texts.message.tolist()


def test_a_column_that_cannot_hold_labels_changes_nothing(blobs):
    X, _, partial = blobs
    app = lp.explore(X, partial)
    session = settled(app)
    app.data_bar.column.value = "x1"
    assert "cannot hold the labels" in app.data_bar.message.value
    assert app.data_bar.column.value == "label"
    assert settled(app) is session


def test_bad_arguments_are_refused(blobs):
    X, y, _ = blobs
    with pytest.raises(ValueError, match="another order"):
        lp.explore(pd.DataFrame(X), pd.Series(y)[::-1])
    with pytest.raises(ValueError, match="80 rows"):
        lp.explore(X, y[1:])
    with pytest.raises(ValueError, match="continuous"):
        lp.explore(X, X[:, 0])
    assert lp.explore().data_bar.data.options == lp.datasets.NAMES


@pytest.mark.parametrize("copies", [1, 3])
def test_a_far_point_is_drawn_and_can_be_clicked(blobs, copies):
    X = np.tile(blobs[0], copies)
    X[7, 0] = 1e30
    app = lp.explore(X)
    assert "1 far point" in app.labels_tab.notes.value
    for row in (7, 79):
        click(app, row)
        assert settled(app).row == row
