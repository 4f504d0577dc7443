"""A table's own labels, and what the user has done to them."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from lp.datasets import hide_labels
from lp.tables import results, spellings

from .contents import Contents

MOST_CLASSES = 200


class Edit(NamedTuple):
    row: int
    name: str | None  # None takes the label away
    mark: str | None = None  # results.SUGGESTED or DOUBTED, if the explorer led the user there


@dataclass
class History:
    """Classes go by name, so that this outlives another reading of the table."""

    edits: list[Edit] = field(default_factory=list)
    new_classes: list[str] = field(default_factory=list)
    saved: list[Edit] = field(default_factory=list)  # the edits, at the last save


class Labelling:
    """Where every row has a label, most are hidden from the model, so as to score it."""

    def __init__(self, contents: Contents, history: History) -> None:
        if len(contents.classes) > MOST_CLASSES:
            raise ValueError(
                f"column {contents.label_column!r} has {len(contents.classes):,} different values, "
                f"and the explorer takes up to {MOST_CLASSES} classes: choose another label column"
            )
        self.contents = contents
        self.history = history
        self.is_scored = bool((contents.codes >= 0).all())
        self.percent = 3.0  # of a scored table's labels are on show
        self.draw = 0
        self.refresh()

    def refresh(self) -> None:
        """Work out `classes`, the `given` codes that the model sees, and the `kept` ones."""
        edits = self.history.edits
        edited = [edit.name for edit in edits if edit.name is not None]
        names = [*self.contents.classes, *self.history.new_classes, *edited]
        self.classes = list(dict.fromkeys(names))
        own = self.contents.codes
        self.kept = own.copy()
        self.given = own.copy()
        if self.is_scored:
            self.given = hide_labels(own, self.percent / 100, seed=self.draw)
        for row, name, _ in edits:
            code = -1 if name is None else self.classes.index(name)
            self.given[row] = code
            is_hiding = self.is_scored and code < 0
            self.kept[row] = own[row] if is_hiding else code

    def add_class(self, name: str) -> str:
        """The class that a typed name means. As in a table, "Oak" is "oak", and "1.0" is "1"."""
        key_of = spellings.keys([*self.classes, name]).of
        for known in self.classes:
            if key_of[known] == key_of[name]:
                return known
        self.history.new_classes.append(name.strip())
        self.refresh()
        return name.strip()

    def add(self, edit: Edit) -> None:
        self.history.edits.append(edit)
        self.refresh()

    def undo(self) -> Edit:
        """A class that was made for the last edit goes with it."""
        history = self.history
        edit = history.edits.pop()
        in_use = any(other.name == edit.name for other in history.edits)
        if history.new_classes[-1:] == [edit.name] and not in_use:
            history.new_classes.pop()
        self.refresh()
        return edit

    def marked(self, mark: str) -> set[int]:
        """The rows with this mark, here or in the file's earlier rounds."""
        own = {edit.row for edit in self.history.edits if edit.mark == mark}
        return own | self.contents.earlier.history[mark]

    def not_at_random(self) -> np.ndarray:
        """The rows that the user was led to, which would bias the estimate of accuracy."""
        rows = self.marked(results.SUGGESTED) | self.marked(results.CORRECTED)
        return np.isin(np.arange(len(self.given)), list(rows))

    def values(self) -> list[Hashable]:
        """The classes for Python: numbers stay numbers, until a word joins them."""
        own = list(self.contents.classes.values())
        new = self.classes[len(own) :]
        if not new:
            return own
        if own and all(type(value) is int for value in own):
            with suppress(ValueError):
                return [*own, *map(int, new)]
        return list(self.classes)

    def note_saved(self) -> None:
        self.history.saved = list(self.history.edits)

    def unsaved(self) -> bool:
        return self.history.edits != self.history.saved
