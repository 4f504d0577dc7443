"""A model of one parallel step: Amdahl's law, with uneven shares, a memory limit and overheads.

    T = T_1 (s + (1 - s) max(b, m)) + c n + d (p - 1)

T_1 is the time on one thread, b the busiest core's share of the work, and m the time that memory
needs as a share of T_1. There are n tasks and p threads. Only s, c and d are fitted.
"""

import heapq
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls


def busiest_share(row_work: np.ndarray, rows_per_task: int, cores: int) -> float:
    """The largest share of the work, if each task in turn goes to the core that is free first."""
    loads = [0.0] * cores
    for task in np.add.reduceat(row_work, np.arange(0, len(row_work), rows_per_task)):
        heapq.heapreplace(loads, loads[0] + task)
    return float(max(loads) / row_work.sum())


class Settings(NamedTuple):
    """An entry for each way to run the step."""

    busiest: np.ndarray  # b
    tasks: np.ndarray  # n
    helpers: np.ndarray  # p - 1


class Model(NamedTuple):
    alone: float  # T_1, in seconds
    memory_seconds: float  # m T_1
    serial: float  # s
    task_seconds: float  # c
    thread_seconds: float  # d

    def speedup(self, settings: Settings) -> np.ndarray:
        parallel = np.maximum(settings.busiest, self.memory_seconds / self.alone)
        overhead = self.task_seconds * settings.tasks + self.thread_seconds * settings.helpers
        return 1 / (self.serial + (1 - self.serial) * parallel + overhead / self.alone)


def fit(seconds: np.ndarray, settings: Settings, alone: float, memory_seconds: float) -> Model:
    """The s, c and d, none below zero, with the least squared relative error in `seconds`."""
    parallel = np.maximum(settings.busiest, memory_seconds / alone)
    terms = np.column_stack([alone * (1 - parallel), settings.tasks, settings.helpers])
    (serial, task, thread), _ = nnls(terms / seconds[:, None], 1 - alone * parallel / seconds)
    return Model(alone, memory_seconds, min(1.0, float(serial)), float(task), float(thread))
