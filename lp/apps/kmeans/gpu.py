"""Batches on the GPU. One stream copies from pinned buffers while another assigns."""

import numpy as np
import torch
from torch import Tensor

from lp.backends.gpu.passes import INTERPRETED, get, put
from lp.neighbors.centres import Points

_NUMBERS = 1 << 25  # in one array of scores, which bounds the memory


class DevicePoints(Points):
    def __init__(self, X: np.ndarray, threads: int, rows: Tensor, copied: torch.cuda.Event) -> None:
        super().__init__(X, threads)
        self.rows = rows
        self.copied = copied

    def nearest(self, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.copied is not None:
            self.copied.wait()  # the computing stream waits, and the host does not
        C = put(centres)
        origin = put(self.origin)
        parts = self.rows.split(max(1, _NUMBERS // max(C.shape)))
        found = torch.cat([_nearest(part, C, origin) for part in parts], 1)
        labels, squared, unsure = get(found)
        labels = labels.astype(np.int32)
        again = np.flatnonzero(unsure)
        if len(again):
            labels[again], squared[again] = Points(self.X[again], self.threads).nearest(centres)
        return labels, squared


def _nearest(rows: Tensor, C: Tensor, origin: Tensor) -> Tensor:
    """(3, rows): each row's label, squared distance, and whether another centre is within
    rounding error. They are stacked so that one copy brings them to the host."""
    X = rows - origin
    centred = C - origin
    scores = torch.addmm(centred.square().sum(1), X, centred.T, alpha=-2)
    least, labels = scores.min(1)
    squared = (rows - C[labels]).square_().sum(1)
    doubt = (X.square_().sum(1) + squared) * (2e-15 * (C.shape[1] + 4))
    unsure = (scores <= (least + doubt)[:, None]).sum(1) > 1
    return torch.stack([labels, squared, unsure])


class Copier:
    """Starts a batch's copy, and returns at once."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        if not INTERPRETED:
            self.copying = torch.cuda.Stream()
            self.computing = torch.cuda.current_stream()

    def __call__(self, X: np.ndarray) -> DevicePoints:
        if INTERPRETED:
            return DevicePoints(X, self.threads, put(X), None)
        with torch.cuda.stream(self.copying):
            # PyTorch keeps a pool of pinned buffers, and reuses one only when its copy has ended.
            pinned = torch.empty(X.shape, dtype=getattr(torch, X.dtype.name), pin_memory=True)
            pinned.numpy()[:] = X
            rows = pinned.to("cuda", non_blocking=True)
            rows.record_stream(self.computing)
            return DevicePoints(X, self.threads, rows, self.copying.record_event())
