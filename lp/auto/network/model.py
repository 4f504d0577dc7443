"""The blend of a network's methods, each by how well it predicts held-out labels."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csgraph

from lp.auto.fitted import TableModel
from lp.auto.training import Trainer, floored_log
from lp.auto.validation import Validation, shares_by_evidence
from lp.gemm.centring import spread_rows
from lp.graphs.backend import Run
from lp.runtime.progress import Progress
from lp.runtime.threads import map_tasks
from lp.trust.accuracy import Accuracy, estimate_accuracy
from lp.trust.evidence import FOLDS, Evidence, rows_to_hold_out
from lp.trust.next_rows import next_rows

from . import methods
from .attributes import Attributes
from .edges import Edges

PROPAGATION = "propagation"
DIFFUSION = "diffusion"
PATTERNS = "patterns of ties"
COLUMNS = "columns alone"
SMOOTHED = "columns averaged over neighbours"
VOTES = "columns and neighbours' classes"

_LARGE = 50_000  # nodes; beyond this, the slow methods are tried only where they are needed
_ENOUGH = 0.94  # of the held-out labels
_USUAL_MARGIN = 2.0  # in log-odds, between a typical node's two best classes
_LEAST_GROUP = 0.25  # of the nodes for each label: an unreached group of this size is worth one
_LEAST_SHARE = 0.005  # that is reported

type Method = Callable[[np.ndarray], np.ndarray]


class _Opinion(NamedTuple):
    """One method's scores. Zero rows say nothing."""

    scores: np.ndarray  # (nodes, classes)
    held_out: np.ndarray  # (held-out labels, classes), each made without that label


@dataclass(frozen=True, eq=False)
class NetworkModel:
    edges: Edges
    attributes: Attributes | None
    table: TableModel | None  # the columns alone, if they are used
    classes: np.ndarray
    codes: np.ndarray
    validation: Validation
    scores: np.ndarray
    answered: np.ndarray  # the nodes with a label, a path to one, or attributes

    @classmethod
    def fit(
        cls,
        edges: Edges,
        attributes: Attributes | None,
        classes: np.ndarray,
        codes: np.ndarray,
        run: Run,
    ) -> Self:
        held_out = rows_to_hold_out(codes, run.seed)
        alone = replace(run, threads=1, progress=Progress.silent())
        chosen = _methods_on_edges(edges, codes, alone)
        answered = edges.graph.reaches(codes >= 0)
        table = None
        opinions = {}
        if attributes and attributes.are_of_use(codes):
            rows = attributes.rows
            trainer = Trainer(rows.points, rows.layout)
            table = TableModel.fit(rows, classes, codes[: len(rows.points)], trainer, run)
            opinions[COLUMNS] = _of_table(table, attributes.described, held_out)
            chosen[SMOOTHED] = partial(methods.smoothed_columns, attributes)
            chosen[VOTES] = partial(_with_votes, edges, opinions[COLUMNS], held_out)
            answered = answered | attributes.described
            attributes.around  # noqa: B018  made once, before the threads start
        edges.positions  # noqa: B018

        for name, method in chosen.items():
            if name == DIFFUSION and edges.size > _LARGE and _is_enough(opinions, codes[held_out]):
                continue
            run.progress.stage(f"trying {name}", FOLDS + 1)
            opinion = _tried(method, codes, held_out, run)
            opinions[name] = opinion if name == VOTES else _with_usual_margin(opinion)
        validation, scores = _blend(
            opinions, codes, held_out, _head_starts(edges, opinions, codes, codes[held_out])
        )
        scores[~answered] = 0
        return cls(edges, attributes, table, classes, codes, validation, scores, answered)

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence(self.codes, self.scores, self.validation.rows, self.validation.scores)

    def accuracy(self, suggested: np.ndarray) -> Accuracy:
        """Of the nodes that have a prediction."""
        return estimate_accuracy(self._answered_evidence, suggested[self.answered])

    @cached_property
    def _answered_evidence(self) -> Evidence:
        kept = self.answered
        held_out = (np.cumsum(kept) - 1)[self.validation.rows]
        return Evidence(self.codes[kept], self.scores[kept], held_out, self.validation.scores)

    def suggest(self, count: int) -> np.ndarray:
        """Up to half are the hubs of large groups that have no prediction."""
        lost = np.flatnonzero(~self.answered)
        picks = lost[:0]
        if len(lost):
            links = self.edges.graph.W[lost][:, lost]
            groups = csgraph.connected_components(links, connection="weak")[1]
            sizes = np.bincount(groups)
            # Its hub is the node that most others take from.
            by_hub = np.lexsort((-self.edges.arriving[lost], groups))
            hubs = lost[by_hub[np.cumsum(sizes) - sizes]]
            worth_a_label = sizes >= _LEAST_GROUP * len(self.codes) / np.sum(self.codes >= 0)
            largest_first = np.argsort(-sizes, kind="stable")
            picks = hubs[largest_first[: min(worth_a_label.sum(), -(-count // 2))]]

        kept = np.flatnonzero(self.answered)
        points = self.edges.positions[1]
        if self.attributes is not None and self.table is not None:
            points = np.hstack([points, self.attributes.around])
        doubtful = kept[next_rows(self._answered_evidence, points[kept], count)]
        ranked = np.concatenate([picks, doubtful, lost[~np.isin(lost, picks)]])
        return ranked[:count]


def _methods_on_edges(edges: Edges, codes: np.ndarray, run: Run) -> dict[str, Method]:
    chosen: dict[str, Method] = {
        PATTERNS: partial(methods.patterns, edges),
        DIFFUSION: partial(methods.diffusion, edges),
    }
    is_small = edges.size <= _LARGE
    if is_small or edges.graph.hops_to(codes >= 0).max() > methods.WALK_STEPS:
        chosen[PROPAGATION] = partial(methods.propagation, edges, run)
    return chosen


def _is_enough(opinions: dict[str, _Opinion], truth: np.ndarray) -> bool:
    """Whether the quickest method predicts nearly all held-out labels, of which there are some."""
    right = opinions[PATTERNS].held_out.argmax(axis=1) == truth
    return bool(right.sum() >= _ENOUGH * (len(truth) + 1))


def _of_table(table: TableModel, described: np.ndarray, held_out: np.ndarray) -> _Opinion:
    def log_odds(scores: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        spread = np.zeros((len(described), scores.shape[1]), np.float32)
        spread[nodes] = table.evidence.sharpness * scores
        return spread * described[:, None]

    unseen = log_odds(table.validation.scores, table.validation.rows)[held_out]
    return _Opinion(log_odds(table.scores, np.arange(len(table.scores))), unseen)


def _with_votes(edges: Edges, columns: _Opinion, held_out: np.ndarray, Y: np.ndarray) -> np.ndarray:
    """A node whose label is hidden starts from the score that was made without it."""
    start = columns.scores.copy()
    start[held_out] = columns.held_out
    return methods.with_votes(edges, Y, start, unblurring=0.7)


def _tried(method: Method, codes: np.ndarray, held_out: np.ndarray, run: Run) -> _Opinion:
    Y = (codes[:, None] == np.arange(codes.max() + 1)).astype(np.float32)
    unseen = np.empty((len(held_out), Y.shape[1]), np.float32)

    def score(fold: int) -> np.ndarray | None:
        """The fold -1 hides no label."""
        hidden = held_out[fold::FOLDS] if fold >= 0 else held_out[:0]
        shown = Y.copy()
        shown[hidden] = 0
        with np.errstate(all="ignore"):  # each thread has its own setting
            scores = method(shown)
        run.progress.advance(1)
        if fold < 0:
            return scores
        unseen[fold::FOLDS] = scores[hidden]
        return None

    scores = map_tasks(score, range(-1, min(FOLDS, len(held_out))), run.threads)[0]
    assert scores is not None
    return _Opinion(scores, unseen)


def _with_usual_margin(opinion: _Opinion) -> _Opinion:
    some = opinion.scores[spread_rows(len(opinion.scores), 5000)]
    margins = np.diff(np.sort(some[some.any(axis=1)], axis=1)[:, -2:])
    factor = np.float32(_USUAL_MARGIN / (np.median(margins) + 1e-6) if len(margins) else 1)
    return _Opinion(factor * opinion.scores, factor * opinion.held_out)


def _blend(
    opinions: dict[str, _Opinion], codes: np.ndarray, held_out: np.ndarray, head_starts: np.ndarray
) -> tuple[Validation, np.ndarray]:
    """At each node, the methods that know nothing of it leave their shares to the others."""
    logs = []
    for opinion in opinions.values():
        calibrated = Evidence(codes, opinion.scores, held_out, opinion.held_out).probabilities
        logs.append(_Opinion(*(floored_log(calibrated(part).astype("f4")) for part in opinion)))
    unseen = np.stack([log.held_out for log in logs])
    shares, by_row = shares_by_evidence(unseen, codes[held_out], head_starts)

    def mixed(part: int, weights: np.ndarray) -> np.ndarray:
        total = np.zeros(logs[0][part].shape, np.float32)
        used = np.zeros((len(total), 1), np.float32)
        for weight, log, opinion in zip(weights, logs, opinions.values(), strict=True):
            knowing = (weight + 1e-9) * (np.einsum("ij,ij->i", opinion[part], opinion[part]) > 0)
            total += knowing[:, None] * log[part]
            used += knowing[:, None]
        return total / np.maximum(used, 1e-30)

    shown = np.flatnonzero(shares >= _LEAST_SHARE)
    names = tuple(np.array(list(opinions))[shown].tolist())
    validation = Validation(
        names, shares[shown] / shares[shown].sum(), held_out, mixed(1, by_row.T)
    )
    return validation, mixed(0, shares)


def _head_starts(
    edges: Edges, opinions: dict[str, _Opinion], codes: np.ndarray, truth: np.ndarray
) -> np.ndarray:
    """Evidence beside the likelihood of the held-out labels, which are `truth`."""
    starts = dict.fromkeys([*opinions, DIFFUSION], 0.0)
    # With a label or two a class, little can be held out, and the plain methods are the safest.
    # With more, propagation's well-graded confidence would win it more than its accuracy deserves.
    labels_a_class = np.count_nonzero(codes >= 0) / (codes.max() + 1)
    for_few_labels = np.interp(labels_a_class, [1, 3, 5], [4, 1, 0])
    starts[PROPAGATION] = np.interp(labels_a_class, [1, 3, 8], [4, 0, -3])
    starts[PATTERNS] = -1 - for_few_labels
    if COLUMNS in opinions:
        # The columns' guesses, at both ends of every edge, show whether neighbours are alike. If
        # they show nothing, that speaks against the edges only as far as the columns are proven.
        likeness = methods.likeness(edges, opinions[COLUMNS].scores)
        proven = _above_chance(opinions[COLUMNS].held_out, truth)
        for name in (PROPAGATION, DIFFUSION):
            starts[name] += np.interp(likeness, [-5, -2, 0, 4], [-12, -2 * proven, -2 * proven, 0])
        starts[PATTERNS] += np.interp(abs(likeness), [0, 4], [-2 * proven, 0])
        starts[SMOOTHED] = np.interp(likeness, [-4, 0, 4, 20], [-10, -4, 0, 3])
        unproven = (1 - proven) * np.interp(abs(likeness), [2, 4], [3, 0])
        starts[COLUMNS] = starts[VOTES] = -unproven
    return np.array([starts[name] for name in opinions])


def _above_chance(scores: np.ndarray, truth: np.ndarray) -> float:
    """From 0 to 1, as held-out labels are predicted from 0.5 to 2.5 deviations above chance."""
    chance = 1 / scores.shape[1]
    excess = np.count_nonzero(scores.argmax(axis=1) == truth) - chance * len(truth)
    deviation = np.sqrt(chance * (1 - chance) * len(truth) + 1e-9)
    return float(np.interp(excess / deviation, [0.5, 2.5], [0, 1]))
