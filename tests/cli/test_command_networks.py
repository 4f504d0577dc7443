"""`label --edges`."""

import io
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import lp
from lp.tables import edge_lists, nodes
from lp.tables.edge_columns import Choices

NODES = "node,team\nann,red\nfay,blue\n"
PAIRS = [("ann", "bob"), ("bob", "cy"), ("ann", "cy"), ("cy", "di")]
PAIRS += [("di", "ed"), ("ed", "fay"), ("di", "fay")]
TEAMS = {"ann": "red", "fay": "blue", "bob": "red", "cy": "red", "di": "blue", "ed": "blue"}


def listed(pattern, header=""):
    return header + "".join(pattern.format(*pair) + "\n" for pair in PAIRS)


EDGES = listed("{},{}", "source,target\n")


@pytest.fixture
def label(labelprop):
    def run(table, edges, *options):
        Path("edges.csv").write_bytes(edges if isinstance(edges, bytes) else edges.encode())
        done = labelprop("label", table, "--edges", "edges.csv", *options)
        if done.status == 0 and done.out:
            done.table = pd.read_csv(io.StringIO(done.out), dtype=str, keep_default_na=False)
            done.found = dict(zip(done.table.iloc[:, 0], done.table.predicted_label, strict=True))
        return done

    return run


@pytest.mark.parametrize(
    "edges",
    [
        EDGES,
        EDGES.encode("utf-16"),
        listed("{},{}"),
        listed("{} {}"),
        listed("{} ; {}", "Friends\n\nFROM;TO\n"),
        listed("{},{}", "person,friend\n"),
        listed("{1},{0}", "Target,Source\n"),
        listed("7,{},{}", ",u,v\n"),
        listed("{}\t{}", "# A club\n# Nodes: 6, Edges: 7\n# FromNodeId\tToNodeId\n") + "# end\n",
        listed("{} {} 1700000000", "#edges\n% with times\n"),
        listed("{} {} {{}}"),
        listed("{0},{1}\n{1},{0}"),
        listed("{}\tpp\t{}"),
        listed("{},{},a survey", "protein1,protein2,source\n"),
        listed("e{0}{1},{0},{1}", "edge_id,user_a,user_b\n"),
        listed("7,{},{}", ",0,1\n"),
        listed("{} {}", "%sym unweighted\n%7 6 6\n"),
    ],
)
def test_any_spelling_of_the_edges_gives_the_same_rows(label, edges):
    done = label(NODES, edges)
    assert done.status == 0, done.err
    assert done.out == label(NODES, EDGES).out
    assert list(done.found.items()) == list(TEAMS.items())


@pytest.mark.parametrize(
    "table",
    [
        "ann,red\nfay,blue\n",
        "ann,red\nbob,\ncy,\ndi,\ned,\nfay,blue\n",
        "# labels\n# node and club\nann red\nfay blue\n",
        "person;club\nann;red\nfay;blue\n",
        "name,id,label\nann,1,red\nfay,2,blue\nbob,3,\n",
    ],
)
def test_the_node_column_and_the_header_are_found_from_the_edges(label, table):
    assert label(table, EDGES).found == TEAMS


def test_it_says_which_columns_it_took_and_they_can_be_overruled(label):
    edges = "a,b,count,share\nx,ann,9,1\nx,fay,1,3\n"
    done = label(NODES, edges, "--kernel", "auto")
    assert "Nodes: column 'node'. 1 that occur only in edges are added" in done.err
    assert "from column 'a' to 'b', with weights in 'count'" in done.err
    assert done.table.confidence[2] == "0.9000"
    shares = label(NODES, edges, "--kernel", "auto", "--weight-column", "share")
    assert (shares.found["x"], shares.table.confidence[2]) == ("blue", "0.7500")
    plain = label(NODES, edges, "--kernel", "auto", "--weight-column", "none")
    assert plain.table.confidence[2] == "0.5000"
    swapped = ["--source-column", "b", "--target-column", "1", "--directed"]
    assert label(NODES, edges, *swapped).found["x"] == ""


@pytest.mark.parametrize(
    "edges",
    [
        "x,ann\nx,ann\nx,ann\nfay,x\nx,fay\n",
        "x ann 3\nann x 3\nx fay 1\n",
        "% sym posweighted\nx ann 3 1234567800\nx fay 1 1234567801\n",
        "x ann {'weight': 3}\nx fay {}\n",
        "source;target;weight\nx;ann;1,5\nx;fay;0,5\n",
    ],
)
def test_parallel_edges_add_up_and_one_listed_both_ways_counts_once(label, edges):
    assert label(NODES, edges, "--kernel", "auto").table.confidence[2] == "0.7500"


def test_a_source_takes_its_labels_from_its_targets(label):
    edges = "x,ann\nfay,x\nfay,x\nfay,lost\n"
    done = label(NODES, edges, "--directed")
    assert (done.found["x"], done.found["lost"]) == ("red", "")
    assert "1 node(s), such as 'lost', have no path" in done.err
    assert float(done.table.confidence[3]) == 0


def test_names_stay_as_typed(label):
    table = "node,team\n007,red\n7,blue\n"
    done = label(table, "source,target\n007,NA\n7,7.0\n#ai,007\nAnn,7\nann,007\n")
    expected = {"NA": "red", "7.0": "blue", "#ai": "red", "Ann": "blue", "ann": "red"}
    assert done.found == {"007": "red", "7": "blue"} | expected


@pytest.mark.parametrize(
    ("table", "edges", "options", "message"),
    [
        (NODES, "x ann 3\nann x 2\nx fay 1\n", [], "pass --directed"),
        (NODES, EDGES.upper(), [], "It has 'ann', 'fay', and they have 'ANN', 'BOB'"),
        (NODES + "ann,blue\n", EDGES, [], "'ann' is in row 2 already"),
        (NODES + ",blue\n", EDGES, [], "row 4, column 'node': the node has no name"),
        (NODES, EDGES + "ann,\n", [], "edges.csv: row 9, column 'target': an edge needs"),
        (NODES, EDGES + "Lee, Jo,ann\n", [], "row 9 has more cells than the header"),
        (NODES, "x ann -1\nx fay 1\n", [], "row 1, column 3: a weight cannot be negative"),
        (NODES, "from,to,weight\nx,ann,\nx,fay,1\n", [], "the cell is blank"),
        ("n,l\n0,a\n3,b\n", "0,1.0\n1,2.0\n2,3.0\n3,0.0\n", [], "such as '1' and '1.0'"),
        ("id,user,label\n1,3,a\n2,4,b\n3,1,a\n", "1,2\n3,4\n", [], "pass --node-column"),
        ("Id,Label,group\nann,A,x\nbob,B,x\ncy,C,y\ndi,D,y\n", EDGES, [], "captions"),
        (NODES, "ann\nfay\n", [], "only one column"),
        (NODES, EDGES, ["--model", "m"], "--model cannot go with --edges: a node's label"),
        (NODES, EDGES, ["--bandwidth", "1"], "--bandwidth cannot go with --edges"),
        (NODES, EDGES, ["-o", "edges.csv"], "must be different files"),
    ],
)
def test_bad_input_names_its_cause(label, table, edges, options, message):
    done = label(table, edges, *options)
    assert done.status == 1 and message in done.err


def test_a_class_that_cannot_spread_is_named(label):
    assert "the class 'blue' cannot spread" in label("node,team\nann,red\nFay,blue\n", EDGES).err


def test_edges_in_a_workbook_or_packed(label, labelprop):
    expected = label(NODES, EDGES).out
    with pd.ExcelWriter("club.xlsx") as book:
        pd.read_csv("in.csv").to_excel(book, sheet_name="nodes", index=False)
        pd.read_csv("edges.csv").to_excel(book, sheet_name="ties", index=False)
    pd.read_csv("edges.csv").to_csv("edges.csv.gz", index=False)
    assert "--edges-sheet" in labelprop("label", NODES, "--edges", "club.xlsx").err
    for options in (["club.xlsx", "--edges-sheet", "ties"], ["edges.csv.gz"]):
        assert labelprop("label", NODES, "--edges", *options).out == expected


def test_network_options_need_edges(labelprop):
    assert "--directed applies only to a network" in labelprop("label", NODES, "--directed").err


def test_the_command_gives_the_librarys_answer_with_columns(label):
    W, y = lp.datasets.network_with_hubs(300, [0.5, 0.5], stray=0.6)
    size = (np.random.default_rng(0).normal(size=300) + y).round(3)
    kinds = np.where(np.arange(300) < 40, np.array(["a", "b"])[y], None)
    table = pd.DataFrame({"node": range(300), "size": size, "kind": kinds})
    edges = pd.DataFrame(np.transpose(W.nonzero()), columns=["source", "target"])
    done = label(table.to_csv(index=False), edges.to_csv(index=False))
    model = lp.AutoLabeller().fit(table[["size"]], table.kind, network=W)
    assert done.table.predicted_label.tolist() == model.transduction_.tolist()
    assert "Numbers: 'size'" in done.err and str(model.accuracy_) in done.err


def test_review_rounds_and_a_plot(label):
    G = nx.relabel_nodes(nx.karate_club_graph(), lambda node: f"@$_{node}$")
    edges = nx.to_pandas_edgelist(G).to_csv(index=False) + "far,away,1\n"
    table = "node,club\n@$_0$,Mr. Hi\n@$_33$,Officer\n"
    first = label(table, edges, "--review", 3, "--plot", "club.svg")
    assert "@$_5$" in Path("club.svg").read_text()
    marked = first.table.review == "label this next"
    assert marked.sum() == 3
    clubs = {f"'{node}": club for node, club in G.nodes(data="club")}
    assert np.mean([first.found[node] == club for node, club in clubs.items()]) > 0.9

    first.table.loc[marked, "club"] = first.table.node[marked].map(clubs)
    first.table.loc[first.table.node == "far", "predicted_label"] = "Officer"
    second = label(first.table.to_csv(index=False), edges)
    assert second.table.node.tolist() == first.table.node.tolist()
    assert (second.table.review[marked] == "suggested earlier").all()
    assert second.found["away"] == "Officer"


@pytest.mark.parametrize(
    ("pattern", "last", "is_quick"),
    [
        ("{},{}", "5,6", True),
        ("{} {} 0.5", "5 6 2", True),
        ("n{}\tn{}", "NA\tn6", True),
        ("{},{}", "005,6", True),
        ("{},{}", "5.0,6", False),
        ("{},{}", "1e3,6", False),
        ("{},{}", "True,6", False),
        ("n{},n{}", "n5, n6", False),
        ("{},{}", "# the end", False),
    ],
)
def test_a_long_file_is_read_like_a_short_one(pattern, last, is_quick, monkeypatch):
    pairs = np.random.default_rng(0).integers(300, size=(1000, 2))
    content = "\n".join(["# a title", *(pattern.format(*pair) for pair in pairs), last]).encode()
    arguments = content, Choices(), lambda name: False
    expected = edge_lists.read(*arguments)
    monkeypatch.setattr(edge_lists, "_HEAD", 1000)
    found = (edge_lists._read_long if is_quick else edge_lists.read)(*arguments)
    assert (found.names, found.notes[-1]) == (expected.names, expected.notes[-1])
    places = np.arange(len(found.names))
    W, V = (nodes.matrix(edges, places, len(places), directed=True) for edges in (found, expected))
    assert (W != V).nnz == 0
