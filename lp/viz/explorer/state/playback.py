"""The assignment's loop on a session's labels, computed as it is played."""

import time
from typing import NamedTuple

import numpy as np

from lp.viz.demonstrations import fit_quietly, snapshots

from .fitting import Question

_MOST_STEPS = 100_000
_FRAMES = 75


class Frame(NamedTuple):
    step: int
    F: np.ndarray
    error: float  # the largest, against the exact solution


class Playback:
    def __init__(self, question: Question) -> None:
        self.question = question
        model = question.method.estimator(len(question.X))
        model.set_params(class_prior=None)  # the loop has no correction for class sizes
        fit_quietly(model, question.X, question.y)
        self._classes = model.classes_
        self._reached = model.reached_
        self.exact = question.widened(model.label_distributions_, self._classes)
        model.set_params(max_iter=_MOST_STEPS)
        self._steps = snapshots(model, question.X, question.y, _FRAMES)
        self.frames: list[Frame] = []
        self.extend(0)  # the first step may have to be compiled
        self.extend(0.03 if len(question.X) < 1000 else 0.2)

    def extend(self, seconds: float) -> None:
        """Step on for about this long, so that the picture never waits for convergence."""
        deadline = time.perf_counter() + seconds
        for snapshot in self._steps:
            F = self.question.widened(snapshot.F, self._classes)
            error = float(np.abs(F - self.exact)[self._reached].max())
            self.frames.append(Frame(snapshot.step, F, error))
            if time.perf_counter() > deadline:
                break
