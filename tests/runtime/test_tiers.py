import os
import pickle
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.datasets import load_wine

import lp
from lp.runtime import tiers

_FIRST_RUN = """
import pickle, sys
from numba.core import event
from lp.runtime import tiers

tiers._PATIENCE = float("inf")  # whatever this machine's speed
answers = {}
for name, (model, X, y, options) in pickle.load(sys.stdin.buffer).items():
    with event.install_recorder("numba:compile") as compiled:
        fitted = model.fit(X, y, **options).label_distributions_
        extended = model.predict_proba(X[:20] + 0.1) if name.startswith("points") else None
    answers[name] = fitted, extended, len(compiled.buffer)
pickle.dump(answers, sys.stdout.buffer)
"""


def _jobs():
    X, y = lp.datasets.load("Spiral")
    y = lp.datasets.hide_labels(y, 0.05)
    wine, kinds = load_wine(return_X_y=True)
    kinds = lp.datasets.hide_labels(kinds, per_class=5)
    standard = (wine - wine.mean(axis=0)) / wine.std(axis=0)
    club = nx.karate_club_graph()
    leaders = {0: "instructor", 33: "officer"}
    one_way = sp.random_array((len(y), len(y)), density=0.03, rng=0, format="csr")
    propagation = lp.LabelPropagation
    return {
        "points": (propagation(), X, y, {}),
        "points, by cg": (propagation(solver="cg"), X, y, {}),
        "points in 13-D": (propagation(), standard.astype(np.float32), kinds, {}),
        "points, k-NN": (propagation("knn", class_prior="uniform"), X, y, {}),
        "points, full graph": (propagation("rbf", bandwidth=1), X, y, {}),
        "points, full graph in 13-D": (propagation("rbf"), standard, kinds, {}),
        "points, spreading": (lp.LabelSpreading("rbf", solver="iterate"), X, y, {}),
        "points, blend": (lp.AutoLabeller(), X, y, {}),
        "points, blend in 13-D": (lp.AutoLabeller(), wine, kinds, {}),
        "network": (propagation("precomputed"), club, leaders, {}),
        "network, blend": (lp.AutoLabeller(), None, leaders, {"network": club}),
        "directed": (propagation("precomputed"), one_way, y, {}),
        "directed and dense": (propagation("precomputed"), one_way.toarray(), y, {}),
    }


JOBS = _jobs()


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache), tiers.ALWAYS_COMPILE: ""}
    command = [sys.executable, "-c", _FIRST_RUN]
    return pickle.loads(subprocess.check_output(command, input=pickle.dumps(JOBS), env=environment))


@pytest.mark.parametrize("name", JOBS)
def test_a_small_first_fit_compiles_nothing_and_agrees_with_compiled_code(first_run, name):
    model, X, y, options = JOBS[name]
    fitted, extended, compilations = first_run[name]
    assert compilations == 0
    tolerance = 1e-4 if "blend" in name else 1e-6  # the blend works in float32
    model.fit(X, y, **options)
    np.testing.assert_allclose(fitted, model.label_distributions_, rtol=0, atol=tolerance)
    if extended is not None:
        expected = model.predict_proba(X[:20] + 0.1)
        np.testing.assert_allclose(extended, expected, rtol=0, atol=tolerance)


def _total(values):
    total = 0.0
    for value in values:
        total += value
    return total


@pytest.fixture
def new_kernel(monkeypatch, tmp_path):
    monkeypatch.delenv(tiers.ALWAYS_COMPILE, raising=False)
    monkeypatch.setattr(tiers, "_has_large_job", False)
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    return lambda: tiers.tiered(10)(_total)


def test_a_large_call_compiles_for_every_later_call_and_process(new_kernel):
    kernel = new_kernel()
    assert kernel(np.ones(10)) == 10
    assert not kernel.compiled.signatures
    assert kernel(np.ones(11)) == 11
    assert kernel.compiled.signatures
    assert not kernel.runs_in_python((np.ones(1),))
    assert not new_kernel().runs_in_python((np.ones(1),))


def test_small_calls_compile_once_they_add_up(new_kernel, monkeypatch):
    monkeypatch.setattr(tiers, "_PATIENCE", 0.02)
    kernel = new_kernel()
    assert any(kernel(np.ones(10)) and kernel.compiled.signatures for _ in range(10**6))


@pytest.mark.parametrize(("rows", "repeated"), [(5000, False), (2000, True)])
def test_a_larger_job_compiles_its_small_calls_too(new_kernel, rows, repeated):
    kernel = new_kernel()
    tiers.expect(rows, repeated=repeated)
    assert kernel.runs_in_python((np.ones(1),))
    tiers.expect(rows + 1, repeated=repeated)
    assert not kernel.runs_in_python((np.ones(1),))


def test_compiling_can_be_asked_for(new_kernel, monkeypatch):
    monkeypatch.setenv(tiers.ALWAYS_COMPILE, "1")
    kernel = new_kernel()
    assert kernel(np.ones(1)) == 1
    assert kernel.compiled.signatures
