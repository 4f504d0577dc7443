"""`labelprop recommend`: each user's best unseen items, by SLIM."""

import argparse
from collections.abc import Iterator
from itertools import batched
from typing import TYPE_CHECKING

from . import inputs, options, outputs
from .messages import say

if TYPE_CHECKING:
    from lp.apps.slim import SLIM
    from lp.apps.slim.ratings import Ratings

_HEADER = ("user", "rank", "item", "score", "source")
_USERS_A_WRITE = 1000


def register(commands: options.Commands) -> None:
    parser = options.add_command(
        commands,
        _recommend,
        "recommend",
        "recommend items from a table of ratings",
        "Print each user's best unseen items as CSV: user, rank, item, score and source.",
    )
    options.add_input(parser, "a table of user, item and, if there is one, rating", "RATINGS")
    options.add_output(parser)
    add = parser.add_argument
    add("-n", "--top", type=options.positive, default=10, metavar="N", help="default: 10")
    add("--users", nargs="+", metavar="ID", help="only these, who may be new")
    for name in ("user", "item", "rating"):
        options.add_column(parser, f"--{name}-column", f"the {name}s")
    add("--implicit", action="store_true", help="count every row as 1, whatever its rating")
    options.add_decimal(parser)
    add("--l1", type=float, default=2, help="more gives fewer links (default: 2)")
    add("--l2", type=float, default=2, help="more gives smaller links (default: 2)")
    add("--n-neighbors", type=options.positive, metavar="K", help="link only the K most similar")
    add("--max-iter", type=options.positive, metavar="SWEEPS", help="the most for one item")
    options.add_threads(parser)


def _recommend(args: argparse.Namespace) -> None:
    from lp import tables
    from lp.apps.slim import SLIM

    outputs.check_targets(args.file, args.output)
    ratings = _read_ratings(args)
    model = SLIM(**options.given(args, ("l1", "l2", "n_neighbors", "max_iter", "n_jobs")))
    model.fit(ratings.A)
    wanted = ratings.asked or range(len(ratings.users))
    with outputs.writing(args.output) as write:
        write(tables.to_csv([_HEADER]))
        for users in batched(wanted, _USERS_A_WRITE, strict=False):
            write(tables.to_csv(_rows(model, ratings, list(users), args.top)))


def _read_ratings(args: argparse.Namespace) -> Ratings:
    from lp.apps.slim import ratings

    names = (args.user_column, args.item_column, args.rating_column)
    table = inputs.read_table(args, [*filter(None, names), *ratings.NAMES])
    columns = ratings.find_columns(table, *names, implicit=args.implicit)
    found = ratings.interpret(table, columns, args.decimal, args.users or [])
    say(*found.notes)
    if columns.rating is None and not args.implicit and len(table.header) > 2:
        say("If another column holds ratings, name it with --rating-column.")
    return found


def _rows(model: SLIM, ratings: Ratings, users: list[int], top: int) -> Iterator[list[str]]:
    all_items, all_scores = model.recommend(ratings.A[users], top, return_scores=True)
    for user, items, scores in zip(users, all_items.tolist(), all_scores.tolist(), strict=True):
        for rank, (item, score) in enumerate(zip(items, scores, strict=True), 1):
            if item >= 0:
                source = "history" if score else "popular"
                yield [ratings.users[user], str(rank), ratings.items[item], f"{score:.4g}", source]
