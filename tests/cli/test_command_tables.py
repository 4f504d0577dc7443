"""`label` on tables of mixed columns, saved models, and workbooks as output."""

import io
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import lp
from lp import tables
from lp.tables import frames

KINDS = np.tile(["oak", "elm", "ash"], 50)


def output(done):
    assert done.status == 0, done.err
    return pd.read_csv(io.StringIO(done.out), dtype=str, keep_default_na=False)


@pytest.fixture
def trees():
    """Only the height tells oaks apart, and only the bark tells elms from ashes."""
    generator = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "kind": np.where(np.arange(150) < 45, KINDS, None),
            "id": np.arange(150),
            "height": (generator.normal(10, 1, 150) + 8 * (KINDS == "oak")).round(2),
            "bark": np.where(KINDS == "ash", "smooth", "rough"),
            "planted": pd.Timestamp(2020, 1, 1)
            + pd.to_timedelta(generator.integers(0, 999, 150), "D"),
            "branches": generator.choice(["0", "1", "2", "3+"], 150),
            "pruned": generator.choice(["yes", "no", "yes", "no", "yes", ""], 150),
        }
    )
    table.loc[[3, 60], "height"] = np.nan
    return table


def test_the_command_gives_the_librarys_answer(labelprop, trees):
    done = labelprop("label", trees.to_csv(index=False))
    found = output(done)
    assert (found.predicted_label == KINDS).mean() > 0.97
    typed = pd.read_csv("in.csv")
    model = lp.AutoLabeller().fit(typed.drop(columns="kind"), typed.kind)
    assert found.predicted_label.tolist() == model.transduction_.tolist()
    confidence = model.label_distributions_.max(axis=1)
    np.testing.assert_allclose(found.confidence.astype(float), confidence, atol=1e-4)
    assert str(model.accuracy_) in done.err and f"Method: {model.methods_.index[0]}" in done.err


@pytest.mark.parametrize("mark", ["?", "NA", "n/a", " NaN "])
def test_marks_among_numbers_are_blanks(labelprop, trees, mark):
    plain = output(labelprop("label", trees.to_csv(index=False)))
    marked = trees.assign(height=trees.height.astype(object).fillna(mark))
    found = output(labelprop("label", marked.to_csv(index=False)))
    assert found.confidence.equals(plain.confidence) and found.height[3] == mark


@pytest.mark.parametrize(
    ("cells", "numeric"),
    [
        (["1.5", "?", "?", "NA", "2"], True),
        ([*map(str, range(60)), "1O"], True),
        (["0", "1", "2", "3+"] * 9, False),
        (["01234", "20095", "10115"] * 9, False),
        ([f"{'PC ' * (n % 3 == 0)}{n}" for n in range(99)], False),
    ],
)
def test_which_columns_are_numbers(cells, numeric):
    table = tables.Table(["x"], [[cell] for cell in cells], [], has_header=True, separator=",")
    assert frames.number_columns(table, [0]) == [0] * numeric


def test_codes_are_categories(labelprop, trees):
    trees["zip"] = np.resize(["01234", "20095", "10115", "80331"], 150)
    done = labelprop("label", trees.to_csv(index=False), "--features", "zip,height")
    assert "Numbers: 'height'. Categories: 'zip'." in done.err


def test_named_columns_are_used_though_they_look_like_ids(labelprop, trees):
    content = trees.to_csv(index=False)
    done = labelprop("label", content, "--features", "id", "--text-column", "bark")
    assert "Numbers: 'id'. Texts: 'bark'." in done.err
    assert "Not used: 'id' (" in labelprop("label", content).err


def test_a_category_has_one_spelling():
    cells = ["male", "MALE ", "male", "Aa", "AA", " "]
    table = tables.Table(["x"], [[cell] for cell in cells], [*range(6)], True, ",")
    found = frames.frame(table, {"x": 0}, [], None, "").x
    assert found.fillna("blank").tolist() == ["male", "male", "male", "Aa", "AA", "blank"]


@pytest.mark.parametrize("separator", ",;\t")
def test_numbers_within_texts_do_not_choose_the_separator(separator):
    rows = [["note", "size", "label"], *[["box of 12 by 30 cm", "big", "a"]] * 5]
    table = tables.read("\n".join(map(separator.join, rows)).encode())
    assert [table.header, *table.rows] == rows


def test_a_second_mostly_blank_column_is_asked_about(labelprop, trees):
    trees["deck"] = np.resize(["A", "", "", "", "B", "", ""], 150)
    done = labelprop("label", trees.to_csv(index=False))
    assert done.status == 1 and "'kind', 'deck': name it with --label-column" in done.err


def test_a_mostly_marked_column_comes_before_a_few_blanks(labelprop, trees):
    trees["kind"] = trees.kind.map({"oak": "1", "elm": "2", "ash": "3"}).fillna("?")
    content = trees.assign(pruned=["", *["yes", "no"] * 74, ""]).to_csv(index=False)
    done = labelprop("label", content)
    assert done.status == 1 and "column 'kind'" in done.err and "--unlabeled='?'" in done.err
    assert "column 'kind', in 45 of 150" in labelprop("label", content, "--unlabeled", "?").err


def test_a_column_that_gives_the_label_away_is_named(labelprop, trees):
    done = labelprop("label", trees.assign(code=[kind[0] for kind in KINDS]).to_csv(index=False))
    assert "column 'code' gives the label away" in done.err


@pytest.mark.parametrize(
    "option",
    [
        ("--kernel", "auto"),
        ("--bandwidth", 1),
        ("--n-neighbors", 15),
        ("--metric", "euclidean"),
        ("--class-prior", "auto"),
        ("--spreading", 0.5),
        ("--solver", "auto"),
    ],
)
def test_options_that_ask_for_propagation_alone(labelprop, blobs, option):
    X, _, partial = blobs
    content = pd.DataFrame(X, columns=["x", "y"]).assign(label=partial).to_csv(index=False)
    done = labelprop("label", content, *option)
    assert f"propagation alone, because of {option[0]}" in done.err
    if option[0] == "--spreading":
        model = lp.LabelSpreading(alpha=option[1])
    else:
        model = lp.LabelPropagation(**{option[0][2:].replace("-", "_"): option[1]})
    confidence = model.fit(X, partial).label_distributions_.max(axis=1)
    assert output(done).confidence.tolist() == [f"{value:.4f}" for value in confidence]


@pytest.mark.parametrize(
    "options",
    [
        ("--tol", 0.1),
        ("--max-iter", 5),
        ("--device", "cuda"),
        ("--scale", "never"),
        ("--dimensions", 5),
        ("--review", 5, "--kernel", "knn"),
        ("--model", "saved", "--spreading", 0.9),
    ],
)
def test_an_option_that_cannot_apply_is_an_error(labelprop, trees, options):
    done = labelprop("label", trees.to_csv(index=False), *options)
    assert done.status == 1 and options[0] in done.err


def test_a_saved_model_labels_new_rows(labelprop, trees):
    done = labelprop("label", trees.to_csv(index=False), "--model", "saved")
    assert "holds rows of your table" in done.err
    new = "PRUNED;branches;planted;bark;height\nno;1;2021-03-04;rough;18,5\n;2;;smooth;?\n"
    found = output(labelprop("classify", new, "--model", "saved", "-n", 2))
    assert found.predicted_label.tolist() == found.label_1.tolist() == ["oak", "ash"]
    assert found.height.tolist() == ["18,5", "?"]

    found = output(labelprop("classify", trees.to_csv(index=False), "--model", "saved"))
    model = lp.load("saved")
    confidence = model.predict_proba(pd.read_csv("in.csv").drop(columns="kind")).max(axis=1)
    np.testing.assert_allclose(found.confidence.astype(float), confidence, atol=1e-4)
    assert labelprop("score", found.to_csv(index=False), "--truth", "kind").status == 0

    done = labelprop("classify", trees.drop(columns="bark").to_csv(index=False), "-m", "saved")
    assert done.status == 1 and "no column 'bark'" in done.err


def test_a_folder_holds_one_kind_of_model(labelprop):
    texts = "text,label\nlost card,a\nnew login,b\nlost my card,\nmy login,\n"
    by_label = ("label", texts, "-m")
    by_train = ("train", texts, "--encoder", "lsa", "-m")
    assert labelprop(*by_label, "one").status == labelprop(*by_train, "two").status == 0
    assert "holds a text labeller" in labelprop(*by_label, "two").err
    assert "holds a table's model" in labelprop(*by_train, "one").err
    for folder in ("one", "two"):
        found = output(labelprop("classify", "text\nlost card\n", "-m", folder))
        assert found.predicted_label.tolist() == ["a"]
    Path("one/table.npz").copy_into("two")
    assert "holds two models" in labelprop("classify", texts, "-m", "two").err


def test_a_workbook_holds_numbers_and_text_but_no_formula(labelprop, trees):
    notes = ["=1+1", "@SUM(A1)", "#N/A", "007", "-1+1"]
    trees["=title"] = np.resize(notes, 150)
    trees["code"] = np.resize(["1.1", "1.10"], 150)
    trees["kind"] = trees.kind.replace("oak", "=A1")
    assert labelprop("label", trees.to_csv(index=False), "-o", "out.xlsx").status == 0
    sheet = openpyxl.load_workbook("out.xlsx").active
    assert {cell.data_type for row in sheet.rows for cell in row} == {"s", "n"}
    found = pd.DataFrame(list(sheet.values)[1:], columns=next(sheet.values))
    for column in ("kind", "height", "=title", "code"):
        pd.testing.assert_series_equal(found[column], trees[column])
    again = output(labelprop("label", None, "out.xlsx"))
    assert again.confidence.astype(float).tolist() == found.confidence.tolist()


def test_what_a_workbook_cannot_hold_is_named(labelprop, trees):
    trees.loc[5, "bark"] = "rough\x0b"
    done = labelprop("label", trees.to_csv(index=False), "-o", "out.xlsx")
    assert done.status == 1 and "row 7, column 'bark'" in done.err
    assert not Path("out.xlsx").exists()


@pytest.mark.parametrize("features", ["height", "bark", "height,bark", "height,id,bark,pruned"])
def test_any_table_has_a_plot(labelprop, trees, features):
    done = labelprop("label", trees.to_csv(index=False), "--features", features, "--plot", "a.png")
    assert done.status == 0 and Path("a.png").read_bytes().startswith(b"\x89PNG")
