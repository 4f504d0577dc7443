"""Texts to vectors, against scikit-learn's tf-idf and a dense SVD."""

import csv
import io
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from lp.apps import text

TOPICS = {
    "pets": ["cat", "dog", "puppy", "kitten", "leash", "vet", "bark", "purr"],
    "bank": ["card", "loan", "fee", "transfer", "account", "cash", "5", "20"],
}
KINDS = list(TOPICS) * 20
TEXTS = [
    "{} the {}, {} {}".format(*np.random.default_rng(row).choice(TOPICS[kind], 4))
    for row, kind in enumerate(KINDS)
]


def table(separator=",", header=("id", "Message", "label"), texts=TEXTS):
    rows = [(row, line, KINDS[row] if row < 4 else "") for row, line in enumerate(texts)]
    csv.writer(file := io.StringIO(), delimiter=separator).writerows([header, *rows])
    return file.getvalue()


@pytest.mark.parametrize("dimensions", [3, 50])
def test_lsa_is_the_truncated_svd_of_tf_idf(dimensions):
    bag = TfidfVectorizer(sublinear_tf=True, token_pattern=r"\w+").fit_transform(TEXTS).toarray()
    assert_allclose(text.BagOfWords().fit_transform(TEXTS).toarray(), bag, atol=1e-6)
    U, sizes, _ = np.linalg.svd(bag, full_matrices=False)
    expected, model = normalize((U * sizes)[:, :dimensions]), text.LSA(dimensions)
    vectors = model.fit_transform(TEXTS)
    assert vectors.shape == (40, dimensions) and vectors.dtype == np.float32
    assert_allclose(vectors @ vectors.T, expected @ expected.T, atol=2e-3)
    assert_allclose(model.transform([TEXTS[0], "zebra"]), [vectors[0], 0 * vectors[0]], atol=1e-6)


@given(st.text(st.characters(max_codepoint=127)))
def test_words_do_not_depend_on_other_characters_in_the_text(line):
    assert text.words(line + " É") == [*text.words(line), "é"]


def test_words_in_other_scripts():
    assert text.words("Don’t CAFE\u0301 हिन्दी 你好abc") == [
        "don't",
        "café",
        "हिन्दी",
        "你",
        "好",
        "abc",
    ]


def test_top_words():
    found = text.top_words(TEXTS, KINDS, 3)
    assert all(len(found[kind]) == 3 and set(found[kind]) <= set(TOPICS[kind]) for kind in TOPICS)


@pytest.mark.parametrize(
    ("texts", "cause"), [("one", "list of"), (["a", None], "text 1"), (["", "!"], "no words")]
)
def test_bad_texts(texts, cause):
    with pytest.raises(ValueError, match=cause):
        text.lsa(texts)


@pytest.mark.parametrize(
    ("content", "file", "options"),
    [
        ("\n".join(TEXTS), "in.txt", []),
        ("\r\n\r\n".join(TEXTS).encode("utf-16"), "in.txt", []),
        (table(), "in.csv", []),
        ("message\n" + "\n".join(TEXTS), "in.csv", []),
        ("Body\n\n" + table(";", ("n", "BODY", "x")), "in.txt", ["--text-column", "body"]),
        (table("\t"), "in.tsv", ["--text-column", 2]),
        (table().partition("\n")[2], "in.csv", ["--text-column", 2]),
        ("\n".join(f"{line}\tx" for line in TEXTS), "in.tsv", ["--text-column", 1]),
    ],
)
def test_embed(labelprop, content, file, options):
    done = labelprop("embed", content, "--dimensions", 4, *options, file=file)
    assert_allclose(np.loadtxt(io.StringIO(done.out), delimiter=","), text.lsa(TEXTS, 4), atol=1e-5)


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("options", [[], ["--kernel", "auto"], ["--dimensions", 2]])
def test_label_by_text(labelprop, separator, options):
    content = "Inbox, May 2020\n" + table(separator, texts=[*TEXTS[:-1], ""])
    done = labelprop("label", content, "--text-column", "message", "--plot", "out.png", *options)
    rows = list(csv.DictReader(io.StringIO(done.out)))
    assert [row["predicted_label"] for row in rows] == [*KINDS[:-1], ""]
    assert "no prediction. The first is in row 42" in done.err


@pytest.mark.parametrize(
    ("command", "options", "cause"),
    [
        ("embed", [], "--text-column"),
        ("embed", ["--text-column", "nope"], "no column 'nope', only 'id', 'words'"),
        ("label", ["--kernel", "auto"], "--text-column"),
        ("label", ["--text-column", "label"], "holds the texts"),
    ],
)
def test_a_missing_text_column_is_named(labelprop, command, options, cause):
    done = labelprop(command, table(header=("id", "words", "label")), *options)
    assert done.status == 1 and cause in done.err


def test_the_core_imports_no_app():
    code = """import sys, lp, lp.cli
lp.LabelPropagation().fit([[0], [1], [2]], [0, -1, 1]), lp.cli._parser()
assert not [name for name in sys.modules if name.startswith("lp.apps")]
assert lp.apps.text.lsa(["a b", "b"], 2).shape == (2, 2)"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("header", ["", "text\n"])
def test_a_single_column_keeps_whole_texts_and_blank_cells(labelprop, header):
    texts = ["my card is lost", "", "where, oh where, is my card", "no card", "total"]
    csv.writer(file := io.StringIO()).writerows([line] for line in texts)
    done = labelprop("embed", header + file.getvalue(), "--text-column", "text" if header else 1)
    assert_allclose(np.loadtxt(io.StringIO(done.out), delimiter=","), text.lsa(texts), atol=1e-5)


def test_a_table_is_not_taken_for_lines(labelprop):
    assert "--text-column Message" in labelprop("embed", table(), file="in.txt").err
    assert text.top_words(["cat", "dog", "eel"], ["x", None, "y"]) == {"x": ["cat"], "y": ["eel"]}
