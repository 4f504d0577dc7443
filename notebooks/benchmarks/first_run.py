"""A newcomer's first run: a whole process with nothing compiled, beside scikit-learn's."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import networkx as nx
import pandas as pd
from sklearn.datasets import load_digits, load_iris, load_wine

from lp.datasets import hide_labels
from lp.runtime import timing
from lp.runtime.tiers import ALWAYS_COMPILE
from notebooks.support import processes, samples, style

from . import Rows

type Command = list[str]

_PEER = "from sklearn.semi_supervised import LabelPropagation"
_OURS = "from lp import LabelPropagation"


def _on_table(file: Path, importing: str, arguments: str = "") -> Command:
    return processes.python(f"""
        import pandas as pd
        {importing}

        X = pd.read_csv({str(file)!r})
        y = X.pop("label")
        print(X.assign(label=LabelPropagation({arguments}).fit(X, y).transduction_).to_csv())
    """)


def _on_club(importing: str, fitting: str) -> Command:
    return processes.python(f"""
        import networkx as nx
        {importing}

        G = nx.karate_club_graph()
        y = [0, *[-1] * 32, 1]
        print({fitting}.transduction_)
    """)


def _jobs(folder: Path) -> Iterator[tuple[str, Command, Command]]:
    """Each title, with our command and the peer's."""
    tables = {
        "Spiral": samples.load("Spiral"),
        "iris": load_iris(return_X_y=True),
        "wine": load_wine(return_X_y=True),
        "digits": load_digits(return_X_y=True),
    }
    for name, (X, y) in tables.items():
        table = pd.DataFrame(X).add_prefix("x").assign(label=hide_labels(y, per_class=5))
        table.to_csv(folder / f"{name}.csv", index=False)
    spiral = folder / "Spiral.csv"
    peer = _on_table(spiral, _PEER)
    yield "Spiral, defaults", _on_table(spiral, _OURS), peer
    yield "Spiral, full graph", _on_table(spiral, _OURS, "'rbf', bandwidth=1"), peer
    for name in tables:
        file = folder / f"{name}.csv"
        ours = processes.labelprop("label", file)
        yield f"`labelprop label` on {name}", ours, _on_table(file, _PEER)

    ours = _on_club(_OURS, "LabelPropagation('precomputed').fit(G, y)")
    peer = _on_club(_PEER, "LabelPropagation(lambda X, _: X.copy()).fit(nx.to_numpy_array(G), y)")
    yield "The karate club", ours, peer
    nodes = folder / "nodes.csv"
    edges = folder / "edges.csv"
    nodes.write_text("node,label\n0,instructor\n33,officer\n")
    nx.to_pandas_edgelist(nx.karate_club_graph()).to_csv(edges, index=False)
    yield (
        "The same, by `label --edges`",
        processes.labelprop("label", nodes, "--edges", edges),
        peer,
    )


def _with_nothing_compiled(command: Command) -> str:
    with tempfile.TemporaryDirectory() as cache:
        return processes.output(command, NUMBA_CACHE_DIR=cache, **{ALWAYS_COMPILE: ""})


def rows() -> Rows:
    with tempfile.TemporaryDirectory() as folder:
        for title, ours, peer in _jobs(Path(folder)):
            runs = {
                "lp": partial(_with_nothing_compiled, ours),
                "peer": partial(processes.output, peer),
            }
            times = timing.race(runs, lambda printed: len(printed) > 34, rounds=3)
            our_time = times["lp"]["seconds"]
            their_time = times["peer"]["seconds"]
            yield {
                "Whole process": title,
                "lp": style.duration(our_time),
                "scikit-learn": style.duration(their_time),
                "lp's time over theirs": f"{our_time / their_time:.2f}×",
            }
