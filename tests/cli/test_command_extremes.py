"""Extreme values, failed writes and advice, in the subcommands."""

import argparse
import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.datasets import load_digits, load_wine

import lp
from lp import cli
from lp.cli.messages import with_flags
from lp.tables.scaling import extreme_values, scaled
from lp.viz import regions

DIGITS, DIGIT_CLASSES = load_digits(return_X_y=True)
WINE = load_wine().data
CODES = st.sampled_from([1e13, -1e13, 99999999, -9999, 1e300])


def spoil(X, column, share, code):
    """X with the code in that share of a column, at least once; and the other rows."""
    bad = np.random.default_rng(column).permutation(len(X))[: max(1, int(share * len(X)))]
    spoiled = X.copy()
    spoiled[bad, column] = code
    return spoiled, np.setdiff1d(np.arange(len(X)), bad)


@given(st.integers(0, 63), st.sampled_from([0, 0.05, 0.3]), CODES)
def test_extreme_values_do_not_start_scaling(column, share, code):
    assert scaled(spoil(DIGITS, column, share, code)[0], "auto")[1] == "in their own units"


@given(st.integers(0, 12), st.sampled_from([0, 0.05]), CODES)
def test_extreme_values_do_not_set_a_columns_scale(column, share, code):
    spoiled, others = spoil(WINE, column, share, code)
    assert_allclose(scaled(spoiled, "auto")[0][others], scaled(WINE, "auto")[0][others], rtol=0.1)


def test_a_column_that_is_mostly_zero_still_counts_for_its_unit():
    generator = np.random.default_rng(0)
    gains = generator.uniform(1e3, 1e5, 500) * (generator.random(500) < 0.08)
    assert "divided" in scaled(np.column_stack([generator.random((500, 3)), gains]), "auto")[1]


def test_a_far_group_is_no_mistake(blobs):
    X = blobs[0].copy()
    X[:20] += 500
    assert not extreme_values(X).any()


def table(X, labels):
    return pd.DataFrame(X).add_prefix("x").assign(label=labels).to_csv(index=False)


@pytest.mark.parametrize(("share", "code"), [(0, 1e13), (0.05, 99999999)])
def test_the_other_rows_and_the_plot_are_unspoiled(labelprop, blobs, monkeypatch, share, code):
    X, y, partial = blobs
    spoiled, others = spoil(X, 0, share, code)
    drawn = []
    monkeypatch.setattr(regions, "draw", lambda _, box, *rest, **more: drawn.append(box))
    done = labelprop("label", table(spoiled, partial), "--plot", "out.png")
    assert (pd.read_csv(io.StringIO(done.out)).predicted_label == y)[others].all()
    assert "far from the rest" in done.err and "The plot leaves out" in done.err
    assert np.abs(drawn).max() < 5


def test_a_code_among_ratings_is_named(labelprop):
    content = "user,item,rating\na,x,5\na,y,2\nb,x,4\nb,z,{}\n"
    done = labelprop("recommend", content.format(99999999))
    assert done.status == 1 and "row 5" in done.err
    assert "warning: row 5" in labelprop("recommend", content.format(99)).err


def test_numbers_with_a_unit_are_not_dropped_quietly(labelprop):
    content = "x,y,label\n1.5,2 cm,a\n3.5,4 cm,b\n1.4,2.5 cm,\n"
    for command, *options in ["label"], ["cluster", "-k", 2]:
        assert "unit in cells such as '2 cm'" in labelprop(command, content, *options).err


def test_the_advised_spreading_overrules_wrong_labels(labelprop, capfd):
    with pytest.raises(SystemExit):
        cli.main(["label", "--help"])
    assert "0.999" in capfd.readouterr().out
    partial = lp.datasets.hide_labels(DIGIT_CLASSES, per_class=10)
    wrong = np.flatnonzero(partial >= 0)[::20]
    partial[wrong] = (partial[wrong] + 3) % 10
    done = labelprop("label", table(DIGITS, partial), "--spreading", 0.999)
    right = pd.read_csv(io.StringIO(done.out)).predicted_label == DIGIT_CLASSES
    assert right[wrong].sum() >= 4


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (
            'Use class_prior="uniform" or kernel="auto".',
            "Use --class-prior uniform or --kernel auto.",
        ),
        (
            "Raise max_iter or tol, or the bandwidth.",
            "Raise --max-iter or --tol, or the bandwidth.",
        ),
        ("tol=1e-06 and class_prior=None.", "--tol 1e-06 and --class-prior none."),
        ("bandwidth must be positive", "--bandwidth must be positive"),
        ("no file my/max_iter, and no_flag=3", "no file my/max_iter, and no_flag=3"),
    ],
)
def test_advice_names_flags(message, expected):
    args = argparse.Namespace(class_prior=0, kernel=0, max_iter=0, tol=0, bandwidth=0)
    assert with_flags(message, args) == expected


def test_the_estimators_warning_names_flags(labelprop, blobs):
    X, _, partial = blobs
    done = labelprop("label", table(X, partial), "--solver", "iterate", "--max-iter", 1)
    assert done.status == 0 and "warning: " in done.err and "--max-iter" in done.err


EVERYTHING = "user,item,x,text,label,predicted\n" + "".join(
    f"u{i % 7},i{i % 5},{i % 2}.{i},word{i % 2} more{i % 2},{'ab'[i % 2] * (i < 4)},a\n"
    for i in range(30)
)
COMMANDS = [
    ["label"],
    ["embed"],
    ["recommend"],
    ["classify", "-m", "model"],
    ["score"],
    ["cluster", "-k", "2"],
]
needs_full_device = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")


class FillingDisk(io.FileIO):
    """Takes five bytes without complaint, and then fails."""

    def write(self, content):
        if self.tell():
            raise OSError(28, "No space left on device")
        return super().write(content[:5])


@pytest.fixture
def trained(labelprop):
    assert labelprop("train", EVERYTHING, "-m", "model", "--encoder", "lsa").status == 0


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
def test_a_short_write_is_an_error(labelprop, trained, monkeypatch, command):
    with io.TextIOWrapper(FillingDisk("out", "w")) as output, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", output)
        done = labelprop(command[0], EVERYTHING, *command[1:])
    assert done.status == 1 and "cannot write standard output: No space" in done.err


@needs_full_device
@pytest.mark.parametrize(
    "command",
    [
        *([*command, "-o"] for command in COMMANDS[:4]),
        ["train", "-m", "other", "--encoder", "lsa", "-o"],
        ["embed", "--method", "word2vec", "--subsample", 0, "--save-words"],
    ],
    ids=lambda command: command[0],
)
def test_a_full_disk_is_named(labelprop, trained, command):
    done = labelprop(command[0], EVERYTHING, *command[1:], "/dev/full")
    assert done.status == 1 and "cannot write /dev/full: No space" in done.err


@pytest.mark.skipif(os.name != "posix", reason="needs ulimit")
@pytest.mark.parametrize(
    ("arguments", "unbuffered", "target"),
    [
        ("label in.csv > out.csv", "1", "standard output"),
        ("label in.csv > out.csv", "", "standard output"),
        ("label in.csv -o out.csv", "", "out.csv"),
        pytest.param("--help > /dev/full", "1", "standard output", marks=needs_full_device),
    ],
)
def test_a_limit_on_file_size_is_named(labelprop, arguments, unbuffered, target):
    X = np.random.default_rng(0).normal(size=(1000, 2))
    labelprop("label", table(X, [0, 1, *[-1] * 998]))  # compiles, with no limit on the cache
    done = subprocess.run(
        ["sh", "-c", f'ulimit -f 20; "$0" -m lp {arguments}', sys.executable],
        env={**os.environ, "PYTHONUNBUFFERED": unbuffered},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith(f"labelprop: error: cannot write {target}: ")
