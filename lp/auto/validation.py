"""Each method's share in the answer, from how well it predicts labels that it has not seen."""

from dataclasses import dataclass, replace

import numpy as np

from lp.gemm.centring import spread_rows
from lp.graphs.backend import Run
from lp.model.softmax import softmax
from lp.runtime.progress import Progress
from lp.runtime.threads import map_tasks
from lp.trust.evidence import FOLDS, rows_to_hold_out

from .training import NAMES, PLAIN, RIDGE, Trainer

_SAMPLE = 5000  # the most unlabelled rows in the graphs that are validated
_DECISIVENESS = 2.0
_LEAST_SHARE = 0.02  # below this, a method is not worth its time


@dataclass(frozen=True, eq=False)
class Validation:
    names: tuple[str, ...]  # the methods with a share
    shares: np.ndarray
    rows: np.ndarray  # labelled rows
    scores: np.ndarray  # (rows, classes): the blend's, made without the row's own label

    def carried_over(self, codes: np.ndarray, new: np.ndarray, scores: np.ndarray) -> Validation:
        """For other labels. The `scores` of the `new` rows were made before they had any."""
        kept = codes[self.rows] >= 0
        rows = np.concatenate([self.rows[kept], new])
        return replace(self, rows=rows, scores=np.vstack([self.scores[kept], scores[new]]))


def validate(trainer: Trainer, codes: np.ndarray, run: Run, *, one_unit: bool) -> Validation:
    """`one_unit` says that the columns are like pixels or coordinates."""
    kept = _sample(codes)
    if len(kept) < len(codes):
        trainer = Trainer(trainer.points[kept], trainer.layout)
        codes = codes[kept]
    trainer.graph(PLAIN, np.ones(trainer.points.shape[1], np.float32), run)
    rows, scores = _held_out_scores(trainer, codes, run)
    head_start = np.zeros(len(NAMES))
    if one_unit:
        head_start[NAMES.index(PLAIN)] = _head_start(trainer, codes, run)

    shares, by_row = shares_by_evidence(scores, codes[rows], head_start)
    blended = np.einsum("im,mic->ic", by_row, scores)

    used = np.flatnonzero(shares >= _LEAST_SHARE)
    names = tuple(NAMES[method] for method in used)
    shares = shares[used] / shares[used].sum()
    return Validation(names, shares, kept[rows], blended.astype(np.float32))


def shares_by_evidence(
    scores: np.ndarray, truth: np.ndarray, head_start: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The methods' shares, from their log-probabilities (methods, rows, classes) on held-out rows.

    Also the shares (rows, methods) without each row: its own label must not choose the blend that
    it is then judged by.
    """
    # (rows, methods): the log-likelihood of each label, allowing that it may be wrong.
    own = np.exp(scores[:, np.arange(len(truth)), truth].T)
    fits = np.log(0.95 * own + 0.012 / scores.shape[2])
    # Chance alone moves a sum of n terms by about the root of n.
    weight = _DECISIVENESS / np.sqrt(len(truth) + 10)
    evidence = head_start + weight * fits.sum(axis=0)
    return softmax(evidence[None])[0], softmax(evidence - weight * fits)


def _sample(codes: np.ndarray) -> np.ndarray:
    others = np.flatnonzero(codes < 0)
    return np.union1d(np.flatnonzero(codes >= 0), others[spread_rows(len(others), _SAMPLE)])


def _held_out_scores(
    trainer: Trainer, codes: np.ndarray, run: Run
) -> tuple[np.ndarray, np.ndarray]:
    """Rows, and their scores (methods, rows, classes)."""
    rows = rows_to_hold_out(codes, run.seed)
    scores = np.empty((len(NAMES), len(rows), codes.max() + 1), np.float32)
    alone = replace(run, threads=1, progress=Progress.silent())

    def hold_out(fold: int) -> None:
        held = rows[fold::FOLDS]
        others = codes.copy()
        others[held] = -1
        with np.errstate(all="ignore"):  # each thread has its own setting
            trained = trainer.for_other_labels().train(others, NAMES, alone)
            scores[:, fold::FOLDS] = trained.scores(trainer.points, held, fitted=True)
        run.progress.advance(1)

    run.progress.stage("comparing methods", FOLDS)
    map_tasks(hold_out, range(min(FOLDS, len(rows))), run.threads)
    return rows, scores


def _head_start(trainer: Trainer, codes: np.ndarray, run: Run) -> float:
    """Evidence for plain propagation that needs no held-out label.

    Holding out one of a class's two or three labels hurts it more than it hurts a classifier. And
    if its boundaries cross fewer edges than a classifier's do, it has found gaps in the data.
    """
    labels_a_class = np.count_nonzero(codes >= 0) / (codes.max() + 1)
    for_few_labels = np.interp(labels_a_class, [1, 3, 5], [20, 4, 0])
    trained = trainer.train(codes, (PLAIN, RIDGE), run)
    answers = trained.scores(trainer.points, slice(None), fitted=True).argmax(axis=2)
    ours, theirs = map(trainer.graphs[PLAIN].crossings, answers)
    return float(for_few_labels + 10 * max(0, 1 - ours / theirs))
