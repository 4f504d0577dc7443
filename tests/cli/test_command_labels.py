"""What the subcommands take for a label, for no label, and for the same label."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lp.apps.text import lsa
from lp.apps.text_labels import TextLabeller
from lp.metrics import fbeta
from lp.tables.spellings import label_key

FORMS = ["{}", "{:+}", "{:.1f}", "{:.2f}", "{:.18e}", "{:.0E}", "{:03}"]


def output(done):
    assert done.status == 0, done.err
    return pd.read_csv(io.StringIO(done.out), dtype=str, keep_default_na=False)


def table(X, **columns):
    return pd.DataFrame({"x": X[:, 0], "y": X[:, 1], **columns}).to_csv(index=False)


@given(st.integers(-9, 9), st.sampled_from(FORMS))
def test_equal_numbers_have_one_key(number, form):
    assert label_key(form.format(number)) == str(number)


def test_long_numbers_stay_apart():
    assert label_key("12345678901234567890") != label_key("12345678901234567891")
    assert label_key("1,000") != label_key("1")


@pytest.mark.parametrize("marker", [-1, np.nan])
def test_numpys_text_files(labelprop, blobs, marker):
    X, y, partial = blobs
    np.savetxt(file := io.StringIO(), np.column_stack([X, np.where(partial < 0, marker, partial)]))
    found = output(labelprop("label", file.getvalue()))
    assert found.predicted_label.astype(float).tolist() == y.tolist()
    assert found.iloc[:, :3].to_numpy().ravel().tolist() == file.getvalue().split()


@pytest.mark.parametrize(("marker", "options"), [(-1, []), (9, ["--unlabeled", "9.0"])])
def test_mixed_spellings_in_one_column(labelprop, blobs, marker, options):
    X, y, partial = blobs
    numbers = np.where(partial < 0, marker, partial).tolist()
    cells = [FORMS[row % len(FORMS)].format(number) for row, number in enumerate(numbers)]
    done = labelprop("label", table(X, label=cells), *options)
    assert output(done).predicted_label.nunique() == 2
    assert output(done).predicted_label.astype(float).tolist() == y.tolist()
    assert "Equal numbers count as the same" in done.err


def test_codes_that_are_equal_as_numbers_stay_apart(labelprop, blobs):
    X, y, partial = blobs
    names = np.array(["1.1", "1.10", ""])
    done = labelprop("label", table(X, label=names[partial]))
    assert output(done).predicted_label.tolist() == names[y].tolist()
    assert "'1.1' and '1.10'" in done.err
    assert float(labelprop("score", "truth,predicted\n1.1,1.10\n1.10,1.10\n").out) == 0.5


@pytest.mark.parametrize(
    "names", [["0", "1", "NA"], ["0", "1", "None"], ["a", "b", "?"], ["a", "b", "nan"]]
)
def test_a_likely_marker_is_asked_about(labelprop, blobs, names):
    X, y, partial = blobs
    content = table(X, label=np.array(names)[partial])
    done = labelprop("label", content)
    assert done.status == 1 and f"--unlabeled={names[2]!r}" in done.err
    found = output(labelprop("label", content, f"--unlabeled={names[2]}"))
    assert found.predicted_label.tolist() == np.array(names)[y].tolist()
    assert names[2] in set(output(labelprop("label", content, "--unlabeled", "")).predicted_label)


@pytest.mark.parametrize("form", FORMS)
def test_score_compares_numbers(labelprop, form):
    content = "".join(f"{form.format(number)},{number}\n" for number in (1, -1))
    assert float(labelprop("score", content).out) == 1
    binary = ("--average", "binary", "--positive", form.format(1))
    assert float(labelprop("score", content + "1,-1\n", *binary).out) == pytest.approx(2 / 3)


def test_score_skips_a_missing_truth(labelprop):
    assert float(labelprop("score", "truth,predicted\n1.0,1\nnan,0\n0.0,0\n").out) == 1
    content = "truth,predicted\n1,1\nNA,0\n0,0\n"
    assert "--unlabeled='NA'" in labelprop("score", content).err
    assert float(labelprop("score", content, "--unlabeled", "NA").out) == 1


def test_fbeta_refuses_a_disguised_nan_and_a_reordered_index():
    with pytest.raises(ValueError, match="holds 'nan'"):
        fbeta(np.array(["a", np.nan]), ["a", "b"])
    truth = pd.Series(["a", "b"])
    with pytest.raises(ValueError, match="different orders"):
        fbeta(truth, truth[::-1])


def test_recommend_compares_numbers(labelprop):
    content = "user,item\n1,10\n1.0,20.0\n2,1e1\n3,nan\n"
    found = output(labelprop("recommend", content, "--users", "+1", "02"))
    assert found[["user", "item", "source"]].to_numpy().tolist() == [["2", "20.0", "popular"]]


def test_recommend_keeps_ids_that_are_words_apart(labelprop):
    done = labelprop("recommend", "user,item\nann,1e1\nbob,10\nAnn,f3\n")
    assert output(done).user.nunique() == output(done).item.nunique() == 3
    assert "'ann' and 'Ann' count as different" in done.err


@pytest.mark.parametrize("marker", ["", "-1", "nan"])
@pytest.mark.parametrize("name", ["class", "category", "label"])
def test_a_full_column_does_not_hide_the_one_to_fill(labelprop, blobs, marker, name):
    X, y, partial = blobs
    survived = np.array(["0", "1", marker])[partial]
    content = table(X, **{name: np.resize(["first", "second"], 80)}, survived=survived)
    assert f"among '{name}', 'survived'" in labelprop("label", content).err
    points = ("--features", "1,2")  # four labels cannot show that the full column is noise
    found = output(labelprop("label", content, "--label-column", "survived", *points))
    assert found.predicted_label.astype(int).tolist() == y.tolist()


@pytest.mark.parametrize("options", [[], ["--spreading", 0.999]])
@pytest.mark.parametrize(("name", "marker"), [("label", ""), ("label", "-1"), ("tree", "")])
def test_given_labels_are_no_test_of_the_result(labelprop, blobs, name, marker, options):
    X, y, partial = blobs
    names = np.array(["oak", "elm", marker])
    held_back = np.where((partial < 0) & (np.arange(80) % 2 == 0), names[y], "")
    content = table(X, species=names[y], held=held_back, **{name: names[partial]})
    result = labelprop("label", content, "--label-column", name, *options).out
    done = labelprop("score", result, "--truth", name)
    assert done.status == 1 and "given, not predicted" in done.err
    for truth in ("species", "held"):
        assert float(labelprop("score", result, "--truth", truth).out) == 1


WORDS = np.array([["card", "lost", "wallet", "bank"], ["login", "reset", "account", "locked"]])
TEXTS = [" ".join(np.random.default_rng(row).choice(WORDS[row % 2], 3)) for row in range(40)]


def texts_with(labels):
    return pd.DataFrame({"text": TEXTS, "label": labels}).to_csv(index=False)


def test_train_compares_numbers(labelprop):
    content = texts_with(["0", "1", "0.0", "+1", *["-1.0e0"] * 36])
    done = labelprop("train", content, "-m", "model", "--encoder", "lsa", "-o", "out.csv")
    assert "model of 2 labels" in done.err
    assert "given, not predicted" in labelprop("score", None, "out.csv").err


@pytest.mark.parametrize("option", [("--tol", 1e-6), ("--device", "cpu"), ("--scale", "auto")])
def test_a_setting_does_not_switch_the_method(labelprop, option):
    content = texts_with(["a", "b", *[""] * 38])
    plain = labelprop("label", content, "--text-column", "text")
    done = labelprop("label", content, "--text-column", "text", *option)
    assert done.status == 0 and (done.out, done.err) == (plain.out, plain.err)
    alone = labelprop("label", content, "--text-column", "text", *option, "--kernel", "auto")
    assert "propagation alone, because of --kernel" in alone.err


def test_texts_alone_have_one_method_with_rounds_and_a_model(labelprop):
    codes = np.array([1, *[1, 0] * 7, *[-1] * 25])  # the first is wrong
    content = texts_with(np.array(["a", "b", ""])[codes])
    done = labelprop("label", content, "--text-column", "text", "--review", 4, "--model", "saved")
    found = output(done)
    model = TextLabeller().fit(lsa(TEXTS, 400), codes)
    assert str(model.accuracy_) in done.err
    assert found.review[0] == "check this label" and (found.review != "").sum() == 4
    expected = np.where(
        found.review == "check this label", 1 - model.label_doubt_, model.confidence_
    )
    np.testing.assert_allclose(found.confidence.astype(float), expected, atol=1e-4)
    applied = output(labelprop("classify", content, "--model", "saved"))
    assert applied.label_1[15:].equals(found.predicted_label[15:])
