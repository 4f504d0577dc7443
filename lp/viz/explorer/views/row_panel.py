"""The row in hand, and the buttons and keys that label it."""

import html
from collections.abc import Callable
from functools import partial
from string import ascii_lowercase, digits

import ipywidgets as widgets
import numpy as np

from lp.viz import regions

from ..controller import Controller
from ..state.contents import cell_text
from ..state.session import Session
from . import wording
from .parts import Message, button, entry, on_value, row

_UNDO = "z"
_REMOVE = "-"
_SKIP = " "
_MOST_CELLS = 1000


def class_keys(classes: list[str]) -> dict[str, str]:
    """Keys and their classes: the first free letter or digit of the name, or else any."""
    usable = digits[1:] + "0" + ascii_lowercase.replace(_UNDO, "")
    keys: dict[str, str] = {}
    for name in classes:
        free = (key for key in name.lower() + usable if key in usable and key not in keys)
        if key := next(free, None):
            keys[key] = name
    return keys


class RowPanel:
    def __init__(self, controller: Controller) -> None:
        self.controller = controller
        self.message = Message()
        self.task = widgets.ToggleButtons(options=["Label next", "Review doubtful"])
        on_value(self.task, self._choose_task)
        self.heading = widgets.HTML().add_class("lp-heading")
        self.cells = widgets.HTML().add_class("lp-cells")
        self.classes = row().add_class("lp-classes")
        self.new_class = entry("New class", "type its name, then Enter")
        self._was_entered = False
        self.new_class.on_msg(self._hear_enter)
        on_value(self.new_class, self._add_class)
        self.keys = self.key_box()
        self.undo = button("Undo [z]", partial(self._click, Session.undo))
        self.skip = button("Skip [space]", partial(self._click, Session.skip))
        self.remove = button("Unlabel [-]", partial(self._click, partial(Session.label, name=None)))
        self.widget = widgets.VBox(
            [
                self.task,
                self.heading,
                self.classes,
                self.new_class,
                row(self.undo, self.skip, self.remove, self.keys.add_class("lp-keys")),
                self.message,
                self.cells,
            ]
        ).add_class("lp-right")
        self._buttons: dict[str, widgets.Button] = {}
        controller.controls.append(self._draw_controls)
        controller.results.append(self._draw)

    def key_box(self) -> widgets.Text:
        """Keys are typed into a text box, because elsewhere JupyterLab takes them as commands."""
        box = widgets.Text(placeholder="keys", tooltip="Click here, then press a class's key")

        def pressed(typed: str) -> None:
            if typed:
                box.value = ""
                # Any earlier ones were typed for rows that the user has not seen.
                self._act(partial(_press, key=typed[-1].lower()))

        on_value(box, pressed)
        return box

    def _act(self, action: Callable[[Session], object]) -> None:
        def act() -> None:
            self.message.clear()
            action(self.controller.session)

        self.controller.act(act, self.message.warn)

    def _click(self, action: Callable[[Session], object]) -> None:
        """After a click, the keys work at once."""

        def focused(session: Session) -> None:
            self.keys.focus()
            action(session)

        self._act(focused)

    def _choose_task(self, task: str) -> None:
        self._click(lambda session: session.review(doubtful_labels=task != "Label next"))

    def _hear_enter(self, _: widgets.Text, content: dict[str, str], buffers: object) -> None:
        """Enter is heard just before its text."""
        self._was_entered = content.get("event") == "submit"

    def _add_class(self, name: str) -> None:
        """Enter also labels the row. Leaving the box only adds the class."""
        was_entered = self._was_entered
        self._was_entered = False
        self.new_class.value = ""
        if name.strip() and was_entered:
            self._click(lambda session: session.label(name))
        elif name.strip():
            self._act(lambda session: session.labelling.add_class(name))

    def _draw_controls(self) -> None:
        session = self.controller.dataset.session
        if session is None:
            return
        self.task.index = int(session.is_reviewing)
        labelling = session.labelling
        key_of = {name: key for key, name in class_keys(labelling.classes).items()}
        counts = np.bincount(labelling.given + 1, minlength=len(labelling.classes) + 1)[1:]
        for code, name in enumerate(labelling.classes):
            if name not in self._buttons:
                label = partial(Session.label, name=name)
                self._buttons[name] = button(name, partial(self._click, label))
            made = self._buttons[name]
            key = key_of.get(name, name)
            made.description = name if key == name else f"{name} [{key}]"
            made.tooltip = f"{name}: {counts[code]:,} labelled"
            made.layout.border_left = f"10px solid {regions.class_hex(code)}"
        self.classes.children = [self._buttons[name] for name in labelling.classes]
        self.undo.disabled = not labelling.history.edits

    def _draw(self) -> None:
        session = self.controller.dataset.session
        if session is None:
            self.heading.value = self.cells.value = ""
        elif session.row is not None:
            self.heading.value = _heading(session, session.row)
            self.cells.value = _cells(session, session.row)
        elif not session.is_waiting or session.outcome is None:  # or else a row is about to come
            self.heading.value = _why_no_row(session)
            self.cells.value = ""


def _press(session: Session, key: str) -> None:
    classes = class_keys(session.labelling.classes)
    if key == _UNDO:
        session.undo()
    elif key == _SKIP:
        session.skip()
    elif key == _REMOVE:
        session.label(None)
    elif key in classes:
        session.label(classes[key])
    else:
        raise ValueError(f"no class has the key {key!r}: type a name under “New class”")


def _heading(session: Session, row: int) -> str:
    name = html.escape(wording.row_name(session, row))
    text = f"<b>{name}</b>: {html.escape(wording.verdict(session, row))}."
    if session.is_reviewing:
        text += (
            f" Choose its class, the same or another. {len(session.doubtful_rows()):,} to check."
        )
    return text


def _why_no_row(session: Session) -> str:
    if session.is_waiting or session.failure:
        return ""
    if not session.is_reviewing:
        return "No row is left to label."
    if session.method.kernel is not None:
        return "Only the method AutoLabeller doubts labels."
    return "No doubtful label is left."


def _cells(session: Session, row: int) -> str:
    """The label column shows what a save would write."""
    contents = session.contents
    labelling = session.labelling
    record = contents.cells.iloc[[row], :_MOST_CELLS].astype(object).iloc[0]
    cells = {title: cell_text(value) for title, value in record.items()}
    cells[contents.label_column] = [*labelling.classes, ""][labelling.kept[row]]
    lines = (
        f'<tr><th scope="row">{html.escape(title)}</th><td>{html.escape(cell)}</td></tr>'
        for title, cell in cells.items()
    )
    rest = contents.cells.shape[1] - _MOST_CELLS
    return f"<table>{''.join(lines)}</table>" + (f"and {rest:,} more" if rest > 0 else "")
