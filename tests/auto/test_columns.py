"""Tables to matrices, against pandas' and scikit-learn's own conversions."""

import io
import pickle
import uuid

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import OneHotEncoder, normalize

from lp.auto import storage
from lp.auto.columns import FLAG, NUMBER, VECTOR, Encoding, learn_encoding

ROWS = 120
NAN = np.nan
RANDOM = np.random.default_rng(0)
TIMES = pd.Timestamp("2021-01-01") + pd.to_timedelta(RANDOM.integers(0, 10**6, ROWS), "min")
VOCABULARY = ["red", "fox", "ran", "far", "old", "dog", "sat", "down"]
SENTENCES = [" ".join(RANDOM.choice(VOCABULARY, 5)) for _ in range(ROWS)]


def learn(table):
    return learn_encoding(table, 0)


def one(cells, name="x"):
    return pd.DataFrame({name: cells})


@pytest.fixture(scope="module")
def mixed():
    rng = np.random.default_rng(1)
    table = pd.DataFrame(
        {
            "id": rng.permutation(ROWS),
            "mass": rng.normal(size=ROWS).round(3),
            7: pd.array(rng.integers(0, 9, ROWS), "Int64"),
            "colour": rng.choice(["red", "green", "blue"], ROWS),
            "code": pd.Categorical(rng.choice([1, 2, 5], ROWS)),
            "size": pd.Categorical(rng.choice(list("SML"), ROWS), list("SML"), ordered=True),
            "paid": pd.array(rng.random(ROWS) < 0.5, "boolean"),
            "when": TIMES.tz_localize("UTC").tz_convert("Europe/Paris"),
            "took": pd.to_timedelta(rng.integers(0, 10**6, ROWS), "s"),
            "story": SENTENCES,
            "same": "a",
        }
    )
    table.iloc[3, 1:-1] = None
    return table


def test_each_column_is_described(mixed):
    encoding, X = learn(mixed)
    assert encoding.describe()["read_as"].to_dict() == {
        **dict.fromkeys(["id", "same"], "left out"),
        **dict.fromkeys(["mass", 7, "took"], "number"),
        **dict.fromkeys(["colour", "code", "size"], "category"),
        "paid": "boolean",
        "when": "date",
        "story": "text",
    }
    assert X.dtype == np.float64
    assert_array_equal(X[:, encoding.source == 1].ravel(), mixed["mass"])
    assert_array_equal(X[:, encoding.source == 5].ravel(), mixed["size"].cat.codes.replace(-1, NAN))
    assert_array_equal(X[:, encoding.source == 8].ravel(), mixed["took"].dt.total_seconds())
    assert np.isnan(X[3, encoding.roles == NUMBER]).all()
    assert set(X[:, encoding.roles == FLAG].flat) == {0, 1}
    lengths = np.linalg.norm(X[:, encoding.roles == VECTOR], axis=1)
    assert_allclose(lengths, np.arange(ROWS) != 3, atol=1e-6)


def test_the_same_rows_give_the_same_matrix_in_any_form(mixed, tmp_path):
    before = mixed.copy()
    encoding, X = learn(mixed)
    storage.write(tmp_path / "file", encoding)
    text = mixed.to_csv(index=False)
    forms = [
        mixed.iloc[:, ::-1].drop(columns=["id", "same"]).assign(extra=1j),
        mixed.to_numpy(),
        mixed.to_numpy().tolist(),
        pd.read_csv(io.StringIO(text)),
        pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False),
    ]
    for copy in (storage.read(tmp_path / "file", Encoding), pickle.loads(pickle.dumps(encoding))):
        pd.testing.assert_frame_equal(copy.describe(), encoding.describe())
        for form in forms:
            assert_array_equal(copy.transform(form), X)
    for row in range(5):
        line = pd.read_csv(io.StringIO(mixed.iloc[[row]].to_csv(index=False)))
        assert_array_equal(encoding.transform(line), X[[row]])
    pd.testing.assert_frame_equal(mixed, before)


def test_missing_columns_and_bad_cells_are_named(mixed):
    encoding, _ = learn(mixed)
    with pytest.raises(ValueError, match="lacks .*'mass', 'story'"):
        encoding.transform(mixed.drop(columns=["mass", "story"]))
    with pytest.raises(ValueError, match="X has 2 features, but .* is expecting 11 features"):
        encoding.transform(np.ones((3, 2)))
    with pytest.raises(ValueError, match="row 6, column 'mass': 'heavy' is not a number"):
        encoding.transform(mixed[5:7].assign(mass=["?", "heavy"]))
    with pytest.raises(ValueError, match="row 5, column 'when': 'today' is not a date"):
        encoding.transform(mixed[5:7].assign(when="today"))


def test_repeated_names_are_matched_in_order():
    table = pd.DataFrame([[1.5, 2, 3], [4, 5, 6]], columns=["a", ("b", 1), "a"])
    encoding, X = learn(table)
    assert_array_equal(encoding.transform(table.iloc[:, [1, 0, 2]]), X)
    with pytest.raises(ValueError, match="more columns named 'a'"):
        encoding.transform(table.iloc[:, [0, 0, 1, 2]])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.5", " 2 ", "", "?", "NA", "n/a", "inf", None], [1.5, 2, *[NAN] * 6]),
        (["$1,200", "50%", 3], [1200, 0.5, 3]),
        (["1,5", "1.200,5", "2,25", 0.125], [1.5, 1200.5, 2.25, 0.125]),
        ([1.0, -np.inf, 3.0], [1, NAN, 3]),
        ([*range(0, 100, 5), "unknown"], [*range(0, 100, 5), NAN]),
    ],
)
def test_numbers_stay_raw(cells, expected):
    encoding, X = learn(one(cells))
    assert_array_equal(X.ravel(), expected)
    assert ("'unknown'" in encoding.describe()["note"]["x"]) == ("unknown" in cells)


def test_categories_are_one_hot():
    cells = ["2", "5more", None, "2", "AA", "Aa", "none"]
    encoding, X = learn(one(cells))
    assert_array_equal(X, OneHotEncoder().fit_transform(one(cells).fillna("")).toarray())
    found = encoding.transform(one([2.0, "5MORE", "?", "new"]))
    assert_array_equal(found, [*X[:3], np.zeros(6)])


@pytest.mark.parametrize("cells", [[True, False], ["TRUE", "false"], [1, 0], ["1.0", "0"]])
def test_booleans_are_one_flag_however_they_are_spelled(cells):
    encoding, _ = learn(one(cells))
    assert encoding.roles.tolist() == [FLAG]
    assert_array_equal(
        encoding.transform(one(["True", 1, False, None, "0"])).T, [[1, 1, 0, NAN, 0]]
    )


def test_rare_categories_share_a_flag():
    cells = np.repeat([f"k{size}" for size in range(1, 61)], range(1, 61))
    encoding, X = learn(one(cells))
    assert sorted(X.sum(axis=0)) == [*range(30, 61), sum(range(30))]
    assert not encoding.transform(one(["new"])).any()


@pytest.mark.parametrize("form", [None, "%Y-%m-%d %H:%M", "%d/%m/%Y %H:%M", "%b %d, %Y %I:%M %p"])
def test_dates_give_the_time_and_its_cycles(form):
    _, X = learn(one(TIMES.strftime(form) if form else TIMES))
    phases = [(TIMES.hour + TIMES.minute / 60) / 24, TIMES.day_of_week / 7, (TIMES.month - 1) / 12]
    waves = [wave(2 * np.pi * phase) for phase in phases for wave in (np.sin, np.cos)]
    assert_allclose(X.T, [[time.timestamp() for time in TIMES], *waves], rtol=0, atol=1e-9)


def test_the_format_of_dates_is_kept():
    encoding, X = learn(one(["01/02/2020", "25/02/2020", "26/02/2020"]))
    assert encoding.describe()["note"]["x"] == "time, weekday; written as %d/%m/%Y"
    assert_array_equal(encoding.transform(one(["01/02/2020", "2020-02-01"])), X[[0, 0]])


def test_text_vectors_match_an_exact_decomposition():
    _, X = learn(one(SENTENCES))
    bag = TfidfVectorizer(sublinear_tf=True).fit_transform(SENTENCES).toarray()
    assert_allclose(X @ X.T, bag @ bag.T, atol=1e-5)  # eight words fit in the dimensions


@pytest.mark.parametrize(
    ("name", "cells", "read_as"),
    [
        ("x", RANDOM.permutation(ROWS) + 1001.0, "left out"),
        ("x", RANDOM.permutation(150)[:ROWS], "left out"),
        ("x", [f"Customer {row}" for row in range(ROWS)], "left out"),
        ("x", [str(uuid.UUID(bytes=RANDOM.bytes(16))) for _ in range(ROWS)], "left out"),
        ("x", [None] * ROWS, "left out"),
        ("x", ["?"] * ROWS, "left out"),
        ("x", pd.to_datetime([None] * ROWS), "left out"),
        ("userId", RANDOM.integers(0, 10**9, ROWS), "left out"),
        ("store_id", RANDOM.integers(0, 5, ROWS), "category"),
        ("index", RANDOM.random(ROWS), "number"),
        ("price", np.sort(RANDOM.choice(5000, ROWS, replace=False)), "number"),
        ("year", np.arange(ROWS) + 1900, "number"),
        ("x", [5, None] * 60, "category"),
        ("x", ["1-2", "3-4", "10-14"] * 40, "category"),
        ("x", ["june", "may", "april"] * 40, "category"),
        ("x", ["I agree with it fully", "I do not agree at all"] * 60, "category"),
        ("x", [["a"], ["b"], {}] * 40, "category"),
        ("x", [f"{VOCABULARY[row % 8]} v{row} {'ab' * row}" for row in range(ROWS)], "text"),
        ("x", TIMES.date, "date"),
        ("x", TIMES.time, "date"),
        ("x", TIMES.to_period("M"), "date"),
    ],
)
def test_what_a_column_is_read_as(name, cells, read_as):
    table = one(cells, name).assign(other=np.linspace(0, 1, ROWS))
    encoding, X = learn(table)
    assert encoding.describe()["read_as"][name] == read_as
    assert_array_equal(encoding.transform(table), X)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_plain_array_is_not_copied_or_changed(dtype):
    X = np.column_stack([np.arange(20), np.arange(20) % 2, np.linspace(0, 1, 20)]).astype(dtype)
    X[4, 2] = NAN
    X.flags.writeable = False
    encoding, found = learn(X)
    assert found is X
    assert encoding.transform(X) is X
    assert encoding.roles.tolist() == [NUMBER, FLAG, NUMBER]
    odd = np.array([[np.inf, NAN, 1], [1, 2, 3]], dtype)
    odd.flags.writeable = False
    for form in (odd, pd.DataFrame(odd), odd.astype(str)):
        assert_array_equal(encoding.transform(form), [[NAN, NAN, 1], [1, 1, 3]])


def test_narrow_matrices_lose_only_their_constant_columns():
    X = np.array([[3, 0, 2, NAN], [0, 0, 7, np.inf], [1, 0, 0, NAN]])
    for form in (X, X.tolist(), sp.coo_array(X), np.ma.masked_invalid(X)):
        encoding, found = learn(form)
        assert_array_equal(found, X[:, [0, 2]])
        assert_array_equal(encoding.transform(form), found)
        assert encoding.source.tolist() == [0, 2]


def test_a_wide_sparse_matrix_keeps_its_angles(tmp_path):
    small = sp.random_array((60, 300), density=0.1, rng=0).tocsr()
    X = sp.csr_array((small.data, small.indices * 10_000, small.indptr), (60, 3_000_000))
    encoding, found = learn(X)
    unit = normalize(small.toarray())
    assert_allclose(found @ found.T, unit @ unit.T, atol=1e-5)
    assert set(encoding.roles) == {VECTOR}
    storage.write(tmp_path / "file", encoding)
    assert_array_equal(storage.read(tmp_path / "file", Encoding).transform(X.tocoo()), found)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (np.arange(3.0), "Reshape your data"),
        (np.ones((2, 2, 2)), "dim 3"),
        (np.ones((0, 3)), r"0 sample\(s\)"),
        (pd.DataFrame(index=[1, 2]), r"0 feature\(s\) \(shape=\(2, 0\)\) while a minimum of 1"),
        (np.ones((2, 2), complex), "Complex data not supported"),
        (one([1j, 2j]), "Complex data not supported"),
        ([[1, 2], [3]], "rows must be of one length"),
        ([[1, 2]], "1 sample"),
        (pd.DataFrame({"id": range(20), "a": 1}), r"usable: 'id' \(an ID.*'a' \(constant\)"),
        (sp.csr_array((5, 5000)), "only zeros"),
        (np.array([[{}, 1], [2, 3]]), "argument must be .* string.* number"),
    ],
)
def test_unusable_tables_are_refused(table, message):
    with pytest.raises((ValueError, TypeError), match=message):
        learn(table)
