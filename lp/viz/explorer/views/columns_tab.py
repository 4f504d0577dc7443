"""How each column was read, and the controls that overrule the reader's guesses."""

from collections.abc import Callable
from dataclasses import replace

import ipywidgets as widgets
import pandas as pd

from lp.auto.columns.guessing import KINDS

from ..controller import Controller
from ..state.contents import LEFT_OUT
from ..state.files import FileSource
from ..state.session import Session
from .parts import Message, entry, offer, on_value, row, show_if

_GUESS = "as guessed"
_HEADERS = {_GUESS: None, "yes": True, "no": False}
_MOST_LISTED = 300


class ColumnsTab:
    def __init__(self, controller: Controller, message: Message) -> None:
        self.controller = controller
        self.message = message
        self.column = widgets.Dropdown(description="Column")
        self.kind = widgets.Dropdown(options=[_GUESS, *KINDS], description="Read as")
        on_value(self.column, lambda _: controller.act(lambda: None, message.warn))
        on_value(self.kind, lambda kind: self._act(lambda: self._read_column_as(kind)))

        self.header = widgets.Dropdown(options=list(_HEADERS), description="Header")
        self.decimal = widgets.Dropdown(options=[_GUESS, ".", ","], description="Decimal mark")
        self.sheet = entry("Sheet", "the largest")
        self.encoding = entry("Encoding", _GUESS)
        self.unlabeled = entry("No label", "such as ?, NA")
        self.text_column = entry("Texts in", "if they were split up")
        file_controls = [
            self.header,
            self.decimal,
            self.sheet,
            self.encoding,
            self.unlabeled,
            self.text_column,
        ]
        for control in file_controls:
            on_value(control, lambda _: self._act(self._read_file))
        self.file_controls = row(*file_controls)
        self.table = widgets.HTML().add_class("lp-table")
        self.widget = widgets.VBox([self.file_controls, row(self.column, self.kind), self.table])
        controller.controls.append(self._draw_controls)
        controller.results.append(self._draw)

    def _act(self, action: Callable[[], None]) -> None:
        def act() -> None:
            self.message.clear()
            action()

        self.controller.act(act, self.message.warn)

    def _read_column_as(self, kind: str) -> None:
        if self.column.value is not None:
            self.controller.dataset.read_column_as(self.column.value, _chosen(kind))

    def _read_file(self) -> None:
        dataset = self.controller.dataset
        marks = self.unlabeled.value.split(",")
        unlabeled = tuple(mark.strip(" '\"") for mark in marks if mark.strip())
        choices = replace(
            dataset.choices,
            header=_HEADERS[self.header.value],
            decimal=_chosen(self.decimal.value),
            sheet=_chosen(self.sheet.value),
            encoding=_chosen(self.encoding.value),
            unlabeled=unlabeled or None,
            text_column=_chosen(self.text_column.value),
        )
        if (choices.sheet, choices.header) != (dataset.choices.sheet, dataset.choices.header):
            choices = replace(choices, label_column=None)  # the columns have other names now
        dataset.read(choices)

    def _draw_controls(self) -> None:
        dataset = self.controller.dataset
        choices = dataset.choices
        title = self.column.value
        offer(self.column, dataset.titles, title)
        self.kind.value = choices.read_as.get(self.column.value, _GUESS)
        self.kind.disabled = self.column.value is None
        show_if(self.file_controls, condition=isinstance(dataset.source, FileSource))
        self.header.index = list(_HEADERS.values()).index(choices.header)
        self.decimal.value = choices.decimal or _GUESS
        self.sheet.value = choices.sheet or ""
        self.encoding.value = choices.encoding or ""
        self.unlabeled.value = ", ".join(mark or "''" for mark in choices.unlabeled or ())
        self.text_column.value = choices.text_column or ""

    def _draw(self) -> None:
        session = self.controller.dataset.session
        if session is None:
            self.table.value = "The table could not be read. These controls may help."
        elif self.controller.tab == "Columns":
            self.table.value = _columns(session).to_html(index=False, border=0)


def _chosen(value: str) -> str | None:
    return None if value == _GUESS else value.strip() or None


def _columns(session: Session) -> pd.DataFrame:
    found = session.points.columns
    weights = session.outcome.columns if session.outcome else None
    table = pd.DataFrame({"Column": found.index, "Read as": found.read_as, "Note": found.note})
    if weights is not None:
        table.insert(2, "Weight", weights.weight.map("{:.0%}".format))
        table = table.loc[weights.weight.sort_values(ascending=False, kind="stable").index]
    left_out = [
        {"Column": title, "Read as": LEFT_OUT, "Note": why}
        for title, why in session.contents.left_out.items()
    ]
    return pd.DataFrame([*table.to_dict("records")[:_MOST_LISTED], *left_out]).fillna("")
