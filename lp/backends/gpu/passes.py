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


def dots(A: Tensor, B: Tensor) -> np.ndarray:
    return get((A * B).sum(0, keepdim=True))


def laplacian(WP: Tensor, P: Tensor, diagonal: Tensor) -> np.ndarray:
    WP.addcmul_(diagonal[:, None], P, value=-1).mul_(diagonal[:, None] > 0)
    return -dots(WP, P)


def advance(
    X: Tensor, R: Tensor, P: Tensor, change: Tensor, step: np.ndarray, scale: Tensor
) -> np.ndarray:
    lengths = put(step)
    X.addcmul_(P, lengths)
    R.addcmul_(change, lengths)
    return get((R * scale[:, None]).abs_().amax(0))


def redirect(P: Tensor, Z: Tensor, keep: np.ndarray) -> None:
    torch.addcmul(Z, P, put(keep), out=P)


def restrict(R: Tensor, groups: Tensor, count: int) -> Tensor:
    return R.new_zeros((count, R.shape[1])).index_add_(0, groups, R)


def prolong(R: Tensor, scale: Tensor, groups: Tensor, coarse: Tensor) -> Tensor:
    return coarse[groups].addcmul_(scale[:, None], R)
