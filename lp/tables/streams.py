"""A file or pipe of any length, a block of lines at a time."""

import codecs
from collections.abc import Iterator
from functools import partial
from io import IncrementalNewlineDecoder
from itertools import chain
from typing import IO

from bs4.dammit import EncodingDetector

from .cells import TableError

LONGEST_LINE, _BLOCK = 1 << 24, 1 << 20


def blocks(file: IO[bytes]) -> Iterator[bytes]:
    """Whole lines, as soon as they arrive. Each ends with a line feed. UTF-16 becomes UTF-8."""
    first, encoding = EncodingDetector.strip_byte_order_mark(file.read(_BLOCK))
    pieces: Iterator[bytes] = chain([first], iter(partial(file.read, _BLOCK), b""))
    if (encoding or "utf-8") != "utf-8" or b"\n" not in first:  # or line ends may be bare returns
        decoder = codecs.getincrementaldecoder(encoding or "utf-8")("replace")
        pieces = map(str.encode, map(IncrementalNewlineDecoder(decoder, True).decode, pieces))
    rest = b""
    for piece in pieces:
        if end := piece.rfind(b"\n") + 1:
            yield b"".join([rest, memoryview(piece)[:end]])
            rest = b""
        if len(rest := rest + piece[end:]) > LONGEST_LINE:
            raise TableError(f"a line is longer than {LONGEST_LINE >> 20} MB: give one row a line")
    yield rest + b"\n"
