"""The GPU back end against plain PyTorch."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lp.backends.gpu import graphs, passes
from lp.runtime import timing
from lp.viz.demonstrations import random_labels
from notebooks.support import samples, style

from . import BLOBS, Rows

_CHUNK = 4096


def _waiting(call: Callable[..., Tensor], *args: Any) -> Tensor:
    result = call(*args)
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


def _step(size: int, features: int, alpha: float) -> dict[str, Any]:
    points = samples.blobs(size, features)[0]
    X, F = passes.put(points - points.mean(axis=0)), passes.put(random_labels(size, 10))
    exact, X, F = _in_chunks(X, alpha, F), X.float(), F.float()
    fused = graphs.Rbf(points, alpha**-2, 1).rough_operator()
    peer = _stored(X, alpha).matmul if features == 2 else partial(_in_chunks, X, alpha)
    steps = {"lp": partial(_waiting, fused.__matmul__, F), "peer": partial(_waiting, peer, F)}
    error = {
        name: float((step() - exact).abs().max() / exact.max()) for name, step in steps.items()
    }
    ours, theirs = timing.race(
        steps, lambda _: error["lp"] < 2e-5 and error["peer"] < 1e-3, 5
    ).values()
    return _row(
        f"Step, {size:,} points, {features}-D, α = {alpha}", ours["seconds"], error["lp"]
    ) | {
        "PyTorch": style.against(ours["seconds"], theirs["seconds"]),
        "Its method": "cuBLAS, stored" if features == 2 else "in chunks",
    }


def _row(work: str, seconds: float, error: float) -> dict[str, Any]:
    return {"Work": work, "lp": style.duration(seconds), "lp's error": f"{error:.0e}"}


def _system(points: np.ndarray, given: np.ndarray, alpha: float) -> tuple[Tensor, Tensor, Tensor]:
    """W_UU, the degrees and W_UL Y_L, in float64: float32 cannot reach 1e-6."""
    free = given == -1
    X, count = passes.put(np.vstack([points[free], points[~free]])), int(free.sum())
    W, Y = _weights(X, 0, count, alpha), passes.put(np.eye(10)[given[~free]])
    return W[:, :count], W.sum(1, keepdim=True), W[:, count:] @ Y


def _cholesky(*job: Any) -> Tensor:
    A, degree, B = _system(*job)
    A.neg_().diagonal().copy_(degree[:, 0])
    return torch.cholesky_solve(B, torch.linalg.cholesky(A))


def _loop(exact: Tensor, limit: float, *job: Any) -> Tensor:
    """Told the answer, so it stops as soon as it may; it gives up after `limit` seconds."""
    spent, (W, degree, B) = timing.seconds(partial(_system, *job))
    F = torch.full_like(B, 0.1)
    while spent < limit and (F - exact).abs().max() > 1e-6:
        seconds, F = timing.seconds(partial(_waiting, lambda F: (W @ F + B) / degree, F))
        spent += seconds
    return F


def _fit(X: np.ndarray, given: np.ndarray, alpha: float) -> np.ndarray:
    model = samples.fit(X, given, bandwidth=alpha, device="cuda")
    assert model.converged_
    return model.label_distributions_[given == -1]


def _whole_fit(size: int, features: int, alpha: float) -> dict[str, Any]:
    X, _, given = samples.blobs(size, features)
    exact = _cholesky(X, given, alpha)
    check = timing.close_to(expected := passes.get(exact), 1e-6)
    fits: dict[str, Any] = {
        "lp": partial(_fit, X, given, alpha),
        "Cholesky": lambda: passes.get(_cholesky(X, given, alpha)),
    }
    times = {name: t["seconds"] for name, t in timing.race(fits, check, 3).items()}
    seconds, F = timing.seconds(partial(_loop, exact, times["Cholesky"], X, given, alpha))
    times["the loop"] = seconds if check(passes.get(F)) else np.inf
    ours, error = times.pop("lp"), np.abs(fits["lp"]() - expected).max()
    return _row(f"Fit, {size:,} points, {features}-D, α = {alpha}", ours, error) | {
        "PyTorch": style.against(ours, min(times.values())),
        "Its method": min(times, key=times.__getitem__),
    }


def _largest(size: int, alpha: float) -> dict[str, Any]:
    X, _, given = samples.blobs(size, 2)
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    seconds = timing.seconds(partial(_fit, X, given, alpha))[0]
    return {
        "Work": f"Fit, {size:,} points, 2-D, α = {alpha}",
        "lp": style.duration(seconds),
        "GPU memory": f"{torch.cuda.max_memory_reserved() / 1e9:.2f} GB",
    }


def rows() -> Rows:
    jobs: list[Any] = [(_step, size, *blobs) for size in (32_000, 100_000) for blobs in BLOBS]
    jobs += [(_whole_fit, 50_000, *blobs) for blobs in BLOBS]
    for measure, *job in [*jobs, (_largest, 1_000_000, 0.5), (_largest, 1_000_000, 3)]:
        try:
            yield measure(*job)
        except torch.OutOfMemoryError:
            yield {"Work": f"{job[0]:,} points, α = {job[-1]}", "PyTorch": "out of memory"}
