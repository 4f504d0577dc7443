"""Every sweep grid of the report: for each notebook, in order, the parameters that it is given.

Thread counts follow the machine's cores, block sizes its caches, and matrices its memory.
"""

from lp.gemm import tuning
from lp.runtime import machine
from notebooks.support import real_tables, samples

LEAST_MEMORY = 1e9
KERNEL_MEMORY = 0.45e9

type Grids = dict[str, dict[str, object]]


def accuracy_cases(sets: list[str], images: list[str]) -> list[list[str | int]]:
    """[set, labels a class] for the comparison with the peers."""
    cases: list[list[str | int]] = [[name, count] for name in sets for count in (1, 3)]
    cases += [[name, 1] for name in images]
    cases += [[name, 3] for name in samples.HELD_OUT]
    return cases


def peer_grids(sets: list[str]) -> Grids:
    """For `make peers`: too slow for every report, and the same on any machine."""
    return {"peers": {"cases": accuracy_cases(sets, list(samples.IMAGES)), "draws": 20}}


def table_grids(sets: list[str]) -> Grids:
    """For `make tables`, whose data is not ours to bundle."""
    shapes = [*sets, *samples.IMAGES]
    return {"tables": {"tables": list(real_tables.TABLES), "shapes": shapes, "draws": 10}}


def trust_grids(sets: list[str]) -> Grids:
    """For `make trust`."""
    return {"trust": {"tables": [*real_tables.TABLES, *samples.IMAGES], "draws": 10}}


def memory_for_matrices() -> float:
    """The bytes that are left beside a notebook's kernel and its libraries."""
    available = machine.available_memory()
    if available < LEAST_MEMORY:
        raise MemoryError(
            f"The report needs {LEAST_MEMORY / 1e9:.1f} GB of free memory, and there is "
            f"{available / 1e9:.1f} GB. `make html` builds it from the stored measurements."
        )
    return 0.85 * available - KERNEL_MEMORY


def grids(sets: list[str], *, quick: bool) -> Grids:
    room = memory_for_matrices()
    cores = machine.cores()

    def either[Value](full: Value, short: Value) -> Value:
        return short if quick else full

    def most_rows(wanted: int, row_bytes: int) -> int:
        return min(wanted, int(room / row_bytes) // 64 * 64)

    def fitting(sizes: list[int], copies: float) -> list[int]:
        """The sizes at which this many square matrices fit, and the largest size that does."""
        largest = int((room / (8 * copies)) ** 0.5) // 100 * 100
        return sorted({min(size, largest) for size in sizes})

    powers = [2**power for power in range(cores.bit_length())]
    threads = sorted({*powers, cores, 2 * cores, *([4 * cores] if cores < 8 else [])})
    runs = either(3, 1)
    model = tuning.block_size(float)
    blocks = [int(model * 2.0**power) for power in range(-5, 6, either(1, 2))]
    # Large enough that 31 columns of F overflow L2 several times.
    overflowing = 6 * machine.caches().l2 // (8 * 31) // 1000 * 1000
    inner = either(min(16_000, max(4_000, overflowing)), 4000)
    copies = len(blocks) + 4  # of P, which is packed once for each block size
    beyond_l3 = int(min(either(4, 2) * machine.caches().l3, either(512, 64) << 20, room / 6))
    streamed = min(beyond_l3, 160 << 20)  # bytes of each of those copies

    return {
        "accuracy": {
            "sets": sets,
            "fractions": either([0.01, 0.02, 0.05, 0.1, 0.2, 0.4], [0.05, 0.4]),
            "per_class": either([1, 2, 3, 5, 10], [1, 10]),
            "fraction": 0.05,
            "draws": either(20, 2),
            "most_steps": either(2000, 20),
            "jobs": either(cores, 1),
        },
        "graph": {
            "sets": sets,
            "alphas": either([0.15, 0.3, 0.5, 1, 2, 4, 8], [0.5, 4]),
            "ks": either([3, 5, 10, 20, 40], [5, 20]),
            "fraction": 0.05,
            "draws": either(10, 1),
            "narrow": 0.22,
        },
        "convergence": {
            "sets": ["Aggregation", "Spiral", "Jain"],
            "alpha": 1.0,
            "most": either(20_000, 2000),
        },
        "diagrams": {},
        "ladder": {
            "sets": either(["Aggregation", "D31"], ["Aggregation"]),
            "alpha": either(1.0, 2.0),
            "fraction": either(0.1, 0.5),
            "threads": cores,
            "runs": runs,
            "rounds": either(4, 1),
            "headline_rounds": either(20, 2),
        },
        "granularity": {
            "cores": cores,
            "threads": either(threads, sorted({1, cores, 2 * cores})),
            "small": [788, 7],
            "large": [fitting([either(3100, 1000)], copies=len(threads) + 9)[0], 31],
            "horizon": max(16, 2 * cores),
            "runs": runs,
            "rounds": either(14, 2),
            "resamples": either(400, 20),
        },
        "busy_core": {
            "cores": cores,
            "size": [either(3100, 1000), 31],
            "rounds": either(40, 3),
        },
        "block_size": {
            "largest": beyond_l3,
            "per_doubling": either(2, 1),
            "block_classes": 8,
            "sizes": [size for size in blocks if size >= 4],
            "shape": [most_rows(streamed // (8 * inner), 8 * inner * copies), inner],
            "classes": [7, 31],
            "runs": runs,
            "rounds": either(5, 1),
        },
        "against_blas": {
            "sizes": fitting(either([788, 3100, 6000, 9000], [788, 2000]), copies=2.2),
            "classes": either([2, 7, 15, 31], [2, 31]),
            "wide": [either(3100, 1000), 512],
            "threads": cores,
            "runs": runs,
            "rounds": either(2, 1),
        },
        "growth": {
            "rbf": either([500, 1000, 2000, 4000, 8000, 16_000, 32_000], [250, 500, 1000]),
            "knn": either([2000, 5000, 20_000, 50_000, 200_000], [1000, 2000, 4000]),
            "largest": {
                "rbf": {
                    "SciPy recipe": fitting([8000], copies=1.5)[0],
                    "scikit-learn": either(2000, 1000),
                },
                "knn": {"scikit-learn": either(20_000, 2000)},
            },
            "alpha": 0.5,
            "threads": cores,
            "rounds": either(3, 1),
        },
        "defaults": {
            "cases": accuracy_cases(sets, either(list(samples.IMAGES), ["Digits"])),
            "draws": either(20, 1),
            "suggest_on": ["Pathbased", "D31", "Digits"],
            "suggest_draws": either(10, 2),
        },
    }
