"""Rounds of `label`, with the edits that people make in a spreadsheet between them."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lp

NEXT = "label this next"
CHECK = "check this label"


def cells(content):
    return pd.read_csv(io.StringIO(content), dtype=str, keep_default_na=False)


@pytest.fixture
def trees():
    """Two kinds of tree, with 10 labels each. The label of row 0 is wrong."""
    generator = np.random.default_rng(0)
    kinds = np.tile(["oak", "elm"], 50)
    table = pd.DataFrame(
        {
            "id": [f"t{row}" for row in range(100)],
            "height": (generator.normal(10, 1, 100) + 6 * (kinds == "oak")).round(2),
            "girth": (generator.normal(3, 0.3, 100) + 2 * (kinds == "oak")).round(2),
            "label": np.where(np.arange(100) < 20, kinds, ""),
        }
    ).astype(str)
    table.loc[0, "label"] = "elm"
    return table


@pytest.fixture
def run(labelprop):
    def run(table, *options):
        done = labelprop("label", table.to_csv(index=False), *options)
        assert done.status == 0, done.err
        return cells(done.out)

    return run


@pytest.fixture
def fits(monkeypatch):
    """What each fit was given: the columns' names, and the suggested rows."""
    seen = []
    fit = lp.AutoLabeller.fit

    def watched(self, table, y, suggested=None):
        seen.append((list(table.columns), list(suggested)))
        return fit(self, table, y, suggested=suggested)

    monkeypatch.setattr(lp.AutoLabeller, "fit", watched)
    return seen


def other(label):
    return "elm" if label == "oak" else "oak"


def test_review_marks_a_wrong_label_and_rows_to_label(run, trees):
    first = run(trees, "--review", 6)
    assert list(first) == [*trees, "predicted_label", "confidence", "review"]
    assert first.review.isin([NEXT, CHECK]).sum() == (first.review != "").sum() == 6
    assert first.review[0] == CHECK and float(first.confidence[0]) < 0.7
    assert (first.label[first.review == NEXT] == "").all()
    assert first[list(trees)].equals(trees)
    assert first.predicted_label[:20].equals(trees.label[:20])


def test_a_label_that_was_kept_is_not_doubted_again(run, trees):
    assert run(run(trees, "--review", 6), "--review", 6).review[0] == "doubted earlier"


def test_review_of_a_table_with_every_label(run, trees):
    trees.loc[20:, "label"] = np.tile(["oak", "elm"], 40)
    first = run(trees, "--review", 3)
    assert (first.review == CHECK).sum() == 3 and first.review[0] == CHECK
    assert list(run(first, "--review", 3)) == list(first)
    assert list(run(run(trees))) == list(first)[:-1]


def as_workbook(table):
    """As a spreadsheet saves it: numbers are numbers, with no trailing zeros."""
    typed = pd.read_csv(io.StringIO(table.to_csv(index=False)))
    typed.to_excel(file := io.BytesIO(), index=False)
    return file.getvalue()


SAVED = {
    "as it was": lambda table: table.to_csv(index=False),
    "semicolons": lambda table: table.to_csv(index=False, sep=";").replace(".", ","),
    "workbook": as_workbook,
    "columns moved": lambda table: table[list(table)[::-1]].to_csv(index=False),
}


@pytest.mark.parametrize("form", SAVED)
def test_edits_and_memory_survive_sorting_deleting_and_saving(labelprop, run, trees, fits, form):
    first = run(trees, "--review", 6)
    offered = set(first.id[first.review == NEXT])
    first.loc[first.review == NEXT, "label"] = first.predicted_label
    first.loc[0, "label"] = "oak"
    *deleted, corrected = first.index[(first.review == "") & (first.label == "")][:6]
    correction = first.loc[corrected, "predicted_label"] = other(first.predicted_label[corrected])
    edited = first.drop(deleted).sort_values("confidence")

    done = labelprop("label", SAVED[form](edited))  # with no --review this time
    second = cells(done.out)
    assert sorted(second) == sorted(first) and "warning" not in done.err
    edited.loc[corrected, "label"] = correction
    assert second.label.tolist() == edited.label.tolist()
    assert second.predicted_label[second.label != ""].equals(second.label[second.label != ""])

    third = run(second, "--review", 4, "--decimal", "," if form == "semicolons" else ".")
    assert third.review.isin([NEXT, CHECK]).sum() == 4
    for columns, suggested in fits[1:]:
        assert sorted(columns) == ["girth", "height", "id"]
        assert set(second.id[suggested]) == {*offered, first.id[corrected]}


@pytest.mark.parametrize("edit", ["cleared", "deleted", "overwritten"])
def test_the_marks_are_remembered_without_their_cells(run, trees, fits, edit):
    first = run(trees, "--review", 6)
    offered = first.index[first.review == NEXT].tolist()
    first.loc[offered, "review"] = "done" if edit == "overwritten" else ""
    second = run(first.drop(columns="review") if edit == "deleted" else first)
    assert fits[-1][1] == offered
    run(second)
    assert fits[-1][1] == offered


def test_a_suggested_label_is_remembered_after_it_was_doubted(run, trees, fits):
    first = run(trees, "--review", 2)
    row = first.index[first.review == NEXT][0]
    first.loc[row, "label"] = other(first.predicted_label[row])
    second = run(first, "--review", 6)
    assert second.review[row] == CHECK
    assert run(second).review[row] == "suggested earlier; doubted earlier"
    assert row in fits[-1][1] and 0 not in fits[-1][1]


def test_a_class_that_looks_like_a_formula_stays_one_class(labelprop, run, trees):
    first = run(trees.replace({"oak": "+ve", "elm": "-ve"}))
    assert first.label[2] == "'+ve"
    first.loc[50, "label"] = first.loc[51, "predicted_label"] = "+ve"
    second = run(first)
    assert set(second.label) == {"'+ve", "'-ve", ""} and second.label[51] == "'+ve"


def test_a_label_typed_where_there_was_no_prediction_is_taken(run):
    texts = ["lost card", "new login", "lost my card", "my login", ""]
    table = pd.DataFrame({"id": range(5), "text": texts, "label": ["a", "b", "", "", ""]})
    first = run(table, "--text-column", "text")
    assert first.predicted_label[4] == ""
    first.loc[4, "predicted_label"] = "b"
    assert run(first, "--text-column", "text").label[4] == "b"


def test_notes_in_the_review_column_are_kept(run, trees):
    first = run(trees, "--review", 6)
    first.loc[0, "review"] += " - ask Ann"
    first.loc[5, "review"] = "photo missing"
    third = run(run(first, "--review", 2))
    assert third.review[0] == "doubted earlier; - ask Ann"
    assert third.review[5].endswith("photo missing")


@pytest.mark.parametrize(
    ("row", "typed", "cause"),
    [
        (50, {"predicted_label": "wrong!"}, "'wrong!' is not a class"),
        (50, {"predicted_label": "elm", "label": "oak"}, "Put the right label in both"),
        (0, {"predicted_label": "oak"}, "Put the right label in both"),
        (50, {"review": "Oak"}, "move it to column 'label'"),
        (50, {"review": f"{NEXT}: oak"}, "move it to column 'label'"),
        (50, {"review": f"{NEXT} oak"}, "move it to column 'label'"),
        (50, {"confidence": "elm"}, "move it to column 'label'"),
        (50, {"predicted_label": "elm", "confidence": "1"}, "type it in column 'label'"),
        (50, {"predicted_label": "elm", "confidence": ""}, "type it in column 'label'"),
        (50, {"predicted_label": "elm", "confidence": "0.9"}, "type it in column 'label'"),
    ],
)
def test_a_label_in_the_wrong_place_is_refused_by_row(labelprop, run, trees, row, typed, cause):
    first = run(trees, "--review", 6)
    first.loc[row, list(typed)] = list(typed.values())
    done = labelprop("label", first.to_csv(index=False))
    assert done.status == 1 and f"row {row + 2}," in done.err and cause in done.err


def test_a_given_label_wins_over_its_prediction_and_both_are_kept(labelprop, run, trees):
    first = run(trees, "--review", 2)
    first.loc[7, "predicted_label"] = "oak"
    done = labelprop("label", first.to_csv(index=False))
    second = cells(done.out)
    assert "row 9 ('oak')" in done.err
    assert second.predicted_label[7] == "elm" and second.review[7] == "predicted_label was oak"


def test_predictions_never_become_labels_by_accident(labelprop, run, trees):
    first = run(trees)
    renamed = run(first.replace("oak", "Quercus"))
    assert (renamed.label != "").sum() == 20 and list(renamed) == list(first)
    first.loc[20:, "predicted_label"] = sorted(first.predicted_label[20:])
    done = labelprop("label", first.to_csv(index=False))
    assert done.status == 1 and "sorted alone" in done.err


@pytest.mark.parametrize("edit", ["emptied", "deleted"])
def test_confidences_without_their_predictions_are_replaced(run, trees, fits, edit):
    first = run(trees)
    edited = first.assign(predicted_label="")
    second = run(edited.drop(columns="predicted_label") if edit == "deleted" else edited)
    assert second.sort_index(axis=1).equals(first.sort_index(axis=1))
    assert fits[-1][0] == ["id", "height", "girth"]


def test_rounded_confidences_leave_the_old_columns_alone(labelprop, run, trees, fits):
    first = run(trees)
    first["confidence"] = first.confidence.astype(float).map("{:.0%}".format)
    done = labelprop("label", first.to_csv(index=False))
    assert cells(done.out)[list(first)].equals(first) and "kept as it is" in done.err
    assert fits[-1][0] == ["id", "height", "girth"]


def test_a_users_own_columns_are_kept_and_used(run, trees, fits):
    trees["confidence"] = np.random.default_rng(0).random(100).round(8).astype(str)
    trees["review"] = np.resize(["good", "bad", "fair"], 100)
    first = run(trees, "--review", 4)
    assert list(first) == [*trees, "predicted_label_2", "confidence_2", "review_2"]
    second = run(first, "--review", 4)
    assert list(second) == list(first) and second[list(trees)].equals(trees)
    assert fits[-1][0] == ["id", "height", "girth", "confidence", "review"]


def test_a_column_of_remarks_on_labelled_rows_is_no_feature(run, trees, fits):
    run(trees.assign(why=trees.label.map({"oak": "acorns", "elm": "bark"})))
    assert "why" not in fits[-1][0]


def test_later_rounds_know_the_label_column(labelprop, run, trees):
    trees = trees.rename(columns={"label": "kind"})
    trees["site"] = np.resize(["north", "", "", "", "south", "", ""], 100)
    assert "--label-column" in labelprop("label", trees.to_csv(index=False)).err
    first = run(trees, "--label-column", "kind")
    assert run(first).equals(first)


def test_propagation_alone_takes_part_in_rounds(run, trees):
    first = run(trees)
    first.loc[50, "predicted_label"] = "elm"
    second = run(first, "--kernel", "auto")
    assert second.label[50] == "elm" and list(run(second)) == list(first)


@pytest.mark.parametrize("column", ["label", "predicted_label"])
def test_an_edited_output_is_not_overwritten(labelprop, trees, column):
    command = ("label", trees.to_csv(index=False), "-o", "round1.csv")
    assert labelprop(*command).status == labelprop(*command).status == 0
    first = cells(Path("round1.csv").read_text())
    first.loc[50, column] = "elm"
    Path("round1.csv").write_text(edited := first.to_csv(index=False))
    done = labelprop(*command)
    assert done.status == 1 and "row 52 ('elm')" in done.err
    assert labelprop("label", None, "round1.csv", "-o", "round1.csv").status == 1
    assert Path("round1.csv").read_text() == edited

    assert labelprop("label", None, "round1.csv", "-o", "round2.csv").status == 0
    assert labelprop("label", None, "round2.csv", "-o", "round1.csv").status == 0


def typed_in(table, row, **typed):
    table.loc[row, list(typed)] = list(typed.values())
    return table


EDITS = {
    "given label": lambda table: typed_in(table, 2, label="elm", predicted_label="elm"),
    "made certain": lambda table: typed_in(table, 50, label="oak", confidence="1"),
    "no predictions": lambda table: typed_in(table, 50, label="oak").drop(
        columns="predicted_label"
    ),
    "rounded": lambda table: typed_in(table, 50, label="oak").assign(confidence="0.9"),
    "class like a marker": lambda table: typed_in(table, 50, label="None"),
    "class in review": lambda table: typed_in(table, 50, review="elm"),
    "note": lambda table: typed_in(table, 50, review="ask Ann"),
    "no checksum": lambda table: typed_in(table, 50, predicted_label="elm", confidence=""),
    "new row": lambda table: typed_in(table, 100, id="new", label="oak"),
}


@pytest.mark.parametrize("edit", EDITS)
def test_no_edit_is_overwritten_by_label_or_classify(labelprop, trees, edit):
    content = trees.to_csv(index=False)
    command = ("label", content, "--review", 6, "-m", "model", "-o", "round1.csv")
    assert labelprop(*command).status == 0
    edited = EDITS[edit](cells(Path("round1.csv").read_text())).to_csv(index=False)
    Path("round1.csv").write_text(edited)
    assert "not in the input" in labelprop(*command).err
    assert "not in the input" in labelprop("classify", content, *command[4:]).err
    assert Path("round1.csv").read_text() == edited


@pytest.mark.parametrize("output", ["out.csv", "out.xlsx"])
def test_an_output_that_was_not_edited_is_overwritten(labelprop, run, trees, output):
    first = run(trees, "--review", 6, "-m", "model")
    first.loc[7, "predicted_label"] = "oak"
    first.loc[50, ["predicted_label", "review"]] = "elm", "ask Ann; or Bob"
    for table in (trees.assign(id=trees.id + "x"), trees, first, first):
        done = labelprop("label", table.to_csv(index=False), "-o", output)
        assert done.status == 0, done.err
    for table in (trees[:50], trees[50:], trees):
        done = labelprop("classify", table.to_csv(index=False), "-m", "model", "-o", f"2{output}")
        assert done.status == 0, done.err


def test_a_correction_between_codes_that_are_equal_numbers(run, trees):
    first = run(trees.replace({"oak": "1.1", "elm": "1.10"}))
    assert first.predicted_label[50] == "1.1"
    second = run(typed_in(first, 50, predicted_label="1.10"))
    assert second.label[50] == "1.10" and (second.label != "").sum() == 21


@pytest.mark.parametrize(
    "names",
    [
        {"predicted_label": "guess"},
        {"confidence": "sure"},
        {"predicted_label": "guess", "confidence": "sure"},
    ],
)
def test_renamed_results_are_kept_and_are_no_features(run, trees, fits, names):
    first = run(trees).rename(columns=names)
    second = run(first)
    assert second[list(first)].equals(first) and list(run(second)) == list(second)
    assert all(columns == ["id", "height", "girth"] for columns, _ in fits)


@pytest.mark.parametrize("note", [f"Bob, please {CHECK} with Ann", "corrected earlier by Ann"])
def test_a_note_keeps_words_that_are_also_marks(run, trees, fits, note):
    first = typed_in(run(trees, "--review", 2), 5, review=note)
    assert run(run(first)).review[5] == note and 5 not in fits[-1][1]


def test_a_users_review_column_is_not_taken_over(run, trees):
    own = ["Corrected earlier by Ann", *np.resize(["good", "bad"], 99)]
    for table in (trees.assign(review=own), run(trees).assign(review=own)):
        result = run(table, "--review", 4)
        assert result.review.tolist() == own and "review_2" in result


def test_columns_do_not_pile_up_when_few_rows_are_predicted(labelprop, run, trees):
    trees["label"] = np.tile(["oak", "elm"], 50)
    first = run(trees)
    assert list(cells(labelprop("label", as_workbook(first)).out)) == list(first)
    first = run(typed_in(trees, 50, label=""))
    second = run(typed_in(first, 50, predicted_label="elm"))
    assert list(second) == list(first) and second.label[50] == "elm"


def test_predictions_of_another_column_are_not_replaced(labelprop, run, trees):
    first = run(trees.assign(site=np.resize(["north", "south", ""], 100)))
    done = labelprop("label", first.to_csv(index=False), "--label-column", "site")
    assert done.status == 1 and "Rename them" in done.err
    renamed = first.rename(columns={"predicted_label": "kind", "confidence": "sure"})
    assert run(renamed, "--label-column", "site")[list(renamed)].equals(renamed)


def test_a_few_blanks_do_not_choose_the_label_column(labelprop, trees):
    full = trees.drop(columns="label").assign(kind=np.tile(["oak", "elm"], 50))
    two = typed_in(typed_in(full.assign(site=full.kind[::-1].values), 3, kind=""), 4, site="")
    measured = typed_in(full[["id", "kind", "height"]].copy(), 3, height="")
    for table in (two, measured):
        assert "cannot tell which column" in labelprop("label", table.to_csv(index=False)).err


def test_classify_does_not_guess_thousands(labelprop, run, trees):
    run(trees.assign(girth=trees.girth.str.replace(".", ",")), "-m", "model")
    new = 'height,girth\n10.5,"3,250"\n16.1,"5,100"\n'
    assert "--decimal" in labelprop("classify", new, "-m", "model").err
    done = labelprop("classify", 'height,girth\n10,"3,250"\n', "-m", "model", "--decimal", ",")
    assert cells(done.out).predicted_label[0] == "elm"


def test_classify_reads_durations(labelprop, trees):
    table = pd.DataFrame({"age": pd.to_timedelta(trees.height.astype(float), unit="h")})
    table["girth"] = trees.girth.astype(float)
    model = lp.AutoLabeller().fit(table, trees.label.replace("", None))
    model.save("ages.npz")
    done = labelprop("classify", table.to_csv(index=False), "-m", "ages.npz")
    assert cells(done.out).predicted_label.tolist() == model.predict(table).tolist()
