"""One item's weights: coordinate descent on the Gram matrix G = A^T A.

The gradient of the objective in w_k is -(G_jk - (G w)_k - l1 - l2 w_k). As G and w are not
negative, only an item with G_jk > l1 can get weight. Of those, a few that most want it are
solved among themselves, in cache, and then the others are asked again.

A sparse matrix is passed as (indptr, indices, data). `gram` is (A by columns, A by rows, each
item's row in the table or -1, the table of stored rows of G, the diagonal of G).
"""

from typing import Any

import numpy as np

from lp.neighbors.insertion import LANES, insert
from lp.runtime.compiler import jit
from lp.runtime.threads import claim

_NEWCOMERS = 24  # in one round; a multiple of LANES


@jit
def _add_row(columns: Any, rows: Any, item: int, sums: np.ndarray, found: np.ndarray) -> int:
    """sums += G[item], by way of its users. Lists the new entries in `found`, and counts them."""
    count = 0
    for entry in range(columns[0][item], columns[0][item + 1]):
        user, value = columns[1][entry], columns[2][entry]
        for other in range(np.uint64(rows[0][user]), np.uint64(rows[0][user + 1])):
            k = found[count] = np.uint32(rows[1][other])
            count += sums[k] == 0
            sums[k] += value * rows[2][other]
    return count


@jit
def store_rows(queue: np.ndarray, columns: Any, rows: Any, items: Any, table: Any) -> None:
    sums, found = np.zeros(table.shape[1]), np.empty(table.shape[1] + 1, np.int32)
    task = claim(queue)
    while task >= 0:
        _add_row(columns, rows, items[task], sums, found)
        for k in range(len(sums)):
            table[task, k], sums[k] = sums[k], 0
        task = claim(queue)


@jit
def _link(gram: Any, items: np.ndarray, heads: np.ndarray) -> np.ndarray:
    """Chain the ratings of the unstored `items` by user: (user, next, place in items, entry)."""
    columns, stored, size = gram[0], gram[2], 0
    for k in items:
        size += (columns[0][k + 1] - columns[0][k]) * (stored[k] < 0)
    links, size = np.empty((size, 4), np.int64), 0
    for c, k in enumerate(items):
        for entry in range(columns[0][k], columns[0][k + 1] * (stored[k] < 0)):
            user = links[size, 0] = columns[1][entry]
            links[size, 1], links[size, 2], links[size, 3] = heads[user], c, entry
            heads[user], size = size, size + 1
    return links


@jit
def _fetch(gram: Any, chains: Any, item: int, items: np.ndarray, out: np.ndarray) -> None:
    """out = G[item, items]. The chains pass over the many items that are no candidates."""
    (columns, _, stored, table, _), (heads, links) = gram, chains
    if stored[item] >= 0:
        row = table[stored[item]]
        for c in range(len(items)):
            out[c] = row[np.uint32(items[c])]
        return
    for c, k in enumerate(items):
        out[c] = table[stored[k], item] if stored[k] >= 0 else 0
    for entry in range(columns[0][item], columns[0][item + 1]):
        link = heads[columns[1][entry]]
        while link >= 0:
            out[links[link, 2]] += columns[2][entry] * columns[2][links[link, 3]]
            link = links[link, 1]


@jit
def _candidates(
    gram: Any, item: int, l1: float, limit: int, sums: np.ndarray, found: np.ndarray
) -> int:
    """List in `found` the items that may get weight, with G[item, k] in sums[k]; count them."""
    columns, rows, stored, table, diagonal = gram
    count = 0
    if stored[item] >= 0:
        for k in range(len(sums)):
            sums[k], found[count] = table[stored[item], k], k
            count += sums[k] > 0
    else:
        count = _add_row(columns, rows, item, sums, found)
    if 0 < limit < count - 1:
        shape = 1, -(-limit // LANES) * LANES
        scores, best = np.full(shape, np.inf, np.float32), np.zeros(shape, np.int32)
        for k in found[:count]:
            score = np.float32(-sums[k] / np.sqrt(diagonal[k]))  # orders as the cosine does
            if score < scores[0, limit - 1] and k != item:
                insert(scores, best, 0, score, k)  # type: ignore[call-arg]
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
    """The sweeps to settle `size` items. `pull` is minus the gradient, less its l2 term."""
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


@jit
def _descend(
    gram: Any,
    items: np.ndarray,
    wish: np.ndarray,
    chains: Any,
    l2: float,
    tol: float,
    most: int,
    weights: np.ndarray,
) -> bool:
    """Whether the `weights` of the candidate `items`, whose G_jk - l1 is `wish`, settled."""
    diagonal = gram[4]
    count, size, room = len(items), 0, 4 * _NEWCOMERS
    # Row a holds G between active[a] and each candidate.
    known, active = np.empty((room, count), np.float32), np.empty(count, np.int32)
    pull = wish.copy()
    scores, best = np.empty((1, _NEWCOMERS), np.float32), np.empty((1, _NEWCOMERS), np.int32)
    settled = False
    while most > 0:
        scores[:] = np.inf
        for c in range(count):
            if weights[c] == 0 and pull[c] > tol * (diagonal[items[c]] + l2):
                score = np.float32(-pull[c] / np.sqrt(diagonal[items[c]] + l2))
                if score < scores[0, -1]:
                    insert(scores, best, 0, score, np.int32(c))  # type: ignore[call-arg]
        if scores[0, 0] == np.inf and (settled or size == 0):
            return True
        if size + _NEWCOMERS > room:
            room, smaller = 2 * room, known
            known = np.empty((room, count), np.float32)
            for a in range(size):
                for c in range(count):
                    known[a, c] = smaller[a, c]
        for place in range(_NEWCOMERS):
            if scores[0, place] < np.inf:
                active[size] = best[0, place]
                _fetch(gram, chains, items[active[size]], items, known[size])
                size += 1

        G, near, w = np.empty((size, size)), np.empty(size), np.empty(size)
        for a in range(size):
            near[a], w[a] = pull[active[a]], weights[active[a]]
            for b in range(size):
                G[a, b] = known[a, np.uint32(active[b])]
        # While many want in, an exact answer among those present would be wasted.
        settled = scores[0, _NEWCOMERS // 4] == np.inf
        most -= _sweep(G, near, w, size, l2, tol, most if settled else 4)

        for c in range(count):
            pull[c] = wish[c]
        for a in range(size - 1, -1, -1):
            weights[active[a]] = w[a]
            if w[a] > 0:
                for c in range(count):
                    pull[c] -= w[a] * known[a, c]
            else:
                size -= 1
                active[a] = active[size]
                for c in range(count):
                    known[a, c] = known[size, c]
    return False


@jit
def solve_items(
    gram: Any, first: int, last: int, l1: float, l2: float, limit: int, tol: float, most: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """Columns first to last of W, as counts, rows and values; and how many did not settle."""
    total = len(gram[4])
    sums, found = np.zeros(total), np.empty(total + 1, np.int32)
    heads = np.full(len(gram[1][0]), -1, np.int32)
    counts, size, unsettled = np.zeros(last - first, np.int64), 0, 0
    sources, values = np.empty(0, np.int32), np.empty(0)
    for item in range(first, last):
        items = found[: _candidates(gram, item, l1, limit, sums, found)]
        wish, weights = np.empty(len(items)), np.zeros(len(items))
        for c, k in enumerate(items):
            wish[c], sums[k] = sums[k] - l1, 0
        links = _link(gram, items, heads)
        unsettled += not _descend(gram, items, wish, (heads, links), l2, tol, most, weights)
        for link in range(len(links)):
            heads[links[link, 0]] = -1
        if size + len(items) > len(values):
            sources = np.concatenate((sources, np.empty(size + len(items), np.int32)))
            values = np.concatenate((values, np.empty(size + len(items))))
        for c, k in enumerate(items):
            sources[size], values[size] = k, weights[c]
            size += weights[c] > 0
            counts[item - first] += weights[c] > 0
    return counts, sources[:size].copy(), values[:size].copy(), unsettled
