"""The cluster back end, on worker processes on loopback."""

import os
import pickle
import signal
import subprocess
import sys

import dask
import numpy as np
import pytest
import scipy.sparse as sp
from distributed import Client
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from oracles import rbf
from sklearn.base import clone
from sklearn.datasets import make_blobs

import lp
from lp.backends import cluster
from lp.cli import main
from lp.graphs.rbf import RbfGraph
from lp.operators.matrix_free import RbfTiles
from notebooks.benchmarks.cluster import local_cluster


@pytest.fixture(scope="module")
def client():
    # A call to a worker that has just died waits this long.
    brief = dask.config.set({"distributed.comm.timeouts.connect": "5s"})
    with brief, local_cluster(3) as running, Client(running, set_as_default=False) as client:
        yield client


def problem(size=1500, features=2):
    X, y = make_blobs(size, features, centers=4, center_box=(-5, 5), random_state=0)
    return X, lp.datasets.hide_labels(y, per_class=3)


def assert_same_fit(client, X, y, estimator=lp.LabelPropagation, **options):
    exact = estimator(**options | {"solver": "direct"}).fit(X, y)
    model = clone(estimator(**options, scheduler=client.scheduler.address))
    with pytest.MonkeyPatch.context() as patch:  # this process makes no weights
        patch.delattr(RbfGraph, "_tiles")
        patch.delattr(RbfGraph, "rows")
        model.fit(X, y)
    assert model.converged_
    assert_allclose(model.label_distributions_, exact.label_distributions_, rtol=0, atol=1e-6)
    return model


@given(st.integers(2, 900), st.integers(1, 12))
def test_shares_add_up_to_the_graph(size, parts):
    generator = np.random.default_rng(size)
    X, F = generator.normal(0, 3, (size, 2)), generator.random((size, 3))
    shares = (RbfTiles(X, 1.0, np.argsort(X[:, 0]), 1, (i, parts)) for i in range(parts))
    W = rbf(X, 1)
    assert_allclose(sum(s.operator(np.float64, 1e-14) @ F for s in shares), W @ F, atol=1e-12)


@pytest.mark.parametrize("estimator", [lp.LabelPropagation, lp.LabelSpreading])
@pytest.mark.parametrize(
    "options", [{"bandwidth": 1}, {"kernel": "rbf"}, {"kernel": "knn"}, {}], ids=str
)
def test_same_answer_as_one_process(client, estimator, options):
    X, y = problem()
    model = pickle.loads(pickle.dumps(assert_same_fit(client, X, y, estimator, **options)))
    assert (model.predict(X) == model.transduction_).all()


def test_many_features_the_loop_and_fewer_points_than_workers(client, monkeypatch):
    monkeypatch.setattr(cluster, "_BRANCHES", 2)
    monkeypatch.setattr(cluster, "_RIDES_ALONG", 0)
    assert assert_same_fit(client, *problem(500, 20), bandwidth=15).n_iter_ > 1
    assert_same_fit(client, *problem(40), bandwidth=9, solver="iterate")
    assert_same_fit(client, [[0.0], [1.0]], [0, 1], kernel="rbf")


def test_weak_ties_are_eliminated_on_a_worker(client):
    X, y = lp.datasets.load("Jain")
    assert_same_fit(client, X, lp.datasets.hide_labels(y, per_class=1), bandwidth=0.22)


def test_workers_keep_their_shards_from_step_to_step(client):
    def shards(dask_worker):
        held = (value for value in dask_worker.data.values() if isinstance(value, cluster._Shard))
        return [(id(shard), shard.share, len(pickle.dumps(shard))) for shard in held]

    X, y = problem()
    steps = lp.LabelPropagation(bandwidth=1, scheduler=client.scheduler.address).steps(X, y)
    seen = [client.run(shards) for _, _ in zip(range(3), steps, strict=False)]
    assert seen[0] == seen[2]
    assert sorted(held[0][1] for held in seen[0].values()) == [(0, 3), (1, 3), (2, 3)]
    assert all(held[0][2] < 3 * X.nbytes for held in seen[0].values())


@pytest.mark.parametrize("moment", ["before F is sent", "after F is sent", "in a product"])
@pytest.mark.parametrize("small", [0, 1e9], ids=["scattered", "in the task"])
def test_a_worker_is_killed_mid_solve(client, monkeypatch, moment, small):
    monkeypatch.setattr(cluster, "_RIDES_ALONG", small)
    client.wait_for_workers(3)
    victim, send, sent = min(client.run(os.getpid).values()), cluster.Cluster.send, []
    kill = lambda *_: os.kill(victim, signal.SIGKILL)  # noqa: E731

    def sabotage():
        if os.getpid() == victim:
            RbfGraph._rough = property(kill)

    def send_and_kill(self, value, workers):
        sent.append(value)
        if len(sent) == 8 and moment == "before F is sent":
            kill()
        future = send(self, value, workers)
        if len(sent) == 8 and moment != "before F is sent":
            kill() if moment == "after F is sent" else client.run(sabotage)
        return future

    monkeypatch.setattr(cluster.Cluster, "send", send_and_kill)
    assert assert_same_fit(client, *problem(), bandwidth=1).n_iter_ > 8
    assert victim not in client.run(os.getpid).values()


def test_the_command(client, tmp_path, capsys):
    X, y = problem(300)
    np.savetxt(file := tmp_path / "points.txt", np.column_stack([X, y]), "%g")
    outputs = []
    for where in ([], ["--scheduler", client.scheduler.address]):
        assert main(["label", str(file), "--bandwidth", "1", *where]) == 0
        outputs.append([line.split(",")[3] for line in capsys.readouterr().out.splitlines()])
    assert outputs[0] == outputs[1]


def test_errors_name_the_cause(client, monkeypatch):
    X, y = problem(40, 300)
    address = client.scheduler.address
    for data, options, message in (
        (X, {"scheduler": client}, "must be an address"),
        (X, {"scheduler": address, "device": "cuda"}, "not both"),
        (X, {"device": "gpu"}, "device must be"),
        (X, {"scheduler": address, "solver": "direct"}, "one process"),
        (np.eye(40), {"scheduler": address, "kernel": "precomputed"}, "already in this process"),
        (sp.csr_array(X * (X > 5)), {"scheduler": address, "kernel": "rbf"}, "dense features"),
    ):
        with pytest.raises(ValueError, match=message):
            lp.LabelPropagation(**options).fit(data, y)
    monkeypatch.setattr(cluster, "PATIENCE", 1)
    with local_cluster(0) as empty, pytest.raises(ConnectionError, match="has no workers"):
        lp.LabelPropagation(scheduler=(address := empty.scheduler_address)).fit(X, y)
    with pytest.raises(ConnectionError, match="no Dask scheduler answers"):
        lp.LabelPropagation(scheduler=address).fit(X, y)


WITHOUT_EXTRAS = """
import sys, pytest, lp
X, y = [[0], [1], [3]], [0, -1, 1]
lp.LabelPropagation().fit(X, y)
extras = ("torch", "triton", "dask", "distributed")
assert not set(extras) & set(sys.modules)
sys.modules.update(dict.fromkeys(extras))
for options, missing in ({"device": "cuda"}, "torch and triton"), ({"scheduler": "x"}, "cluster"):
    with pytest.raises(ImportError, match=missing):
        lp.LabelPropagation(**options).fit(X, y)
"""


def test_the_core_imports_neither_extra_and_names_a_missing_one():
    subprocess.run([sys.executable, "-c", WITHOUT_EXTRAS], check=True)
