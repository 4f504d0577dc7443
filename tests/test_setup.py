"""Installing, and the machines that the project is not developed on, simulated."""

import _pyio
import ast
import io
import os
import re
import runpy
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path
from unittest.mock import Mock, call

import numpy as np
import pandas as pd
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from lp import datasets
from lp.kernels import prepare
from lp.runtime import blas_limits, files, machine
from notebooks.support import results

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
EXTRAS = [line for lines in PROJECT["optional-dependencies"].values() for line in lines]
REQUIRED = {canonicalize_name(Requirement(line).name) for line in PROJECT["dependencies"] + EXTRAS}


def test_no_install_brings_a_strangers_lp():
    installed = {name for names in packages_distributions().values() for name in names}
    assert PROJECT["name"] == "label-propagation"
    assert not {"lp", "labelprop"} & (REQUIRED | installed)
    for file in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("lp/**/*.py")]:
        by_name = r"pip install (-U )?[\"']?(lp|label-?prop)"
        assert file.name == "CHANGELOG.md" or not re.search(by_name, file.read_text("utf-8"))


def test_whatever_is_imported_is_declared():
    imported = set()
    for file in [*ROOT.glob("lp/**/*.py"), *ROOT.glob("tests/**/*.py")]:
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and node.level == 0:
                imported.add(node.module.partition(".")[0])
    owners = packages_distributions()
    for module in imported & owners.keys() - sys.stdlib_module_names:
        assert REQUIRED & set(map(canonicalize_name, owners[module])), module


@pytest.fixture
def environments(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return runpy.run_path(str(ROOT / "tools/environments.py"))


def old_python(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\necho 3 11 {path}\n")
    path.chmod(0o755)
    return str(path.absolute())


posix_only = pytest.mark.skipif(os.name == "nt", reason="the old Python is a shell script")


@posix_only
def test_too_old_a_python_is_named_and_leaves_nothing(environments):
    with pytest.raises(SystemExit, match=r"needs Python 3\.14 or later, and \S+ is Python 3\.11"):
        environments["own_environment"](Path(".venv"), old_python(Path("old")))
    assert not Path(".venv").exists()


@posix_only
def test_only_an_environment_of_ours_is_rebuilt(environments):
    old_python((prefix := Path(".venv")) / "bin/python")
    with pytest.raises(SystemExit, match="make did not create it"):
        environments["own_environment"](prefix, sys.executable)
    (prefix / "pyvenv.cfg").touch()
    with pytest.raises(SystemExit, match="Activate another"):
        environments["active_environment"](prefix)
    assert environments["own_environment"](prefix, sys.executable).version == sys.version_info[:2]
    (prefix / "kept").touch()
    environments["own_environment"](prefix, None)
    assert (prefix / "kept").exists()


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
@pytest.mark.parametrize(
    ("variables", "python"),
    [
        ({}, ".venv/Scripts/python.exe"),
        ({"VIRTUAL_ENV": "C:/env"}, "C:/env/Scripts/python.exe"),
        ({"CONDA_DEFAULT_ENV": "lp", "CONDA_PREFIX": "C:/my lp"}, "C:/my lp/python.exe"),
    ],
)
def test_make_finds_python_on_windows(variables, python):
    variables = {"PATH": os.environ["PATH"], "OS": "Windows_NT"} | variables
    printed = subprocess.check_output(["make", "-n", "test"], cwd=ROOT, env=variables, text=True)
    assert f'"{python}" -m pytest' in printed and "bin/python" not in printed


def test_windows_adds_no_second_return(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "linesep", "\r\n")
    monkeypatch.setattr(io, "open", _pyio.open)  # unlike the built-in one, it heeds os.linesep
    files.write_text(tmp_path / "text", "a\r\nb\n")
    assert (tmp_path / "text").read_bytes() == b"a\r\nb\n"
    results.Results(tmp_path).save("table", pd.DataFrame({"x": [1, 2]}))
    assert (tmp_path / "table.csv").read_bytes() == b"x\n1\n2\n"


def test_accelerate_is_limited_and_recorded(monkeypatch):
    library = Mock(**{"BLASGetThreading.return_value": 0})
    monkeypatch.setattr(blas_limits, "accelerate", lambda: library)
    prepare(np.eye(2), "blas", threads=1) @ np.ones(2)
    assert library.BLASSetThreading.call_args_list == [call(1), call(0)]

    build = {"Build Dependencies": {"blas": {"name": "accelerate"}}}
    monkeypatch.setattr(np, "show_config", lambda mode: build)
    monkeypatch.setenv("VECLIB_MAXIMUM_THREADS", "6")
    assert results.describe_blas().items() >= {"blas": "Accelerate", "blas_threads": 6}.items()


def test_the_grids_fit_the_memory(monkeypatch):
    def grids_with(memory):
        monkeypatch.setattr(machine, "available_memory", lambda: memory)
        grids = runpy.run_path(str(ROOT / "notebooks/sweeps.py"))["grids"]
        return grids(datasets.NAMES, quick=False)

    assert max(grids_with(16e9)["against_blas"]["sizes"]) == 9000
    small = grids_with(1e9)
    assert 2 * 8 * max(small["against_blas"]["sizes"]) ** 2 < 0.5e9
    rows, inner = small["block_size"]["shape"]
    assert 0 < 8 * rows * inner * len(small["block_size"]["sizes"]) < 0.5e9
    with pytest.raises(MemoryError, match="make html"):
        grids_with(0.5e9)
