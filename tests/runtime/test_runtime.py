"""The compile cache, and progress."""

import io
import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from lp.kernels import weights
from lp.runtime import compile_cache, progress

KERNEL = """
from lp.runtime.compiler import jit

@jit
def double(x):
    return 2 * x

print(double(21), sum(double.stats.cache_hits.values()))
"""


@pytest.fixture
def run_kernel(tmp_path):
    """Runs a kernel in a new process, and returns whether its code came from the cache."""

    (tmp_path / "kernel.py").write_text(KERNEL)

    def run(before=""):
        numbas_own = "import numba.core.ccallback, numba.core.caching as c"
        command = [sys.executable, "-c", f"{numbas_own}\n{before}\nimport kernel"]
        variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        answer, hits = subprocess.check_output(command, cwd=tmp_path, env=variables).split()
        assert answer == b"42"
        return hits == b"1"

    return run


def test_a_truncated_cache_is_compiled_again_and_mended(run_kernel, tmp_path):
    assert not run_kernel()
    for suffix in ("nbi", "nbc"):
        (file,) = tmp_path.glob(f"cache/**/kernel.*.{suffix}")
        file.write_bytes(file.read_bytes()[:100])
        assert [run_kernel(), run_kernel()] == [False, True]


@pytest.mark.parametrize(
    "change", ["del c.FunctionCache", "del c.Cache._index_key", "del c.Cache._load_overload"]
)
def test_numbas_private_parts_may_move(run_kernel, change):
    assert not run_kernel(change)


def test_compiled_code_is_keyed_by_the_whole_package():
    folder, kernel = Path(weights.__file__).parent, weights._row_tasks
    digest = compile_cache.source_digest(folder)
    assert digest != compile_cache.source_digest(folder.parent / "apps/slim")
    assert digest in kernel._cache._index_key((), kernel.targetctx.codegen())


def test_the_key_covers_every_folder_that_the_compiled_core_is_in():
    package = Path(compile_cache.__file__).parents[1]
    compiled = re.compile(
        r"^@(inlined|intrinsic)|import .*\b(inlined|intrinsic|jit)\b", re.MULTILINE
    )
    files = [file for file in package.rglob("*.py") if compiled.search(file.read_text("utf-8"))]
    folders = {file.relative_to(package).parts[0] for file in files}
    on_top = {"apps", "auto"}  # no other folder's kernels call theirs, and each has its own key
    assert "gemm" in folders and folders - on_top <= set(compile_cache.SHARED_FOLDERS)


@pytest.mark.parametrize("terminal", [False, True])
def test_a_log_gets_a_line_every_few_seconds_and_a_terminal_a_bar(monkeypatch, terminal):
    clock, stream = SimpleNamespace(now=0.0), io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(progress, "last_compiled", lambda: 0.0)
    monkeypatch.setattr(sys, "stderr", stream)
    with progress.Progress() as job:
        job.stage("solving", 1000)
        for step in range(1000):
            clock.now = step / 50
            job.reach(step)
    if terminal:
        assert "\r" in stream.getvalue() and "\n" not in stream.getvalue()
    else:
        assert stream.getvalue() == "".join(f"lp: solving {n}%\n" for n in (15, 40, 65, 90))
