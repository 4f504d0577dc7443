"""The GPU back end against plain PyTorch."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

from lp.backends.gpu import graphs, passes
from lp.runtime import timing
from lp.viz.demonstrations import random_labels
from notebooks.support import samples, style

from . import BLOBS, Row, Rows

_CHUNK = 4096


def _waiting(step: Callable[[Tensor], Tensor], F: Tensor) -> Tensor:
    """A GPU call returns before its work is done, so a timing must wait for it."""
    result = step(F)
    if result.is_cuda:
        torch.cuda.synchronize()
    return result


def _weights(X: Tensor, first: int, last: int, alpha: float) -> Tensor:
    W = torch.cdist(X[first:last], X).square_().mul_(-(alpha**-2)).exp_()
    W.diagonal(first).zero_()
    return W


def _stored(X: Tensor, alpha: float) -> Tensor:
    W = X.new_empty((len(X), len(X)))
    for first in range(0, len(X), _CHUNK):
        W[first : first + _CHUNK] = _weights(X, first, first + _CHUNK, alpha)
    return W


def _in_chunks(X: Tensor, alpha: float, F: Tensor) -> Tensor:
    return torch.cat([_weights(X, i, i + _CHUNK, alpha) @ F for i in range(0, len(X), _CHUNK)])


def _row(work: str, seconds: float, error: float, peer: str, peer_seconds: float) -> Row:
    return {
        "Work": work,
        "lp": style.duration(seconds),
        "lp's error": f"{error:.0e}",
        "PyTorch": style.against(seconds, peer_seconds),
        "Its method": peer,
    }


def _step(size: int, features: int, alpha: float) -> Row:
    points, _, _ = samples.blobs(size, features)
    X = passes.put(points - points.mean(axis=0))
    F = passes.put(random_labels(size, 10))
    exact = _in_chunks(X, alpha, F)
    X = X.float()
    F = F.float()
    fused = graphs.Rbf(points, alpha**-2, 1).rough_operator()
    if features == 2:
        method = "cuBLAS, stored"
        peer = _stored(X, alpha).matmul
    else:
        method = "in chunks"
        peer = partial(_in_chunks, X, alpha)
    steps = {"lp": partial(_waiting, fused.__matmul__, F), "peer": partial(_waiting, peer, F)}
    error = {name: float((run() - exact).abs().max() / exact.max()) for name, run in steps.items()}
    times = timing.race(steps, lambda _: error["lp"] < 2e-5 and error["peer"] < 1e-3, 5)
    work = f"Step, {size:,} points, {features}-D, α = {alpha}"
    return _row(work, times["lp"]["seconds"], error["lp"], method, times["peer"]["seconds"])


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
    F = torch.full_like(B, 0.1)
    while spent < limit and (F - exact).abs().max() > 1e-6:
        seconds, F = timing.seconds(partial(_waiting, lambda F: (W @ F + B) / degree, F))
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
    peers = {"Cholesky": times["Cholesky"]["seconds"]}
    seconds, F = timing.seconds(partial(_loop, X, given, alpha, exact, peers["Cholesky"]))
    if check(passes.get(F)):
        peers["the loop"] = seconds
    quicker = min(peers, key=lambda name: peers[name])
    error = np.abs(_fit(X, given, alpha) - expected).max()
    work = f"Fit, {size:,} points, {features}-D, α = {alpha}"
    return _row(work, times["lp"]["seconds"], error, quicker, peers[quicker])


def _largest(size: int, features: int, alpha: float) -> Row:
    X, _, given = samples.blobs(size, features)
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    seconds = timing.seconds(partial(_fit, X, given, alpha))[0]
    return {
        "Work": f"Fit, {size:,} points, {features}-D, α = {alpha}",
        "lp": style.duration(seconds),
        "GPU memory": f"{torch.cuda.max_memory_reserved() / 1e9:.2f} GB",
    }


def rows() -> Rows:
    jobs: list[tuple[Callable[[int, int, float], Row], int, int, float]] = []
    jobs += [(_step, size, *blobs) for size in (32_000, 100_000) for blobs in BLOBS]
    jobs += [(_whole_fit, 50_000, *blobs) for blobs in BLOBS]
    jobs += [(_largest, 1_000_000, 2, alpha) for alpha in (0.5, 3)]
    for measure, size, features, alpha in jobs:
        try:
            yield measure(size, features, alpha)
        except torch.OutOfMemoryError:
            yield {"Work": f"{size:,} points, α = {alpha}", "PyTorch": "out of memory"}
