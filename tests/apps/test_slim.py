"""SLIM against scikit-learn's elastic net, its optimality conditions, and dense ranking."""

import csv
import io

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import ElasticNet
from sklearn.preprocessing import normalize

from lp.apps.slim import SLIM, model


def ratings(users=60, items=25, seed=0):
    generator = np.random.default_rng(seed)
    chosen = generator.random((users, items)) < generator.random(items) ** 2
    return chosen * generator.uniform(1, 5, (users, items))


@pytest.mark.parametrize("limit", [None, 4])
@pytest.mark.parametrize("stored", [0, 1000, 1 << 30])
def test_each_column_is_an_elastic_net(limit, stored, monkeypatch):
    monkeypatch.setattr(model, "_MOST_STORED", stored)
    A = ratings()
    W = SLIM(3, 5, n_neighbors=limit, tol=1e-9).fit(sp.csr_array(A)).weights_.toarray()
    cosines = normalize(A.T) @ normalize(A.T).T - 2 * np.eye(25)
    for j in range(25):
        allowed, expected = np.argsort(-cosines[j])[: limit or 24], np.zeros(25)
        net = ElasticNet(8 / 60, l1_ratio=3 / 8, fit_intercept=False, positive=True, tol=1e-12)
        expected[allowed] = net.fit(A[:, allowed], A[:, j]).coef_ if A[:, j].any() else 0
        assert_allclose(W[:, j], expected, atol=1e-5)


@given(st.integers(1, 300), st.integers(1, 200), st.sampled_from([0, 2]), st.sampled_from([2, 500]))
def test_optimality(users, items, l1, l2):
    A = 1.0 * (ratings(users, items, users) > 0)
    W, G = SLIM(l1, l2).fit(A).weights_.toarray(), A.T @ A
    step = np.maximum((G - G @ W - l1 - l2 * W) / (G.diagonal() + l2)[:, None], -W)
    assert W.min() >= 0 and not W.diagonal().any()
    assert np.abs(step * (1 - np.eye(items))).max() < 1e-4


def test_threads_leave_the_answer_alone():
    one, many = (SLIM(n_jobs=jobs).fit(ratings(80, 150)).weights_ for jobs in (1, 4))
    assert_array_equal(one.toarray(), many.toarray())


@pytest.mark.parametrize("n", [1, 10, 40])
def test_recommendations(n):
    A = ratings()
    fitted, users = SLIM(20).fit(A), np.vstack([A, np.zeros(25), np.ones(25)])
    items, scores = fitted.recommend(users, n, return_scores=True)
    true, popular = users @ fitted.weights_.toarray(), (A > 0).sum(axis=0)
    for user, row in enumerate(items):
        unseen = sorted(
            np.flatnonzero(users[user] == 0), key=lambda i: (-true[user, i], -popular[i])
        )
        assert row.tolist() == (unseen + [-1] * n)[:n]
        assert_allclose(scores[user], np.where(row >= 0, true[user, row], 0), rtol=1e-6)


def test_bad_input():
    for value in (-1, np.nan, np.inf):
        with pytest.raises(ValueError, match=r"A\[1, 0\] is"):
            SLIM().fit([[0, 1], [value, 1]])
    with pytest.raises(ValueError, match="l1 must be"):
        SLIM(-1).fit([[1]])
    with pytest.raises(ValueError, match="fitted on 1"):
        SLIM().fit([[1]]).recommend([[1, 1]])
    with pytest.warns(ConvergenceWarning, match="not settled"):
        SLIM(max_iter=1).fit(ratings())


LIKES = [(f"00{user}", item) for user in range(8) for item in ("Up", "=1+1")]
LIKES += [(f"u{user}", item) for user in range(5) for item in ("Ran", "M")]
LIKES += [("Zoë", "Ran")]


@pytest.mark.parametrize(
    ("header", "form"),
    [
        ("userId,movieId,rating,timestamp\n", "{},{},4.5,881250949\n"),
        ("Export\n\nRating;Item;User\n", "4,5;{1};{0}\n"),
        ("", "{}\t{}\t4\t881250949\n"),
        ("", "{}::{}::4::1\n"),
        ("", "{},{}\n"),
        ("who,what\n", "{},{}\n"),
    ],
)
def test_the_command(labelprop, header, form):
    content = header + "".join(form.format(*pair) for pair in [*LIKES, ("new", "")])
    rows = list(csv.DictReader(io.StringIO(labelprop("recommend", content, "-n", 2).out)))
    assert {row["user"] for row in rows} == {user for user, _ in LIKES} | {"new"}
    assert not {(row["user"], row["item"].lstrip("'")) for row in rows} & set(LIKES)
    found = [(row["item"], row["source"]) for row in rows if row["user"] in ("Zoë", "new")]
    assert found == [("M", "history"), ("Up", "popular"), ("Up", "popular"), ("'=1+1", "popular")]


def test_named_users_zeros_repeats_and_bad_ratings(labelprop):
    content = "user,item,rating\na,x,5\na,y,2\na,y,0\nb,z,1\n"
    done = labelprop("recommend", content, "--users", "a", "c", "-n", 9)
    assert [line[:5] for line in done.out.split()[1:]] == ["a,1,z", "c,1,x", "c,2,z", "c,3,y"]
    assert "1 row(s) repeat" in done.err
    for bad in ("c,x,-1", "c,x,good", ",x,1"):
        assert "row 6" in labelprop("recommend", content + bad).err


def test_columns_and_headers_are_not_guessed_wrongly(labelprop):
    content = "ann,pen\nann,ink\nbob,pen\ncy,book\ncy,pen\n"
    assert "ann,1,book" in labelprop("recommend", content).out
    assert "--item-column" in labelprop("recommend", "user_id,day,thing\na,mon,x\n").err
    done = labelprop("recommend", "User-ID;day;ISBN;Book-Rating\na;mon;x;3\n")
    assert "Items: column 'ISBN'. Ratings: column 'Book-Rating'" in done.err
