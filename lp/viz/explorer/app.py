"""The explorer's controls and its main picture.

Handlers run in the kernel's own thread. ipywidgets holds back a widget's next value until the
kernel is idle and then sends only the latest, so a dragged slider queues no stale redraws.
"""

import html
import re
from collections.abc import Callable

import ipywidgets as widgets
import numpy as np
from ipyevents import Event
from numpy.typing import ArrayLike

from lp import datasets
from lp.model.estimator import LabelPropagation
from lp.model.labels import Unlabeled
from lp.neighbors.search import Neighbors
from lp.runtime.progress import Progress
from lp.viz import regions
from lp.viz.demonstrations import fit_quietly, hidden_accuracy

from .canvas import Canvas
from .loop_tab import LoopTab
from .session import Session
from .speed_tab import SpeedTab

_GRID = 80
_KEY = "Click a point to label or unlabel it. ◯ labelled, ✕ wrong, ☆ label this next."
_OWN = "Your data"


def _warm_up() -> None:
    """Load or compile every kernel now, so that no control stalls on its first use."""
    X, y = datasets.load("Flame")
    given = datasets.hide_labels(y, 0.1)
    for kernel, solver in (("rbf", "auto"), ("rbf", "cg"), ("knn", "auto"), ("auto", "auto")):
        model = fit_quietly(LabelPropagation(kernel, solver=solver), X, given)
        model.predict(X)
        next(model.steps(X, given))


def _key(session: Session) -> str:
    """The classes' colours, and how to read the picture, as HTML."""
    dots = (
        f'<span style="color:{regions.class_hex(code)}">●</span>&nbsp;{html.escape(name)}'
        for code, name in enumerate(session.classes[:40])
    )
    key = f"{' '.join(dots)}<br>{_KEY}"
    if session.X.shape[1] > 2:
        key += " Drawn in its two principal components."
    if session.far.any():
        key += f" {session.far.sum():,} far point(s) are drawn nearer than they are."
    return key


def _with_options_explained(message: str) -> str:
    """The table reader's messages name the command's options, which an upload does not have."""
    if not re.search(r"\s\(?--[a-z]", message):
        return message
    return (
        f"{message.rstrip('.')}. Such options belong to labelprop label. Here, change the file, "
        "or read it yourself and call lp.explore(X, y)."
    )


class Explorer(widgets.VBox):
    def __init__(
        self, X: ArrayLike | None = None, y: ArrayLike | None = None, unlabeled: Unlabeled = "auto"
    ) -> None:
        self.sessions = {} if X is None else {_OWN: Session.from_arrays(X, y, unlabeled)}
        _warm_up()
        first = _OWN if self.sessions else "Spiral"
        self.data = widgets.Dropdown(
            options=[*self.sessions, *datasets.NAMES], value=first, description="Data"
        )
        self.upload = widgets.FileUpload(description="Upload a table", layout={"width": "auto"})
        self.fraction = widgets.FloatSlider(
            0.03, min=0, max=0.5, step=0.005, description="Labelled", readout_format=".1%"
        )
        self.draw = widgets.IntSlider(0, max=49, description="Draw")
        graphs = {"Full RBF": "rbf", "k-NN": "knn", "Automatic": "auto"}
        self.graph = widgets.Dropdown(
            options=graphs, value="auto" if self.sessions else "rbf", description="Graph"
        )
        self.alpha = widgets.FloatLogSlider(
            1.0, min=-1, max=1, step=0.05, description="α", readout_format=".3g"
        )
        self.k = widgets.IntSlider(10, min=2, max=40, description="k")
        self.view = widgets.Dropdown(options=["Class", "Confidence"], description="Colour by")
        self.name = widgets.Combobox(description="Label as", ensure_option=False)
        self.file = widgets.Text("labels.csv", description="File")
        self.undo = widgets.Button(description="Undo")
        save = widgets.Button(description="Save labels")
        self.status = widgets.HTML()
        self.message = widgets.HTML()
        self.key = widgets.HTML()
        self.canvas = Canvas(600, 450)
        self.loop = LoopTab()
        self.speed = SpeedTab()
        self.canvas.widget.add_class("lp-picture")
        self.clicks = Event(source=self.canvas.widget, watched_events=["click"])

        labelling = [self.status, self.canvas.widget, self.key]
        self.tabs = widgets.Tab(
            [widgets.VBox(labelling), self.loop.widget, self.speed.widget],
            titles=["Labels", "The loop", "Speed"],
            layout={"flex": "1 1 640px", "min_width": "0"},
        )
        controls = [
            self.data,
            self.upload,
            self.fraction,
            self.draw,
            self.graph,
            self.alpha,
            self.k,
            self.view,
            self.name,
            self.undo,
            self.file,
            save,
        ]
        side = widgets.VBox(controls, layout={"flex": "0 0 310px"})
        super().__init__(
            [self.message, widgets.HBox([side, self.tabs], layout={"flex_flow": "row wrap"})]
        )

        self.busy = False
        self.shown = first
        for control in (self.fraction, self.draw, self.graph, self.alpha, self.k, self.view):
            control.observe(self._guarded(self.refresh), "value")
        self.tabs.observe(self._guarded(self.refresh), "selected_index")
        self.data.observe(self._guarded(self._open), "value")
        self.upload.observe(self._guarded(self._read_upload), "value")
        self.undo.on_click(self._guarded(self._undo))
        save.on_click(self._guarded(self._save))
        self.clicks.on_dom_event(
            lambda event: self._guarded(lambda: self.click(event["dataX"], event["dataY"]))(None)
        )
        self._guarded(self._open)(None)

    @property
    def session(self) -> Session:
        return self.sessions[self.shown]

    def _guarded(self, action: Callable[[], None]) -> Callable[[object], None]:
        """A handler that shows errors in the app, and ignores the changes that it makes itself."""

        def handle(_: object) -> None:
            if self.busy:
                return
            self.busy = True
            self.message.value = ""
            try:
                action()
            except (ValueError, OSError, MemoryError) as error:
                self.message.value = (
                    f'<b role="alert" style="color:#c00000">{html.escape(str(error))}</b>'
                )
                self.data.value = self.shown
            finally:
                self.busy = False

        return handle

    def _open(self) -> None:
        name = self.data.value
        if name not in self.sessions:
            self.sessions[name] = Session.from_sample(name)
        self.shown = name
        # The Shape sets share one unit; other data gets a range around its own bandwidth.
        middle = 0.0
        if name not in datasets.NAMES:
            halves = np.arange(len(self.session.X)) % 2
            model = fit_quietly(LabelPropagation("knn"), self.session.X, halves)
            middle = np.log10(model.bandwidth_ or 1)
        if not np.isclose(self.alpha.min, middle - 1):
            with self.alpha.hold_trait_notifications():
                self.alpha.min = middle - 1
                self.alpha.max = middle + 1
                self.alpha.value = 10**middle
        self.name.value = ""
        self.name.placeholder = "its true class" if self.session.scored else "type a class"
        self.refresh()

    def _read_upload(self) -> None:
        if not self.upload.value:
            return
        file = self.upload.value[0]
        self.upload.value = ()
        try:
            session, notes = Session.from_file(bytes(file["content"]))
        except ValueError as error:
            problem = _with_options_explained(str(error))
            raise ValueError(f"Could not use {file['name']}: {problem}") from None
        name = file["name"]
        while name in self.data.options:  # an earlier upload keeps its labels
            name += " (new)"
        self.sessions[name] = session
        self.data.options = [*self.data.options, name]
        self.data.value = name
        self.graph.value = "auto"
        self._open()
        self.message.value = html.escape(_with_options_explained(" ".join(notes)))

    def click(self, x: float, y: float) -> None:
        point = self.canvas.point_at(self.session, x, y)
        if point is not None:
            self.session.toggle(point, self.name.value)
            self.refresh()

    def _undo(self) -> None:
        del self.session.edits[-1:]
        self.refresh()

    def _save(self) -> None:
        self.message.value = html.escape(
            f"Saved the labels to {self.session.save(self.file.value)}"
        )

    def refresh(self) -> None:
        session = self.session
        kernel = self.graph.value
        self.fraction.disabled = self.draw.disabled = not session.scored
        self.alpha.disabled = kernel == "auto"
        self.k.disabled = kernel != "knn"
        self.undo.disabled = not session.edits
        self.name.options = tuple(map(html.escape, session.classes))
        options = {"kernel": kernel}
        if not self.alpha.disabled:
            options["bandwidth"] = self.alpha.value
        if not self.k.disabled:
            options["n_neighbors"] = self.k.value
        session.fit(self.fraction.value, self.draw.value, options)
        if self.tabs.selected_index == 1:
            self.loop.start(session)
        else:
            self._draw(session, session.model)

    def _draw(self, session: Session, model: LabelPropagation | None) -> None:
        known = session.given >= 0
        status = f"{known.sum():,} of {len(known):,} points labelled."
        self.key.value = _key(session)
        if model is None:
            self.canvas.show(
                session, np.where(known[:, None], regions.class_colors(session.given), 0.7)
            )
            self.status.value = f"{status} Label points of two classes to begin."
            return
        F = session.widened(model.label_distributions_)
        cells = regions.grid(self.canvas.box(session), _GRID)
        if session.X.shape[1] == 2:
            background = session.widened(model.predict_proba(cells))
        else:
            background = F[Neighbors(session.points).query(cells, 1, 1, Progress())[1][:, 0]]
        colors = (
            regions.shades(F, 0.1)
            if self.view.value == "Confidence"
            else regions.class_colors(model.transduction_)
        )
        wrong = (model.transduction_ != session.codes) & ~known if session.scored else None
        self.canvas.show(session, colors, model.suggest(1), wrong=wrong, background=background)
        if wrong is not None and not known.all():
            score = hidden_accuracy(model.transduction_, session.codes, session.given)
            status += f" Accuracy on the rest: <b>{score:.1f}%</b> ({wrong.sum():,} wrong)."
        status += f" Mean confidence {F.max(axis=1).mean():.2f}."
        if not model.reached_.all():
            status += f" No label reaches {(~model.reached_).sum():,}."
        self.status.value = status
