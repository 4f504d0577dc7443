"""Ways to score every node from the labels.

Each takes Y (nodes, classes), which is one-hot for labelled nodes, and returns scores of that
shape in any unit. A row of zeros says that the method knows nothing of that node.
"""

from functools import partial

import numpy as np

from lp.auto.methods.propagation import sharpened
from lp.auto.relevance import relevance
from lp.graphs.backend import Run
from lp.model import correction
from lp.model.softmax import softmax
from lp.solvers import auto
from lp.solvers.problem import harmonic

from .attributes import Attributes
from .edges import Edges

WALK_STEPS = 20
_TOLERANCE = 1e-5  # on a small world, rows differ by little more
_SETTLING_ROUNDS = 4
_VOTING_ROUNDS = 3
_SMOOTHING_STEPS = 10
_MOST_LEARNING_ROUNDS = 3


def propagation(edges: Edges, run: Run, Y: np.ndarray) -> np.ndarray:
    """The harmonic solution, with equal class masses. It reaches along paths of any length."""
    allowed = partial(correction.allowed_error, correction=None, tol=_TOLERANCE)
    labelled = Y.any(axis=1)
    problem = harmonic(labelled, Y[labelled].astype(float))
    F = auto.solve(edges.graph, problem, allowed, "auto", None, run).F
    F = correction.distributions(F, correction.Correction.uniform(Y.shape[1]))
    reached = correction.row_sums(F) > 0
    scores = np.zeros_like(Y)
    scores[reached] = np.log(sharpened(F[reached], np.ones(Y.shape[1])) + 1e-6)
    return scores


def diffusion(edges: Edges, Y: np.ndarray) -> np.ndarray:
    """For neighbours that are alike: walks from the labels, and the labels' communities."""
    start = _by_walks_and_communities(edges, Y)
    return _settled(edges, Y, start, pull=12, steps=6) * _is_known(start)


def patterns(edges: Edges, Y: np.ndarray) -> np.ndarray:
    """For classes that tie to each other in any pattern, which is learned."""
    start = 2 * _standardized(_ridge(edges.positions[0], Y, penalty=3))
    scores = with_votes(edges, Y, start, unblurring=0)  # its guesses came from the same edges
    return scores * edges.graph.reaches(_labelled(Y))[:, None]


def smoothed_columns(attributes: Attributes, Y: np.ndarray) -> np.ndarray:
    """For neighbours that are alike, in three steps.

    Guess from the columns' averages nearby. Learn from all those guesses what a node's own columns
    say. Then average that nearby, with the labels, for the next guess.
    """
    edges = attributes.edges
    known = _labelled(Y)
    around = attributes.around
    if not attributes.is_reduced:
        weights = relevance(around[known], Y[known], attributes.rows.layout)
        around = around * np.sqrt(weights, dtype=np.float32)
    start = _standardized(_ridge(around, Y, penalty=2))
    start += 0.3 * _by_walks_and_communities(edges, Y)
    scores = _settled(edges, Y, _standardized(start), pull=6, steps=2)

    described = attributes.described[:, None]
    # From few labels, further rounds let the large classes swallow the small ones.
    for _ in range(np.clip(known.sum() // (5 * Y.shape[1]), 1, _MOST_LEARNING_ROUNDS)):
        guesses = _holding(Y, softmax(scores)) * described
        learned = 1.5 * _standardized(_ridge(attributes.own, guesses, penalty=5))
        learned += 0.2 * np.log(guesses.mean(axis=0) + 1e-9)  # it leans to the larger classes
        opinions = np.ascontiguousarray(softmax(learned) * described)
        opinions[known] = 3 * Y[known]
        scores = 2 * _standardized(_unit_rows(edges.smoothed(opinions, _SMOOTHING_STEPS)))
    return scores


def with_votes(edges: Edges, Y: np.ndarray, start: np.ndarray, unblurring: float) -> np.ndarray:
    """Add what the neighbours' classes say to the log-odds `start`.

    This is mean-field inference in a block model. The classes' affinities are counted only once:
    counted again, they would find their own echo.
    """
    beliefs = _holding(Y, softmax(start) * _is_known(start))
    affinities = _affinities(edges, beliefs, unblurring)
    scores = start
    for _ in range(_VOTING_ROUNDS):
        says = beliefs @ affinities.T
        scores = start + edges.sum @ np.log(says, out=says, where=says > 0)
        beliefs += _holding(Y, softmax(scores) * _is_known(scores))
        beliefs = _unit_rows(beliefs)
    return scores


def _affinities(edges: Edges, beliefs: np.ndarray, unblurring: float) -> np.ndarray:
    """How often a source of one class has a target of another, over how often it would by chance.

    Unsure beliefs blur that count towards chance. `unblurring`, from 0 to 1, undoes part of it.
    """
    ties = beliefs.T @ (edges.sum @ beliefs) + 1
    by_chance = np.outer(ties.sum(axis=1), ties.sum(axis=0)) / ties.sum()
    blur = _unit_rows(beliefs.T @ beliefs)
    undo = np.linalg.inv(unblurring * blur + (1 - unblurring) * np.eye(len(blur), dtype="f4"))
    return np.maximum(1 + undo.T @ (ties - by_chance) @ undo / by_chance, 0.02)


def likeness(edges: Edges, scores: np.ndarray) -> float:
    """How far more edges join nodes of one class than by chance, in standard deviations."""
    votes = np.eye(scores.shape[1], dtype=np.float32)[scores.argmax(axis=1)] * _is_known(scores)
    ties = (votes.T @ (edges.sum @ votes)).astype(float)
    total = ties.sum() + 1e-9
    by_chance = ties.sum(axis=0) @ ties.sum(axis=1) / total**2
    deviation = np.sqrt(2 * by_chance * (1 - by_chance) / total + 1e-12)
    return float((ties.trace() / total - by_chance) / deviation)


def _by_walks_and_communities(edges: Edges, Y: np.ndarray) -> np.ndarray:
    visits = Y / Y.sum(axis=0)
    total = np.zeros_like(Y)
    for step in range(1, WALK_STEPS + 1):
        visits = edges.balanced @ visits
        total += step**0.5 * visits  # long walks depend less on where the labels happen to lie
    by_community = _ridge(edges.positions[1], Y, penalty=3) * _is_known(total)
    return _standardized(_standardized(_unit_rows(total)) + _standardized(by_community))


def _settled(edges: Edges, Y: np.ndarray, start: np.ndarray, pull: float, steps: int) -> np.ndarray:
    """Let each node lean towards the classes within some steps of it, again and again."""
    scores = 3 * start
    for _ in range(_SETTLING_ROUNDS):
        nearby = _holding(Y, softmax(scores))
        scores = start.copy()
        for _ in range(steps):
            nearby = edges.mean(nearby)
            scores += pull / steps * nearby
    return scores


def _ridge(X: np.ndarray, Y: np.ndarray, penalty: float) -> np.ndarray:
    """Regression on the rows where Y is not zero. X is centred."""
    known = _labelled(Y)
    some = X[known]
    gram = (some.T @ some).astype(float) + penalty * np.eye(X.shape[1])
    slopes = np.linalg.solve(gram, some.T @ (Y[known] - Y[known].mean(axis=0)))
    return X @ slopes.astype(np.float32)


def _sums(values: np.ndarray) -> np.ndarray:
    """Of each row, as a column. NumPy reduces short rows slowly."""
    return values @ np.ones((values.shape[1], 1), np.float32)


def _labelled(Y: np.ndarray) -> np.ndarray:
    return _sums(Y)[:, 0] > 0


def _is_known(scores: np.ndarray) -> np.ndarray:
    return _sums(np.abs(scores)) > 0


def _holding(Y: np.ndarray, beliefs: np.ndarray) -> np.ndarray:
    known = np.flatnonzero(_labelled(Y))
    beliefs[known] = Y[known]
    return np.ascontiguousarray(beliefs)


def _unit_rows(values: np.ndarray) -> np.ndarray:
    return values / np.maximum(_sums(values), 1e-35)


def _standardized(scores: np.ndarray) -> np.ndarray:
    """Rows with the mean 0, and a mean square of 1 over all."""
    centred = scores - _sums(scores) / scores.shape[1]
    return centred / (np.sqrt(np.mean(np.square(centred), dtype=float)) + 1e-30).astype(np.float32)
