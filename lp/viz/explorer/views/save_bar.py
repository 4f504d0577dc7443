"""Saving the table and the model beside the notebook, or downloading them."""

import base64
import html
import tempfile
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path

import ipywidgets as widgets

from lp import datasets
from lp.auto.estimator import AutoLabeller

from ..controller import Controller
from ..state import saving
from ..state.fitting import Question
from ..state.session import Session
from .parts import Message, button, row


class SaveBar:
    def __init__(self, controller: Controller) -> None:
        self.controller = controller
        self.file = widgets.Text(description="File", tooltip="End it in .csv or .xlsx")
        self.unsaved = widgets.HTML()
        self.message = Message()
        buttons = [
            button("Save table", self._save_table, "With its predictions and their confidence"),
            button("Save model", self._save_model, "For lp.load and labelprop classify"),
            button("Download", self._download, "Make links to the table and the model"),
        ]
        self.widget = widgets.VBox([row(self.file, *buttons, self.unsaved), self.message])
        self._name: str | None = None
        self._question: Question | None = None  # that the message is about
        controller.results.append(self._draw)

    def save_table(self, path: str | Path) -> Future[Path]:
        def save(session: Session) -> Path:
            written = self.controller.workspace.write(path, _table_bytes(session, Path(path)))
            session.labelling.note_saved()
            return written

        return self.controller.when_settled(save)

    def _save_table(self) -> None:
        self._report(lambda: self.save_table(self._table_path()), _saved("the table"))

    def _save_model(self) -> None:
        def save(session: Session) -> Path:
            return self.controller.workspace.write(self._model_path(), _model_bytes(session))

        said = _saved("the model", " It holds the table's rows, as numbers.")
        self._report(lambda: self.controller.when_settled(save), said)

    def _download(self) -> None:
        def links(session: Session) -> str:
            table = self._table_path()
            found = [_link(table.name, _table_bytes(session, table))]
            if session.outcome and isinstance(session.outcome.model, AutoLabeller):
                found.append(_link(self._model_path().name, _model_bytes(session)))
            return f"Download {' or '.join(found)}."

        self._report(lambda: self.controller.when_settled(links), str)

    def _report[Result](
        self, start: Callable[[], Future[Result]], as_html: Callable[[Result], str]
    ) -> None:
        def finish(done: Future[Result]) -> None:
            if error := done.exception():
                self.message.warn(str(error))
            else:
                self.message.value = f'<p role="status">{as_html(done.result())}</p>'

        def begin() -> None:
            self.message.say("Writing…")
            start().add_done_callback(finish)

        self.controller.act(begin, self.message.warn)

    def _table_path(self) -> Path:
        path = Path(self.file.value.strip())
        if path.suffix.lower() not in (".csv", ".xlsx"):
            raise ValueError("give the file a name that ends in .csv or .xlsx")
        return path

    def _model_path(self) -> Path:
        return Path(self.file.value.strip() or "model").with_suffix(".npz")

    def _draw(self) -> None:
        name = self.controller.name
        if name != self._name:
            self._name = name
            self.file.value = _default_file(name)
        session = self.controller.dataset.session
        question = session.question if session else None
        if question is not self._question:  # a link would give older labels
            self._question = question
            self.message.clear()
        is_unsaved = session is not None and session.labelling.unsaved()
        self.unsaved.value = "Your edits are not saved yet." if is_unsaved else ""


def _default_file(name: str) -> str:
    if "." not in name:
        return f"{name.lower()}-labelled.csv" if name in datasets.NAMES else "labelled.csv"
    suffix = ".xlsx" if ".xlsx" in name.lower() else ".csv"
    return f"{Path(name).stem}-labelled{suffix}"


def _saved(what: str, remark: str = "") -> Callable[[Path], str]:
    return lambda path: html.escape(f"Saved {what} as {path}.{remark}")


def _table_bytes(session: Session, path: Path) -> bytes:
    return saving.as_bytes(session, workbook=path.suffix.lower() == ".xlsx")


def _model_bytes(session: Session) -> bytes:
    if session.outcome is None:
        raise ValueError("there is no model yet: label rows of two classes")
    if not isinstance(session.outcome.model, AutoLabeller):
        raise ValueError("only the method AutoLabeller has a model to save")
    with tempfile.TemporaryDirectory() as folder:
        session.outcome.model.save(file := Path(folder, "model.npz"))
        return file.read_bytes()


def _link(name: str, content: bytes) -> str:
    address = f"data:application/octet-stream;base64,{base64.b64encode(content).decode()}"
    return f'<a download="{html.escape(name)}" href="{address}">{html.escape(name)}</a>'
