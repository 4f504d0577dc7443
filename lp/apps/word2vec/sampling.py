"""Random numbers from a seed and a counter, and weighted draws by Walker's alias method."""

import numpy as np

from lp.runtime.compiler import jit

_HALF = np.uint64(32)
_LOW = np.uint64(2**32 - 1)


@jit
def random_bits(seed: np.uint64, counter: int) -> np.uint64:
    """SplitMix64's output number `counter`."""
    z = np.uint64(seed) + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ z >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return z ^ z >> np.uint64(31)


@jit
def uniform(seed: np.uint64, counter: int) -> float:
    """In [0, 1)."""
    return float(np.int64(random_bits(seed, counter) >> np.uint64(11))) / 2**53


@jit
def _pair_up(heights: np.ndarray, table: np.ndarray) -> None:
    """Vose's construction: top up each short column from a tall one."""
    stacks = np.empty((2, len(heights)), np.int64)  # the short columns, and the tall ones
    sizes = np.zeros(2, np.int64)
    for column in range(len(heights)):
        tall = int(heights[column] >= 1)
        stacks[tall, sizes[tall]] = column
        table[column, 1] = column
        sizes[tall] += 1
    while sizes[0] and sizes[1]:
        short = stacks[0, sizes[0] - 1]
        donor = stacks[1, sizes[1] - 1]
        table[short, 0] = heights[short] * 2**32
        table[short, 1] = donor
        heights[donor] = (heights[donor] + heights[short]) - 1
        if heights[donor] < 1:
            stacks[0, sizes[0] - 1] = donor
            sizes[1] -= 1
        else:
            sizes[0] -= 1


def alias_table(weights: np.ndarray) -> np.ndarray:
    """A draw picks some i. It gives i with the chance table[i, 0] / 2^32, or else table[i, 1]."""
    table = np.zeros((len(weights), 2), np.uint32)
    _pair_up(weights * (len(weights) / weights.sum(dtype=float)), table)
    return table


@jit
def draw(table: np.ndarray, seed: np.uint64, out: np.ndarray) -> None:
    """Fill `out` with draws from an alias table."""
    for i in range(len(out)):
        bits = random_bits(seed, i)
        column = (bits >> _HALF) * np.uint64(len(table)) >> _HALF
        other = np.uint64(table[column, 1])
        keeps_column = np.uint64(bits & _LOW < table[column, 0])
        out[i] = other ^ (other ^ column) * keeps_column  # chooses with no branch to mispredict
