"""The benchmark. Each section is a function that yields the rows of one table."""

from collections.abc import Iterator
from typing import Any

Rows = Iterator[dict[str, Any]]
BLOBS = ((2, 0.5), (2, 3), (64, 20))  # features and bandwidth
