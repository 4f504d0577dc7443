"""Which points to label next."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse import csgraph

from lp.runtime.compiler import jit

_STEPS = 4  # of a random walk: the size of a point's surroundings
_LARGE = 10_000  # nodes; on more, a pick's surroundings are found without visiting them all
_FOLLOWED = 256  # about how many nodes each step then goes on from


def suggest(
    links: sp.csr_array, F: np.ndarray, labelled: np.ndarray, reached: np.ndarray, count: int
) -> np.ndarray:
    """`count` unlabelled nodes, most useful first. `links` is symmetric, and joins neighbours.

    Each unreached group gets one, largest group first. After that the pick is the node with the
    most doubt around it, and each pick lowers the doubt in its surroundings.
    """
    walk = _Walk(links)
    top = np.partition(F, -2, axis=1)
    margin = np.where(reached, top[:, -1] - top[:, -2], 0)
    doubt = np.where(labelled, 0, np.exp(-margin / (np.mean(margin[~labelled]) + 1e-300) * 1.5))
    score = walk.spread(doubt, _STEPS) * walk.degrees**0.5 + 1e-12
    score[labelled] = -1

    lost = np.flatnonzero(~reached)
    groups = csgraph.connected_components(links[lost][:, lost])[1] if len(lost) else lost
    largest_first = np.argsort(-np.bincount(groups), kind="stable")
    picks = np.empty(count, np.int64)
    for turn in range(count):
        if turn < len(largest_first):
            among = lost[groups == largest_first[turn]]
            pick = among[score[among].argmax()]
        else:
            pick = score.argmax()
        nodes, near = walk.surroundings(pick, 2 * _STEPS)
        score[nodes] *= np.where(score[nodes] > 0, 1 - 0.999 * (near / near.max()) ** 0.5, 1)
        score[pick] = -1
        picks[turn] = pick
    return picks


class _Walk:
    """A random walk that stays put half as often as it takes any one link."""

    def __init__(self, links: sp.csr_array) -> None:
        weights = links.data.astype(float)  # the matrix's own `astype` would also sort each row
        self.links = sp.csr_array((weights, links.indices, links.indptr), links.shape)
        self.degrees = self.links @ np.ones(links.shape[0]) + 0.5
        self._sums = np.zeros(links.shape[0])
        self._nodes = np.empty(links.shape[0] + 1, np.int64)

    def spread(self, values: np.ndarray, steps: int) -> np.ndarray:
        """For each node, the mean value at the end of a walk from it."""
        for _ in range(steps):
            values = (self.links @ values + 0.5 * values) / self.degrees
        return values

    def surroundings(self, node: int, steps: int) -> tuple[np.ndarray, np.ndarray]:
        """Nodes, and the chance that a walk from each ends at `node`."""
        size = len(self.degrees)
        if size <= _LARGE:
            return np.arange(size), self.spread(1.0 * (np.arange(size) == node), steps)
        nodes = np.array([node])
        chances = np.ones(1)
        edges = self.links.indptr, self.links.indices, self.links.data
        for _ in range(steps):
            if len(nodes) > _FOLLOWED:
                likeliest = np.argpartition(chances, -_FOLLOWED)[-_FOLLOWED:]
                nodes = nodes[likeliest]
                chances = chances[likeliest]
            found = _push(*edges, nodes, chances, self._sums, self._nodes)
            nodes = self._nodes[:found].copy()
            chances = self._sums[nodes] / self.degrees[nodes]
            self._sums[nodes] = 0
        return nodes, chances


@jit
def _push(
    starts: np.ndarray,
    ends: np.ndarray,
    weights: np.ndarray,
    nodes: np.ndarray,
    values: np.ndarray,
    sums: np.ndarray,
    touched: np.ndarray,
) -> int:
    """Add the nodes' positive values to their neighbours' `sums`. List those, and count them."""
    count = len(nodes)
    for k in range(count):
        touched[k] = nodes[k]
        sums[nodes[k]] = 0.5 * values[k]
    for k in range(len(nodes)):
        for e in range(starts[nodes[k]], starts[nodes[k] + 1]):
            if weights[e] > 0:
                touched[count] = ends[e]
                count += sums[ends[e]] == 0
                sums[ends[e]] += weights[e] * values[k]
    return count
