import pickle
import signal
import subprocess
import sys

import numpy as np
import oracles
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.datasets import load_digits, make_blobs
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import lp
from lp import LabelPropagation, LabelSpreading
from lp.datasets import hide_labels
from lp.model.correction import likely_shares

GRAPHS = ("auto", "rbf", "knn")


@pytest.fixture(scope="module")
def digits():
    return load_digits(return_X_y=True)


@pytest.mark.filterwarnings("ignore::lp.UnreachedWarning")
@parametrize_with_checks(
    [LabelPropagation(), LabelSpreading(), LabelPropagation("rbf"), LabelPropagation("knn")]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_pipeline_clone_and_pickle(blobs):
    X, y, partial = blobs
    frame = pd.DataFrame(X, columns=["a", "b"])
    pipeline = clone(make_pipeline(StandardScaler(), LabelSpreading(alpha=0.9))).fit(frame, partial)
    restored = pickle.loads(pickle.dumps(pipeline))
    assert_array_equal(restored.predict(frame + 0.01), y)
    assert_array_equal(restored[-1].suggest(3), pipeline[-1].suggest(3))


@pytest.mark.parametrize("kernel", GRAPHS)
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("features", [3, 40, 400])
def test_input_format_does_not_change_the_answer_or_the_input(kernel, metric, features):
    generator = np.random.default_rng(0)
    X = np.zeros((200, features), np.float32)
    X[:, :40] = generator.normal(size=(200, min(features, 40)))
    partial, new = hide_labels(X[:, 0] > 0, per_class=4), X[:20] * 1.1
    model = LabelPropagation(kernel, metric=metric)
    expected = model.fit(X.astype(float), partial).label_distributions_, model.predict_proba(new)
    X.flags.writeable = partial.flags.writeable = False
    for form in (np.asarray, np.asfortranarray, pd.DataFrame, sp.csr_matrix, sp.csc_array):
        assert_allclose(model.fit(form(X), partial).label_distributions_, expected[0], atol=1e-4)
        assert_allclose(model.predict_proba(form(new)), expected[1], atol=1e-4)


def test_cosine_ignores_length(digits):
    X, y = digits
    partial, lengths = (
        hide_labels(y, per_class=2),
        np.random.default_rng(0).uniform(1, 99, (len(X), 1)),
    )
    model = LabelPropagation(metric="cosine")
    assert_array_equal(model.fit_predict(X, partial), model.fit_predict(X * lengths, partial))


def test_the_model_keeps_its_own_copy_of_the_points(blobs):
    X, y, partial = blobs
    model, new = LabelPropagation().fit(X, partial), X + 0.01
    X[:] = 0
    assert_array_equal(model.predict(new), y)


def test_named_callable_and_precomputed_kernels_agree(blobs):
    X, _, partial = blobs
    new = np.random.default_rng(0).normal(1.5, 1, (300, 2))
    weights = rbf_kernel(new, X, gamma=2)
    expected = (
        weights
        @ oracles.harmonic_lu(oracles.rbf(X, 2**-0.5), partial)
        / weights.sum(axis=1)[:, None]
    )
    for model in (
        LabelPropagation(gamma=2),
        LabelPropagation(lambda A, B: rbf_kernel(A, B, gamma=2)),
    ):
        assert_allclose(model.fit(X, partial).predict_proba(new), expected, atol=1e-8)
    model = LabelPropagation("precomputed").fit(rbf_kernel(X, gamma=2), partial)
    assert_allclose(model.predict_proba(weights), expected, atol=1e-8)
    assert len(set(model.suggest(5))) == 5


def test_prediction_over_many_tiles_matches_the_formula():
    X, y = lp.datasets.load("D31")
    model = LabelPropagation("rbf", bandwidth=1).fit(X, hide_labels(y, fraction=0.05))
    new = np.random.default_rng(0).uniform(-10, 45, (3000, 2))
    squared = cdist(new, X, "sqeuclidean")
    weights = np.exp(squared.min(axis=1, keepdims=True) - squared)
    expected = weights @ model.label_distributions_ / weights.sum(axis=1)[:, None]
    assert_allclose(model.predict_proba(new), expected, atol=1e-8)


@pytest.mark.parametrize("kernel", GRAPHS)
def test_prediction_agrees_with_the_fit(digits, kernel):
    X, y = digits
    model = LabelPropagation(kernel).fit(X[:1500], hide_labels(y[:1500], per_class=10))
    assert_allclose(model.predict_proba(X[:1500]), model.label_distributions_)
    assert model.score(X[1500:], y[1500:]) > 0.9


def test_spreading_overrules_a_wrong_label(blobs):
    X, y, _ = blobs
    partial = hide_labels(y, fraction=0.4)
    partial[np.argmin((X**2).sum(axis=1))] = 1
    assert_array_equal(LabelSpreading(alpha=0.95).fit_predict(X, partial), y)
    assert (LabelPropagation().fit_predict(X, partial) != y).any()


def test_a_given_prior_divides_each_column_by_its_mass(blobs):
    X, _, partial = blobs
    F = oracles.harmonic_lu(oracles.rbf(X, 2), partial)
    for _ in range(3):
        F *= [3, 1] / F.sum(axis=0)
        F /= F.sum(axis=1, keepdims=True)
    model = LabelPropagation("rbf", bandwidth=2, class_prior=[3, 1]).fit(X, partial)
    assert_allclose(model.label_distributions_, F)


def test_confidence_ranks_and_suggestions_beat_chance(digits):
    X, y = digits
    errors, confident_errors, suggested, chance = 0, 0, [], []
    for seed in range(8):
        partial = hide_labels(y, per_class=1, seed=seed)
        model = LabelPropagation().fit(X, partial)
        wrong, confidence = model.transduction_ != y, model.label_distributions_.max(axis=1)
        errors += wrong.sum()
        confident_errors += wrong[confidence > np.median(confidence)].sum()
        anywhere = np.random.default_rng(seed).choice(len(y), 10)
        assert (partial[model.suggest(10)] == -1).all()
        for picks, scores in ((model.suggest(10), suggested), (anywhere, chance)):
            more = np.where(np.isin(np.arange(len(y)), picks), y, partial)
            scores.append((LabelPropagation().fit_predict(X, more) == y).mean())
    assert confident_errors <= errors / 4
    assert np.mean(suggested) > np.mean(chance)


def test_every_unreached_group_is_suggested_first_and_no_point_twice():
    X, y = make_blobs(
        [30, 30, 60, 40],
        centers=[[0, 0], [50, 0], [100, 0], [150, 0]],
        shuffle=False,
        random_state=0,
    )
    with pytest.warns(lp.UnreachedWarning):
        model = LabelPropagation().fit(X, np.where(y < 2, hide_labels(y, per_class=1), -1))
    assert y[model.suggest(2)].tolist() == [2, 3]
    assert len(set(model.suggest(999))) == 158


def test_own_marker_and_nullable_integers(blobs):
    X, y, partial = blobs
    assert_array_equal(
        LabelPropagation(unlabeled=99).fit_predict(X, np.where(partial < 0, 99, y)), y
    )
    nullable = pd.Series(partial, dtype="Int64").mask(partial < 0)
    result = LabelPropagation().fit_predict(X, nullable)
    assert result.dtype.kind == "i"
    assert_array_equal(result, y)


@pytest.mark.parametrize(
    "options",
    [
        {"kernel": "gauss"},
        {"bandwidth": 0},
        {"gamma": 1, "bandwidth": 1},
        {"n_neighbors": 2.5},
        {"metric": "l1"},
        {"class_prior": [1, 2, 3]},
        {"solver": "lu"},
        {"tol": None},
        {"n_jobs": 0},
        {"alpha": 1},
    ],
)
def test_bad_option_is_named(blobs, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        LabelSpreading(**options).fit(blobs[0], blobs[2])


def test_a_short_fit_is_quiet(blobs, capfd):
    model = LabelPropagation().fit(blobs[0], blobs[2])
    capfd.readouterr()
    model.fit(blobs[0], blobs[2])
    assert capfd.readouterr() == ("", "")


def test_a_long_fit_shows_progress_and_hears_ctrl_c():
    code = """
import signal, numpy as np, lp
signal.signal(signal.SIGINT, signal.default_int_handler)
X = np.random.default_rng(0).random((3000, 2))
model = lp.LabelPropagation("rbf", bandwidth=0.004, solver="iterate", max_iter=10**9)
model.fit(X, [0, 1] + [-1] * 2998)
"""
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE) as process:
        shown = b""
        while b"iterating" not in shown and process.poll() is None:
            shown += process.stderr.read1()
        process.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in process.communicate(timeout=60)[1]


def test_counts_of_labels_are_believed_only_beyond_chance():
    assert np.ptp(likely_shares(np.array([1.0, 4, 2, 3, 1, 2, 3, 2, 1, 1]))) < 0.05
    for counts in ([20.0, 2], [10.0] * 9 + [1], [1e6, 1], [3.0, 3, 3]):
        shares = likely_shares(np.array(counts))
        assert shares == pytest.approx(np.divide(counts, sum(counts)), abs=0.01)


def test_more_labels_at_random_do_not_lower_the_accuracy():
    X, y = load_digits(return_X_y=True)
    gains = []
    for seed in range(100, 110):
        partial = lp.datasets.hide_labels(y, per_class=1, seed=seed)
        before = lp.LabelPropagation().fit_predict(X, partial)
        more = np.random.default_rng(seed).choice(len(y), 10)
        partial[more] = y[more]
        after = lp.LabelPropagation().fit_predict(X, partial)
        gains.append((after == y).mean() - (before == y).mean())
    assert np.mean(gains) > 0
