"""The one timing harness: check each answer, then time the contestants in turn."""

import random
import time
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np

BLAS_SETTLES = 0.3  # seconds: the longest wait for OpenBLAS's idle threads to stop spinning


def close_to(expected: np.ndarray, tolerance: float = 1e-10) -> Callable[[Any], bool]:
    """A check that NaN, or a wrong shape, fails."""
    return lambda got: (
        got.shape == expected.shape
        and bool(np.abs(got - expected).max() <= tolerance * np.abs(expected).max())
    )


def seconds(run: Callable[[], Any]) -> tuple[float, Any]:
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


def race[Name: Hashable](
    contestants: Mapping[Name, Callable[[], Any]],
    check: Callable[[Any], bool],
    rounds: int,
    burst: float = 0.02,
    pause: float = 0.0,
) -> dict[Name, dict[str, float]]:
    """Each contestant's median `seconds` a call, with the quartiles `low` and `high`.

    The first call is checked and not timed. Then, in each round, each contestant runs for
    `burst` seconds, and at least once; other threads get up to `pause` to go idle first.
    Shuffled turns spread the machine's moods evenly. A burst's first call, which finds the caches
    and threads as the last contestant left them, counts only if it is the only one.
    """
    for name, run in contestants.items():
        if not check(run()):
            raise AssertionError(f"{name} gave a wrong answer, so it was not timed")
    samples: dict[Name, list[float]] = {name: [] for name in contestants}
    order, shuffle = list(contestants), random.Random(0).shuffle
    for _ in range(rounds):
        shuffle(order)
        for name in order:
            _settle(pause)
            end, times = time.perf_counter() + burst, [seconds(contestants[name])[0]]
            while time.perf_counter() < end:
                times.append(seconds(contestants[name])[0])
            samples[name] += times[1:] or times
    return {name: summary(times) for name, times in samples.items()}


def summary(times: list[float]) -> dict[str, float]:
    quartiles = map(float, np.percentile(times, [25, 50, 75]))
    return dict(zip(("low", "seconds", "high"), quartiles, strict=True))


def geometric_mean(values: Any) -> float:
    return float(np.exp(np.log(np.asarray(values)).mean()))
