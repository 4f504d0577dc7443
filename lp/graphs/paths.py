"""Paths in a sparse matrix, and whether its edges run both ways."""

import numpy as np
import scipy.sparse as sp

from lp.runtime.compiler import jit
from lp.runtime.tiers import LOOP_CELLS, tiered


def hops_from(W: sp.csr_array, sources: np.ndarray) -> np.ndarray:
    """The fewest edges from any node in the mask `sources` to each node, or -1.

    SciPy's searches take several times as long: they copy the matrix, or keep a heap.
    """
    hops = sources.astype(np.int32) - 1
    unseen = ~sources
    level = np.flatnonzero(sources)
    queue = np.concatenate([level, np.empty(len(hops) + 1 - len(level), np.int64)])
    first = 0
    last = len(level)
    while first < last:
        queue[first:last].sort()  # rows that are read in order come from memory sooner
        first, last = _search(W.indptr, W.indices, hops, unseen, queue, first, last)
    return hops


@tiered(LOOP_CELLS)
def _search(
    starts: np.ndarray,
    ends: np.ndarray,
    hops: np.ndarray,
    unseen: np.ndarray,
    queue: np.ndarray,
    first: int,
    last: int,
) -> tuple[int, int]:
    """Search from queue[first:last], until the next level is empty or worth sorting."""
    while True:
        end = last
        for i in queue[first:last]:
            for e in range(starts[i], starts[i + 1]):
                queue[end] = ends[e]  # kept only if it is new, with no branch to mispredict
                end += int(unseen[ends[e]])
                unseen[ends[e]] = False
        depth = hops[queue[first]] + 1
        for i in queue[last:end]:
            hops[i] = depth
        first = last
        last = end
        if not 0 < last - first < 1000:
            return first, last


def mirrors_itself(W: sp.csr_array) -> bool:
    """Whether W equals its transpose, bit for bit. Transposing would take ten times as long.

    The answer compares sums of 64-bit hashes, so it is wrongly yes once in 10^19 matrices.
    """
    return bool(_hash_difference(W.indptr, W.indices, W.data.view(np.uint64)) == 0)


@tiered(LOOP_CELLS // 2)
def _hash_difference(starts: np.ndarray, ends: np.ndarray, bits: np.ndarray) -> np.uint64:
    """The sum of the entries' hashes above the diagonal, minus that below it."""
    total = np.uint64(0)
    for i in range(len(starts) - 1):
        for e in range(starts[i], starts[i + 1]):
            j = int(ends[e])
            hashed = _mixed(_mixed(np.uint64(min(i, j) << 32 | max(i, j))) ^ bits[e])
            total += hashed * np.uint64(np.int64(i < j) - np.int64(j < i))
    return total


@jit
def _mixed(bits: np.uint64) -> np.uint64:
    """The last step of the generator SplitMix64: each bit in changes half of the bits out."""
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)
