"""`lp.operators.passes` on the GPU. Only a few numbers for each column come back in a step."""

import numpy as np
import torch
import triton
from torch import Tensor

INTERPRETED = triton.knobs.runtime.interpret  # TRITON_INTERPRET=1: for tests, with no GPU
DEVICE = "cpu" if INTERPRETED else "cuda"


def put(array: np.ndarray) -> Tensor:
    return torch.tensor(np.ascontiguousarray(array), device=DEVICE)


def get(array: Tensor) -> np.ndarray:
    return array.cpu().numpy()


def widen(product: Tensor) -> Tensor:
    return product.double()


class DeviceOperator:
    """`op @ F` for a tensor, or for a NumPy array, which travels there and back."""

    shape: tuple[int, ...]

    def __matmul__(self, F: Tensor | np.ndarray) -> Tensor | np.ndarray:
        if isinstance(F, Tensor):
            return self.multiply(F)
        return get(self.multiply(put(F.reshape(len(F), -1)))).reshape(-1, *F.shape[1:])

    def multiply(self, F: Tensor) -> Tensor:
        raise NotImplementedError


class Stored(DeviceOperator):
    """A dense or CSR tensor: the product is cuBLAS's or cuSPARSE's."""

    def __init__(self, M: Tensor) -> None:
        self.M = M
        self.shape = tuple(M.shape)

    def multiply(self, F: Tensor) -> Tensor:
        return self.M @ F.to(self.M.dtype)


def dense(M: np.ndarray, threads: int = 1) -> Stored:
    return Stored(put(M))


class _GroupSums(DeviceOperator):
    def __init__(self, groups: np.ndarray, count: int) -> None:
        self.groups = put(groups)
        self.shape = (count, len(groups))

    def multiply(self, F: Tensor) -> Tensor:
        return F.new_zeros((self.shape[0], F.shape[1])).index_add_(0, self.groups, F)


def group_sums(groups: np.ndarray, count: int) -> DeviceOperator:
    return _GroupSums(groups, count)


def no_direction(R: Tensor, *, rounded: bool) -> Tensor:
    """Never rounded, because cuSPARSE takes one precision."""
    return torch.zeros_like(R)


def dots(A: Tensor, B: Tensor) -> np.ndarray:
    return get((A * B).sum(0, keepdim=True))


def curvature(P: Tensor, WP: Tensor, diagonal: Tensor) -> np.ndarray:
    return -dots(P, WP.addcmul(diagonal[:, None], P, value=-1))


def advance(
    X: Tensor, R: Tensor, P: Tensor, WP: Tensor, step: np.ndarray, diagonal: Tensor, scale: Tensor
) -> tuple[np.ndarray, np.ndarray]:
    lengths = put(step)
    X.addcmul_(P, lengths)
    R.addcmul_(WP.addcmul(diagonal[:, None], P, value=-1).mul_(scale[:, None] > 0), lengths)
    scaled = R * scale[:, None]
    return dots(scaled, R), get(scaled.abs_().amax(0, keepdim=True))


def prolong(R: Tensor, scale: Tensor, groups: Tensor, coarse: Tensor) -> Tensor:
    return coarse[groups].addcmul_(scale[:, None], R)


def redirect(
    P: Tensor,
    R: Tensor,
    scale: Tensor,
    groups: Tensor,
    coarse: Tensor,
    keep: np.ndarray,
    unit: np.ndarray,
) -> None:
    Z = prolong(R, scale, groups, coarse).mul_(scale[:, None] > 0)
    P.mul_(put(keep)).addcmul_(Z, put(unit))
