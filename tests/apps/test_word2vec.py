"""word2vec against a plain NumPy descent, chi-squared tests, and gensim's reader and queries."""

import io
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, log_expit
from scipy.stats import chisquare
from sklearn.preprocessing import normalize

from lp.apps.word2vec import Word2Vec, corpus, model, sampling, training
from notebooks.support.gensim_bridge import gensim

TOPICS = [[f"{topic}{i}" for i in range(10)] for topic in ("é", "b", "c")]
SENTENCES = [np.random.default_rng(n).choice(TOPICS[n % 3], 12).tolist() for n in range(900)]


@pytest.fixture(scope="module")
def fitted():
    return Word2Vec(dimensions=20, n_jobs=1).fit(SENTENCES)


@given(st.lists(st.sampled_from([0, 1e-4, 0.1, 1, 3, 1e4]), max_size=50))
def test_the_alias_table_holds_the_distribution(weights):
    weights = np.array([*weights, 1.0])
    own, other = sampling.alias_table(weights).T
    chances = own / 2**32 + np.bincount(other, 1 - own / 2**32, len(weights))
    assert_allclose(chances / len(weights), weights / weights.sum(), atol=1e-9)


def test_draws_follow_it():
    weights, drawn = (1e4 / np.arange(1, 500)) ** 0.75, np.empty(1_000_000, np.int32)
    sampling.draw(sampling.alias_table(weights), np.uint64(7), drawn)
    assert chisquare(np.bincount(drawn), len(drawn) * weights / weights.sum()).pvalue > 1e-3


@pytest.mark.parametrize("cbow", [False, True])
@pytest.mark.parametrize(("negatives", "width"), [(1, 16), (5, 112), (9, 32)])
def test_steps_and_loss_match_plain_numpy(cbow, negatives, width):
    """With a window of 1 and word 5 as the only negative, nothing is left to chance."""
    V, U = np.random.default_rng(0).normal(0, 0.3, (2, 6, width)).astype(np.float32)
    sentences, v, u, loss, count = [[0, 1, 2, 5], [3], [4, 4, 0]], V * 1.0, U * 1.0, 0, 0
    for words in sentences:
        for at, word in enumerate(words):
            near = words[max(0, at - 1) : at] + words[at + 1 : at + 2]
            for inputs in [near] * bool(near) if cbow else [[other] for other in near]:
                h, error, count = v[inputs].mean(axis=0), 0, count + 1
                terms = [(word, 1)] + [(5, -1)] * negatives * (word != 5)
                for group in (terms[:6], terms[6:]):
                    for row, sign, margin in [(r, s, s * u[r] @ h) for r, s in group]:
                        step, loss = 0.1 * sign * expit(-margin), loss - log_expit(margin)
                        error, u[row] = error + step * u[row], u[row] + step * h
                np.add.at(v, inputs, error)
    tokens = np.array([token for words in sentences for token in (*words, -1)], np.int32)
    tables = training.Vocabulary(
        np.arange(6, dtype=np.int32),
        np.ones(6, np.float32),
        sampling.alias_table(np.eye(6)[5]),
    )
    rate = np.float32(0.1)
    found = training.train(V, U, tables, tokens, 1, negatives, rate, np.uint64(0), cbow=cbow)
    assert found == pytest.approx((loss, count), rel=1e-5)
    assert_allclose([V, U], [v, u], atol=1e-5)


def test_frequent_words_are_dropped_at_the_papers_rate(monkeypatch):
    seen = []
    monkeypatch.setattr(training, "train", lambda *args, **_: seen.append(args) or (1.0, 1))
    Word2Vec(epochs=1, subsample=0.01).fit([["the"] * 90 + ["a"] * 9 + ["z"]] * 100)
    (ids, chances, _), tokens = seen[0][2:4]
    kept = training._subsample(tokens, ids, chances, np.uint64(0))
    expected = [9000 * ((1 / 90) ** 0.5 + 1 / 90), 900 * (1 / 3 + 1 / 9), 100]
    assert_allclose(np.bincount(kept[kept >= 0]), expected, rtol=0.1)


@pytest.mark.parametrize("kind", model.MODELS)
def test_topics_are_learnt_on_many_threads(kind):
    found = Word2Vec(kind, 20, 8, subsample=0, n_jobs=3).fit(SENTENCES * 4)
    assert all({word for word, _ in found.nearest(t[0], 9)} == set(t[1:]) for t in TOPICS)
    assert len(found.losses_) == 8 and 0 < found.losses_[-1] < found.losses_[0] < 6 * np.log(2)


def test_one_thread_repeats_and_a_start_depends_only_on_seed_and_word(fitted):
    again = Word2Vec(dimensions=20, n_jobs=1).fit(iter(SENTENCES))
    assert_array_equal(again.vectors_, fitted.vectors_)
    starts = [
        Word2Vec(learning_rate=0, random_state=seed).fit(SENTENCES[first::step])["b3"]
        for seed, first, step in ((0, 0, 1), (0, 1, 3), (1, 0, 1))
    ]
    assert (starts[0] == starts[1]).all() and (starts[0] != starts[2]).all()


def test_memory_does_not_grow_with_the_corpus(fitted, monkeypatch):
    monkeypatch.setattr(corpus, "_BUFFERED", 1 << 12)
    monkeypatch.setattr(model, "_BLOCK", 1 << 14)
    tracemalloc.start()
    Word2Vec(dimensions=20, epochs=1).fit(s for _ in range(200) for s in SENTENCES)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2_000_000  # the corpus as numbers is 9 MB


def test_the_file_and_the_queries_match_plain_numpy(fitted, tmp_path):
    fitted.save(tmp_path / "words.txt")
    header, *lines = map(str.split, (tmp_path / "words.txt").read_text("utf-8").splitlines())
    assert header == ["30", "20"] and [line[0] for line in lines] == list(fitted.words_)
    assert_array_equal(np.array([line[1:] for line in lines], np.float32), fitted.vectors_)
    unit = dict(zip(fitted.words_, normalize(fitted.vectors_), strict=True))
    for ours, asked, direction in (
        (fitted.nearest("é1", 99), {"é1"}, unit["é1"]),
        (
            fitted.analogy("b1", "c1", "b2", 99),
            {"b1", "c1", "b2"},
            unit["c1"] + unit["b2"] - unit["b1"],
        ),
    ):
        direction = direction / np.linalg.norm(direction)
        expected = {word: unit[word] @ direction for word in unit.keys() - asked}
        assert dict(ours) == pytest.approx(expected, abs=1e-5)
        assert (np.diff([cosine for _, cosine in ours]) <= 0).all()


@pytest.mark.gensim
def test_gensim_loads_the_file_and_agrees(fitted, tmp_path):
    fitted.save(file := tmp_path / "words.txt")
    assert gensim("read", file=file) == {word: fitted[word].tolist() for word in fitted.words_}
    nearest = gensim("most_similar", file=file, positive="é1", topn=99)
    assert dict(fitted.nearest("é1", 99)) == pytest.approx(nearest, abs=1e-5)
    analogy = gensim("most_similar", file=file, positive=["c1", "b2"], negative=["b1"], topn=3)
    assert dict(fitted.analogy("b1", "c1", "b2", 3)) == pytest.approx(analogy, abs=1e-5)


def test_bad_input(fitted, tmp_path):
    for sentences, cause in (["a b"], "one string"), ([], "two words"), ([[1]], "must be a string"):
        with pytest.raises(ValueError, match=cause):
            Word2Vec().fit(sentences)
    with pytest.raises(ValueError, match="share a sentence"):
        Word2Vec(min_count=1).fit([["a"], ["b"]])
    with pytest.raises(KeyError, match="'zebra' is not among"):
        fitted.nearest("zebra")
    with pytest.raises(ValueError, match="'new york'"):
        Word2Vec(min_count=1, subsample=0).fit([["new york", "a"]]).save(tmp_path / "words.txt")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("file", "header"), [("in.txt", ""), ("in.csv", "text\n")])
def test_the_command(labelprop, fitted, file, header, monkeypatch):
    monkeypatch.setattr("lp.tables.streams._BLOCK", 1000)
    content = header + "\n".join(map(" ".join, SENTENCES)).upper() + "\n\nzebra"
    options = "--method", "word2vec", "--dimensions", 20, "--n-jobs", 1, "--save-words", "w.txt"
    done = labelprop("embed", content, *options, file=file)
    vectors = np.loadtxt(io.StringIO(done.out), delimiter=",")
    assert ((vectors[:900] @ vectors[:3].T).argmax(axis=1) == np.arange(900) % 3).all()
    assert not vectors[900].any() and f"row {902 + bool(header)} has no kept word" in done.err
    assert "Loss by epoch" in done.err and Path("w.txt").read_text("utf-8").startswith("30 20\n")
