"""`labelprop cluster`: k-means on a stream of vectors."""

import argparse
from collections.abc import Callable, Iterable, Iterator
from typing import IO, TYPE_CHECKING

from . import inputs, options
from .messages import say
from .outputs import print_bytes

if TYPE_CHECKING:
    import numpy as np

    from lp.apps.kmeans.feeding import Place
    from lp.apps.kmeans.stream import Stream
    from lp.neighbors.cells import Cells
    from lp.neighbors.centres import Points

_AS_THEY_STAND = (
    "Each row's cluster is its nearest centre at the time that its batch is read. The centres "
    "then move on, to the final ones at the end. --two-pass, on a file, uses those for every row."
)
_FINAL = "Each row's cluster is its nearest of the final centres."


def register(commands: options.Commands) -> None:
    parser = options.add_command(
        commands,
        _cluster,
        "cluster",
        "k-means on a stream of vectors",
        "Print 'row: cluster' for each vector as it comes, then each cluster's population and "
        f"centre. Rows count from 1, and clusters from 0. {_AS_THEY_STAND}",
    )
    add = parser.add_argument
    add("file", metavar="FILE", nargs="?", default="-", help="default: standard input")
    add("-k", "--clusters", type=options.positive, required=True, metavar="K")
    add(
        "--method",
        choices=("auto", "batches", "sketch", "lloyd"),
        default="auto",
        help="auto: batches until the stream changes, then a sketch. lloyd keeps every row",
    )
    add("--two-pass", action="store_true", help="read FILE again, to assign by the final centres")
    add("--batch-size", type=options.positive, default=4096, metavar="ROWS", help="default: 4096")
    add("--sketch-size", metavar="CELLS", help="a number, or log for k log n (default: 20 k)")
    add("--features", metavar="A,B", nargs="+", help="default: every column but text and IDs")
    options.add_decimal(parser)
    options.add_layout(parser)
    add("--device", default="cpu", help="cpu (the default) or cuda")
    options.add_running(parser)


def _cluster(args: argparse.Namespace) -> None:
    from lp.apps.kmeans import feeding
    from lp.apps.kmeans.stream import Stream
    from lp.runtime.compiler import announce_compiling
    from lp.runtime.options import threads_for

    sketch_size = args.sketch_size
    if sketch_size and sketch_size.isdecimal():
        sketch_size = int(sketch_size)
    stream = Stream(args.clusters, args.method, sketch_size, args.random_state)
    with (
        inputs.opened(args.file) as file,
        announce_compiling(),
        feeding.placing(args.device, threads_for(args.n_jobs)) as place,
    ):
        if args.method == "lloyd":
            clusters = _in_memory(args, file, stream, place)
        elif args.two_pass:
            clusters = _in_two_passes(args, file, stream, place)
        else:
            batches = feeding.ahead(map(place, _read(args, file)))
            _print_rows(map(stream.assign, batches), _AS_THEY_STAND)
            # After one batch, search no further, so that the centres fit the printed rows.
            clusters = stream.clusters(effort=None if stream.batches > 1 else 1)

    for number, (centre, size) in enumerate(zip(clusters.centres, clusters.weights, strict=True)):
        coordinates = ",".join(map("{:.12g}".format, centre))
        print_bytes(f"cluster {number}: population {size:.0f}, centre {coordinates}\n".encode())
    if len(clusters) < args.clusters:
        say(f"warning: there are only {len(clusters)} distinct vectors, so that many clusters")


def _read(
    args: argparse.Namespace, file: IO[bytes], tell: Callable[[str], None] = say
) -> Iterator[np.ndarray]:
    from lp.apps.kmeans import reading
    from lp.tables import Hints

    hints = Hints(encoding=args.encoding, header=args.header)
    return reading.batches(file, args.batch_size, tell, args.features, args.decimal, hints)


def _in_memory(args: argparse.Namespace, file: IO[bytes], stream: Stream, place: Place) -> Cells:
    import numpy as np

    from lp.apps.kmeans.lloyd import lloyd

    points = place(np.vstack(list(_read(args, file))))
    clusters, labels, _ = lloyd(points, args.clusters, stream.generator)
    _print_rows([labels], _FINAL)
    return clusters


def _in_two_passes(
    args: argparse.Namespace, file: IO[bytes], stream: Stream, place: Place
) -> Cells:
    import numpy as np

    from lp.apps.kmeans import feeding

    if not file.seekable():
        raise ValueError("--two-pass needs a file: a pipe cannot be read twice")
    start = file.tell()
    for batch in feeding.ahead(map(place, _read(args, file))):
        stream.add(batch)
    clusters = stream.clusters()

    def assign_and_count(batch: Points) -> np.ndarray:
        labels = batch.nearest(clusters.centres)[0]
        clusters.weights += np.bincount(labels, minlength=len(clusters))
        return labels

    clusters.weights[:] = 0
    file.seek(start)
    again = feeding.ahead(map(place, _read(args, file, tell=lambda _: None)))
    _print_rows(map(assign_and_count, again), _FINAL)
    return clusters


def _print_rows(batches: Iterable[np.ndarray], meaning: str) -> None:
    import numpy as np

    done = 0
    for labels in batches:
        if not done:
            say(meaning)
        rows = done + 1 + np.arange(len(labels))
        pairs = np.column_stack([rows, labels])
        template = b"%d: %d\n" * len(labels)  # formatting all lines at once saves a third
        print_bytes(template % tuple(pairs.ravel().tolist()))
        done += len(labels)
