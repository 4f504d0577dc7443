"""`labelprop embed`: texts to vectors."""

import argparse
import io
import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple

from . import inputs, options, outputs
from .intents import add_encoder
from .messages import flag, say

if TYPE_CHECKING:
    import numpy as np

_ENOUGH_WORDS = 1_000_000  # over all epochs
_ROWS_A_WRITE = 1000
_TRAINING = ("model", "epochs", "window", "negatives", "min_count", "subsample")


class _Batch(NamedTuple):
    lines: list[int]  # each text's row in the file
    vectors: np.ndarray


def register(commands: options.Commands) -> None:
    parser = options.add_command(
        commands,
        _embed,
        "embed",
        "turn texts into vectors",
        "Print one comma-separated unit vector for each text, in order, with no header.",
    )
    options.add_input(parser, "one text a line, or a CSV, TSV or xlsx table")
    options.add_output(parser)
    options.add_column(parser, "--text-column", "the texts")
    add = parser.add_argument
    add("--method", choices=("lsa", "word2vec"), help="default: lsa")
    add_encoder(parser, "lsa")
    add("--dimensions", type=options.positive, metavar="D", help="default: 50, or 100 for word2vec")
    options.add_running(parser)

    add = parser.add_argument_group("word2vec").add_argument
    add("--model", choices=("skipgram", "cbow"), help="default: skipgram")
    for name in ("epochs", "window", "negatives", "min_count"):
        add(flag(name), type=options.positive, metavar="N", help="default: 5")
    add("--subsample", type=float, metavar="SHARE", help="default: 0.001; 0 keeps every word")
    add("--save-words", type=Path, metavar="OUT", help="also write the words' vectors, as text")


def _embed(args: argparse.Namespace) -> None:
    outputs.check_targets(args.file, args.output, args.save_words)
    batches = _batches(args)
    texts = last_line = zeros = first_zero = 0
    with outputs.writing(args.output) as write:
        for lines, vectors in batches:
            _write_vectors(vectors, write)
            empty = ~vectors.any(axis=1)
            if empty.any() and not zeros:
                first_zero = lines[empty.argmax()]
            zeros += int(empty.sum())
            texts += len(lines)
            last_line = lines[-1]
    if zeros:
        say(f"warning: row {first_zero} has no kept word, and gets zeros.")
    if zeros > 1:
        say(f"warning: so do {zeros - 1:,} more.")
    if last_line > texts and inputs.holds_lines(args):
        say(f"Skipped {last_line - texts:,} blank line(s).")


def _write_vectors(vectors: np.ndarray, write: outputs.Write) -> None:
    import numpy as np

    for first in range(0, len(vectors), _ROWS_A_WRITE):
        text = io.BytesIO()
        np.savetxt(text, vectors[first : first + _ROWS_A_WRITE], "%.6g", ",")
        write(text.getvalue())


def _batches(args: argparse.Namespace) -> Iterator[_Batch]:
    if args.method and args.encoder not in (None, args.method):
        raise ValueError("give --method or --encoder, not both")
    if args.method == "word2vec":
        return _by_word2vec(args)
    for name in options.given(args, (*_TRAINING, "save_words")):
        raise ValueError(f"{flag(name)} needs --method word2vec")
    return _by_lsa(args) if args.encoder in (None, "lsa") else _by_sentence_encoder(args)


def _by_sentence_encoder(args: argparse.Namespace) -> Iterator[_Batch]:
    from lp import sentences
    from lp.runtime.options import threads_for

    if args.dimensions:
        raise ValueError("--dimensions does not apply to a sentence encoder")
    texts = inputs.read_texts(args)
    vectors = sentences.load(args.encoder).transform(texts.cells(), threads_for(args.n_jobs))
    yield _Batch(texts.table.lines, vectors)


def _by_lsa(args: argparse.Namespace) -> Iterator[_Batch]:
    from lp.apps.text import lsa

    texts = inputs.read_texts(args)
    vectors = lsa(texts.cells(), args.dimensions or 50, args.random_state)
    yield _Batch(texts.table.lines, vectors)


def _by_word2vec(args: argparse.Namespace) -> Iterator[_Batch]:
    """The input is read once. Its words are kept in a temporary file until training ends."""
    from lp.apps.word2vec import Word2Vec

    model = Word2Vec(**options.given(args, (*_TRAINING, "dimensions", "random_state", "n_jobs")))
    blocks = inputs.text_blocks(args)
    first = list(islice(blocks, 1))  # a missing input must not be reported as a failed write
    with (
        outputs.naming_failure(f"a temporary file in {tempfile.gettempdir()}"),
        tempfile.TemporaryFile("w+", encoding="utf-8") as spool,
    ):
        model.fit(_sentences(chain(first, blocks), spool))
        say("Loss by epoch: " + ", ".join(map("{:.4f}".format, model.losses_)))
        seen = model.counts_.sum() * model.epochs
        if seen < _ENOUGH_WORDS:
            say(f"warning: word2vec saw only {seen:,} words. Use --method lsa, or more --epochs.")
        if args.save_words:
            with outputs.naming_failure(args.save_words):
                model.save(args.save_words)
        spool.seek(0)
        while spooled := spool.readlines(1 << 20):
            rows = [line.split() for line in spooled]
            vectors = model.transform(row[1:] for row in rows)
            yield _Batch([int(row[0]) for row in rows], vectors)


def _sentences(blocks: Iterable[inputs.Texts], spool: IO[str]) -> Iterator[list[str]]:
    """Each text's words. They also go to `spool`, after the number of their row."""
    from lp.apps.text import words

    for texts in blocks:
        for line, text in zip(texts.table.lines, texts.cells(), strict=True):
            found = words(text)
            spool.write(" ".join([str(line), *found]) + "\n")
            yield found
