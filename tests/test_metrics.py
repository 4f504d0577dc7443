"""F-beta against worked values (Apache Hivemall's documentation) and its definition."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lp.metrics import fbeta

BINARY = [1, 0, 0, 1, 0, 0], [0, 1, 0, 1, 1, 0]
SETS = (
    [list(row) for row in ("ab", "ac", "a", "b", "ab", "ac", "bc")],
    [list(row) for row in ("ac", "ab", "", "b", "ab", "abc", "c")],
)
WORKED = [
    (BINARY, "micro", 1, 0.5),
    (BINARY, "micro", 2, 0.5),
    (BINARY, "binary", 1, 0.4),
    (BINARY, "binary", 2, 0.454545),
    (SETS, "micro", 1, 0.695652),
    (SETS, "micro", 2, 0.677966),
]


@pytest.mark.parametrize(("data", "average", "beta", "expected"), WORKED)
@pytest.mark.parametrize("header", ["", "Results, May\n\nTruth,Predicted\n", "wanted,got\n"])
def test_worked_values(labelprop, data, average, beta, expected, header):
    assert fbeta(*data, beta, average) == pytest.approx(expected, abs=1e-6)
    cells = [["|".join(map(str, np.ravel(row))) for row in side] for side in data]
    content = header + "".join(f"{a},{b}\n" for a, b in zip(*cells, strict=True)) * 2
    done = labelprop("score", content, "--beta", beta, "--average", average, "--split", "|")
    assert float(done.out) == expected


ROWS = st.sets(st.integers(0, 3))


@given(st.lists(st.tuples(ROWS, ROWS), min_size=1), st.floats(1e-3, 1e3))
def test_the_definition(pairs, beta):
    def formula(labels):
        hits, true, said = (
            sum(len(pick(a, b) & labels) for a, b in pairs)
            for pick in (set.intersection, lambda a, _: a, lambda _, b: b)
        )
        return hits and (1 + beta**2) * hits / (beta**2 * true + said)

    labels, sides = set().union(*(a | b for a, b in pairs)), list(zip(*pairs, strict=True))
    macro = np.mean([formula({label}) for label in labels] or 0)
    assert fbeta(*sides, beta) == pytest.approx(formula(labels))
    assert fbeta(*sides, beta, "macro") == pytest.approx(macro)


def test_extremes():
    assert fbeta(*BINARY, 1e300, "binary") == pytest.approx(1 / 2)  # recall
    assert fbeta(*BINARY, 1e-300, "binary") == pytest.approx(1 / 3)  # precision
    assert fbeta(["no", "yes"], ["yes", "yes"], 1, "binary", "yes") == pytest.approx(2 / 3)
    assert fbeta([0, 0], [0, 0], 1, "binary") == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((*BINARY, 0), "beta must be"),
        ((*BINARY, 1, "mean"), "average must be"),
        (([1], [1, 0]), "1 rows, and predicted has 2"),
        (([1, None], [1, 0]), "missing label in row 1"),
        (([1], ["1"]), "mix text and numbers"),
        (([[1, 0, 1]], [[1, 0, 0]]), "indicators"),
        ((["a"], ["b"], 1, "binary"), "name the positive"),
        ((["a"], ["b"], 1, "binary", "c"), "positive is 'c'"),
    ],
)
def test_bad_input(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        fbeta(*arguments)


def test_the_command_folds_labels_and_asks_about_lists(labelprop):
    content = "id;label;predicted_label\n1;Oak;oak \n2;;elm\n3;1.0;1\n4;elm;\n"
    done = labelprop("score", content)
    assert float(done.out) == 0.8 and "Skipped 1 row" in done.err
    assert "--split" in labelprop("score", "truth,predicted\na|b,a\n").err
    assert "--truth" in labelprop("score", "x,y,z\n1,0,1\n").err


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("False,False True,False False,False True,True", 0.75),
        ("True,True True,True False,False False,True", 0.75),
        ("silver,bronze bronze,silver gold,silver silver,silver", 0.25),
        ("silver,bronze gold,gold", 0.5),
        ("mean,mean sum,mean", 0.5),
    ],
)
def test_values_that_look_like_names_stay_rows(labelprop, rows, expected):
    assert float(labelprop("score", rows.replace(" ", "\n")).out) == expected


def test_likely_mistakes(labelprop):
    assert "--truth" in labelprop("score", "id,predicted\n1,1\n2,0\n").err
    assert "share no label" in labelprop("score", "truth,predicted\n1,0.9\n0,0.2\n").err
    with pytest.raises(ValueError, match="indicators"):
        fbeta([[1, 0], [0, 1]], [[0, 1], [1, 0]])
