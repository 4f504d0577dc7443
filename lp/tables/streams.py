"""A file or pipe of any length as text, a block of lines at a time."""

import codecs
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import IO, NamedTuple

import numpy as np
from bs4.dammit import EncodingDetector, UnicodeDammit

from .cells import TableError

_BLOCK = 1 << 18  # bytes: few enough to stay in the processor's cache from step to step
_LONGEST_LINE = 1 << 24
_USUAL_ENCODINGS = ["utf-8", "windows-1252"]
# Characters in UTF-8. One stray byte makes the library read them as Windows-1252: "Ã¶" for "ö".
_GARBLED = re.compile(rb"[\xc2-\xc5\xe2\xf0][\x80-\xbf]|(?:[\xc6-\xef][\x80-\xbf]{1,2}){2}")


class Block(NamedTuple):
    text: str  # whole lines
    first_line: int


def blocks(file: IO[bytes], encoding: str | None = None) -> Iterator[Block]:
    """Whole lines, as soon as they arrive. The last may lack its line end."""
    start, marked = EncodingDetector.strip_byte_order_mark(file.read(_BLOCK))
    encoding = _agreed(encoding, marked)
    pieces = chain([start], iter(partial(file.read, _BLOCK), b""))
    line_feed = _encoded("\n", encoding)
    line = 1
    for content in _whole_lines(pieces, line_feed, _encoded("\r", encoding)):
        text = _decode(content, encoding, line)
        yield Block(text, line)
        line += _count(line_feed, content) or text.count("\r")


def _agreed(named: str | None, marked: str | None) -> str | None:
    """The encoding that the user and the byte-order mark name. They must not differ."""
    if named is None:
        return marked
    try:
        "".encode(named)
    except LookupError:
        raise TableError(f"--encoding {named} is not known: try one such as cp1250") from None
    name = codecs.lookup(named).name.removesuffix("-sig")
    if marked and not codecs.lookup(marked).name.startswith(name):
        raise TableError(f"line 1 marks the file as {marked}: leave out --encoding {named}")
    return marked or name


def _decode(content: bytes, encoding: str | None, first_line: int) -> str:
    """UnicodeDammit chooses the encoding and decodes. It never fails, so its text is checked."""
    accepted = [encoding] if encoding else _USUAL_ENCODINGS
    result = UnicodeDammit(content, known_definite_encodings=accepted)
    text = result.unicode_markup or ""
    if "\0" in text:
        line = first_line + _line_ends(text.partition("\0")[0])
        raise TableError(
            f"line {line} is not text: save the file as CSV, or name its encoding with --encoding"
        )
    unfit = result.original_encoding not in accepted or result.contains_replacement_characters
    garbled = result.original_encoding != accepted[0] and _GARBLED.search(content)
    if unfit or garbled:
        readable = content.decode(accepted[0], "replace").partition("\ufffd")[0]
        raise TableError(
            f"line {first_line + _line_ends(readable)} holds a byte that is not {accepted[0]}: "
            "correct it, or name the file's encoding with --encoding"
        )
    return text


def _line_ends(text: str) -> int:
    return text.count("\n") or text.count("\r")


def _encoded(character: str, encoding: str | None) -> bytes:
    encoding = encoding or "ascii"
    byte_order_mark = "".encode(encoding)
    return character.encode(encoding).removeprefix(byte_order_mark)


def _count(character: bytes, content: bytes) -> int:
    """Faster than bytes.count, and it cannot match the halves of two UTF-16 characters."""
    unit = np.dtype(f"u{len(character)}")
    return int(np.count_nonzero(np.frombuffer(content, unit) == np.frombuffer(character, unit)))


def _whole_lines(pieces: Iterator[bytes], line_feed: bytes, line_return: bytes) -> Iterator[bytes]:
    """The same bytes, cut only at line ends, so that no character is split."""
    rest = b""
    for piece in pieces:
        rest += piece
        # A return at the very end is left for later: its line feed may be on the way.
        end = _after_last(line_feed, rest) or _after_last(line_return, rest[: -len(line_feed)])
        if end:
            yield rest[:end]
            rest = rest[end:]
        if len(rest) > _LONGEST_LINE:
            raise TableError(f"a line is longer than {_LONGEST_LINE >> 20} MB: give one row a line")
    if rest:
        yield rest


def _after_last(character: bytes, content: bytes) -> int:
    """The offset after the character's last occurrence, or 0."""
    width = len(character)
    at = content.rfind(character)
    while at > 0 and at % width:  # in UTF-16, halves of two other characters can look the same
        at = content.rfind(character, 0, at + width - 1)
    return at + width if at >= 0 else 0
