"""Markers must not become classes, and names must not be ignored."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from lp import LabelPropagation
from lp.datasets import hide_labels


@pytest.mark.parametrize(
    ("convert", "marker"),
    [
        (lambda y: y.astype(np.uint8), 255),
        (lambda y: y.astype(np.uint64), 2**64 - 1),
        (lambda y: y.astype(np.uint8).astype(float), 255.0),
        (lambda y: np.where(y < 0, np.iinfo(np.int64).min, y), -(2**63)),
        (lambda y: np.where(y < 0, -999, y), -999),
        (lambda y: np.array([np.nan if code < 0 else "ab"[code] for code in y]), "nan"),
        (lambda y: [str(None if code < 0 else code) for code in y], "None"),
        (lambda y: [str(pd.NA if code < 0 else code) for code in y], "<NA>"),
        (lambda y: ["?" if code < 0 else "ab"[code] for code in y], "?"),
    ],
)
def test_a_hidden_marker_is_named_and_the_advice_works(blobs, convert, marker):
    X, y, partial = blobs
    with pytest.raises(ValueError, match="looks like a mark") as caught:
        LabelPropagation().fit(X, convert(partial))
    assert f"unlabeled={marker!r}" in str(caught.value)
    model = LabelPropagation(unlabeled=marker).fit(X, convert(partial))
    assert_array_equal(model.label_distributions_.argmax(axis=1), y)
    assert len(LabelPropagation(unlabeled=None).fit(X, convert(partial)).classes_) == 3


def test_the_advice_keeps_the_marker_that_is_in_use(blobs):
    with pytest.raises(ValueError, match=r"unlabeled=\[-1, 'nan'\]"):
        LabelPropagation().fit(blobs[0], np.array(["a", "b", "-1", "nan"] * 20))


def test_real_classes_with_such_names_are_kept(blobs):
    X, y, partial = blobs
    for names in (["none", "high"], ["NA", "EU"], [255, 0]):
        truth = np.array(names, object)[y]
        model = LabelPropagation().fit(X, np.where(partial < 0, None, truth))
        assert model.score(X, truth) == 1
    assert len(LabelPropagation().fit(X, (y + 254).astype(np.uint8)).classes_) == 2


@pytest.mark.parametrize("markers", [[-1, 99], (99, -1), {-1, "99"}, np.array([-1.0, 99.0])])
def test_several_markers(blobs, markers):
    X, y, partial = blobs
    partial[(partial < 0) & (np.arange(80) % 2 == 0)] = 99
    assert_array_equal(LabelPropagation(unlabeled=markers).fit_predict(X, partial), y)


def test_a_masked_label_is_no_label_and_a_masked_feature_is_missing(blobs):
    X, y, partial = blobs
    assert_array_equal(LabelPropagation().fit_predict(X, np.ma.masked_less(partial * 7, 0)), 7 * y)
    with pytest.raises(ValueError, match="NaN in row 0, column 0"):
        LabelPropagation().fit(np.ma.masked_equal(X, X[0, 0]), partial)


@pytest.mark.parametrize("layout", ["%d", "%+d", "%.1f", "%.18e", " %d "])
def test_equal_numbers_are_one_label_or_one_marker(blobs, layout):
    X, y, partial = blobs
    texts = [(layout if row % 2 else "%d") % code for row, code in enumerate(partial)]
    model = LabelPropagation().fit(X, texts)
    assert_array_equal(model.transduction_.astype(float), y)
    assert len(model.classes_) == 2 and model.score(X, y) == 1


def test_codes_that_only_look_equal_stay_apart(blobs):
    X, y, partial = blobs
    for codes in (["1.1", "1.10"], ["7", "007"]):
        predicted = LabelPropagation().fit_predict(X, np.array([*codes, ""])[partial])
        assert_array_equal(predicted, np.array(codes)[y])


def named_network(names, option):
    y = np.arange(len(names)) % 2
    points = np.random.default_rng(0).normal(0, 0.4, (len(y), 2)) + np.outer(y, [3, 0])
    D = cdist(points, points)
    frame = pd.DataFrame(D if option == "metric" else np.exp(-(D**2)), names, names)
    return frame, pd.Series(y, names), pd.Series(hide_labels(y, per_class=2), names)


@given(
    st.sampled_from([pd.RangeIndex(30), list(range(5, 35)), [f"n{i}" for i in range(30)]]),
    st.sampled_from(["kernel", "metric"]),
    st.lists(st.permutations(range(30)), min_size=3, max_size=3),
)
def test_reordering_named_rows_changes_no_answer(names, option, orders):
    frame, truth, partial = named_network(names, option)
    rows, columns, labels = orders
    model = LabelPropagation(**{option: "precomputed"})
    expected = model.fit(frame.to_numpy(), partial.to_numpy()).label_distributions_
    new = model.predict_proba(frame.to_numpy())

    model.fit(frame.iloc[rows, columns], partial.iloc[labels])
    assert list(model.nodes_) == list(frame.index[rows])
    assert_allclose(model.label_distributions_, expected[rows], atol=1e-6)
    assert_allclose(model.predict_proba(frame.iloc[:, labels]), new, atol=1e-6)
    assert model.score(frame, truth.iloc[labels]) == 1


def test_an_adjacency_matrix_read_from_csv_or_with_no_names():
    frame, truth, partial = named_network(list(range(100, 130)), "kernel")
    model = LabelPropagation("precomputed")
    read = pd.read_csv(io.StringIO(frame.to_csv()), index_col=0)
    headed = pd.read_csv(io.StringIO(frame.to_csv(index=False)))
    for matrix in (read, headed):
        assert_array_equal(model.fit_predict(matrix, partial[::-1]), truth)
    assert_array_equal(model.fit_predict(frame, partial.reset_index(drop=True)), truth)


def test_names_that_differ_are_an_error():
    frame, _, partial = named_network([f"n{i}" for i in range(30)], "kernel")
    model = LabelPropagation("precomputed")
    with pytest.raises(ValueError, match=r"lacks \['n3'\] and has the unknown \['x'\]"):
        model.fit(frame, partial.rename({"n3": "x"}))
    with pytest.raises(ValueError, match="'n4' occurs twice"):
        model.fit(frame, partial.rename({"n3": "n4"}))
    with pytest.raises(ValueError, match="the matrix's columns"):
        model.fit(frame.rename(columns={"n3": "x"}), partial)


def test_features_go_by_position_unless_the_index_is_reordered(blobs):
    X, y, partial = blobs
    frame, series = pd.DataFrame(X), pd.Series(partial)
    model = LabelPropagation().fit(frame, series.set_axis(range(1000, 1080)))
    assert_array_equal(model.transduction_, y)
    for method in (model.fit, model.score):
        with pytest.raises(ValueError, match=r"y\.loc\[X\.index\].*y\.to_numpy\(\)"):
            method(frame, series[::-1])
