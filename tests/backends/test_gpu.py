"""The GPU back end against the processor's oracles: on a GPU, or else in Triton's interpreter."""

import os
import pickle
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from oracles import rbf
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs

import lp
from lp.neighbors.search import without_self
from lp.runtime.progress import Progress

torch = pytest.importorskip("torch")
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"
pytest.importorskip("triton")

from lp.backends.gpu import fused, graphs, passes, search  # noqa: E402

COMPILING = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}


@pytest.fixture(autouse=True, scope="module")
def numpy_cannot_read_tensors():
    """As on a GPU. The interpreter's tensors would otherwise hide a missing copy."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.Tensor, "__array__", lambda *_, **__: pytest.fail("not on the host"))
        yield


def problem(size=250, features=2):
    X, y = make_blobs(size, features, centers=3, center_box=(-4, 4), random_state=1)
    return X, lp.datasets.hide_labels(y, per_class=3)


def assert_same_fit(X, y, estimator=lp.LabelPropagation, **options):
    exact = estimator(**options | {"solver": "direct"}).fit(X, y)
    model = estimator(**options, device="cuda").fit(X, y)
    assert model.converged_
    assert_allclose(model.label_distributions_, exact.label_distributions_, rtol=0, atol=1e-6)
    return model


@pytest.mark.parametrize(
    ("size", "features", "columns", "far"),
    [
        (2, 1, 1, False),
        (300, 2, 11, False),
        (256, 3, 40, True),
        (257, 7, 11, True),
        (129, 20, 17, False),
        (300, 64, 11, False),
        (90, 150, 1, True),
    ],
)
def test_fused_product(size, features, columns, far):
    generator = np.random.default_rng(size)
    X, F = generator.normal(size=(size, features)) + 1e6 * far, generator.random((size, columns))
    graph, expected = graphs.Rbf(X, 1 / features, 1), rbf(X, features**0.5) @ F
    assert_allclose(graph.operator() @ F, expected, rtol=1e-9 if far else 1e-13)
    assert_allclose(graph.rough_operator() @ F, expected, rtol=1e-5)


def test_far_blocks_are_skipped_within_the_noise():
    X = np.linspace(0, 60, 800)[:, None]
    graph = graphs.Rbf(X, 1.0, 1)
    assert len(graph.operator().others.blocks) < len(graph.operator(complete=True).others.blocks)
    assert_allclose(graph.operator() @ np.ones(800), rbf(X, 1).sum(axis=1), rtol=graph.noise)


@pytest.mark.parametrize("features", [2, 9])
def test_sums_between_groups(features):
    X, groups = problem(150, features)[0], np.random.default_rng(0).choice([0, 0, 1, 3], 150)
    Z = np.eye(5)[groups]
    expected = Z.T @ rbf(X, 10**0.5) @ Z * (1 - np.eye(5))
    assert_allclose(fused.sum_by_group(X, 0.1, groups, 5), expected, rtol=1e-5)


@given(st.integers(12, 400), st.sampled_from([1, 2, 30]), st.integers(1, 11), st.booleans())
def test_search(size, features, count, ties):
    X = np.random.default_rng(size).normal(1e6, 3, (size, features))
    X = X.round() if ties else X
    with pytest.MonkeyPatch.context() as small:
        small.setattr(search, "_QUERIES", 8)
        small.setattr(search, "_NUMBERS", 1000)
        distances, rows = without_self(search.nearest(X, count + 1, Progress()))
    true = cdist(X, X) + np.diag(np.full(size, np.inf))
    assert_allclose(distances, np.sort(true, axis=1)[:, :count], atol=1e-6)
    assert_allclose(distances, np.take_along_axis(true, rows, 1), atol=1e-6)


@pytest.mark.parametrize("share", [0.01, 0.6])
def test_far_rows_spoil_no_neighbours_and_no_weights(share):
    X, y = problem()
    X[np.random.default_rng(0).random(len(X)) < share, 0] = 1e13
    distances = without_self(search.nearest(X, 6, Progress())).distances
    assert_allclose(distances, np.sort(cdist(X, X), axis=1)[:, 1:6], rtol=1e-9)
    with warnings.catch_warnings(action="ignore", category=lp.UnreachedWarning):
        assert_same_fit(X, y, kernel="rbf", bandwidth=2)


@pytest.mark.parametrize("estimator", [lp.LabelPropagation, lp.LabelSpreading])
@pytest.mark.parametrize("kernel", ["auto", "knn", "rbf"])
def test_fits(estimator, kernel):
    X, y = problem()
    options = {} if kernel == "auto" else {"bandwidth": 2}
    model = assert_same_fit(X, y, estimator, kernel=kernel, **options)
    assert model.n_iter_ > 1  # by steps on the device, and not by an elimination
    assert b"torch" not in pickle.dumps(model)
    assert (model.predict(X) == model.transduction_).all()


def test_many_features_many_points_and_given_weights():
    assert assert_same_fit(*problem(200, 20), kernel="rbf", bandwidth=10).n_iter_ > 1
    assert assert_same_fit(*problem(6000)).n_iter_ > 1
    X, y = problem(60)
    directed = rbf(X, 10**0.5) * np.random.default_rng(0).random((60, 60))
    for W in (directed, sp.csr_array(directed), rbf(X, 10**0.5)):
        assert_same_fit(W, y, kernel="precomputed")


def test_the_loop():
    X, y = problem(60)
    assert_same_fit(X, y, kernel="rbf", bandwidth=5, solver="iterate")
    runs = (lp.LabelPropagation("rbf", max_iter=3, device=d).steps(X, y) for d in ("cpu", "cuda"))
    assert_allclose(*map(list, runs), atol=1e-12)


def test_weak_ties_keep_the_tolerance():
    X, y = lp.datasets.load("Flame")
    assert_same_fit(X[::2], lp.datasets.hide_labels(y[::2], per_class=1), bandwidth=0.22)
    for bandwidth in (1e-40, 1e40):
        with warnings.catch_warnings(
            action="ignore", category=UserWarning
        ):  # unreached points, and overflow
            assert_same_fit(*problem(30), bandwidth=bandwidth)


def test_arrays_stay_on_the_device_between_steps(monkeypatch):
    X, y = problem(3000)
    sizes, get = [], passes.get
    monkeypatch.setattr(passes, "get", lambda array: sizes.append(len(array)) or get(array))
    model = lp.LabelPropagation(device="cuda").fit(X, y)
    assert sizes.count(len(X)) < 10 < model.n_iter_ / 3


def test_what_cannot_run_there_is_refused():
    X, y = problem(40, 300)
    with pytest.raises(ValueError, match="runs on the processor"):
        lp.LabelPropagation(device="cuda", solver="direct").fit(X, y)
    with pytest.raises(ValueError, match="dense features"):
        lp.LabelPropagation(device="cuda").fit(sp.csr_array(X * (X > 4)), y)


def test_the_benchmark_and_the_ladder_check_their_answers(tmp_path):
    from notebooks.benchmarks import gpu
    from notebooks.support import results, runner

    assert gpu._step(120, 2, 3)["Its method"] == "cuBLAS, stored"
    assert gpu._step(120, 64, 20, stored=False)["Its method"] == "in chunks"
    assert float(gpu._whole_fit(120, 2, 3)["lp's error"]) < 1e-6
    grid = {"sets": ["Flame"], "fraction": 0.5, "rounds": 1, "with_gpu": True}
    runner.execute({"ladder": grid}, Path(runner.__file__).parents[1], tmp_path)
    assert "| GPU, with copies of F |" in results.Results(tmp_path / "figures").documented("ladder")


@pytest.mark.parametrize("method", ["batches", "sketch", "lloyd"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_k_means_gives_the_processors_answer(method, dtype, labelprop):
    X = problem(5000, 9)[0].astype(dtype) + dtype(1e4) * (np.arange(5000) % 2)[:, None].astype(
        dtype
    )
    here, there = (
        lp.apps.kmeans.StreamingKMeans(6, method=method, batch_size=300, device=device).fit(X)
        for device in ("cpu", "cuda")
    )
    assert_allclose(there.cluster_centers_, here.cluster_centers_, rtol=1e-9)
    content = "\n".join(",".join(map(str, row)) for row in X[:900])
    options = ("-k", 6, "--method", method, "--batch-size", 100, "--device")
    here, there = (labelprop("cluster", content, *options, device) for device in ("cpu", "cuda"))
    assert there.out.splitlines()[:900] == here.out.splitlines()[:900] != []


@pytest.mark.parametrize("method", ["batches", "sketch", "lloyd"])
@pytest.mark.parametrize("value", [1e13, 1e30, 1e100])
def test_k_means_with_a_far_row(method, value):
    X, y = make_blobs(2000, 8, centers=5, random_state=0)
    X[1007, 3] = value
    y[1007] = 5
    model = lp.apps.kmeans.StreamingKMeans(6, method=method, batch_size=300, device="cuda")
    with pytest.warns(UserWarning, match="row 1007"):
        labels = model.fit_predict(X)
    assert len(set(zip(labels, y, strict=True))) == len(set(labels)) == 6


def test_no_gpu_is_an_error():
    code = "import lp; lp.LabelPropagation(device='cuda').fit([[0], [1]], [0, 1])"
    hidden = COMPILING | {"CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run([sys.executable, "-c", code], env=hidden, capture_output=True, text=True)
    assert 'RuntimeError: device="cuda" needs a GPU, but PyTorch' in done.stderr


COMPILE = """
import itertools, triton
from triton.backends.compiler import GPUTarget
from lp.backends.gpu import fused, kernels

for real, features in itertools.product(("fp32", "fp64"), (2, 64)):
    tiling = fused.tiling(double=real == "fp64", features=features)
    known = dict(FEATURES=features, BY_GEMM=features > 2, BLOCK=256, DIAGONAL=real == "fp64")
    known |= dict(COLUMNS=16, LANES=16 if real == "fp64" else 32)
    known |= {name.upper(): value for name, value in tiling._asdict().items()}
    options = dict(enable_fp_fusion=True, num_warps=tiling.warps, num_stages=tiling.stages)
    for kernel in (kernels.pack, kernels.multiply, kernels.sum_by_group):
        constants = {name: known[name] for name in kernel.arg_names if name in known}
        types = dict.fromkeys(("points", "lengths", "gamma", "F", "packed", "out"), f"*{real}")
        types |= {"points": "*fp16"} if (real, features) == ("fp32", 64) else {}
        types |= dict.fromkeys(("starts", "blocks", "edges"), "*i32") | {"order": "*i64"}
        types |= dict.fromkeys(constants, "constexpr")
        signature = {name: types.get(name, "i32") for name in kernel.arg_names}
        source = triton.compiler.ASTSource(kernel, signature, constants)
        assert triton.compile(source, GPUTarget("cuda", 90, 32), options).asm["cubin"]
"""


def test_the_kernels_compile_for_an_h100(tmp_path):
    """The interpreter accepts code that the compiler rejects."""
    environment = COMPILING | {"TRITON_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", COMPILE], env=environment, check=True)
