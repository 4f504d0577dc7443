"""Random numbers by counter, and Walker's alias method: any distribution in one look-up."""

from typing import Any

import numpy as np

from lp.runtime.compiler import jit

_HALF, _LOW = np.uint64(32), np.uint64(2**32 - 1)


@jit
def random_bits(seed: Any, counter: Any) -> Any:
    """SplitMix64's output number `counter`."""
    z = np.uint64(seed) + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ z >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return z ^ z >> np.uint64(31)


@jit
def uniform(seed: Any, counter: Any) -> float:
    """In [0, 1)."""
    return float(np.int64(random_bits(seed, counter) >> np.uint64(11))) / 2**53


@jit
def _pair_up(heights: np.ndarray, table: np.ndarray) -> None:
    """Vose's construction: top up each short column from a tall one."""
    stacks, sizes = np.empty((2, len(heights)), np.int64), np.zeros(2, np.int64)
    for column in range(len(heights)):
        tall = int(heights[column] >= 1)
        stacks[tall, sizes[tall]], table[column, 1] = column, column
        sizes[tall] += 1
    while sizes[0] and sizes[1]:
        short, donor = stacks[0, sizes[0] - 1], stacks[1, sizes[1] - 1]
        table[short, 0], table[short, 1] = heights[short] * 2**32, donor
        heights[donor] = (heights[donor] + heights[short]) - 1
        if heights[donor] < 1:
            stacks[0, sizes[0] - 1] = donor
            sizes[1] -= 1
        else:
            sizes[0] -= 1


def alias_table(weights: np.ndarray) -> np.ndarray:
    """Row i is (the chance of i in its own column, of 2^32; the column's other outcome)."""
    table = np.zeros((len(weights), 2), np.uint32)
    _pair_up(weights * (len(weights) / weights.sum(dtype=float)), table)
    return table


@jit
def draw(table: np.ndarray, seed: Any, out: np.ndarray) -> None:
    for i in range(len(out)):
        bits = random_bits(seed, i)
        column = (bits >> _HALF) * np.uint64(len(table)) >> _HALF
        other = np.uint64(table[column, 1])
        out[i] = other ^ (other ^ column) * np.uint64(bits & _LOW < table[column, 0])
