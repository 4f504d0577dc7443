"""k-means against brute force, planted clusters and scikit-learn."""

import io
import itertools
import pickle
import subprocess
import sys
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import check_estimator

from lp.apps.kmeans import StreamingKMeans, feeding, reading, weighted
from lp.apps.kmeans.stream import METHODS
from lp.neighbors.cells import Cells
from lp.neighbors.centres import Points

COMMAND = [sys.executable, "-m", "lp", "cluster"]


@given(
    st.integers(1, 600),
    st.sampled_from([1, 2, 7, 50]),
    st.integers(1, 40),
    st.sampled_from([np.float32, np.float64]),
    st.sampled_from([(1, 0), (1, 1e6), (1e-25, 0), (1e25, 0)]),
)
def test_nearest_is_exact(size, features, count, dtype, units):
    generator, (scale, apart) = np.random.default_rng(size), units
    X, C = (
        scale * generator.normal(size=(n, features)) + apart * generator.integers(2, size=(n, 1))
        for n in (size, count)
    )
    true = cdist(X := X.astype(dtype), C, "sqeuclidean")
    labels, squared = Points(X, 2).nearest(C)
    assert_allclose(squared, true.min(axis=1), rtol=1e-12)
    assert_allclose(true[np.arange(size), labels], squared, rtol=1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_weighted_clusters_are_the_best_of_all_partitions(seed):
    generator = np.random.default_rng(seed)
    X, w = generator.normal(size=(7, 2)), generator.integers(1, 50, 7).astype(float)

    def inertia(labels):
        parts = [labels == j for j in set(labels)]
        return sum(w[p] @ np.square(X[p] - np.average(X[p], 0, w[p])).sum(1) for p in parts)

    best = min(inertia(np.array(labels)) for labels in itertools.product(range(3), repeat=7))
    found = weighted.cluster(Cells(X, w), 3, X[:0], 1, generator)
    assert w @ cdist(X, found.centres, "sqeuclidean").min(axis=1) == pytest.approx(best)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("order", ["shuffled", "sorted"])
def test_planted_clusters(method, order):
    X, y = make_blobs(30_000, 8, centers=12, random_state=0)
    X, y = (X, y) if order == "shuffled" else (X[np.argsort(y)], np.sort(y))
    model = StreamingKMeans(12, method=method, batch_size=1000).fit(X)
    found = adjusted_rand_score(y, model.labels_) > 0.999
    assert found == ((method, order) != ("batches", "sorted"))  # the reason for the sketch
    assert model.inertia_ == pytest.approx(-model.score(X))
    assert_array_equal(model.cluster_sizes_, np.bincount(model.predict(X)))


@pytest.mark.parametrize("options", [{"method": m} for m in METHODS] + [{"sketch_size": "log"}])
def test_overlapping_clusters_are_as_good_as_scikit_learns(options):
    X = make_blobs(20_000, 5, centers=30, cluster_std=4, random_state=1)[0]
    X = X[np.argsort(X[:, 0])] if "sketch_size" in options else X
    ours = StreamingKMeans(8, batch_size=500, **options).fit(X).inertia_
    assert ours < 1.04 * KMeans(8, n_init=3, random_state=0).fit(X).inertia_


def test_auto_keeps_running_means_until_the_stream_changes():
    X = make_blobs(20_000, 5, centers=6, random_state=0)[0]
    model = StreamingKMeans(7).partial_fit(X)
    assert model._stream.sketch is None
    model.partial_fit(np.vstack([X[:4000], np.full((3, 5), 500.0)]))
    assert [500] * 5 in model.cluster_centers_.tolist()
    assert model.cluster_sizes_.sum() == 24_003


@given(
    st.sampled_from(METHODS), st.integers(1, 9), st.integers(0, 4), st.sampled_from([1, 7, 4096])
)
def test_k_distinct_points_give_k_clusters(method, count, more, batch_size):
    generator = np.random.default_rng(count + more)
    distinct = 1e5 + generator.normal(size=(count + more, 3))
    X = np.repeat(distinct, [300, *generator.integers(1, 3, len(distinct) - 1)], axis=0)
    model = StreamingKMeans(count, method=method, batch_size=batch_size)
    assert set(model.fit(X).labels_) == set(range(count))
    if method != "lloyd":
        model = StreamingKMeans(**model.get_params()).partial_fit(X)
        assert len(np.unique(model.cluster_centers_, axis=0)) == count


@pytest.mark.parametrize("method", METHODS)
def test_fewer_distinct_points_warn(method):
    with pytest.warns(ConvergenceWarning, match="only 2 distinct"):
        model = StreamingKMeans(3, method=method, batch_size=7).fit([[0.1], [0.7]] * 20)
    assert sorted(model.cluster_centers_) == [0.1, 0.7]


@pytest.mark.parametrize("method", ["batches", "sketch"])
def test_threads_calls_and_pickling_leave_the_answer_alone(method):
    X = np.random.default_rng(0).normal(size=(9000, 30))
    options = {"method": method, "batch_size": 3000}
    whole = StreamingKMeans(20, n_jobs=1, **options).partial_fit(X)
    parts = StreamingKMeans(20, n_jobs=3, **options).partial_fit(X[:3000])
    parts = pickle.loads(pickle.dumps(parts)).partial_fit(X[3000:])
    assert_array_equal(whole.cluster_centers_, parts.cluster_centers_)


def test_a_sketch_keeps_its_size_and_the_streams_mean():
    X = np.random.default_rng(0).exponential(size=(20_000, 3)).cumsum(axis=0)
    model = StreamingKMeans(5, method="sketch", batch_size=500).partial_fit(X)
    assert len(model._stream.sketch.cells) <= 100
    assert_allclose(model.cluster_sizes_ @ model.cluster_centers_, X.sum(axis=0))


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks():
    check_estimator(StreamingKMeans(3))


@pytest.mark.parametrize(
    ("X", "options", "cause"),
    [
        ([[0], [np.nan], [2]], {}, "NaN in row 1"),
        ([[0], [1e200], [2]], {}, "overflow"),
        ([[0]], {}, "fewer than n_clusters"),
        ([[0], [1]], {"method": "fast"}, "method must be"),
        ([[0], [1]], {"sketch_size": 3}, "twice n_clusters"),
        ([[0], [1]], {"batch_size": 0}, "batch_size"),
        ([[0], [1]], {"device": "tpu"}, "device must be"),
    ],
)
def test_bad_input(X, options, cause):
    with pytest.raises(ValueError, match=cause):
        StreamingKMeans(2, **options).fit(X)


def read(content, size=5, **options):
    return np.vstack(list(reading.batches(io.BytesIO(content), size, print, **options)))


@given(
    arrays(float, (12, 3), elements=st.floats(-1e130, 1e130)),
    st.sampled_from(["%r", "%.18e", "%+.3f", "%g", '"%.25f"', " %.4E "]),
    st.sampled_from([",", "\t", " ", "|"]),
    st.sampled_from([7, 1 << 20]),
)
def test_numbers_are_read_as_python_reads_them(X, form, separator, block):
    cells = [[form % value for value in row] for row in (X + [0.5, 0, 0]).tolist()]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("lp.tables.streams._BLOCK", block)
        found = read("\n".join(map(separator.join, cells)).encode(), decimal=".")
    assert_allclose(found, [[float(c.strip('"')) for c in row] for row in cells], rtol=1e-15)


VECTORS = np.random.default_rng(0).normal(size=(70, 3)).round(4)
CLEAN = "".join(",".join(map(str, row)) + "\n" for row in VECTORS)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", ";").replace(".", ",").encode(),
        CLEAN.replace("\n", ",\n\n,,,\n").encode(),
        ("Survey 2020\n\nx,y,z\n" + CLEAN).encode(),
        ("0,1,2\n" + CLEAN).encode(),
        (",x,y,z\n" + "".join(f"{i},{line}\n" for i, line in enumerate(CLEAN.split()))).encode(),
        CLEAN.replace("\n", ',"oak, é"\n').encode("cp1252"),
    ],
)
def test_files_as_people_save_them(content):
    assert_array_equal(read(content, 64), VECTORS)


@pytest.mark.parametrize(
    "bad", ["1,2", "1,2,3,4", "1,,3", "1,nan,3", "1,2e,3", "1,-,3", "1,1e999,3"]
)
@pytest.mark.parametrize("line", [2, 60])
def test_a_bad_line_is_named(labelprop, bad, line):
    lines = CLEAN.split()
    lines[line - 1] = bad
    done = labelprop("cluster", "\n".join(lines), "-k", 2)
    assert done.status == 1 and f"error: line {line}" in done.err


@pytest.mark.parametrize("content", ["", "x,y\n", "some words\nand more\n", "1.234;2.500\n" * 3])
def test_nothing_to_cluster_is_an_error(labelprop, content):
    done = labelprop("cluster", content, "-k", 2)
    assert done.status == 1 and not done.out and "error: " in done.err


@pytest.mark.parametrize(
    "options",
    [[], ["--method", "lloyd"], ["--method", "sketch"], ["--two-pass", "--batch-size", 9]],
)
def test_the_command(labelprop, options):
    X, y = make_blobs(300, 2, centers=[[0, 0], [20, 0], [0, 20]], shuffle=False, random_state=0)
    done = labelprop("cluster", "\n".join(f"{a},{b}" for a, b in X), "-k", 3, *options)
    lines = done.out.splitlines()
    rows, labels = np.array([line.split(": ") for line in lines[:-3]], int).T
    assert rows.tolist() == list(range(1, 301)) and adjusted_rand_score(y, labels) == 1
    for number, line in enumerate(lines[-3:]):
        start, centre = line.split(" centre ")
        assert start == f"cluster {number}: population 100,"
        assert_allclose(np.array(centre.split(","), float), X[labels == number].mean(axis=0))
    assert "nearest" in done.err


def test_lines_come_before_the_input_ends_and_a_closed_pipe_is_quiet():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "-k", "2", "--batch-size", "70"], bufsize=0, **pipes) as run:
        (watchdog := threading.Timer(120, run.kill)).start()
        run.stdin.write(CLEAN.encode())
        assert [run.stdout.readline() for _ in range(70)][-1].startswith(b"70: ")
        run.stdout.close()
        run.stdin.write(CLEAN.encode())
        assert run.wait() == 0  # with its input still open
        watchdog.cancel()
        assert b"rror" not in run.stderr.read()


def test_reading_runs_ahead_but_not_far():
    made, second = [], threading.Event()

    def items():
        for item in range(100):
            made.append(item)
            if item == 1:
                second.set()
            yield item

    stream = feeding.ahead(items())
    assert next(stream) == 0 and second.wait(30) and len(made) <= 3
    assert list(stream) == list(range(1, 100))


def test_no_vector_or_column_is_dropped_by_a_guess():
    assert len(read(b"0,1\n0.5,1.5\n9,9\n9.5,9\n")) == len(read(b"0,1,2\n3,4,5.5\n" * 2)) == 4
    assert len(read(b"0,1\n0.5,1.5\n9.0,9.0\n")) == 2
    with pytest.raises(ValueError, match="line 1, column 1"):
        read(b"[1.0,2.0,3.0,4.0,1]\n" * 5)
