"""`labelprop embed`: texts to vectors."""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from . import common

_ENOUGH_WORDS = 1_000_000  # over all epochs
_TRAINING = ("model", "epochs", "window", "negatives", "min_count")


def register(commands: Any) -> None:
    parser = common.add_command(
        commands,
        _embed,
        "embed",
        "turn texts into vectors",
        "Print one comma-separated unit vector for each text, in order, with no header.",
    )
    common.add_files(parser, "one text a line, or a CSV, TSV or xlsx table")
    add = parser.add_argument
    add("--text-column", metavar="COLUMN", help="by name, or by number from 1")
    add("--method", choices=("lsa", "word2vec"), default="lsa", help="default: lsa")
    add("--dimensions", type=common.positive, metavar="D", help="default: 50, or 100 for word2vec")
    common.add_running(parser)
    add = parser.add_argument_group("word2vec").add_argument
    add("--model", choices=("skipgram", "cbow"), help="default: skipgram")
    for name in ("epochs", "window", "negatives", "min-count"):
        add(f"--{name}", type=common.positive, metavar="N", help="default: 5")
    add("--save-words", type=Path, metavar="OUT", help="also write the words' vectors, as text")


def _embed(args: argparse.Namespace) -> None:
    import numpy as np

    common.check_targets(args.file, args.output, args.save_words)
    blank = skipped = done = 0
    with common.writing(args.output) as file:
        for lines, vectors in (_by_lsa if args.method == "lsa" else _by_word2vec)(args):
            np.savetxt(file, vectors, "%.6g", ",")
            empty = np.flatnonzero(~vectors.any(axis=1))
            if len(empty) and not blank:
                common.say(f"warning: row {lines[empty[0]]} has no kept word, and gets zeros.")
            blank, done = blank + len(empty), done + len(lines)
            skipped = lines[-1] - done
    if blank > 1:
        common.say(f"warning: so do {blank - 1:,} more.")
    if skipped and common.holds_lines(args):
        common.say(f"Skipped {skipped:,} blank line(s).")


def _by_lsa(args: argparse.Namespace) -> Iterator[tuple[list[int], Any]]:
    from ..apps import text

    for name in (*_TRAINING, "save_words"):
        if getattr(args, name):
            raise ValueError(f"--{name.replace('_', '-')} needs --method word2vec")
    table, column = common.read_texts(args)
    yield table.lines, text.lsa(table.column(column), args.dimensions or 50, args.random_state)


def _by_word2vec(args: argparse.Namespace) -> Iterator[tuple[list[int], Any]]:
    """The texts wait on disk between training and their turn to be printed."""
    from ..apps.text import words
    from ..apps.word2vec import Word2Vec

    def sentences(spool: IO[str]) -> Iterator[list[str]]:
        for line, text in _numbered_texts(args):
            spool.write(" ".join([str(line), *(found := words(text))]) + "\n")
            yield found

    options = {name: value for name in (*_TRAINING, "dimensions") if (value := getattr(args, name))}
    model = Word2Vec(**options, random_state=args.random_state, n_jobs=args.n_jobs)
    with tempfile.TemporaryFile("w+", encoding="utf-8") as spool:
        model.fit(sentences(spool))
        common.say("Loss by epoch: " + ", ".join(map("{:.4f}".format, model.losses_)))
        if (seen := model.counts_.sum() * model.epochs) < _ENOUGH_WORDS:
            common.say(f"warning: word2vec saw only {seen:,} words. Use lsa, or more --epochs.")
        if args.save_words:
            model.save(args.save_words)
        spool.seek(0)
        while rows := [row.split() for row in spool.readlines(1 << 20)]:
            yield [int(row[0]) for row in rows], model.transform(row[1:] for row in rows)


def _numbered_texts(args: argparse.Namespace) -> Iterator[tuple[int, str]]:
    from .. import tables

    if not common.holds_lines(args):
        table, column = common.read_texts(args)
        yield from zip(table.lines, table.column(column), strict=True)
        return
    with common.opened(args.file) as file:
        first = 1
        for block in tables.blocks(file):
            table = common.read_lines(args, block, first)
            yield from zip(table.lines, table.column(0), strict=True)
            first += block.count(b"\n")
