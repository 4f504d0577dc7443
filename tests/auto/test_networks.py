"""Networks in Python: named nodes, and `AutoLabeller` on edges and columns."""

import os
import subprocess
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import lp
from lp.datasets import hide_labels, network_with_hubs
from lp.model.networks import named_matrix

pytestmark = pytest.mark.filterwarnings("ignore::lp.UnreachedWarning")
NAMES = ["a", "1", 1, 2.5, (0, 1), (0, 2), frozenset("x"), 7, 0]


def propagate(G, y):
    return lp.LabelPropagation("precomputed").fit(G, y)


def blend(G, y):
    return lp.AutoLabeller().fit(None, y, network=G)


def by_name(model):
    return dict(zip(model.nodes_, model.transduction_, strict=True))


def accuracy(model, y, partial):
    return (model.transduction_ == y)[partial < 0].mean()


@given(
    kind=st.sampled_from([nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph]),
    edges=st.lists(
        st.tuples(
            st.sampled_from(NAMES),
            st.sampled_from(NAMES),
            st.sampled_from([{}, {"weight": 0.5}, {"weight": 3}, {"colour": "red"}]),
        ),
        min_size=1,
    ),
    as_view=st.booleans(),
)
def test_a_graph_becomes_the_matrix_that_networkx_makes(kind, edges, as_view):
    G = kind()
    G.add_edges_from(edges)
    G = G.subgraph(list(G)) if as_view else G
    W, nodes = named_matrix(G)
    assert list(nodes) == list(G)
    assert_array_equal(W.toarray(), nx.to_numpy_array(G))


@pytest.mark.parametrize("fit", [propagate, blend])
def test_each_form_of_network_and_labels_gives_the_same_answer(fit):
    G = nx.relabel_nodes(nx.karate_club_graph(), lambda node: f"n{33 - node}")
    labels = {"n33": "Mr. Hi", "n0": "Officer"}
    expected = fit(G, labels)
    assert np.mean([by_name(expected)[node] == club for node, club in G.nodes(data="club")]) > 0.9
    frame = nx.to_pandas_adjacency(G)
    whole = pd.Series(labels).reindex(G)
    for network, y in [
        (G, pd.Series(labels)),
        (G, whole[::-1]),
        (G, whole.to_numpy()),
        (frame.iloc[:, ::-1], labels),
        (nx.to_scipy_sparse_array(G), {0: "Mr. Hi", 33: "Officer"}),
        (nx.to_scipy_sparse_array(G), pd.Series({0: "Mr. Hi", 33: "Officer"})),
    ]:
        found = fit(network, y).label_distributions_
        assert_allclose(found, expected.label_distributions_, atol=1e-5)


@pytest.mark.parametrize("fit", [propagate, blend])
def test_any_hashable_is_a_name_and_a_node_with_no_path_has_no_label(fit):
    G = nx.Graph([("1", (0, 1)), (1, (0, 2))])
    G.add_node(2.5)
    with pytest.warns(lp.UnreachedWarning):
        model = fit(G, {"1": "text", 1: "number"})
    assert by_name(model) == {"1": "text", (0, 1): "text", 1: "number", (0, 2): "number", 2.5: None}
    assert model.reached_.tolist() == [True] * 4 + [False]
    assert by_name(fit(G, {"1": 5, 1: 6}))[2.5] == -1


@pytest.mark.parametrize("fit", [propagate, blend])
def test_a_source_takes_from_its_targets(fit):
    G = nx.MultiDiGraph([("x", "a"), ("x", "a"), ("x", "b"), ("b", "x"), ("b", "x"), ("b", "z")])
    model = fit(G, {"a": "A", "b": "B"})
    assert by_name(model) == {"x": "A", "a": "A", "b": "B", "z": None}


@pytest.mark.parametrize("fit", [propagate, blend])
def test_a_long_path_is_split_in_the_middle(fit):
    found = fit(nx.path_graph(200), {0: "left", 199: "right"}).transduction_
    assert found.tolist() == ["left"] * 100 + ["right"] * 100


@pytest.mark.parametrize("fit", [propagate, blend])
def test_mistakes_name_their_cause(fit):
    G = nx.path_graph("abc")
    with pytest.raises(ValueError, match=r"\['C'\], which are not nodes.*\['a', 'b', 'c'\]"):
        fit(G, {"a": 0, "C": 1})
    for weight in (-1, "heavy", None, np.inf):
        G.edges["b", "c"]["weight"] = weight
        with pytest.raises(ValueError, match=f"from 'b' to 'c' has the weight {weight!r}"):
            fit(G, {"a": 0, "c": 1})


def test_a_graph_in_the_wrong_place_is_pointed_to_the_right_one():
    G = nx.path_graph("abc")
    with pytest.raises(ValueError, match='kernel="precomputed"'):
        lp.LabelPropagation().fit(G, {"a": 0, "c": 1})
    with pytest.raises(ValueError, match="network=G"):
        lp.AutoLabeller().fit(G, {"a": 0, "c": 1})
    with pytest.raises(ValueError, match="from_pandas_edgelist"):
        blend(nx.to_pandas_edgelist(nx.path_graph(9)), {0: 0, 8: 1})
    with pytest.raises(ValueError, match=r"index has \[0, 1, 2\].*\['a', 'b', 'c'\]"):
        lp.AutoLabeller().fit(pd.DataFrame({"x": [1.0, 2, 3]}), [0, -1, 1], network=G)


def test_new_nodes_are_predicted_and_scored_by_name():
    model = propagate(nx.path_graph("abcd"), {"a": "left", "d": "right"})
    new = nx.DiGraph([("x", "c"), ("y", "b")])
    assert dict(zip(new, model.predict(new), strict=True)).items() >= {("x", "right")}
    assert model.score(new, {"x": "right", "y": "right"}) == 0.5


def test_networkx_is_not_imported():
    code = "import lp, sys; lp.AutoLabeller, lp.LabelPropagation; print('networkx' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def columns_for(y, signal):
    generator = np.random.default_rng(1)
    return pd.DataFrame(generator.normal(size=(len(y), 6)) + signal * np.eye(6)[y])


def test_rows_are_matched_by_index_and_a_node_needs_only_edges_or_a_row():
    W, y = network_with_hubs(300, [0.5, 0.5])
    G = nx.relabel_nodes(nx.from_scipy_sparse_array(W), "n{}".format)
    table = columns_for(y, 4).set_axis(list(G))[:250][::-1]
    table.loc["alone"] = 4 * np.eye(6)[1]
    table.loc["blank"] = np.nan
    model = lp.AutoLabeller().fit(table, dict(zip(G, y[:30], strict=False)), network=G)
    assert list(model.nodes_) == [*table.index, *list(G)[250:]]
    found = by_name(model)
    assert (found["alone"], found["blank"]) == (1, -1)
    right = np.array([found[node] for node in G]) == y
    assert right[:250].mean() > 0.97 and right[250:].mean() > 0.9
    assert model.columns_.weight.idxmax() in (0, 1)


def test_edges_and_columns_together_beat_either():
    W, y = network_with_hubs(1500, [1 / 3] * 3, stray=0.65)
    table = columns_for(y, 1.3)
    partial = hide_labels(y, per_class=20)
    both = lp.AutoLabeller().fit(table, partial, network=W)
    either = lp.AutoLabeller().fit(table, partial), blend(W, partial)
    assert accuracy(both, y, partial) > max(accuracy(one, y, partial) for one in either) + 0.03
    assert both.accuracy_.low < accuracy(both, y, partial) < both.accuracy_.high


@pytest.mark.parametrize(("stray", "gain"), [(0.2, 0.05), (1, -0.01)])
def test_unlike_or_random_neighbours_do_no_harm(stray, gain):
    W, y = network_with_hubs(1500, [1 / 3] * 3, stray=stray, shift=1)
    table = columns_for(y, 1.5)
    partial = hide_labels(y, per_class=10)
    alone = accuracy(lp.AutoLabeller().fit(table, partial), y, partial)
    assert accuracy(lp.AutoLabeller().fit(table, partial, network=W), y, partial) > alone + gain


@pytest.mark.parametrize("per_class", [1, 3])
def test_columns_of_noise_do_not_outvote_the_edges(per_class):
    G = nx.karate_club_graph()
    y = np.array([club == "Officer" for _, club in G.nodes(data="club")]) * 1
    scores = []
    for seed in range(5):
        noise = np.random.default_rng(seed).normal(size=(34, 2))
        partial = hide_labels(y, per_class=per_class, seed=seed)
        found = lp.AutoLabeller().fit(noise, partial, network=G), blend(G, partial)
        scores.append([accuracy(model, y, partial) for model in found])
    with_noise, without = np.mean(scores, axis=0)
    assert with_noise > without - 0.03


def test_a_shuffled_series_beside_a_bare_matrix_is_a_question():
    W = nx.to_scipy_sparse_array(nx.path_graph(4))
    with pytest.raises(ValueError, match="in another order"):
        blend(W, pd.Series(["a", None, None, "b"])[::-1])


def test_two_sides_are_found_from_the_edges_alone():
    W, y = network_with_hubs(1000, [0.5, 0.5], shift=1)
    partial = hide_labels(y, per_class=10)
    model = blend(W, partial)
    assert accuracy(model, y, partial) > 0.95 and model.methods_.index[0] == "patterns of ties"


def test_suspects_suggestions_and_updates(tmp_path):
    W, y = network_with_hubs(600, [0.5, 0.5], stray=0.1)
    W = sp.block_diag([W, nx.to_scipy_sparse_array(nx.star_graph(49))])
    partial = np.r_[hide_labels(y, per_class=20), np.full(50, -1)]
    wrong = np.argmax((partial >= 0) * W.sum(axis=1))
    partial[wrong] ^= 1
    model = blend(W, partial)
    assert model.suspects(1).tolist() == [wrong]
    picks = model.suggest(6)
    assert picks[0] == 600 and len(set(picks)) == 6 and (partial[picks] < 0).all()
    partial[600] = 1
    assert_array_equal(model.update(partial).transduction_, blend(W, partial).transduction_)
    assert (model.transduction_[600:] == 1).all() and model.suggested_[picks].all()
    with pytest.raises(ValueError, match="a model of a network cannot be saved"):
        model.save(tmp_path / "model.npz")
    with pytest.raises(ValueError, match="a model of a network cannot predict"):
        model.predict(np.ones((2, 2)))


@pytest.mark.parametrize(
    ("name", "columns", "least"),
    [("cora", [], 0.73), ("pubmed", [], 0.72), ("cora", ["words"], 0.83)],
)
def test_citation_networks(name, columns, least):
    folder = Path(os.environ.get("LP_DATA", "data"), "networks", name)
    if not folder.is_dir():
        pytest.skip(f"needs networks/{name} in LP_DATA")
    nodes = pd.read_csv(folder / "nodes.csv", index_col="node")
    G = nx.from_pandas_edgelist(pd.read_csv(folder / "edges.csv"))
    model = lp.AutoLabeller().fit(nodes[columns], nodes["class"][nodes.split == "train"], network=G)
    assert (model.transduction_ == nodes["class"])[nodes.split == "test"].mean() >= least
