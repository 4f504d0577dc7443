"""The one timing harness: check each answer, then time the contestants in turn."""

import random
import time
from collections.abc import Callable, Hashable, Mapping
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike

BLAS_SETTLES = 0.3  # seconds: the longest wait for OpenBLAS's idle threads to stop spinning


def close_to(expected: np.ndarray, tolerance: float = 1e-10) -> Callable[[np.ndarray], bool]:
    """A check that NaN, or a wrong shape, fails."""
    return lambda got: (
        got.shape == expected.shape
        and bool(np.abs(got - expected).max() <= tolerance * np.abs(expected).max())
    )


def seconds[Result](run: Callable[[], Result]) -> tuple[float, Result]:
    started = time.perf_counter()
    result = run()
    return time.perf_counter() - started, result


def _settle(longest: float) -> None:
    """Wait until this process's other threads have gone idle."""
    end = time.perf_counter() + longest
    while time.perf_counter() < end:
        used = time.process_time()
        time.sleep(0.012)  # over one tick of the clock that counts it
        if time.process_time() - used < 0.003:
            return


def take_turns[Name: Hashable, Result](
    contestants: Mapping[Name, Callable[[], Result]],
    check: Callable[[Result], bool],
    rounds: int,
    burst: float = 0.02,
    pause: float = 0.0,
) -> dict[Name, list[list[float]]]:
    """For each contestant and each round, the seconds of its calls.

    The first call is checked and not timed. Then, in each round, each contestant runs for
    `burst` seconds, and at least once; other threads get up to `pause` to go idle first. The turns
    are shuffled, so that a busy moment hits all alike. A burst's first call finds the caches as
    the last contestant left them, so it counts only if it is the only one.
    """
    for name, run in contestants.items():
        if not check(run()):
            raise AssertionError(f"{name} gave a wrong answer, so it was not timed")
    samples: dict[Name, list[list[float]]] = {name: [] for name in contestants}
    order = list(contestants)
    shuffle = random.Random(0).shuffle
    for _ in range(rounds):
        shuffle(order)
        for name in order:
            _settle(pause)
            end = time.perf_counter() + burst
            times = [seconds(contestants[name])[0]]
            while time.perf_counter() < end:
                times.append(seconds(contestants[name])[0])
            samples[name].append(times[1:] or times)
    return samples


def race[Name: Hashable, Result](
    contestants: Mapping[Name, Callable[[], Result]],
    check: Callable[[Result], bool],
    rounds: int,
    burst: float = 0.02,
    pause: float = 0.0,
) -> dict[Name, dict[str, float]]:
    """`take_turns`, summed up: the median `seconds` a call, and the quartiles `low` and `high`."""
    samples = take_turns(contestants, check, rounds, burst, pause)
    return {name: summary(list(chain(*turns))) for name, turns in samples.items()}


def summary(times: list[float]) -> dict[str, float]:
    quartiles = map(float, np.percentile(times, [25, 50, 75]))
    return dict(zip(("low", "seconds", "high"), quartiles, strict=True))


def geometric_mean(values: ArrayLike) -> float:
    return float(np.exp(np.log(np.asarray(values)).mean()))
