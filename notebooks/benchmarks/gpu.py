"""The GPU back end against plain PyTorch."""

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from lp.backends.gpu import graphs, passes
from lp.runtime import timing
from lp.viz.demonstrations import random_labels
from notebooks.support import samples, style

from . import BLOBS, Row, Rows

_CHUNK = 4096
_STEP_SIZES = (32_000, 100_000)
_STEP_ERROR = 2e-5  # of the largest entry of W F, for lp and its peers alike


def _waiting(step: Callable[[], Tensor]) -> Tensor:
    """A GPU call returns before its work is done, so a timing must wait for it."""
    result = step()
    if result.is_cuda:
        torch.cuda.synchronize()
    return result


def _weights(X: Tensor, first: int, last: int, alpha: float) -> Tensor:
    W = torch.cdist(X[first:last], X).square_().mul_(-(alpha**-2)).exp_()
    W.diagonal(first).zero_()
    return W


def _stored(X: Tensor, alpha: float) -> Tensor:
    """W, rounded to float32."""
    W = X.new_empty((len(X), len(X)), dtype=torch.float32)
    for first in range(0, len(X), _CHUNK):
        W[first : first + _CHUNK] = _weights(X, first, first + _CHUNK, alpha)
    return W


def _in_chunks(X: Tensor, alpha: float, F: Tensor) -> Tensor:
    return torch.cat([_weights(X, i, i + _CHUNK, alpha) @ F for i in range(0, len(X), _CHUNK)])


class _Outcome(NamedTuple):
    method: str
    seconds: float
    error: float


def _row(work: str, ours: _Outcome, peer: _Outcome) -> Row:
    return {
        "Work": work,
        "lp": style.duration(ours.seconds),
        "lp's error": f"{ours.error:.0e}",
        "PyTorch": style.against(ours.seconds, peer.seconds),
        "Its error": f"{peer.error:.0e}",
        "Its method": peer.method,
    }


def _cublas_forms(W: Tensor, F: Tensor) -> dict[str, Callable[[], Tensor]]:
    """W F in each layout, as W is symmetric. Copies of F are made beforehand, and not timed."""
    classes = F.shape[1]

    def on_left(matrix: Tensor, operand: Tensor) -> Tensor:
        return (matrix @ operand)[:, :classes]

    def on_right(matrix: Tensor, operand: Tensor) -> Tensor:
        return (operand.T @ matrix).T[:, :classes]

    padded = torch.nn.functional.pad(F, (0, -classes % 16))
    operands = [F, padded, F.T.contiguous().T, padded.T.contiguous().T]
    forms = product((on_left, on_right), (W, W.T), operands)
    return {f"form {number}": partial(*form) for number, form in enumerate(forms)}


def _step(size: int, features: int, alpha: float, *, stored: bool = True) -> Row:
    points, _, _ = samples.blobs(size, features)
    X = passes.put(points - points.mean(axis=0))
    F = passes.put(random_labels(size, 10))
    exact = _in_chunks(X, alpha, F)
    F = F.float()
    torch.cuda.empty_cache()
    if stored:
        peers = _cublas_forms(_stored(X, alpha), F)
    else:
        peers = {"chunks": partial(_in_chunks, X.float(), alpha, F)}
    fused = graphs.Rbf(points, alpha**-2, 1).rough_operator()
    steps = peers | {"lp": partial(fused.__matmul__, F)}

    def error(result: Tensor) -> float:
        return float((result - exact).abs().max() / exact.max())

    waiting = {name: partial(_waiting, step) for name, step in steps.items()}
    times = timing.race(waiting, lambda result: error(result) < _STEP_ERROR, 5)
    best = min(peers, key=lambda name: times[name]["seconds"])
    row = _row(
        f"Step, {size:,} points, {features}-D, α = {alpha}",
        _Outcome("lp", times["lp"]["seconds"], error(steps["lp"]())),
        _Outcome(
            "cuBLAS, stored" if stored else "in chunks",
            times[best]["seconds"],
            error(steps[best]()),
        ),
    )
    return row | {"Note": f"lp makes {fused.share:.0%} of W"}


def _system(points: np.ndarray, given: np.ndarray, alpha: float) -> tuple[Tensor, Tensor, Tensor]:
    """W_UU, the degrees and W_UL Y_L, in float64: float32 cannot reach 1e-6."""
    free = given == -1
    count = int(free.sum())
    X = passes.put(np.vstack([points[free], points[~free]]))
    Y = passes.put(np.eye(10)[given[~free]])
    W = _weights(X, 0, count, alpha)
    return W[:, :count], W.sum(1, keepdim=True), W[:, count:] @ Y


def _cholesky(points: np.ndarray, given: np.ndarray, alpha: float) -> Tensor:
    A, degree, B = _system(points, given, alpha)
    A.neg_().diagonal().copy_(degree[:, 0])
    return torch.cholesky_solve(B, torch.linalg.cholesky(A))


def _loop(
    points: np.ndarray, given: np.ndarray, alpha: float, exact: Tensor, limit: float
) -> Tensor:
    """Step until F is within 1e-6 of `exact`, or `limit` seconds are spent."""
    spent, (W, degree, B) = timing.seconds(partial(_system, points, given, alpha))

    def step(F: Tensor) -> Tensor:
        return (W @ F + B) / degree

    F = torch.full_like(B, 0.1)
    while spent < limit and (F - exact).abs().max() > 1e-6:
        seconds, F = timing.seconds(partial(_waiting, partial(step, F)))
        spent += seconds
    return F


def _fit(X: np.ndarray, given: np.ndarray, alpha: float) -> np.ndarray:
    model = samples.fit(X, given, bandwidth=alpha, device="cuda")
    assert model.converged_
    return model.label_distributions_[given == -1]


def _whole_fit(size: int, features: int, alpha: float) -> Row:
    X, _, given = samples.blobs(size, features)
    exact = _cholesky(X, given, alpha)
    expected = passes.get(exact)
    check = timing.close_to(expected, 1e-6)
    fits = {
        "lp": lambda: _fit(X, given, alpha),
        "Cholesky": lambda: passes.get(_cholesky(X, given, alpha)),
    }
    times = timing.race(fits, check, 3)
    ours, peer = (
        _Outcome(name, times[name]["seconds"], np.abs(fit() - expected).max())
        for name, fit in fits.items()
    )
    seconds, F = timing.seconds(partial(_loop, X, given, alpha, exact, peer.seconds))
    if check(passes.get(F)) and seconds < peer.seconds:
        peer = _Outcome("the loop", seconds, float((F - exact).abs().max()))
    return _row(f"Fit, {size:,} points, {features}-D, α = {alpha}", ours, peer)


def _residual(points: np.ndarray, given: np.ndarray, F: np.ndarray, alpha: float) -> float:
    """How far the first unlabelled rows of F are from the mean of their neighbours."""
    count = min(256, len(points))
    W = _weights(passes.put(points), 0, count, alpha)
    means = passes.get(W @ passes.put(F) / W.sum(1, keepdim=True))
    return np.abs(means - F[:count])[given[:count] == -1].max()


def _largest(size: int, features: int, alpha: float) -> Row:
    X, _, given = samples.blobs(size, features)
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    seconds, model = timing.seconds(partial(samples.fit, X, given, bandwidth=alpha, device="cuda"))
    memory = torch.cuda.max_memory_reserved()
    assert model.converged_
    assert _residual(X, given, model.label_distributions_, alpha) < 2e-6
    return {
        "Work": f"Fit, {size:,} points, {features}-D, α = {alpha}",
        "lp": style.duration(seconds),
        "Note": f"{model.n_iter_} steps, {memory / 1e9:.1f} GB",
    }


def rows() -> Rows:
    jobs: list[tuple[Callable[[int, int, float], Row], int, int, float]] = []
    jobs += [(_step, size, *blobs) for size in _STEP_SIZES for blobs in BLOBS]
    jobs += [(partial(_step, stored=False), size, *BLOBS[-1]) for size in _STEP_SIZES]
    jobs += [(_whole_fit, 50_000, *blobs) for blobs in BLOBS]
    jobs += [(_largest, 1_000_000, 2, alpha) for alpha in (0.5, 3)]
    for measure, size, features, alpha in jobs:
        try:
            yield measure(size, features, alpha)
        except torch.OutOfMemoryError:
            yield {"Work": f"{size:,} points, α = {alpha}", "PyTorch": "out of memory"}
