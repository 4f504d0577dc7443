"""One item's weights: coordinate descent on the Gram matrix G = A^T A.

The gradient of the objective in w_k is -(G_jk - (G w)_k - l1 - l2 w_k). As G and w are not
negative, only an item with G_jk > l1 can get weight. These are the candidates. The few with the
steepest gradient become active, and are solved among themselves, in cache. Then the others'
gradients are checked again.
"""

from typing import NamedTuple

import numpy as np

from lp.neighbors.insertion import LANES, insert
from lp.runtime.compiler import inlined, jit
from lp.runtime.threads import claim

_NEWCOMERS = 24  # candidates that may become active in one round; a multiple of LANES
_USER, _NEXT, _CANDIDATE, _ENTRY = range(4)  # the columns of `_Chains.links`


class Compressed(NamedTuple):
    """The arrays of a CSR or CSC matrix, in a form that Numba takes."""

    indptr: np.ndarray
    indices: np.ndarray
    data: np.ndarray


class Gram(NamedTuple):
    """G, of which some rows are stored and the others are computed from A when needed."""

    columns: Compressed  # A, by item
    rows: Compressed  # A, by user
    stored: np.ndarray  # each item's row in `table`, or -1
    table: np.ndarray  # the stored rows of G
    diagonal: np.ndarray


class _Chains(NamedTuple):
    """For each user, a linked list of their ratings of the candidates that are not stored."""

    heads: np.ndarray  # each user's first link, or -1
    links: np.ndarray  # (links, 4)


@jit
def _add_row(
    columns: Compressed, rows: Compressed, item: int, sums: np.ndarray, found: np.ndarray
) -> int:
    """sums += G[item], by way of its users. Lists the new entries in `found`, and counts them."""
    count = 0
    for entry in range(columns.indptr[item], columns.indptr[item + 1]):
        user = columns.indices[entry]
        value = columns.data[entry]
        for other in range(np.uint64(rows.indptr[user]), np.uint64(rows.indptr[user + 1])):
            k = np.uint32(rows.indices[other])
            found[count] = k  # it stays only if it is new, which saves a branch
            count += sums[k] == 0
            sums[k] += value * rows.data[other]
    return count


@jit
def store_rows(
    queue: np.ndarray, columns: Compressed, rows: Compressed, items: np.ndarray, table: np.ndarray
) -> None:
    """table[task] = G[items[task]], for each task that this thread claims."""
    sums = np.zeros(table.shape[1])
    found = np.empty(table.shape[1] + 1, np.int32)
    task = claim(queue)
    while task >= 0:
        _add_row(columns, rows, items[task], sums, found)
        for k in range(len(sums)):
            table[task, k] = sums[k]
            sums[k] = 0
        task = claim(queue)


@jit
def _link(gram: Gram, items: np.ndarray, heads: np.ndarray) -> _Chains:
    """Chain the ratings of the unstored `items` by user. `heads` must come filled with -1."""
    indptr = gram.columns.indptr
    size = 0
    for k in items:
        if gram.stored[k] < 0:
            size += indptr[k + 1] - indptr[k]
    links = np.empty((size, 4), np.int64)
    link = 0
    for c, k in enumerate(items):
        if gram.stored[k] >= 0:
            continue
        for entry in range(indptr[k], indptr[k + 1]):
            user = gram.columns.indices[entry]
            links[link, _USER] = user
            links[link, _NEXT] = heads[user]
            links[link, _CANDIDATE] = c
            links[link, _ENTRY] = entry
            heads[user] = link
            link += 1
    return _Chains(heads, links)


@jit
def _fetch(gram: Gram, chains: _Chains, item: int, items: np.ndarray, out: np.ndarray) -> None:
    """out = G[item, items]. The chains skip the many items that are not candidates."""
    columns, _, stored, table, _ = gram
    heads, links = chains
    if stored[item] >= 0:
        row = table[stored[item]]
        for c in range(len(items)):
            out[c] = row[np.uint32(items[c])]
        return
    for c, k in enumerate(items):
        out[c] = table[stored[k], item] if stored[k] >= 0 else 0
    for entry in range(columns.indptr[item], columns.indptr[item + 1]):
        link = heads[columns.indices[entry]]
        while link >= 0:
            out[links[link, _CANDIDATE]] += columns.data[entry] * columns.data[links[link, _ENTRY]]
            link = links[link, _NEXT]


@jit
def _candidates(
    gram: Gram, item: int, l1: float, limit: int, sums: np.ndarray, found: np.ndarray
) -> int:
    """List in `found` the items that may get weight, with G[item, k] in sums[k]; count them."""
    columns, rows, stored, table, diagonal = gram
    count = 0
    if stored[item] >= 0:
        for k in range(len(sums)):
            sums[k] = table[stored[item], k]
            found[count] = k
            count += sums[k] > 0
    else:
        count = _add_row(columns, rows, item, sums, found)
    if 0 < limit < count - 1:
        shape = (1, (limit + LANES - 1) // LANES * LANES)
        scores = np.full(shape, np.inf, np.float32)
        best = np.zeros(shape, np.int32)
        for k in found[:count]:
            score = np.float32(-sums[k] / np.sqrt(diagonal[k]))  # orders as the cosine does
            if score < scores[0, limit - 1] and k != item:
                insert(scores, best, 0, score, k)
        # Mark the `limit` most similar by their sign, then set the others to zero.
        for k in best[0, :limit]:
            sums[k] = -sums[k]
        for k in found[:count]:
            sums[k] = max(-sums[k], 0)
    kept = 0
    for k in found[:count]:
        sums[k] *= sums[k] > l1 and k != item
        found[kept] = k
        kept += sums[k] > 0
    return kept


@jit
def _sweep(
    G: np.ndarray, pull: np.ndarray, w: np.ndarray, size: int, l2: float, tol: float, most: int
) -> int:
    """Update w until no step exceeds `tol`. Returns the number of sweeps, or `most` + 1.

    `pull` is minus the gradient, without its l2 term.
    """
    for sweeps in range(1, most + 1):
        largest = 0.0
        for a in range(size):
            step = max((pull[a] - l2 * w[a]) / (G[a, a] + l2), -w[a])
            if step != 0:
                w[a] += step
                largest = max(largest, abs(step))
                for b in range(np.uint64(size)):
                    pull[b] -= step * G[a, b]
        if largest <= tol:
            return sweeps
    return most + 1


@inlined
def _choose_newcomers(
    diagonal: np.ndarray,
    items: np.ndarray,
    weights: np.ndarray,
    pull: np.ndarray,
    l2: float,
    tol: float,
    scores: np.ndarray,
    best: np.ndarray,
) -> int:
    """List in best[0] the inactive candidates with the steepest gradient, and count them."""
    scores[:] = np.inf
    for c in range(len(items)):
        if weights[c] == 0 and pull[c] > tol * (diagonal[items[c]] + l2):
            score = np.float32(-pull[c] / np.sqrt(diagonal[items[c]] + l2))
            if score < scores[0, -1]:
                insert(scores, best, 0, score, np.int32(c))
    count = 0
    while count < _NEWCOMERS and scores[0, count] < np.inf:
        count += 1
    return count


@inlined
def _doubled(rows: np.ndarray, used: int) -> np.ndarray:
    larger = np.empty((2 * len(rows), rows.shape[1]), np.float32)
    for a in range(used):
        for c in range(rows.shape[1]):
            larger[a, c] = rows[a, c]
    return larger


@inlined
def _solve_active(
    known: np.ndarray,
    active: np.ndarray,
    size: int,
    pull: np.ndarray,
    weights: np.ndarray,
    l2: float,
    tol: float,
    most: int,
) -> int:
    """Update the active candidates' `weights`, on compact copies. Returns the sweeps made."""
    G = np.empty((size, size))
    active_pull = np.empty(size)
    w = np.empty(size)
    for a in range(size):
        active_pull[a] = pull[active[a]]
        w[a] = weights[active[a]]
        for b in range(size):
            G[a, b] = known[a, np.uint32(active[b])]
    sweeps = _sweep(G, active_pull, w, size, l2, tol, most)
    for a in range(size):
        weights[active[a]] = w[a]
    return sweeps


@inlined
def _update_pull(
    known: np.ndarray,
    active: np.ndarray,
    size: int,
    weights: np.ndarray,
    first_pull: np.ndarray,
    pull: np.ndarray,
) -> int:
    """pull = first_pull - G w. Candidates with no weight leave `active`; returns its new size."""
    for c in range(len(pull)):
        pull[c] = first_pull[c]
    left = size
    for a in range(size - 1, -1, -1):
        weight = weights[active[a]]
        if weight > 0:
            for c in range(len(pull)):
                pull[c] -= weight * known[a, c]
        else:
            left -= 1
            active[a] = active[left]
            for c in range(len(pull)):
                known[a, c] = known[left, c]
    return left


@jit
def _descend(
    gram: Gram,
    items: np.ndarray,
    first_pull: np.ndarray,
    chains: _Chains,
    l2: float,
    tol: float,
    most: int,
    weights: np.ndarray,
) -> bool:
    """Fill in the `weights` of the candidate `items`. Returns whether they settled.

    `first_pull` is G_jk - l1, which is minus the gradient at w = 0.
    """
    active = np.empty(len(items), np.int32)
    size = 0  # of `active`
    known = np.empty((4 * _NEWCOMERS, len(items)), np.float32)  # row a is G[active[a], items]
    pull = first_pull.copy()
    scores = np.empty((1, _NEWCOMERS), np.float32)
    best = np.empty((1, _NEWCOMERS), np.int32)
    settled = False
    while most > 0:
        newcomers = _choose_newcomers(gram.diagonal, items, weights, pull, l2, tol, scores, best)
        if newcomers == 0 and (settled or size == 0):
            return True
        if size + _NEWCOMERS > len(known):
            known = _doubled(known, size)
        for place in range(newcomers):
            active[size] = best[0, place]
            _fetch(gram, chains, items[active[size]], items, known[size])
            size += 1
        # While many candidates still become active, a few sweeps are enough.
        settled = newcomers <= _NEWCOMERS // 4
        allowed = most if settled else 4
        most -= _solve_active(known, active, size, pull, weights, l2, tol, allowed)
        size = _update_pull(known, active, size, weights, first_pull, pull)
    return False


@jit
def solve_items(
    gram: Gram, first: int, last: int, l1: float, l2: float, limit: int, tol: float, most: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """Columns first to last of W, as counts, rows and values; and how many did not settle."""
    total = len(gram.diagonal)
    sums = np.zeros(total)
    found = np.empty(total + 1, np.int32)
    heads = np.full(len(gram.rows.indptr), -1, np.int32)
    counts = np.zeros(last - first, np.int64)
    size = 0
    unsettled = 0
    sources = np.empty(0, np.int32)
    values = np.empty(0)
    for item in range(first, last):
        items = found[: _candidates(gram, item, l1, limit, sums, found)]
        pull = np.empty(len(items))
        weights = np.zeros(len(items))
        for c, k in enumerate(items):
            pull[c] = sums[k] - l1
            sums[k] = 0
        chains = _link(gram, items, heads)
        unsettled += not _descend(gram, items, pull, chains, l2, tol, most, weights)
        for link in range(len(chains.links)):
            heads[chains.links[link, _USER]] = -1
        if size + len(items) > len(values):
            sources = np.concatenate((sources, np.empty(size + len(items), np.int32)))
            values = np.concatenate((values, np.empty(size + len(items))))
        for c, k in enumerate(items):
            sources[size] = k
            values[size] = weights[c]
            size += weights[c] > 0
            counts[item - first] += weights[c] > 0
    return counts, sources[:size].copy(), values[:size].copy(), unsettled
