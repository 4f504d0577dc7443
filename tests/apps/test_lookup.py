"""The index against brute force, and against being killed."""

import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from lp.apps.lookup import Index, index, scanning, search


def grouped(size, dimensions, groups, noise, seed=0):
    generator = np.random.default_rng(seed)
    centres = generator.normal(size=(groups, dimensions))[generator.integers(groups, size=size)]
    return (centres + noise * generator.normal(size=centres.shape)).astype(np.float32)


def assert_exact(found, X, query, n):
    true = 1 - cdist([query], X, "cosine")[0]
    assert_allclose(found[1], np.sort(true)[::-1][:n], rtol=0, atol=1e-12)
    assert_allclose(true[found[0]], found[1], rtol=0, atol=1e-12)
    assert len(set(found[0])) == len(found[0])


@settings(max_examples=60)
@given(
    st.sampled_from([1, 2, 5, 40]),
    st.sampled_from([1, 10, 500]),
    st.sampled_from([0, 1e-4, 0.1, 3]),
    st.sampled_from([1, 7, 2000]),
    st.sampled_from([search._LOOKS, (0.3,)]),
    st.sampled_from([0, 20_000, 10**9]),
)
def test_the_answer_is_brute_forces(dimensions, groups, noise, n, looks, memory):
    X, queries = np.split(grouped(1504, dimensions, groups, noise, n), [1500])
    with pytest.MonkeyPatch.context() as patch, Index(":memory:", memory=memory) as stored:
        patch.setattr(scanning, "_SCORES", 1100)
        patch.setattr(index, "_LEAST_INDEXED", 50)
        patch.setattr(search, "_LOOKS", looks)
        for part in np.split(X, [1, 60, 900, 1400]):
            stored.add(part)
            assert_exact(stored.search(queries[0], n), X[: len(stored)], queries[0], n)
        queries = [*queries, X[3], -X[3]]
        for query, *together in zip(queries, *stored.search_many(queries, n), strict=True):
            alone = stored.search(query, n)
            assert_exact(alone, X, query, n)
            assert_array_equal(alone, together)


def test_a_large_batch_an_empty_one_and_bad_ones():
    X, queries = np.split(grouped(1700, 12, 30, 0.5), [1000])
    with Index(":memory:") as stored:
        assert stored.search_many(queries)[0].shape == (700, 0)
        stored.add(X)
        ids, _ = stored.search_many(queries, 4)
        assert_array_equal(ids, cdist(queries, X, "cosine").argsort(axis=1)[:, :4])
        assert stored.search_many(queries[:0], 4)[1].shape == (0, 4)
        with pytest.raises(ValueError, match="search_many"):
            stored.search(queries)
        with pytest.raises(ValueError, match="vector 1 has no direction"):
            stored.search_many([X[0], 0 * X[0]])
    with pytest.raises(ValueError, match="number of bytes"):
        Index(":memory:", memory=-1)


@pytest.mark.parametrize(
    ("groups", "noise", "most"), [(50, 0.3, 0.1), (400, 0.05, 0.1), (1, 9, 1.1)]
)
def test_few_rows_are_read_where_there_is_structure(tmp_path, groups, noise, most):
    X = grouped(8010, 128, groups, noise)
    with Index(tmp_path / "i") as stored:
        assert stored.add(X[:8000]).tolist() == list(range(8000))
    with Index(tmp_path / "i") as stored:
        for query in X[8000:]:
            assert_exact(stored.search(query, 5), X[:8000], query, 5)
            assert stored.rows_read < most * 8000


def test_ties_scales_and_an_empty_index():
    with Index(":memory:") as stored:
        assert len(stored.search([1, 2])[0]) == 0 == len(stored.add(np.empty((0, 2))))
        stored.add([[0, 1e-300], [1e300, 0], [0, 1], [0, 2]])
        ids, cosines = stored.search([0, 5], 9)
        assert (ids.tolist(), cosines.tolist()) == ([0, 2, 3, 1], [1, 1, 1, 0])


def test_bad_input_changes_nothing(tmp_path):
    with Index(tmp_path / "i") as stored:
        stored.add([1, 2])
        for bad, cause in (
            ([[1, 1], [0, 0]], "vector 1"),
            ([np.nan, 1], "NaN"),
            ([1], "of 2"),
            ("a", "numbers"),
        ):
            with pytest.raises(ValueError, match=cause):
                stored.add(bad)
        assert len(stored) == 1
    with (
        closing(sqlite3.connect(tmp_path / "i")) as db,
        closing(sqlite3.connect(tmp_path / "other")) as other,
    ):
        db.execute("PRAGMA user_version = 2")
        other.execute("CREATE TABLE precious (x)")
    (tmp_path / "text").write_text("words " * 99)
    for name, cause in ("i", "upgrade lp"), ("other", "other database"), ("text", "no index"):
        with pytest.raises(ValueError, match=cause):
            Index(tmp_path / name)


def test_format_1_still_opens(tmp_path):
    (copy := tmp_path / "i").write_bytes(
        (Path(__file__).parents[1] / "stored/index.db").read_bytes()
    )
    X = np.column_stack([np.cos(turns := np.arange(600) / 96), np.sin(turns)]).astype(np.float32)
    with Index(copy) as stored:
        assert_exact(stored.search([1, 1], 3), X, [1, 1], 3)
        assert stored.rows_read < 200


def test_threads_and_other_connections(tmp_path):
    X = grouped(4800, 8, 20, 0.1)
    with Index(tmp_path / "i") as one, Index(tmp_path / "i") as two, ThreadPoolExecutor(4) as pool:

        def add(turn):
            (one, two)[turn % 2].search(X[0])
            return (two, one)[turn % 2].add(X[300 * turn : 300 * turn + 300])

        order = np.concatenate(list(pool.map(add, range(16)))).argsort()
        for stored in (one, two):
            assert_exact(stored.search(X[7], 20), X[order], X[7], 20)


ADDING = """
import sys, numpy as np
from lp.apps.lookup import Index
stored, X = Index(sys.argv[1]), np.load(sys.argv[2])
for first in range(0, len(X), 500):
    print(stored.add(X[first : first + 500])[-1] + 1, flush=True)
"""


@pytest.mark.parametrize("committed", [1500, 3500, 5000])  # the first two precede new pivots
def test_a_kill_loses_nothing_that_was_committed(tmp_path, committed):
    np.save(tmp_path / "X.npy", X := grouped(50_000, 32, 30, 0.1))
    command = [sys.executable, "-c", ADDING, tmp_path / "i", tmp_path / "X.npy"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as writer:
        while int(writer.stdout.readline()) < committed:
            pass
        writer.kill()
    with Index(tmp_path / "i") as stored:
        assert committed <= (size := len(stored)) < len(X) and size % 500 == 0
        assert_exact(stored.search(X[0], size), X[:size], X[0], size)
        stored.add(X[size : size + 2000])
        assert_exact(stored.search(X[1]), X[: size + 2000], X[1], 10)


@pytest.mark.parametrize("value", [1e13, 1e30, -1e100, 99999999])
@pytest.mark.parametrize("step", [4000, 20])
def test_extreme_rows_leave_the_other_answers_alone(value, step):
    X = grouped(4000, 32, 40, 0.1).astype(float)
    X[::step, 3] = value
    with Index(":memory:") as stored:
        stored.add(X)
        for query in X[1:6]:
            assert_exact(stored.search(query, 5), X, query, 5)
            assert stored.rows_read < 400


CREATING = """
import sys
from lp.apps.lookup import Index
print(flush=True)
for path in sys.stdin:
    with Index(path.strip()) as stored:
        print(stored.add([1, 2])[0], flush=True)
"""


def test_processes_create_one_index_at_once(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with ExitStack() as stack:
        command = [sys.executable, "-c", CREATING]
        writers = [stack.enter_context(subprocess.Popen(command, **pipes)) for _ in range(3)]
        for writer in writers:
            writer.stdout.readline()
        for turn in range(30):
            for writer in writers:
                writer.stdin.write(f"{tmp_path / str(turn)}\n".encode())
            assert sorted(int(writer.stdout.readline()) for writer in writers) == [0, 1, 2]


def test_creating_waits_for_another_writer(tmp_path):
    with closing(sqlite3.connect(tmp_path / "i")) as other, ThreadPoolExecutor() as pool:
        other.execute("BEGIN IMMEDIATE")
        opening = pool.submit(Index, tmp_path / "i")
        wait([opening], 0.2)
        other.rollback()
        opening.result().close()


SEARCHING = """
import urllib.request  # pathlib would import it later, when Python's folder may be out of reach
import os, sys
from lp.apps.lookup import Index
with Index(":memory:") as first:  # loads what a search needs, while it is readable
    first.search([1])
if os.getuid() == 0:  # root may write anywhere
    os.setuid(65534)
with Index(sys.argv[1]) as stored:
    for _ in sys.stdin:
        try:
            sys.exit(f"added {stored.add([1, 1])}")
        except PermissionError as error:
            print(len(stored), stored.search([0, 1], 1)[0][0], error, flush=True)
"""


def set_modes(folder, folder_mode, file_mode):
    for file in folder.iterdir():
        file.chmod(file_mode)
    folder.chmod(folder_mode)


@pytest.mark.skipif(os.name == "nt", reason="uses POSIX permissions")
@pytest.mark.parametrize(
    ("beside", "file_mode"),
    [([], 0o444), ([], 0o666), (["-wal"], 0o444), (["-wal"], 0o666), (["-wal", "-shm"], 0o444)],
)
def test_a_read_only_folder(tmp_path, beside, file_mode):
    with tempfile.TemporaryDirectory(suffix=" #1?") as name:  # unlike tmp_path, others can reach it
        folder = Path(name)
        with Index(tmp_path / "i") as stored:
            stored.add([[1, 0], [1, 1]])
        with Index(tmp_path / "i") as stored:
            shutil.copy(tmp_path / "i", folder)
            stored.add([1, 2])  # this is only in the log
            for ending in beside:
                shutil.copy(tmp_path / f"i{ending}", folder)
        size = 3 if beside else 2
        set_modes(folder, 0o555, file_mode)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        with subprocess.Popen([sys.executable, "-c", SEARCHING, folder / "i"], **pipes) as reader:
            reader.stdin.write(b"\n")
            assert reader.stdout.readline().startswith(b"%d %d cannot add" % (size, size - 1))

            set_modes(folder, 0o755, 0o644)
            with Index(folder / "i") as owners:
                owners.add([0, 1])
            set_modes(folder, 0o555, file_mode)
            reader.stdin.write(b"\n")
            assert reader.stdout.readline().startswith(b"%d %d cannot add" % (size + 1, size))
        assert reader.returncode == 0
