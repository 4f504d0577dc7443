"""The benchmark. Each section is a function that yields the rows of one table."""

from collections.abc import Iterator
from typing import Any

Rows = Iterator[dict[str, Any]]
