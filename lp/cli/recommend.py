"""`labelprop recommend`: each user's best unseen items, by SLIM."""

import argparse
from typing import Any

from . import common


def register(commands: Any) -> None:
    parser = common.add_command(
        commands,
        _recommend,
        "recommend",
        "recommend items from a table of ratings",
        "Print each user's best unseen items as CSV: user, rank, item, score and source.",
    )
    common.add_files(parser, "a table of user, item and, if there is one, rating", "RATINGS")
    add = parser.add_argument
    add("-n", "--top", type=common.positive, default=10, metavar="N", help="default: 10")
    add("--users", nargs="+", metavar="ID", help="only these, who may be new")
    for name in ("user", "item", "rating"):
        add(f"--{name}-column", metavar="COLUMN", help="by name, or by number from 1")
    add("--implicit", action="store_true", help="count every row as 1, whatever its rating")
    add("--decimal", choices=(".", ","), metavar="MARK", help="where 1.234 is ambiguous")
    add("--l1", type=float, default=2, help="more gives fewer links (default: 2)")
    add("--l2", type=float, default=2, help="more gives smaller links (default: 2)")
    add("--n-neighbors", type=common.positive, metavar="K", help="link only the K most similar")
    add("--n-jobs", type=int, default=-1, metavar="THREADS", help="default: every core")


def _recommend(args: argparse.Namespace) -> None:
    from .. import tables
    from ..apps.slim import SLIM, ratings

    common.check_targets(args.file, args.output)
    names = args.user_column, args.item_column, args.rating_column
    table = common.read_table(args, named=[*filter(None, names), *ratings.NAMES])
    found = ratings.interpret(table, *names, args.implicit, args.decimal, args.users or [])
    common.say(*table.notes, *found.notes)
    del table  # it is larger than the model
    model = SLIM(args.l1, args.l2, n_neighbors=args.n_neighbors, n_jobs=args.n_jobs).fit(found.A)
    wanted = found.asked or range(len(found.users))
    with common.writing(args.output) as file:
        file.write(tables.to_csv([("user", "rank", "item", "score", "source")]))
        for first in range(0, len(wanted), 1000):
            users = list(wanted[first : first + 1000])
            items, scores = model.recommend(found.A[users], args.top, return_scores=True)
            rows = (
                (
                    found.users[user],
                    str(rank),
                    found.items[item],
                    f"{score:.4g}",
                    "history" if score else "popular",
                )
                for user, *own in zip(users, items.tolist(), scores.tolist(), strict=True)
                for rank, (item, score) in enumerate(zip(*own, strict=True), 1)
                if item >= 0
            )
            file.write(tables.to_csv(rows))
