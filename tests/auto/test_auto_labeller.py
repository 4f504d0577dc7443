"""AutoLabeller as a user meets it."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_digits, load_wine, make_blobs
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

import lp
from lp.datasets import hide_labels

STORED = Path(__file__).parent.parent / "stored"


def orders(rows=240, seed=0):
    """A table with every kind of column, and its classes."""
    generator = np.random.default_rng(seed)
    kind = np.arange(rows) % 3
    words = np.array(["parcel is late", "want my money back", "cannot log in"])[kind]
    fillers = generator.choice(["please", "today", "again", "sadly", "help", "now"], (rows, 3))
    table = pd.DataFrame(
        {
            "id": [f"A{number:05}" for number in generator.permutation(rows)],
            "price": np.exp(kind + generator.normal(0, 0.5, rows)) * 1000,
            "age": np.where(generator.random(rows) < 0.1, np.nan, generator.normal(40, 9, rows)),
            "shop": np.array(["north", "south", "web"])[
                (kind + (generator.random(rows) < 0.3)) % 3
            ],
            "paid": generator.random(rows) < 0.5,
            "day": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(generator.integers(0, 99, rows), "D"),
            "message": [" ".join([said, *more]) for said, more in zip(words, fillers, strict=True)],
            "country": "NO",
        }
    )
    return table, np.array(["delivery", "refund", "account"], object)[kind]


def first(truth, count):
    return np.where(np.arange(len(truth)) < count, truth, None)


def accuracy(model, truth, partial):
    return np.mean((model.transduction_ == truth)[partial == -1])


@pytest.fixture
def fitted():
    table, truth = orders()
    return lp.AutoLabeller().fit(table, first(truth, 30))


def test_a_mixed_table_is_labelled_and_described(fitted):
    table, truth = orders()
    assert (fitted.transduction_ == truth).mean() > 0.97
    assert fitted.label_distributions_.sum(axis=1) == pytest.approx(1)
    assert fitted.methods_.sum() == pytest.approx(1)
    assert fitted.methods_.is_monotonic_decreasing
    columns = fitted.columns_
    assert list(columns.index) == list(table.columns) == list(fitted.feature_names_in_)
    assert list(columns.index[columns.read_as == "left out"]) == ["id", "country"]
    assert columns.weight.sum() == pytest.approx(1)
    assert columns.weight.idxmax() == "message"
    assert columns.weight["price"] > 3 * columns.weight["age"]


def test_a_guess_about_a_column_can_be_overruled():
    table, truth = orders()
    table = table.assign(
        day=table.day.dt.strftime("%d.%m.%Y"), row=np.arange(240), zip=table.index % 7
    )
    asked = {"row": "number", "zip": "category", "shop": "text", "day": "date", "age": "left out"}
    y = first(truth, 30)
    found = lp.AutoLabeller(read_as=asked).fit(table, y).columns_.read_as
    assert found[list(asked)].to_dict() == asked
    for wrong, cause in [
        ({"shop": "number"}, "'shop': '\\w+' is not a number"),
        ({"shop": "date"}, "'shop' does not hold dates"),
        ({"shops": "text"}, "'shops', which the table does not have"),
        ({"shop": "word"}, "not 'word'"),
    ]:
        with pytest.raises(ValueError, match=cause):
            lp.AutoLabeller(read_as=wrong).fit(table, y)


def test_given_labels_stay_even_when_wrong_and_are_the_first_suspects():
    table, truth = orders()
    y = first(truth, 60)
    y[[4, 11]] = "delivery"
    model = lp.AutoLabeller().fit(table, y)
    assert list(model.transduction_[:60]) == list(y[:60])
    assert set(model.suspects(2)) == {4, 11}
    assert len(model.suspects(1000)) == 60
    assert np.isnan(model.label_doubt_[60:]).all()


@pytest.mark.parametrize("copy", [lambda kind: kind, lambda kind: np.unique_inverse(kind)[1] * 7.0])
def test_a_column_that_gives_the_label_away_is_named_and_still_used(copy):
    generator = np.random.default_rng(0)
    truth = generator.choice(["yes", "no"], 300).astype(object)
    table = pd.DataFrame(generator.normal(size=(300, 6))).add_prefix("x").assign(copy=copy(truth))
    model = lp.AutoLabeller().fit(table, first(truth, 30))
    assert list(model.columns_.query("gives_label_away").index) == ["copy"]
    assert (model.transduction_ == truth).all()


def test_new_rows_may_have_other_orders_unseen_categories_and_blanks(fitted):
    new, truth = orders(60, seed=1)
    expected = fitted.predict_proba(new)
    assert np.array_equal(fitted.predict_proba(new[new.columns[::-1]].drop(columns="id")), expected)
    assert fitted.score(new.assign(shop="east", age=np.nan), truth) > 0.9
    with pytest.raises(ValueError, match="'price'"):
        fitted.predict(new.drop(columns="price"))


@pytest.mark.parametrize("name", ["Spiral", "Jain", "Flame", "Aggregation"])
@pytest.mark.parametrize("per_class", [1, 3])
def test_it_keeps_the_wins_of_propagation(name, per_class):
    X, truth = lp.datasets.load(name)
    y = hide_labels(truth, per_class=per_class)
    plain = accuracy(lp.LabelPropagation().fit(X, y), truth, y)
    assert accuracy(lp.AutoLabeller().fit(X, y), truth, y) >= plain - 0.01


@pytest.mark.parametrize("spoil", ["units", "noise", "codes", "skew"])
def test_untidy_columns_do_little_harm(spoil):
    X, truth = load_wine(return_X_y=True)
    generator = np.random.default_rng(0)
    spoiled = {
        "units": X * 10.0 ** generator.integers(-6, 7, 13),
        "noise": np.hstack([X, generator.normal(size=(len(X), 30))]),
        "codes": np.where(generator.random(X.shape) < 0.03, -9999, X),
        "skew": np.exp(2 * (X - X.mean(axis=0)) / X.std(axis=0)),
    }[spoil]
    y = hide_labels(truth, per_class=10)
    assert accuracy(lp.AutoLabeller().fit(spoiled, y), truth, y) > 0.93


def test_format_and_threads_do_not_change_the_answer():
    X, truth = load_breast_cancer(return_X_y=True)
    y = hide_labels(truth, per_class=10)
    expected = lp.AutoLabeller(n_jobs=1).fit(X, y).label_distributions_
    for table in (X, pd.DataFrame(X), sp.csr_array(X)):
        found = lp.AutoLabeller(n_jobs=3).fit(table, y).label_distributions_
        assert found == pytest.approx(expected, abs=0.01)


def test_an_update_is_close_to_a_new_fit():
    X, truth = load_digits(return_X_y=True)
    y = hide_labels(truth, per_class=5)
    model = lp.AutoLabeller().fit(X, y)
    picks = model.suggest(10)
    y[picks] = truth[picks]
    removed, changed = np.flatnonzero(y >= 0)[:2]
    y[removed] = -1
    y[changed] = (y[changed] + 1) % 10
    assert model.update(y) is model
    assert np.array_equal(model.transduction_[y >= 0], y[y >= 0])
    assert np.isnan(model.label_doubt_[removed])
    assert changed in model.suspects(5)
    afresh = lp.AutoLabeller().fit(X, y)
    assert accuracy(model, truth, y) == pytest.approx(accuracy(afresh, truth, y), abs=0.01)


def test_a_postponed_comparison_keeps_the_shares_until_a_plain_update():
    table, truth = orders()
    model = lp.AutoLabeller().fit(table, first(truth, 20))
    shares = model.methods_
    y = first(truth, 90)
    assert model.update(y, postpone=True).postponed_
    assert model.methods_.equals(shares)
    assert not model.update(y).postponed_
    afresh = lp.AutoLabeller().fit(table, y)
    assert np.array_equal(model.label_distributions_, afresh.label_distributions_)


def test_an_update_with_a_new_class_is_a_new_fit():
    table, truth = orders()
    y = first(truth, 30)
    model = lp.AutoLabeller().fit(table, np.where(y == "refund", None, y)).update(y)
    afresh = lp.AutoLabeller().fit(table, y)
    assert np.array_equal(model.label_distributions_, afresh.label_distributions_)


def test_a_loaded_model_refuses_labels_in_another_order(tmp_path):
    table, truth = orders()
    table = table.set_index("id")
    y = pd.Series(first(truth, 30), table.index)
    lp.AutoLabeller().fit(table, y).save(f"{tmp_path}/new/")
    assert (tmp_path / "new" / "table.npz").is_file()
    with pytest.raises(ValueError, match="another order"):
        lp.load(tmp_path / "new").update(y[::-1])
    assert (lp.load(tmp_path / "new").update(y).transduction_ == truth).mean() > 0.97


@pytest.mark.parametrize("values", [["no", "yes"], [False, True], [0, 1]])
def test_a_blank_is_neither_of_two_values(values):
    truth = np.arange(100) % 2
    table = pd.DataFrame({"flag": np.array(values)[truth]})
    blank = pd.DataFrame({"flag": [np.nan]})
    assert lp.AutoLabeller().fit(table, truth).predict_proba(blank).max() < 0.8
    if values[1] == 1:
        assert lp.AutoLabeller().fit(truth[:, None], truth).predict_proba([[np.nan]]).max() < 0.8


@pytest.mark.parametrize("codes", [["01234", "1234", "001234"], ["1.1", "1.10", "1.x"]])
def test_codes_that_are_equal_as_numbers_stay_apart(codes):
    truth = np.arange(90) % 3
    table = pd.DataFrame({"code": pd.Categorical(np.array(codes)[truth])})
    assert np.array_equal(lp.AutoLabeller().fit_predict(table, first(truth, 12)), truth)


def test_a_refused_update_leaves_the_model_whole(fitted):
    before = fitted.label_distributions_.copy()
    truth = orders()[1]
    with pytest.raises(ValueError, match="240 rows"):
        fitted.update(truth[:-1])
    with pytest.raises(ValueError, match="another order"):
        fitted.update(pd.Series(truth)[::-1])
    assert np.array_equal(fitted.label_distributions_, before)


def test_suggestions_are_varied_and_find_a_class_with_no_label():
    centres = [[0, 0], [4, 0], [2, 14]]
    X, truth = make_blobs([500, 500, 15], centers=centres, random_state=0)
    y = np.where(truth == 2, -1, hide_labels(truth, per_class=10))
    model = lp.AutoLabeller().fit(np.tile(X, (2, 1)), np.r_[y, np.full(len(y), -1)])
    picks = model.suggest(8) % len(X)
    assert len(set(picks)) == 8
    assert (y[picks] == -1).all()
    assert 2 in truth[picks]


def test_suggestions_are_remembered_for_the_same_rows_only(fitted, tmp_path):
    table, truth = orders()
    picks = sorted(fitted.suggest(5))
    fitted.save(tmp_path)
    y = first(truth, 31)
    for model in (fitted.update(y), fitted.fit(table, y), lp.load(tmp_path)):
        assert list(np.flatnonzero(model.suggested_)) == picks
    assert list(np.flatnonzero(fitted.fit(table.iloc[:, ::-1], y).suggested_)) == picks
    told = lp.AutoLabeller().fit(table, y, suggested=fitted.suggested_.astype(int))
    assert list(np.flatnonzero(told.suggested_)) == picks
    assert not fitted.fit(table[::-1], y[::-1]).suggested_.any()


def test_a_table_with_every_label_has_nothing_to_suggest():
    table, truth = orders(90)
    model = lp.AutoLabeller().fit(table, truth)
    assert len(model.suggest(3)) == 0
    assert model.accuracy_.low > 0.85


@pytest.mark.parametrize("seed", range(5))
def test_it_says_so_when_the_labels_are_shuffled(seed):
    X, truth = load_breast_cancer(return_X_y=True)
    shuffled = np.random.default_rng(seed).permutation(truth)
    found = lp.AutoLabeller().fit(X, hide_labels(shuffled, per_class=20)).accuracy_
    assert "no better" in str(found)
    assert found.estimate < 0.75


def test_it_says_so_when_the_labels_are_too_few():
    table, truth = orders()
    model = lp.AutoLabeller(random_state=2**40).fit(table, first(truth, 3))
    assert "too few" in str(model.accuracy_)
    assert len(model.suspects(3)) == 0


@pytest.mark.parametrize("unlabeled", ["auto", None, ["?", -9], {"?"}, pd.NA])
def test_a_saved_model_gives_the_same_answers(tmp_path, unlabeled):
    table, truth = orders()
    model = lp.AutoLabeller(unlabeled).fit(table, first(truth, 30))
    model.save(tmp_path / "model.lp")
    new = orders(40, seed=1)[0]
    for again in (lp.load(tmp_path / "model.lp"), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(again.predict_proba(new), model.predict_proba(new))
        assert np.array_equal(again.transduction_, model.transduction_)
        assert again.accuracy_ == model.accuracy_
        assert again.columns_.equals(model.columns_)
    loaded = lp.load(tmp_path / "model.lp")
    for count in (32, 33):
        expected = model.update(first(truth, count)).label_distributions_
        found = loaded.update(first(truth, count)).label_distributions_
        assert np.abs(found - expected).mean() < 0.01


def test_a_model_of_format_1_opens_and_gives_its_answers():
    model = lp.load(STORED / "table.npz")
    stored = pd.read_csv(STORED / "table_answers.csv")
    assert len(model.methods_) == 12
    assert model.predict_proba(stored) == pytest.approx(stored[model.classes_].to_numpy(), abs=1e-3)
    truth = np.array(["delivery", "refund", "account"], object)[np.arange(90) % 3]
    assert (model.update(first(truth, 12)).transduction_ == truth).mean() > 0.9


def test_it_works_in_a_pipeline():
    table, truth = orders()
    pipeline = clone(make_pipeline(FunctionTransformer(), lp.AutoLabeller(random_state=3)))
    assert pipeline.fit(table, first(truth, 30)).score(table, truth) > 0.97


@settings(max_examples=40)
@given(st.data())
def test_any_small_table_gets_probabilities_or_a_reason(data):
    rows = data.draw(st.integers(2, 14))
    cell = st.sampled_from([0, 1, 2.5, -999, 1e300, -1e-300, np.nan, np.inf])
    X = np.array(data.draw(st.lists(st.tuples(cell, cell, cell), min_size=rows, max_size=rows)))
    y = np.array([0, 1, *data.draw(st.tuples(*[st.integers(-1, 2)] * (rows - 2)))])
    try:
        model = lp.AutoLabeller().fit(X, y)
    except ValueError as error:
        refusal = str(error)
    else:
        refusal = None
    if refusal:
        assert "no column is usable" in refusal
        return
    assert np.array_equal(model.transduction_[y >= 0], y[y >= 0])
    assert model.label_distributions_.sum(axis=1) == pytest.approx(1)
    assert model.predict_proba(X[::-1] + 1).sum(axis=1) == pytest.approx(1)
    assert 0 <= model.accuracy_.low <= model.accuracy_.estimate <= model.accuracy_.high <= 1
    assert sorted(model.suggest(99)) == list(np.flatnonzero(y < 0))
    assert np.isfinite(model.columns_.weight).all()


@parametrize_with_checks([lp.AutoLabeller(unlabeled=None)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)
