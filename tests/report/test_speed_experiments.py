import os
import shutil
import subprocess
import sys
from collections import OrderedDict
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from test_report import run_reading_cells

from lp.gemm.blocked import LEAD_BYTES
from notebooks.support import cache_simulation, ceilings, prose, repeats, scaling_model
from notebooks.support.cache_simulation import Cache
from notebooks.support.results import Results

ROOT = Path(__file__).parents[2]


def plain_misses(trace, caches):
    """One access at a time, through a dictionary for each set."""
    contents = [{} for _ in caches]
    for _ in range(2):
        misses = [0] * len(caches)
        for line in trace:
            for level, (size, ways) in enumerate(caches):
                held = contents[level].setdefault(line % (size // 64 // ways), OrderedDict())
                if line in held:
                    held.move_to_end(line)
                    break
                misses[level] += 1
                held[line] = True
                if len(held) > ways:
                    held.popitem(last=False)
    return misses


@given(
    st.lists(st.tuples(st.integers(1, 9), st.integers(1, 5)), min_size=1, max_size=3),
    st.integers(1, 120),
)
def test_the_simulation_counts_as_a_plain_lru_cache_does(geometry, lines):
    caches = [Cache(64 * sets * ways, ways) for sets, ways in geometry]
    trace = np.random.default_rng(lines).integers(lines, size=400)
    assert cache_simulation.steady_misses(trace, caches) == plain_misses(trace.tolist(), caches)


def test_one_line_too_many_empties_only_its_own_set():
    cache = [Cache(64 * 8 * 4, 4)]
    assert cache_simulation.steady_misses(np.arange(32), cache) == [0]
    assert cache_simulation.steady_misses(np.arange(33), cache) == [5]


@pytest.mark.parametrize("size", [512, 2048, 8192])
def test_the_traces_miss_as_the_kernels_own_reads_do(size):
    caches = [Cache(size, 4)]
    depth = 48
    loops = [
        (array * depth + k) // 8
        for row in range(3)
        for column in range(5)
        for k in range(depth)
        for array in (5 + row, column)
    ]
    trace = cache_simulation.loops_trace(depth, 3, 5)
    assert plain_misses(trace.tolist(), caches) == plain_misses(loops, caches)

    panel = np.arange(depth * 16).reshape(4, -1, 16)
    strip = panel.size + np.arange(depth * 12).reshape(depth, 12)
    tile = [at // 8 for k in range(depth) for at in (*panel[k % 4, k // 4], *strip[k])]
    trace = cache_simulation.tile_trace(depth, 16, 12, 4)
    assert plain_misses(trace.tolist(), caches) == plain_misses(tile, caches)


def test_a_task_misses_only_its_own_data_until_a_block_overflows():
    rows, inner, height, classes = 64, 1024, 8, 7
    operands = (rows + classes) * inner // 8  # in lines

    def misses(depth):
        trace = cache_simulation.task_trace(rows, inner, depth, height, np.array([0, 3, 7]), 4)
        overshoot = depth // 2 + 4 * LEAD_BYTES // 64  # of the last prefetches
        assert operands <= len(set(trace)) <= operands + overshoot
        return cache_simulation.steady_misses(trace, [Cache(32 << 10, 16)])[0]

    assert misses(32) == pytest.approx(operands, rel=0.01)
    # Each panel is fetched ahead and then once for each strip, and F once for each panel.
    assert misses(inner) == pytest.approx((3 * height + classes) * rows * inner / 64, rel=0.05)


def test_the_probes_do_all_the_work_that_they_are_credited_with():
    lines = ceilings.lines_of_ones(10_000)
    assert ceilings.fetch_lines(lines, 3) == 3 * lines.nbytes // 64
    numbers = np.random.default_rng(0).random(8 * (ceilings.HEIGHT + ceilings.TILE_WIDTH))
    panel, strip = np.split(numbers, [8 * ceilings.HEIGHT])
    columns = panel.reshape(4, 2, -1).transpose(1, 0, 2).reshape(8, -1)
    tile = np.empty(ceilings.HEIGHT * ceilings.TILE_WIDTH)
    ceilings.repeat_tile(numbers, tile, 8, 5)
    np.testing.assert_allclose(tile, 5 * (strip.reshape(8, -1).T @ columns).ravel())


def test_the_busiest_thread():
    assert scaling_model.busiest_share(np.ones(90), 30, 2) == pytest.approx(2 / 3)
    assert scaling_model.busiest_share(np.ones(90), 90, 8) == 1
    triangle = np.arange(1000) + 0.5
    assert scaling_model.busiest_share(triangle, 500, 2) == pytest.approx(3 / 4)
    assert scaling_model.busiest_share(triangle, 1, 2) == pytest.approx(1 / 2, abs=1e-3)


def test_the_fit_recovers_a_known_machine():
    threads = np.array([1, 2, 2, 4, 8, 8])
    tasks = np.array([0, 16, 800, 32, 64, 800])
    seconds = 0.2 + 1.8 * np.maximum(1 / threads, 0.2) + 1e-4 * tasks + 0.01 * (threads - 1)
    settings = scaling_model.Settings(1 / threads, tasks, threads - 1)
    model = scaling_model.fit(seconds, settings, 2.0, 0.4)
    assert model == pytest.approx((2.0, 0.4, 0.1, 1e-4, 0.01))
    np.testing.assert_allclose(model.speedup(settings), 2 / seconds)


def test_separate_runs_are_separate_processes():
    table = repeats.separate_runs(lambda: pd.DataFrame({"process": [os.getpid()]}), 2)
    assert table.run.tolist() == [1, 2]
    assert len({os.getpid(), *table.process}) == 3


def test_a_disturbed_run_shows_in_the_band_and_not_in_the_time():
    table = pd.DataFrame({"name": "a", "run": np.repeat([1, 2, 3], 4)})
    table["seconds"] = np.where(table.run == 2, 5.0, 1.0)
    times = repeats.summary(table, ["name"]).loc["a"]
    assert times.to_dict() == {"seconds": 1, "low": 1, "high": 5}


def test_drift_is_removed_and_ratios_are_kept():
    table = pd.DataFrame({"case": "a", "run": 1, "round": np.repeat([0, 1, 2], 2)})
    table["seconds"] = [1.0, 3.0, 2.0, 6.0, 10.0, 30.0]
    np.testing.assert_allclose(repeats.without_drift(table, ["case"]).seconds, [2, 6] * 3)


def test_a_larger_machine_tests_the_stored_prediction(tmp_path):
    """Sixteen cores that follow Amdahl's law exactly, with a tenth of the work serial."""
    shutil.copytree(ROOT / "figures", tmp_path, dirs_exist_ok=True)
    shutil.copytree(ROOT / "figures", tmp_path / "recorded/big")
    results = Results(tmp_path / "recorded/big")
    limits = results["granularity_limits"].query("threads <= 16").assign(rows=1, memory_seconds=0)
    turns = limits[limits.threads.isin([1, 4, 16])]
    turns = turns.assign(run=1, round=0, seconds=0.1 + 0.9 / turns.threads)
    turns = pd.concat([turns, turns[turns.threads == 16].assign(rows=1600, seconds=1.0)])
    results.save("granularity", turns)
    results.save("granularity_limits", limits)
    results.save("granularity_foretold", results["granularity_prediction"].query("threads <= 16"))
    size = [1600, 7]
    grid = {"cores": 16, "threads": [1, 4, 16], "horizon": 16, "runs": 1, "resamples": 2}
    results.record("granularity", **grid, small=size, large=size)
    run_reading_cells("granularity", results)

    found = results.findings("granularity")
    assert found["cases"]["large"]["serial"] == pytest.approx(0.1)
    assert found["tested"]["large"]["measured"] == pytest.approx(6.4)
    text = prose.render(tmp_path, quick=False)
    assert "figures/recorded/big/scaling.png" in text
    assert "Predicted from" in text


def blas_kernel(code, **overrides):
    environment = {name: value for name, value in os.environ.items() if "OPENBLAS" not in name}
    code += (
        "\nimport os, numpy, threadpoolctl"
        "\nprint({pool.get('architecture') for pool in threadpoolctl.threadpool_info()} - {None})"
        "\nprint([name for name in os.environ if 'OPENBLAS' in name])"
    )
    return subprocess.check_output(
        [sys.executable, "-c", code], env=environment | overrides, cwd=ROOT, text=True
    )


@pytest.mark.parametrize("package", ["support", "benchmarks", "apps"])
def test_blas_gets_its_own_kernel_whatever_the_shell_says(package):
    slow = {"OPENBLAS_CORETYPE": "Nehalem", "OPENBLAS_L2_SIZE": "64"}
    assert blas_kernel(f"import notebooks.{package}", **slow) == blas_kernel("")


def test_a_notebook_that_times_frees_blas_before_it_loads():
    first_lines = {}
    for file in (ROOT / "notebooks").rglob("*.ipynb"):
        code = [cell.source for cell in nbformat.read(file, 4).cells if cell.cell_type == "code"]
        if any(word in cell for cell in code for word in ("timing", "repeats.", "fit_race")):
            first_lines[file.name] = code[0].splitlines()[0]
    assert "against_blas.ipynb" in first_lines
    late = [name for name, line in first_lines.items() if not line.startswith("import notebooks ")]
    assert not late
