import os
import subprocess
import sys

import numba
import numpy as np
import oracles
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from lp.gemm import tuning
from lp.kernels import BACKENDS, prepare, weights
from lp.operators import rows
from lp.operators.matrix_free import RbfTiles
from lp.operators.sparse import Sparse
from lp.runtime import machine

DTYPES = (np.float32, np.float64)


def assert_product(op, M, F):
    result = op @ F
    assert result.dtype == M.dtype
    exact = np.einsum("ij,j...->i...", M.astype(np.longdouble), F.astype(np.longdouble))
    assert_allclose(
        result, exact.astype(float), rtol=0, atol=40 * np.finfo(M.dtype).eps * max(1, len(F))
    )


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("backend", BACKENDS)
def test_every_rung_multiplies(backend, dtype):
    generator = np.random.default_rng(0)
    M = generator.normal(size=(67, 45)).astype(dtype)
    op = prepare(M, backend, threads=2, block_size=16, rows_per_task=9)
    assert (op.shape, op.block_size, op.rows_per_task) == (M.shape, 16, 9)
    for shape in ((45, 7), (45,), (45, 7), (45, 0)):
        assert_product(op, M, generator.normal(size=shape).astype(dtype))


@given(
    shape=st.tuples(st.integers(0, 300), st.integers(0, 300), st.integers(1, 40)),
    backend=st.sampled_from([name for name in BACKENDS if name not in ("python", "processes")]),
    dtype=st.sampled_from(DTYPES),
    block_size=st.none() | st.integers(1, 400),
    rows_per_task=st.none() | st.integers(1, 400),
    threads=st.integers(1, 5),
)
def test_shape_and_tuning_do_not_change_the_product(
    shape, backend, dtype, block_size, rows_per_task, threads
):
    generator = np.random.default_rng(shape)
    M, F = (generator.normal(size=size).astype(dtype) for size in (shape[:2], shape[1:]))
    op = prepare(np.asfortranarray(M), backend, threads, False, block_size, rows_per_task)
    assert_product(op, M, F[:, ::-1])


@given(st.integers(1, 500), st.integers(1, 33), st.sampled_from(DTYPES), st.integers(1, 3))
def test_symmetric_product(size, columns, dtype, threads):
    generator = np.random.default_rng(size)
    W, F = (generator.normal(size=(size, n)).astype(dtype) for n in (size, columns))
    W = W + W.T
    assert_product(prepare(W, threads=threads, symmetric=True), W, F)


@pytest.mark.parametrize("weights", [np.float64, np.float32])
@pytest.mark.parametrize("operand", [np.float64, np.float32])
def test_sparse_product_at_every_width(weights, operand):
    W = sp.random_array((30, 40), density=0.2, format="csr", rng=0)
    for columns in range(1, 70):
        F = np.random.default_rng(columns).random((40, columns)).astype(operand)
        product = Sparse(W, weights, 1) @ F
        assert product.dtype == weights
        assert_allclose(product, W @ F.astype(float), rtol=20 * np.finfo(weights).eps)


@given(st.integers(1, 2500), st.integers(1, 20))
def test_sparse_product(size, columns):
    W = sp.random_array((size, size), density=min(1, 5 / size), format="csr", rng=size)
    F = np.random.default_rng(size).random((size, columns))
    assert_allclose(Sparse(W, float, 2) @ F, W @ F)


def test_wide_product_spans_several_cache_blocks():
    generator = np.random.default_rng(1)
    M, F = generator.random((130, 700)), generator.random((700, 530))
    assert_allclose(prepare(M) @ F, M @ F)


def test_nan_is_kept_in_its_own_row():
    M = np.ones((20, 20))
    M[3, 19] = np.nan
    assert np.flatnonzero(np.isnan(prepare(M) @ np.ones(20))).tolist() == [3]


def test_subnormals_work_again_after_a_kernel():
    prepare(np.ones((9, 9))) @ np.ones(9)
    assert np.float64(1e-310) * 2 > 0


@pytest.mark.parametrize("rung", weights.RUNGS)
@pytest.mark.parametrize("features", [1, 2, 9])
def test_every_weights_rung(rung, features):
    X = np.random.default_rng(features).normal(1e6, 2, (110, features))
    assert_allclose(weights.RUNGS[rung](X, 1 / 9, 2), oracles.rbf(X, 3), rtol=1e-12)


def test_exp_keeps_its_relative_accuracy_down_to_underflow():
    X = np.sqrt(np.linspace(0, 720, 500))[:, None]
    row = RbfTiles(X, 1.0, np.arange(500), 1).operator(np.float64, 0) @ np.eye(500)[0]
    exponents = X[1:, 0] ** 2
    assert_allclose(row[1:], np.where(exponents < 708, np.exp(-exponents), 0), rtol=2e-15)


@pytest.mark.parametrize(
    ("dtype", "skipped", "error"), [(np.float64, 1e-14, 1e-13), (np.float32, 1e-6, 1e-4)]
)
def test_skipped_tiles_hold_no_more_weight_than_promised(dtype, skipped, error):
    generator = np.random.default_rng(2)
    X = np.column_stack([generator.random(1500) * 60, generator.random(1500)])
    op = RbfTiles(X, 1.0, np.argsort(X[:, 0]), 2).operator(dtype, skipped)
    W, F = oracles.rbf(X, 1), generator.random((1500, 3))
    assert len(op.pairs) < 16 * 17 / 4
    for product in (op, op.stored()):
        assert (abs(product @ F - W @ F) / W.sum(axis=1)[:, None]).max() < error
    Z = np.eye(4)[groups := generator.integers(0, 4, 1500)]
    assert_allclose(op.sum_by_group(groups, 4), Z.T @ W @ Z, rtol=error)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"backend": "fast"}, "unknown backend"),
        ({"threads": 0}, "threads must be"),
        ({"block_size": 1.5}, "block_size must be"),
        ({"symmetric": True}, "transpose"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        prepare(np.arange(4).reshape(2, 2), **options)


@rows.on_rows
def _formula(out, largest, number, a, x):
    out += a * x - number
    largest.raise_to_size_of(number * x)


@numba.njit
def _on_middle_rows(out, a, x):
    _formula(((out, 1), (out, 2), a[0, 0], (a, 1), (x, 1)))


@pytest.mark.parametrize("columns", range(1, 20))
def test_row_formulas_touch_their_rows_alone(columns):
    out, a, x = np.random.default_rng(columns).normal(size=(3, 4, columns))
    x = x.astype(np.float32)
    expected = out.copy()
    expected[1] += a[1] * x[1] - a[0, 0]
    expected[2] = np.maximum(out[2], abs(a[0, 0] * x[1].astype(float)))
    _on_middle_rows(out, a, x)
    np.testing.assert_allclose(out, expected, atol=1e-14)


def test_mismatched_operand_is_refused():
    with pytest.raises(ValueError, match="cannot multiply"):
        prepare(np.ones((3, 4))) @ np.ones((3, 2))


def test_defaults_follow_the_machine(monkeypatch):
    usual = tuning.block_size(float)
    monkeypatch.setattr(tuning, "caches", lambda: machine.Caches(l1=4 * machine.caches().l1))
    assert tuning.block_size(float) > 3 * usual
    assert tuning.rows_per_task(2000, 16, float) < tuning.rows_per_task(2000, 2, float)


OTHER_PROCESSOR = """
import numpy as np
from lp.kernels import prepare
from lp.runtime import machine
from lp import LabelPropagation
X = np.random.default_rng(0).random((250, 9))
W = np.exp(-((X[:, None] - X) ** 2).sum(axis=2))
for symmetric in (False, True):
    assert np.allclose(prepare(W, symmetric=symmetric) @ W[:, :13], W @ W[:, :13])
    assert np.allclose(prepare(np.float32(W), symmetric=symmetric) @ X, W @ X)
y = np.r_[0, 1, [-1] * 248]
for solver in ("direct", "cg"):
    F = LabelPropagation("rbf", bandwidth=1, solver=solver).fit(X, y).label_distributions_
    assert np.allclose((W @ F / W.sum(axis=1)[:, None])[2:], F[2:])
"""


@pytest.mark.parametrize("registers", [("AVX-512", 64, 32), ("NEON", 16, 32), ("128-bit", 16, 16)])
def test_other_register_files(registers, tmp_path):
    """LLVM splits vectors that are too wide, so any machine can run any tile shape."""
    code = f"""
import importlib.util, sys
spec = importlib.util.spec_from_file_location("lp.runtime.machine", {machine.__file__!r})
sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
spec.loader.exec_module(module)
module.registers = lambda: module.Registers{registers}
{OTHER_PROCESSOR}
from lp.runtime.vectors import VECTOR_BYTES
assert VECTOR_BYTES == {registers[1]}
"""
    generic = {"NUMBA_CPU_NAME": "generic"} if registers[0] == "128-bit" else {}
    environment = os.environ | generic | {"NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)
