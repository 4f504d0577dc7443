"""Subtraction-free elimination on a sparse graph, by the multifrontal method (Duff and Reid 1983).

Each node of the dissection tree gathers its points' edges and what its children passed on into
a small dense front, eliminates its own points, and passes the rest up.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from lp.graphs.sparse import SparseGraph
from lp.runtime.compiler import jit
from lp.runtime.progress import Progress
from lp.runtime.threads import map_tasks
from lp.runtime.tiers import NUMPY_CELLS, in_python, stand_in, tiered

from .dissection import Dissection
from .elimination import HEIGHT, eliminate, eliminate_alone, substitute

_SUBTREE_WORK = 1e9  # short enough for Ctrl-C


class _System(NamedTuple):
    tree: Dissection
    # The rows of W, then those of its transpose if the graph is directed, in CSR form.
    starts: np.ndarray
    ends: np.ndarray
    weights: np.ndarray
    sides: int
    terms: np.ndarray  # each point's weight to the labels, then its right-hand sides
    # The results: each point's pivot, and each node's pivot rows from row_starts[node] on.
    pivots: np.ndarray
    rows: np.ndarray
    row_starts: np.ndarray


@jit
def _border(tree: Dissection, node: int) -> np.ndarray:
    return tree.borders[tree.border_starts[node] : tree.border_starts[node + 1]]


@tiered(NUMPY_CELLS)
def _new_front(system: _System, node: int, slots: np.ndarray) -> np.ndarray:
    """The node's own edges as a front. `slots` is set to each point's row in it."""
    tree = system.tree
    first = tree.starts[node]
    border = _border(tree, node)
    own = tree.starts[node + 1] - first
    size = own + len(border)
    terms = system.terms.shape[1]
    for k in range(size):
        slots[first + k if k < own else border[k - own]] = k
    fronts = np.zeros((system.sides, size, (-(-(size + terms) // HEIGHT) | 1) * HEIGHT))
    for k in range(own):
        point = tree.order[first + k]
        for c in range(terms):
            fronts[0, k, size + c] = system.terms[point, c]
        for side in range(system.sides):
            row = side * len(tree.place) + point
            for e in range(system.starts[row], system.starts[row + 1]):
                j = tree.place[system.ends[e]]
                if j > first + k:
                    fronts[side, k, slots[j]] += system.weights[e]
    return fronts


@tiered(NUMPY_CELLS)
def _add_child(
    system: _System, fronts: np.ndarray, child: int, passed: np.ndarray, slots: np.ndarray
) -> None:
    border = _border(system.tree, child)
    own = passed.shape[1] - len(border)
    columns = np.empty(len(border) + system.terms.shape[1], np.uintp)
    for j in range(len(columns)):
        columns[j] = slots[border[j]] if j < len(border) else fronts.shape[1] + j - len(border)
    for side in range(system.sides):
        for i in range(len(border)):
            source = passed[side, own + i, own:]
            target = fronts[side, columns[i]]
            for j in range(np.uintp(i + 1), np.uintp(len(columns))):
                target[columns[j]] += source[j]


@stand_in(_add_child)
def _numpy_add_child(
    system: _System, fronts: np.ndarray, child: int, passed: np.ndarray, slots: np.ndarray
) -> None:
    rows = slots[in_python(_border)(system.tree, child)]
    own = passed.shape[1] - len(rows)
    columns = np.concatenate([rows, fronts.shape[1] + np.arange(system.terms.shape[1])])
    fronts[:, rows[:, None], columns] += np.triu(passed[:, own:, own : own + len(columns)], 1)


@jit
def _pivot_rows(system: _System, node: int) -> np.ndarray:
    own = system.tree.starts[node + 1] - system.tree.starts[node]
    width = own + len(_border(system.tree, node)) + system.terms.shape[1]
    return system.rows[system.row_starts[node] : system.row_starts[node + 1]].reshape(own, width)


@tiered(NUMPY_CELLS)
def _keep_rows(system: _System, node: int, fronts: np.ndarray) -> None:
    rows = _pivot_rows(system, node)
    for k in range(len(rows)):
        for j in range(rows.shape[1]):
            rows[k, j] = fronts[0, k, j]


@stand_in(_keep_rows)
def _numpy_keep_rows(system: _System, node: int, fronts: np.ndarray) -> None:
    rows = in_python(_pivot_rows)(system, node)
    rows[:] = fronts[0, : len(rows), : rows.shape[1]]


@tiered(NUMPY_CELLS)
def _factor_subtree(system: _System, root: int) -> np.ndarray:
    tree = system.tree
    slots = np.empty(len(tree.order), np.int64)
    waiting: list[np.ndarray] = []
    for node in range(root + 2 - (2 << tree.heights[root]), root + 1):
        fronts = _new_front(system, node, slots)
        for side in range(2 if tree.heights[node] else 0):
            _add_child(
                system, fronts, node - (1 << tree.heights[node] * side), waiting.pop(), slots
            )
        size = fronts.shape[1]
        pivots = system.pivots[tree.starts[node] : tree.starts[node + 1]]
        eliminate_alone(fronts, pivots, size, size + system.terms.shape[1])
        _keep_rows(system, node, fronts)
        waiting.append(fronts)
    return waiting.pop()


@tiered(NUMPY_CELLS)
def _substitute(system: _System, first_node: int, last_node: int, F: np.ndarray) -> None:
    tree = system.tree
    for node in range(last_node, first_node - 1, -1):
        first = tree.starts[node]
        last = tree.starts[node + 1]
        border = _border(tree, node)
        own = last - first
        values = np.empty((F.shape[1], own + len(border)))
        for j in range(len(border)):
            for c in range(F.shape[1]):
                values[c, own + j] = F[tree.order[border[j]], c]
        ends = np.full(own, values.shape[1])
        substitute(_pivot_rows(system, node), system.pivots[first:last], ends, values)
        for k in range(own):
            for c in range(F.shape[1]):
                F[tree.order[first + k], c] = values[c, k]


def node_work(tree: Dissection, classes: int) -> np.ndarray:
    """Multiply-adds at each node."""
    own, size = (count.astype(float) for count in tree.front_sizes())
    return (size**3 - (size - own) ** 3) / 6 + own * size * classes


def memory(tree: Dissection, classes: int, sides: int) -> float:
    """Bytes for the pivot rows, and for the few large fronts that are alive at once."""
    own, size = (count.astype(float) for count in tree.front_sizes())
    areas = np.sort(size * (size + classes))
    return 8 * (float((own * (size + classes + 1)).sum()) + sides * areas[-32:].sum())


def solve(
    graph: SparseGraph,
    tree: Dissection,
    terms: np.ndarray,
    progress: Progress,
) -> np.ndarray:
    """F for the points in `tree`, and zero rows for the others."""
    threads = graph.threads
    sides = 1 if graph.symmetric else 2
    both = graph.W if graph.symmetric else sp.vstack([graph.W, graph.W.T], format="csr")
    own, sizes = tree.front_sizes()
    row_starts = np.concatenate([[0], np.cumsum(own * (sizes + terms.shape[1]))])
    pivots = np.empty(len(tree.order))
    rows = np.empty(row_starts[-1])
    system = _System(
        tree, both.indptr, both.indices, both.data, sides, terms, pivots, rows, row_starts
    )
    # The work of all the nodes before each one.
    before = np.concatenate([[0], np.cumsum(node_work(tree, terms.shape[1]))])
    share = min(_SUBTREE_WORK, max(before[-1] / (4 * threads), 2e6))

    # Small subtrees go to one thread each; the large fronts above them use all threads in turn.
    subtrees: list[tuple[int, int]] = []
    top: list[int] = []

    def split(node: int) -> None:
        span = 1 << int(tree.heights[node])
        if before[node + 1] - before[node + 2 - 2 * span] <= share:
            subtrees.append((node + 2 - 2 * span, node))
            return
        for child in (node - span, node - 1) if span > 1 else ():
            split(child)
        top.append(node)

    def factor(nodes: tuple[int, int]) -> tuple[int, np.ndarray]:
        fronts = _factor_subtree(system, nodes[1])
        progress.advance(before[nodes[1] + 1] - before[nodes[0]])
        return nodes[1], fronts

    split(len(tree.heights) - 1)
    progress.stage("eliminating", before[-1])
    passed = dict(map_tasks(factor, subtrees, threads))
    slots = np.empty(len(tree.order), np.int64)
    for node in top:
        passed[node] = fronts = _new_front(system, node, slots)
        for child in (node - (1 << tree.heights[node]), node - 1) if tree.heights[node] else ():
            _add_child(system, fronts, child, passed.pop(child), slots)
        pivots = system.pivots[tree.starts[node] : tree.starts[node + 1]]
        eliminate(fronts, pivots, sizes[node], sizes[node] + terms.shape[1], threads, progress)
        _keep_rows(system, node, fronts)

    F = np.zeros((len(terms), terms.shape[1] - 1))
    for node in reversed(top):
        _substitute(system, node, node, F)
    map_tasks(lambda nodes: _substitute(system, *nodes, F), subtrees, threads)
    return F
