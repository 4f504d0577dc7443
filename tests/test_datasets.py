import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lp import datasets
from lp.runtime.files import replacing

SIZES = {(788, 7), (399, 6), (300, 3), (312, 3), (3100, 31), (600, 15), (373, 2), (240, 2)}


def test_sizes_are_the_published_ones(shape_set):
    X, y = shape_set
    assert (len(X), len(set(y))) in SIZES
    assert (X.shape[1], y.min()) == (2, 1)


def test_names_in_any_case():
    assert len(datasets.load("fLAME")[1]) == 240
    with pytest.raises(ValueError, match="choose from Aggregation"):
        datasets.load("moons")


@pytest.fixture
def no_compound(monkeypatch, tmp_path):
    monkeypatch.delenv("LP_DATA", raising=False)
    monkeypatch.setattr(datasets, "user_cache_path", lambda name: tmp_path / name)


def test_a_failed_download_says_what_to_do(no_compound, monkeypatch):
    def refuse(url, timeout):
        raise TimeoutError

    monkeypatch.setattr(datasets, "urlopen", refuse)
    with pytest.raises(datasets.Unavailable, match="LP_DATA"):
        datasets.load("Compound")


def test_a_download_is_checked_by_value_and_kept(no_compound, monkeypatch):
    replies = [b"1.50\t2\t1\r\n3\t4\t2\r\n", b"1\t2\t1\n3\t4\t2\n", b"<html>"]
    digest = datasets.hashlib.sha256(np.array([1.5e4, 2e4, 1e4, 3e4, 4e4, 2e4], "<i8").tobytes())
    monkeypatch.setattr(datasets, "_COMPOUND_DIGEST", digest.hexdigest())
    monkeypatch.setattr(datasets, "urlopen", lambda url, timeout: io.BytesIO(replies.pop()))
    for _ in range(2):
        with pytest.raises(datasets.Unavailable, match="not the Compound set"):
            datasets.load("Compound")
    for _ in range(2):  # the second time there is no reply left
        assert datasets.load("Compound")[0].tolist() == [[1.5, 2], [3, 4]]


@given(st.lists(st.integers(0, 5), min_size=1), st.floats(0, 1), st.integers(0, 99))
def test_hiding_is_stratified_and_nested(y, fraction, seed):
    y = np.array(y, np.uint8)
    partial = datasets.hide_labels(y, fraction=fraction, seed=seed)
    kept = partial != -1
    assert (partial[kept] == y[kept]).all()
    for label in set(y):
        assert abs(kept[y == label].sum() - max(1, fraction * (y == label).sum())) <= 0.5
    assert kept[datasets.hide_labels(y, per_class=1, seed=seed) != -1].all()


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    (file := tmp_path / "kept.txt").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(file) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
