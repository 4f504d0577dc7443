"""`labelprop label --edges`: the table's rows are the nodes of a network."""

import argparse
import gzip
import re
import warnings
import zlib
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import scipy.sparse as sp

from lp import AutoLabeller, UnreachedWarning, tables
from lp.tables import Table, TableError, columns, edge_lists, nodes
from lp.tables.edge_columns import Choices
from lp.tables.edge_lists import EdgeList

from . import automatic, inputs, pure, task
from .messages import say
from .review import review
from .task import Answer, Network, Task

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_DRAWN = 3000  # nodes
_LEADING_COMMENT = re.compile(rb"\A(?:[#%] .*\n)+")


def read(args: argparse.Namespace) -> Task:
    asked = [args.node_column, args.label_column, args.text_column]
    names = [*nodes.NODE_NAMES, *columns.LABEL_NAMES, *filter(None, asked)]
    content = _LEADING_COMMENT.sub(lambda top: b"\n" * top[0].count(b"\n"), inputs.content(args))
    table = tables.read(content, inputs.hints(args, names))
    edges = _read_edges(args, table)
    in_edges = pd.Index(edges.names, dtype=object)
    if args.header is None:
        table = nodes.with_right_header(table, in_edges)
    say(*table.notes)
    added = task.find_added(table)
    if args.node_column is None:
        column = nodes.node_column(table, in_edges, added.columns())
    else:
        column = columns.find(table, args.node_column)
    text_column = columns.find(table, args.text_column) if args.text_column else None

    found = task.with_labels(args, table, added, text_column, node_column=column)
    places, found.table = nodes.places_of(table, column, in_edges)
    say(*found.table.notes, *edges.notes)
    size = len(found.table.rows)
    if args.plot and size > MOST_DRAWN:
        raise ValueError(f"--plot draws up to {MOST_DRAWN:,} nodes, and this network has {size:,}")
    codes = found.labels.codes
    found.labels.codes = np.pad(codes, (0, size - len(codes)), constant_values=-1)
    found.network = Network(column, nodes.matrix(edges, places, size, directed=args.directed))
    _warn_of_stranded_classes(found, column, places)
    return found


def _warn_of_stranded_classes(asked: Task, column: int, in_edges: np.ndarray) -> None:
    """`in_edges` are the rows of the nodes that have any."""
    codes = asked.labels.codes
    spreading = np.bincount(codes[in_edges] + 1, minlength=len(asked.labels.classes) + 1)[1:]
    for code in np.flatnonzero(spreading == 0):
        name = asked.table.rows[np.argmax(codes == code)][column]
        say(
            f"warning: the class {asked.labels.classes[code]!r} cannot spread, because no node "
            f"with that label is in an edge. Check the spelling of {name!r}."
        )


def _read_edges(args: argparse.Namespace, table: Table) -> EdgeList:
    @cache
    def cells() -> set[str]:
        return set(chain.from_iterable(table.rows))

    choices = Choices(
        source=args.source_column,
        target=args.target_column,
        weight=args.weight_column,
        sheet=args.edges_sheet,
        header=args.edges_header,
        decimal=args.decimal,
        encoding=args.encoding,
    )
    content = Path(args.edges).read_bytes()
    try:
        content = gzip.decompress(content) if args.edges.lower().endswith(".gz") else content
        return edge_lists.read(content, choices, lambda name: name in cells())
    except (TableError, gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise TableError(f"{args.edges}: {error}") from None


def label(args: argparse.Namespace, asked: Task, network: Network, *, alone: bool) -> Answer:
    """`alone` asks for propagation alone."""
    # The estimators' warning is replaced by one that speaks of the file.
    with warnings.catch_warnings(action="ignore", category=UnreachedWarning):
        if alone:
            model = pure.estimator(args).set_params(kernel="precomputed")
            model.fit(network.W, asked.labels.codes)
        else:
            model = _blend(args, asked, network.W)
    confidence = np.where(model.reached_, model.label_distributions_.max(axis=1), 0)
    figure = partial(_figure, asked, network, model.transduction_, directed=args.directed)
    answer = Answer(np.arange(len(confidence)), model.transduction_, confidence, figure)
    if len(lost := np.flatnonzero(~model.reached_)):
        name = asked.table.rows[lost[0]][network.column]
        direction = " With --directed, a path leads from sources to targets." * args.directed
        say(
            f"warning: {len(lost):,} node(s), such as {name!r}, have no path to a label and "
            f"nothing else to go by, so they get no prediction.{direction}"
        )
    if isinstance(model, AutoLabeller):
        review(asked, model, answer, args.review)
    return answer


def _blend(args: argparse.Namespace, asked: Task, W: sp.csr_array) -> AutoLabeller:
    chosen = automatic.choose_columns(args, asked)
    model = automatic.labeller(args, asked, chosen.frame)
    frame = None if chosen.frame.columns.empty else chosen.frame.reset_index(drop=True)
    model.set_params(unlabeled=-1)
    model.fit(frame, asked.labels.codes, np.flatnonzero(asked.is_chosen()), network=W)
    if model.columns_.empty:
        unusable = [f"{name!r} (it tells nothing of other nodes)" for name in chosen.frame]
        chosen.left_out.extend(unusable)
    automatic.describe(model, chosen.left_out)
    return model


def _figure(asked: Task, network: Network, codes: np.ndarray, *, directed: bool) -> Figure:
    from lp.viz.network import labelled_network

    names = asked.table.column(network.column)
    labels = asked.labels
    return labelled_network(
        network.W, names, codes, labels.codes >= 0, labels.classes, directed=directed
    )
