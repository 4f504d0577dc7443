"""Each method against another library's, or against a formula."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.datasets import load_digits, load_wine, make_blobs, make_classification
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

import lp
from lp.auto.methods import mixtures
from lp.auto.methods.forest import VARIED, Forest
from lp.auto.methods.formula import logistic_regression
from lp.auto.methods.lesson import Lesson
from lp.auto.methods.propagation import NeighbourGraph
from lp.auto.methods.ridge import plain_ridge, whitened_ridge
from lp.auto.relevance import Layout, relevance
from lp.graphs.backend import Backend, Run
from lp.runtime.progress import Progress


def lesson_from(X, truth, labelled):
    Y = np.eye(truth.max() + 1, dtype=np.float32)[truth[labelled]]
    return Lesson(X[labelled], Y, np.delete(X, labelled, axis=0), np.ones(X.shape[1]))


@pytest.fixture
def wine():
    X, truth = load_wine(return_X_y=True)
    return lesson_from(np.float32(scale(X)), truth, np.arange(0, len(X), 4))


def test_the_forest_is_like_scikit_learns():
    X, truth = load_digits(return_X_y=True)
    X = np.float32(X)
    ours = Forest.grow(lesson_from(X, truth, np.arange(600)), VARIED, seed=0, threads=2)
    theirs = ExtraTreesClassifier(300, random_state=0).fit(X[:600], truth[:600])
    assert np.array_equal(ours.probabilities(X[:600]), np.eye(10)[truth[:600]])
    assert np.abs(ours.probabilities(X[600:]) - theirs.predict_proba(X[600:])).mean() < 0.02
    assert ours.importance == pytest.approx(theirs.feature_importances_, abs=0.008)


def test_logistic_regression_is_scikit_learns(wine):
    theirs = LogisticRegression().fit(wine.labelled, wine.codes).predict_proba(wine.unlabelled)
    assert logistic_regression(wine, wine.stretch).probabilities(wine.unlabelled) == pytest.approx(
        theirs, abs=0.02
    )


def test_kernel_ridge_is_scikit_learns(wine):
    def kernel(X):
        return np.exp(-cdist(X, wine.labelled) / (2 * np.sqrt(2 * 13)))

    shares = wine.Y.mean(axis=0)
    theirs = KernelRidge(0.04, kernel="precomputed").fit(kernel(wine.labelled), wine.Y - shares)
    expected = softmax(5 * (theirs.predict(kernel(wine.unlabelled)) + shares), axis=1)
    assert plain_ridge(wine).probabilities(wine.unlabelled) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    "method", [mixtures.shared_covariance, mixtures.own_variances, mixtures.histograms]
)
def test_mixtures_gain_from_the_unlabelled_rows(method):
    X, truth = make_blobs(1000, 40, centers=[[-0.4] * 40, [0.4] * 40], random_state=0)
    X = np.float32(X)
    labelled = np.r_[np.flatnonzero(truth == 0)[:2], np.flatnonzero(truth == 1)[:2]]
    found = method(lesson_from(X, truth, labelled)).probabilities(X).argmax(axis=1)
    assert LogisticRegression().fit(X[labelled], truth[labelled]).score(X, truth) < 0.95
    assert (found == truth).mean() > 0.98


def test_whitening_finds_a_direction_in_which_the_rows_vary_little():
    generator = np.random.default_rng(0)
    truth = np.arange(600) % 2
    X = generator.normal(size=(600, 2)).repeat(3, axis=1)
    X[:, 0] += 0.3 * truth
    lesson = lesson_from(np.float32(X), truth, np.arange(16))
    plain, whitened = (
        np.mean(fit(lesson).probabilities(np.float32(X)).argmax(axis=1) == truth)
        for fit in (plain_ridge, whitened_ridge)
    )
    assert whitened > max(0.9, plain + 0.1)


def test_quadratic_discriminants_are_scikit_learns_given_many_labels():
    generator = np.random.default_rng(0)
    truth = np.arange(4000) % 2
    X = generator.normal(size=(4000, 3))
    X = np.float32(np.where(truth[:, None], X @ [[2, 1, 0], [0, 1, 0], [1, 0, 2]] + 1, X))
    ours = mixtures.own_covariances(lesson_from(X, truth, np.arange(4000)))
    theirs = QuadraticDiscriminantAnalysis().fit(X, truth).predict_proba(X)
    assert np.abs(softmax(ours.scores(X), axis=1) - theirs).mean() < 0.01


def test_propagation_is_that_of_the_estimator():
    X, truth = load_digits(return_X_y=True)
    X = np.float32(X)
    y = lp.datasets.hide_labels(truth, per_class=2)
    run = Run(Backend(), 1, 0, Progress.silent())
    ours, _ = NeighbourGraph(X, np.ones(64, np.float32), run).propagate(y, run)
    expected = lp.LabelPropagation().fit(X, y).transduction_
    assert (ours.fitted.argmax(axis=1) == expected).mean() > 0.995
    assert ours.probabilities(X[:50]) == pytest.approx(ours.fitted[:50], abs=1e-6)


def test_the_commonest_class_does_not_take_the_rows_of_a_flat_solution():
    X, truth = make_classification(
        8000, 10, n_informative=10, n_redundant=0, weights=[0.8], class_sep=1.5, random_state=3
    )
    codes = np.where(np.arange(8000) < 20, truth, -1)
    run = Run(Backend(), 2, 0, Progress.silent())
    found, _ = NeighbourGraph(np.float32(X), np.ones(10, np.float32), run).propagate(codes, run)
    assert (found.fitted.argmax(axis=1) == truth).mean() > 0.9


def test_a_large_graph_continues_from_its_last_solution():
    X, truth = make_blobs(21_000, 12, centers=4, cluster_std=7, random_state=0)
    run = Run(Backend(), 2, 0, Progress.silent())
    graph = NeighbourGraph(np.float32(X), np.ones(12, np.float32), run)
    before, start = graph.propagate(np.where(np.arange(21_000) < 60, truth, -1), run)
    codes = np.where(np.arange(21_000) < 80, truth, -1)
    expected = graph.propagate(codes, run)[0].fitted.argmax(axis=1)
    assert start is not None
    assert (before.fitted.argmax(axis=1) == expected).mean() < 0.99
    assert (graph.propagate(codes, run, start)[0].fitted.argmax(axis=1) == expected).mean() > 0.998


def test_noise_is_told_from_relevant_columns():
    generator = np.random.default_rng(0)
    truth = np.arange(1000) % 2
    X = generator.normal(size=(1000, 25))
    X[:, :5] += 1.5 * truth[:, None]
    layout = Layout.of(X, np.arange(25), np.zeros(25, bool))
    chances = relevance(X[:20], np.eye(2)[truth[:20]], layout)
    assert list(np.flatnonzero(layout.linked)) == [0, 1, 2, 3, 4]
    assert chances[:5].min() > 0.7
    assert chances[5:].mean() < 0.15
