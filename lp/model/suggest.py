"""Which points to label next."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse import csgraph

_STEPS = 4  # of a random walk: the size of a point's surroundings


def suggest(
    links: sp.csr_array, F: np.ndarray, labelled: np.ndarray, reached: np.ndarray, count: int
) -> np.ndarray:
    """`count` unlabelled nodes, most useful first. `links` joins each node to its neighbours.

    Each unreached group gets one, largest group first. After that the pick is the node with the
    most doubt around it, and each pick lowers the doubt in its surroundings.
    """
    links = links + links.T + sp.eye_array(len(F))
    walk = sp.diags_array(1 / links.sum(axis=1)) @ links

    def spread(values: np.ndarray, steps: int) -> np.ndarray:
        for _ in range(steps):
            values = walk @ values
        return values

    top = np.partition(F, -2, axis=1)
    margin = np.where(reached, top[:, -1] - top[:, -2], 0)
    doubt = np.where(labelled, 0, np.exp(-margin / (np.mean(margin[~labelled]) + 1e-300) * 1.5))
    score = spread(doubt, _STEPS) * links.sum(axis=1) ** 0.5 + 1e-12
    score[labelled] = -1

    lost = np.flatnonzero(~reached)
    groups = csgraph.connected_components(links[lost][:, lost])[1] if len(lost) else lost
    largest_first = list(np.argsort(-np.bincount(groups), kind="stable"))
    picks = np.empty(count, np.int64)
    for turn in range(count):
        among = (
            lost[groups == largest_first[turn]] if turn < len(largest_first) else np.arange(len(F))
        )
        picks[turn] = pick = among[score[among].argmax()]
        near = spread((np.arange(len(F)) == pick) * 1.0, 2 * _STEPS)
        score *= np.where(score > 0, 1 - 0.999 * (near / near.max()) ** 0.5, 1)
        score[pick] = -1
    return picks
