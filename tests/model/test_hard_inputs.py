"""Inputs on which label propagation is known to go wrong silently."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits, make_blobs
from sklearn.model_selection import GridSearchCV, KFold

import lp
from lp import LabelPropagation
from lp.datasets import hide_labels

GRAPHS = ("auto", "rbf", "knn")
HUB_LABELS = [-1] + [0] * 9 + [1] * 3


def hub(size=13):
    W = np.zeros((size, size), int)
    W[0, 1:13] = W[1:13, 0] = 1
    return W


@pytest.mark.parametrize("name", ["Spiral", "Jain"])
def test_narrow_bandwidth(name):
    X, y = lp.datasets.load(name)
    assert_array_equal(
        LabelPropagation("rbf", bandwidth=0.22).fit_predict(X, hide_labels(y, per_class=1)), y
    )


def test_ties_far_weaker_than_the_degree():
    model = LabelPropagation("rbf", gamma=40).fit([[0], [1], [1.5], [2.5]], [0, -1, -1, 1])
    assert_allclose(model.label_distributions_[1:3], 0.5, atol=1e-6)


@pytest.mark.parametrize("form", [np.array, sp.csr_matrix])
def test_long_path(form):
    W = form(np.eye(300, k=1) + np.eye(300, k=-1))
    model = LabelPropagation("precomputed").fit(W, [0] + [-1] * 298 + [1])
    assert_allclose(model.label_distributions_[:, 1], np.arange(300) / 299, atol=1e-6)


@pytest.mark.parametrize("form", [np.array, np.float64, sp.csr_matrix, sp.coo_array, sp.lil_array])
def test_hub_leaves_the_callers_matrix_alone(form):
    W = form(hub() * 5 + np.eye(13, dtype=int))
    before = W.copy()
    assert_allclose(
        LabelPropagation("precomputed").fit(W, HUB_LABELS).label_distributions_[0], [0.75, 0.25]
    )
    assert (before != W).sum() == 0


@pytest.mark.parametrize("solver", ["auto", "cg", "iterate"])
@pytest.mark.parametrize("form", [np.array, sp.csr_array])
def test_node_with_no_edge(form, solver):
    with pytest.warns(lp.UnreachedWarning) as caught:
        model = LabelPropagation("precomputed", solver=solver).fit(form(hub(14)), [*HUB_LABELS, -1])
    assert len(caught) == 1
    assert_allclose(model.label_distributions_[[0, 13]], [[0.75, 0.25], [0.5, 0.5]])
    assert (model.reached_[13], model.transduction_[13], model.reached_[:13].all()) == (
        False,
        -1,
        True,
    )


@pytest.mark.parametrize("kernel", GRAPHS)
@pytest.mark.parametrize(("factor", "offset"), [(1000, 0), (1, 1.7e9), (1e-200, 0), (1e200, 0)])
@pytest.mark.parametrize("features", [2, 20])
def test_units_do_not_matter(blobs, kernel, factor, offset, features):
    X, y, partial = blobs
    X = np.tile(X, features // 2) * factor + offset
    model = LabelPropagation(kernel).fit(X, partial)
    assert_array_equal(model.transduction_, y)
    assert_array_equal(model.predict(X + 1e-3 * factor), y)


def test_digits_from_one_label_a_class():
    X, y = load_digits(return_X_y=True)
    draws = [hide_labels(y, per_class=1, seed=seed) for seed in range(20)]
    assert (
        np.mean([(LabelPropagation().fit_predict(X, p) == y)[p == -1].mean() for p in draws]) > 0.9
    )


@pytest.mark.parametrize("kernel", GRAPHS)
def test_labels_that_are_nobodys_neighbours(blobs, kernel):
    X, y, _ = blobs
    X = np.vstack([X + np.outer(y, [7, 0]), [[-3, 0], [13, 0]]])
    assert_array_equal(LabelPropagation(kernel).fit_predict(X, [-1] * 80 + [0, 1])[:80], y)


@pytest.mark.parametrize("model", [LabelPropagation, lp.LabelSpreading])
@pytest.mark.parametrize("kernel", GRAPHS)
def test_far_group_follows_its_nearest_point_whatever_numpys_error_state(blobs, kernel, model):
    X, y, partial = blobs
    X = np.vstack([X, np.random.default_rng(1).normal([60, 0], 0.4, (20, 2))])
    with np.errstate(all="raise"), pytest.warns(lp.UnreachedWarning) as caught:
        model = model(kernel).fit(X, np.r_[partial, [-1] * 20])
        model.predict(X + 1)
    assert len(caught) == 1
    assert_array_equal(model.transduction_, np.r_[y, [1] * 20])
    assert_array_equal(model.reached_, np.arange(100) < 80)
    assert_allclose(model.label_distributions_[80:], 0.5, atol=0.01)
    assert model.suggest(1)[0] >= 80


@pytest.mark.parametrize("kernel", GRAPHS)
def test_far_new_point(blobs, kernel):
    X, _, partial = blobs
    F = LabelPropagation(kernel).fit(X, partial).predict_proba([[15, 0], [-1e9, 0]])
    assert_allclose(F.sum(axis=1), 1)
    assert F.argmax(axis=1).tolist() == [1, 0]


@pytest.mark.parametrize("copies", [15, 500])
def test_repeated_point(blobs, copies):
    X, y, partial = blobs
    rows = np.r_[np.arange(80), [np.flatnonzero(partial == -1)[-1]] * copies]
    assert_array_equal(LabelPropagation().fit_predict(X[rows], partial[rows]), y[rows])


def test_equal_rows_keep_their_own_labels(blobs):
    X, _, partial = blobs
    model = LabelPropagation().fit(np.vstack([X, [[1.5, 0]] * 3]), np.r_[partial, 0, 1, -1])
    assert_allclose(model.label_distributions_[80:], [[1, 0], [0, 1], [0.5, 0.5]], atol=0.1)


@pytest.mark.parametrize(
    "container", [list, pd.Series, pd.Categorical, lambda y: np.array(y, object)]
)
@pytest.mark.parametrize("blank", [None, np.nan, "", "-1", -1, pd.NA])
def test_text_labels(blobs, blank, container):
    X, y, partial = blobs
    names = np.array(["oak", "elm"])[y].tolist()
    given = container(
        [name if label != -1 else blank for name, label in zip(names, partial, strict=True)]
    )
    model = LabelPropagation().fit(X, given)
    assert model.classes_.tolist() == ["elm", "oak"]
    assert model.transduction_.tolist() == names
    assert model.score(X, given) == 1


def test_minus_one_beside_missing_values_is_ambiguous(blobs):
    X, y, partial = blobs
    signs = np.where(partial == -1, np.nan, 2 * y - 1)
    with pytest.raises(ValueError, match="unlabeled=None"):
        LabelPropagation().fit(X, signs)
    assert_array_equal(LabelPropagation(unlabeled=None).fit_predict(X, signs), 2 * y - 1)


def test_minus_one_as_a_class_does_not_vanish(blobs):
    X, y, _ = blobs
    with pytest.raises(ValueError, match="one class, 1.*unlabeled="):
        LabelPropagation().fit(X, 2 * y - 1)


def test_unequal_numbers_of_labels():
    X, y = make_blobs([150, 150], centers=[[0, 0], [3, 0]], shuffle=False, random_state=0)
    partial = np.full(300, -1)
    partial[:20], partial[-2:] = 0, 1
    assert (LabelPropagation(class_prior="uniform").fit_predict(X, partial) == y).mean() > 0.85


def test_only_labelled_rows_are_scored(blobs):
    X, y, _ = blobs
    partial = hide_labels(y, fraction=0.3)
    search = GridSearchCV(
        LabelPropagation(), {"n_neighbors": [7, 10]}, cv=KFold(3, shuffle=True, random_state=0)
    )
    assert search.fit(X, partial).best_score_ == search.score(X, partial) == 1


@pytest.mark.parametrize("weight", [-1, np.nan, np.inf])
@pytest.mark.parametrize("form", [np.array, sp.csr_array])
def test_bad_weight_is_named(weight, form):
    W = hub().astype(float)
    W[4, 2] = weight
    for model, X in (
        (LabelPropagation("precomputed"), form(W)),
        (LabelPropagation(lambda A, B: form(W)), hub()),
    ):
        with pytest.raises(ValueError, match="row 4, column 2"):
            model.fit(X, HUB_LABELS)


def test_bad_input_is_named(blobs):
    X, _, partial = blobs
    with pytest.raises(ValueError, match="no label at all"):
        LabelPropagation().fit(X, np.full(80, -1))
    with pytest.raises(ValueError, match="80 rows, but y has 79"):
        LabelPropagation().fit(X, partial[:-1])
    X[17, 1] = np.nan
    for form in (np.array, pd.DataFrame, sp.csr_array):
        with pytest.raises(ValueError, match="NaN in row 17, column 1"):
            LabelPropagation().fit(form(X), partial)


def threaded_fit(kernel):
    X, y = make_blobs(3000, 12, centers=3, cluster_std=6, random_state=0)
    return (
        LabelPropagation(kernel, n_jobs=2).fit(X, hide_labels(y, per_class=3)).label_distributions_
    )


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_threads_and_forks_get_the_same_answers():
    alone = [threaded_fit(kernel) for kernel in GRAPHS]
    with ThreadPoolExecutor(3) as pool:
        assert_array_equal(list(pool.map(threaded_fit, GRAPHS)), alone)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.map_async(threaded_fit, GRAPHS).get(timeout=120), alone)
