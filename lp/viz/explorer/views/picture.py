"""The picture that can be hovered over, clicked and zoomed."""

import html
from collections.abc import Callable
from typing import TypedDict

import ipywidgets as widgets
import numpy as np
from ipyevents import Event

from ..controller import Controller
from . import drawing, wording
from .drawing import HEIGHT, WIDTH, View
from .parts import Message, button, offer, on_value, row
from .scene import Scene

_LEAST_DRAG = 8  # pixels; a shorter one is a click
_HOVER_PAUSE = 40  # milliseconds between reports of the pointer
_MOST_ZOOM = 1e6


class Pointer(TypedDict):
    type: str
    button: int
    buttons: int
    relativeX: float
    relativeY: float
    boundingRectWidth: float


class Picture:
    """`keys` is an unseen text box over the picture, so that a click there turns the keys on."""

    def __init__(self, controller: Controller, message: Message, keys: widgets.Text) -> None:
        self.controller = controller
        self.message = message
        self._keys = keys
        # In layers, so that a change sends only the layer that it touches.
        self.dots = widgets.HTML().add_class("lp-dots")
        self.marks = widgets.HTML()
        self.star = widgets.HTML()
        self.hint = widgets.HTML().add_class("lp-hint")
        self.stack = widgets.Box([self.dots, self.marks, self.star, self.hint, keys])
        self.stack.add_class("lp-picture")
        self._clicks = Event(source=self.stack, watched_events=["mousedown", "mouseup"])
        self._clicks.on_dom_event(self.press)
        self._moves = Event(source=self.stack, watched_events=["mousemove"], wait=_HOVER_PAUSE)
        self._moves.on_dom_event(self.hover)

        self.layout = widgets.Dropdown(description="Arrange")
        self.colors = widgets.Dropdown(options=["Class", "Confidence"], description="Colour by")
        self.again = button(
            "Rearrange",
            lambda: self._arrange(by_class=True),
            "Sort the points by their classes now",
        )
        on_value(self.layout, lambda name: self._arrange(by_class=name == wording.BY_CLASS))
        on_value(self.colors, lambda _: self._act(lambda: None))
        zooms = [
            button("+", lambda: self._use_tool(lambda: self._zoom(2)), "Zoom in on the star"),
            button("−", lambda: self._use_tool(lambda: self._zoom(0.5)), "Zoom out"),
            button("All", lambda: self._use_tool(self._show_all), "Show all points"),
        ]
        tools = row(self.layout, self.again, self.colors, widgets.HBox(zooms)).add_class("lp-tools")
        self.widget = widgets.VBox([self.stack, tools]).add_class("lp-left")

        self.scene: Scene | None = None
        self._zoomed: View | None = None
        self._places: np.ndarray | None = None  # that the zoom is of
        self._drag_start: np.ndarray | None = None
        controller.controls.append(self._draw_controls)
        controller.results.append(self._draw)

    def press(self, pointer: Pointer) -> None:
        """A click picks a point, and a drag zooms in on the box that it spans."""
        pixel = _pixel(pointer)
        if pointer["button"] != 0:
            return
        start = self._drag_start
        self._drag_start = pixel if pointer["type"] == "mousedown" else None
        if pointer["type"] == "mouseup" and start is not None:
            is_click = np.abs(pixel - start).max() < _LEAST_DRAG
            self._act(lambda: self._pick(start) if is_click else self._zoom_to(start, pixel))
            self.hint.value = ""

    def hover(self, pointer: Pointer) -> None:
        pixel = _pixel(pointer)
        with self.controller.workspace.lock:
            start = self._drag_start
            if start is not None and pointer["buttons"]:
                self.hint.value = _dragged_box(start, pixel)
            elif self.scene is not None and (found := self.scene.row_at(pixel)) is not None:
                text = wording.hover(self.scene.session, found)
                self.hint.value = _tooltip(self.scene.pixels[found], text)
            else:
                self.hint.value = ""

    def _act(self, action: Callable[[], object]) -> None:
        self.controller.act(action, self.message.warn)

    def _use_tool(self, action: Callable[[], object]) -> None:
        """Left on a button, the focus would send the next key to JupyterLab."""

        def use() -> None:
            self._keys.focus()
            action()

        self._act(use)

    def _pick(self, pixel: np.ndarray) -> None:
        if self.scene is not None and (found := self.scene.row_at(pixel)) is not None:
            self.message.clear()
            self.scene.session.pick(found)

    def _arrange(self, *, by_class: bool) -> None:
        self._use_tool(lambda: self.controller.session.arrange(by_class=by_class))

    def _zoom(self, factor: float) -> None:
        session = self.controller.session
        view = self._zoomed or View.around(session.places)
        middle = np.array([WIDTH, HEIGHT]) / 2
        if factor > 1 and session.row is not None:
            middle = view.pixels(session.places[session.row])
        self._look_at(view.zoomed(factor, middle))

    def _zoom_to(self, corner: np.ndarray, opposite: np.ndarray) -> None:
        if self.scene is not None:
            factor = 1 / (np.abs(opposite - corner) / [WIDTH, HEIGHT]).max()
            self._look_at(self.scene.view.zoomed(factor, (corner + opposite) / 2))

    def _look_at(self, view: View) -> None:
        zoom = View.around(self.controller.session.places).width / view.width
        if zoom < _MOST_ZOOM:
            self._zoomed = view if zoom > 1.001 else None

    def _show_all(self) -> None:
        self._zoomed = None

    def _draw_controls(self) -> None:
        if (session := self.controller.dataset.session) is not None:
            plain = wording.plain_layout(session)
            offer(
                self.layout,
                [wording.BY_CLASS, plain],
                wording.BY_CLASS if session.by_class else plain,
            )
            self.again.disabled = not session.by_class

    def _draw(self) -> None:
        session = self.controller.dataset.session
        if session is None:
            self.scene = None
            self.dots.value = self.marks.value = self.star.value = ""
            return
        if session.places is not self._places:
            self._places = session.places
            self._zoomed = None
        self.scene = scene = Scene(session, self._zoomed or View.around(session.places))
        predictions = scene.predictions(by_confidence=self.colors.value == "Confidence")
        self.dots.value = drawing.svg(predictions, label="The rows, coloured by their classes")
        self.marks.value = drawing.svg(scene.errors(), scene.rings())
        self.star.value = drawing.svg(scene.star())


def _pixel(pointer: Pointer) -> np.ndarray:
    """The picture may be shown at any size."""
    shown = np.array([pointer["relativeX"], pointer["relativeY"]])
    return shown * WIDTH / pointer["boundingRectWidth"]


def _dragged_box(corner: np.ndarray, opposite: np.ndarray) -> str:
    outline = f"M{corner[0]} {corner[1]}H{opposite[0]}V{opposite[1]}H{corner[0]}Z"
    return drawing.svg(f'<path d="{outline}" stroke="currentColor" stroke-dasharray="4"/>')


def _tooltip(pixel: np.ndarray, text: str) -> str:
    """Beside the point, on the side that has more room."""
    x, y = 100 * pixel / [WIDTH, HEIGHT]
    across = f"left:{x:.1f}%" if x < 50 else f"right:{100 - x:.1f}%"
    down = f"top:{y:.1f}%" if y < 50 else f"bottom:{100 - y:.1f}%"
    circle = f'<circle cx="{pixel[0]:.1f}" cy="{pixel[1]:.1f}" r="9" stroke="currentColor"/>'
    tip = f'<div role="tooltip" style="{across};{down}">{html.escape(text)}</div>'
    return drawing.svg(circle) + tip
