"""The benchmark. Each section is a function that yields the rows of one table."""

from collections.abc import Iterator

type Row = dict[str, str]
type Rows = Iterator[Row]

# Features and bandwidth.
BLOBS: list[tuple[int, float]] = [(2, 0.5), (2, 3), (64, 20)]
