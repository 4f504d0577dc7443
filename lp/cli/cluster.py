"""`labelprop cluster`: k-means on a stream of vectors."""

import argparse
import sys
from collections.abc import Iterator
from typing import Any

from . import common

_AS_THEY_STAND = (
    "Each row's cluster is its nearest centre at the time that its batch is read. The centres "
    "then move on, to the final ones at the end. --two-pass uses those for every row."
)
_FINAL = "Each row's cluster is its nearest of the final centres."


def register(commands: Any) -> None:
    parser = common.add_command(
        commands,
        _cluster,
        "cluster",
        "k-means on a stream of vectors",
        "Print 'row: cluster' for each vector as it comes, then each cluster's population and "
        f"centre. Rows count from 1, and clusters from 0. {_AS_THEY_STAND}",
    )
    add = parser.add_argument
    add("file", metavar="FILE", nargs="?", default="-", help="default: standard input")
    add("-k", "--clusters", type=common.positive, required=True, metavar="K")
    add(
        "--method",
        choices=("auto", "batches", "sketch", "lloyd"),
        default="auto",
        help="auto: batches until the stream changes, then a sketch. lloyd keeps every row",
    )
    add("--two-pass", action="store_true", help="read FILE again, to assign by the final centres")
    add("--batch-size", type=common.positive, default=4096, metavar="ROWS", help="default: 4096")
    add("--sketch-size", metavar="CELLS", help="a number, or log for k log n (default: 20 k)")
    add("--features", metavar="A,B", nargs="+", help="default: every column but text and IDs")
    add("--decimal", choices=(".", ","), metavar="MARK", help="where 1.234 is ambiguous")
    add("--device", default="cpu", help="cpu (the default) or cuda")
    common.add_running(parser)


def _cluster(args: argparse.Namespace) -> None:
    import numpy as np

    from ..apps.kmeans import feeding, reading
    from ..apps.kmeans.lloyd import lloyd
    from ..apps.kmeans.stream import Stream
    from ..kernels.compiler import announce_compiling
    from ..kernels.operator import threads_for

    size = int(args.sketch_size) if (args.sketch_size or "").isdecimal() else args.sketch_size
    stream = Stream(args.clusters, args.method, size, args.random_state)
    with (
        common.opened(args.file) as file,
        announce_compiling(),
        feeding.placing(args.device, threads_for(args.n_jobs)) as place,
    ):
        if args.two_pass and not file.seekable():
            raise ValueError("--two-pass needs a file: a pipe cannot be read twice")
        start = file.tell() if args.two_pass else None

        def read(say: Any = common.say) -> Iterator[np.ndarray]:
            if start is not None:
                file.seek(start)
            return reading.batches(file, args.batch_size, say, args.features, args.decimal)

        lines = _Lines(_FINAL if args.two_pass or args.method == "lloyd" else _AS_THEY_STAND)
        if args.method == "lloyd":
            points = place(np.vstack(list(read())))
            clusters, labels, _ = lloyd(points, args.clusters, stream.generator)
            lines.print(labels)
        elif args.two_pass:
            for batch in feeding.ahead(map(place, read())):
                stream.add(batch)
            clusters = stream.clusters()
            clusters.weights[:] = 0
            for batch in feeding.ahead(map(place, read(lambda _: None))):
                lines.print(labels := batch.nearest(clusters.centres)[0])
                clusters.weights += np.bincount(labels, minlength=len(clusters))
        else:
            for batch in feeding.ahead(map(place, read())):
                lines.print(stream.assign(batch))
            clusters = stream.clusters(None if stream.batches > 1 else 1)
    for number, (centre, size) in enumerate(zip(clusters.centres, clusters.weights, strict=True)):
        print(
            f"cluster {number}: population {size:.0f}, centre",
            ",".join(map("{:.12g}".format, centre)),
        )
    sys.stdout.flush()
    if len(clusters) < args.clusters:
        common.say(
            f"warning: there are only {len(clusters)} distinct vectors, so that many clusters"
        )


class _Lines:
    def __init__(self, meaning: str) -> None:
        self.meaning, self.done = meaning, 0

    def print(self, labels: Any) -> None:
        if not self.done:
            common.say(self.meaning)
        numbered = enumerate(labels.tolist(), self.done + 1)
        print("".join([f"{row}: {label}\n" for row, label in numbered]), end="", flush=True)
        self.done += len(labels)
