"""Choosing the data, and its label column."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import ipywidgets as widgets

from ..controller import Controller
from ..state.files import FileSource
from .parts import Message, entry, offer, on_value, row, show_if
from .uploading import Uploader


class DataBar:
    def __init__(self, controller: Controller) -> None:
        self.controller = controller
        self.message = Message()
        self.data = widgets.Dropdown(description="Data")
        self.uploader = Uploader(self._open_upload, self._warn_of_size)
        self.path = entry("or open", "a file's name, then Enter")
        self.column = widgets.Dropdown(description="Label column")
        self.new_column = entry("or a new one", "its name, then Enter")
        on_value(self.data, lambda name: self._act(lambda: self._show(name)))
        on_value(self.path, lambda path: self._act(lambda: self._open_path(path)))
        for control in (self.column, self.new_column):
            on_value(control, lambda title: self._act(lambda: self._choose_column(title)))
        self.columns = row(self.column, self.new_column)
        sources = row(self.data, self.uploader.widget, self.path)
        self.widget = widgets.VBox([sources, self.columns, self.message])
        controller.controls.append(self._draw)
        self._greet()

    def _act(self, action: Callable[[], None]) -> None:
        self.controller.act(action, self.message.warn)

    def _show(self, name: str) -> None:
        try:
            self.controller.show(name)
        except ValueError as error:
            raise ValueError(f"Could not use {name}: {error}") from None
        self.message.clear()

    def _open(self, name: str, content: bytes) -> None:
        self.message.say(f"Reading {name}…")
        self._show(self.controller.workspace.add(name, FileSource(content)))
        self._greet()

    def _open_upload(self, name: str, content: bytes) -> None:
        self._act(lambda: self._open(name, content))

    def _open_path(self, typed: str) -> None:
        if not typed.strip():
            return
        path = Path(typed.strip()).expanduser()
        if not path.is_file():
            raise ValueError(f"there is no file {path.resolve()}")
        self._open(path.name, path.read_bytes())

    def _warn_of_size(self, name: str, size: int) -> None:
        self.message.warn(
            f"Uploading {name}, of {size / 2**20:,.1f} MB. If this message stays, it is over "
            "Jupyter's limit, which is 10 MB, or 1 GB under “make lab”. Then drag the file into "
            "JupyterLab's file browser, beside this notebook, and type its name after “or open”."
        )

    def _greet(self) -> None:
        session = self.controller.dataset.session
        if session is None:
            return
        if count := len(session.labelling.history.edits):
            self.message.say(f"Your {count:,} earlier edit(s) to this table are kept.")
        elif not session.contents.classes:
            self.message.say(
                "Start from no labels, or choose the “Label column” if the table has one."
            )

    def _choose_column(self, title: str) -> None:
        if title.strip():
            self.message.clear()
            dataset = self.controller.dataset
            dataset.read(replace(dataset.choices, label_column=title.strip()))

    def _draw(self) -> None:
        dataset = self.controller.dataset
        offer(self.data, self.controller.workspace.names(), self.controller.name)
        session = dataset.session
        title = session.contents.label_column if session else dataset.choices.label_column
        offer(self.column, dataset.titles, title)
        self.new_column.value = self.path.value = ""
        show_if(self.columns, condition=not dataset.is_sample)
