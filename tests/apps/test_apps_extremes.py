"""Far rows, missing-value codes and changes of dtype leave the apps' other answers alone."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from utterances import LABELS, TEXTS, TRUTH

from lp.apps import text
from lp.apps.intents import Labeller
from lp.apps.kmeans import StreamingKMeans
from lp.apps.kmeans.stream import METHODS
from lp.apps.slim import SLIM
from lp.neighbors.centres import Points
from lp.viz import regions

FAR = [1e13, 1e30, -1e100]
CODE = 99999999


def planted(seed=0):
    return make_blobs(6000, 8, centers=6, random_state=seed)


def assert_clusters_found(model, X, y, spoiled):
    labels = model.predict(X)
    assert adjusted_rand_score(y[~spoiled], labels[~spoiled]) > 0.99
    assert not set(labels[spoiled]) & set(labels[~spoiled])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("value", FAR)
@pytest.mark.parametrize("rows", [[0], [3007], [5999], [3007, 3008]])
def test_far_rows_take_only_their_own_clusters(method, value, rows):
    X, y = planted()
    X[rows, 3] = [value, 1e9][: len(rows)]
    spoiled = np.isin(np.arange(len(X)), rows)
    model = StreamingKMeans(6 + len(rows), method=method, batch_size=500)
    if method != "lloyd":
        assert_clusters_found(model.partial_fit(X), X, y, spoiled)
        assert model.cluster_sizes_.sum() == len(X)
        assert value in model.cluster_centers_[:, 3]
    with pytest.warns(UserWarning, match=f"such as row {rows[0]}, lie far"):
        assert_clusters_found(model.fit(X), X, y, spoiled)
    assert model.inertia_ < 1.05 * X.size


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("value", [CODE, 1e30])
@pytest.mark.parametrize("first", [0, 3000])
def test_k_means_with_a_missing_value_code(method, value, first):
    X, y = planted()
    spoiled = np.zeros(len(X), bool)
    spoiled[first::20] = True
    X[spoiled] = X[0]  # so that one cluster suits them
    X[spoiled, 3] = value
    with pytest.warns(UserWarning, match="take 1 of the 7 clusters"):
        model = StreamingKMeans(7, method=method, batch_size=500).fit(X)
    assert_clusters_found(model, X, y, spoiled)


@pytest.mark.parametrize("value", [*FAR, CODE])
def test_far_rows_leave_predictions_and_the_origin_alone(value):
    X, _ = planted()
    model = StreamingKMeans(6).fit(X)
    X[::20, 3] = value
    others = np.arange(len(X)) % 20 > 0
    assert_array_equal(model.predict(X)[others], model.labels_[others])
    assert np.abs(Points(X, 1).origin).max() < 20  # or every row would take the slow path


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dtype", [np.float32, np.int16, np.uint8])
def test_k_means_ignores_the_dtype(method, dtype):
    X = np.rint(100 + 5 * planted()[0])
    model = StreamingKMeans(6, method=method, batch_size=500)
    assert_array_equal(model.fit_predict(X.astype(dtype)), model.fit_predict(X))


def stars():
    generator = np.random.default_rng(0)
    return generator.integers(1, 6, (200, 30)) * (generator.random((200, 30)) < 0.3)


@pytest.mark.parametrize("value", [CODE, 1e13, 1e30, 1e100])
@pytest.mark.parametrize("step", [200, 20])
def test_a_far_rating_leaves_other_users_recommendations_alone(value, step):
    A = stars().astype(float)
    A[::step, 3] = 0
    expected = SLIM().fit(A).recommend(A)
    A[::step, 3] = value
    with pytest.warns(UserWarning, match=r"A\[0, 3\] is"):
        model = SLIM().fit(A)
    with pytest.warns(UserWarning, match="seen but not rated"):
        found = model.recommend(A)
    others = A[:, 3] != value
    assert_array_equal(found[others], expected[others])
    assert 3 not in found[~others]


@pytest.mark.filterwarnings("error")
def test_counts_with_a_long_tail_are_all_kept():
    counts = np.ceil(np.random.default_rng(0).pareto(0.6, (500, 4)))
    assert counts.max() > 1e4 * np.median(counts)
    SLIM().fit(counts)


@pytest.mark.parametrize("dtype", [np.float32, np.uint8])
def test_slim_ignores_the_dtype(dtype):
    A = 50 * stars()
    found = SLIM().fit(sp.csr_matrix(A, dtype=dtype)).weights_
    assert_array_equal(found.toarray(), SLIM().fit(A).weights_.toarray())


def test_slim_refuses_items_in_another_order():
    fitted = pd.DataFrame(stars())
    model = SLIM().fit(fitted)
    A = fitted.iloc[:, ::-1]
    with pytest.raises(ValueError, match="reindex.*to_numpy"):
        model.recommend(A)
    matched = A.reindex(columns=fitted.columns, fill_value=0)
    assert_array_equal(model.recommend(matched), model.recommend(stars()))


def test_a_huge_text_leaves_the_other_texts_alone(monkeypatch):
    monkeypatch.setattr("lp.lsa.MOST_WORDS", 500)
    huge = " ".join(f"code{n}" for n in range(600)) * 200
    texts = [*TEXTS, *TEXTS]
    clean = text.BagOfWords().fit_transform([*texts, ""])
    spoiled = text.BagOfWords().fit_transform([*texts, huge])
    assert_allclose(spoiled.toarray(), clean.toarray())
    model = Labeller("lsa").fit([*TEXTS, huge], [*LABELS, None])
    assert model.transduction_[:90].tolist() == list(TRUTH[:90])


def test_nan_beside_text_is_no_group():
    assert list(text.top_words(["oak", "elm", "ash"], ["a", np.nan, "b"])) == ["a", "b"]


@pytest.mark.parametrize("value", [*FAR, CODE])
@pytest.mark.parametrize("features", [1, 2, 8])
@pytest.mark.parametrize("step", [6000, 20])
def test_far_rows_leave_the_picture_alone(value, features, step):
    X = planted()[0][:, :features]
    X[::step, 0] = value
    spoiled = X[:, 0] == value
    points, far = regions.project(X)
    expected = regions.project(X[~spoiled]).points
    assert_array_equal(far, spoiled)
    assert_allclose(points[~far], expected)
    assert np.ptp(regions.frame(points)) < 1.3 * np.ptp(regions.frame(expected))
