"""The explorer as a whole, and what Python can ask of it."""

import copy
from contextlib import suppress
from importlib import resources
from pathlib import Path

import ipywidgets as widgets
import pandas as pd
from numpy.typing import ArrayLike

from lp.auto.estimator import AutoLabeller
from lp.model.estimator import LabelPropagation
from lp.model.labels import Unlabeled

from .controller import Controller
from .state import saving, workspace
from .state.frames import FrameSource
from .views.columns_tab import ColumnsTab
from .views.data_bar import DataBar
from .views.labels_tab import LabelsTab
from .views.loop_tab import LoopTab
from .views.method_bar import MethodBar
from .views.parts import show_if
from .views.speed_tab import SpeedTab

_TABS = ("Labels", "Columns", "The loop", "Speed")


class Explorer(widgets.VBox):
    def __init__(
        self,
        X: ArrayLike | None = None,
        y: ArrayLike | str | None = None,
        unlabeled: Unlabeled = "auto",
    ) -> None:
        self.controller = controller = _opened(X, y, unlabeled)
        self.data_bar = DataBar(controller)
        self.method_bar = MethodBar(controller)
        self.labels_tab = LabelsTab(controller)
        self.columns_tab = ColumnsTab(controller, self.data_bar.message)
        self.loop_tab = LoopTab(controller)
        self.tabs = widgets.Tab(
            [self.labels_tab.widget, self.columns_tab.widget, self.loop_tab.widget, widgets.Box()],
            titles=_TABS,
        )
        self.tabs.observe(lambda change: self._turn_to(_TABS[change.new]), "selected_index")
        rules = resources.files(__package__).joinpath("views/style.css").read_text("utf-8")
        style = widgets.HTML(f"<style>{rules}</style>")
        show_if(style, condition=False)
        super().__init__([style, self.data_bar.widget, self.method_bar.widget, self.tabs])
        self.add_class("lp-explorer")
        controller.controls.append(self._draw)
        controller.refresh()

    @property
    def table(self) -> pd.DataFrame:
        """The table on show, with its labels, `predicted_label` and `confidence`."""
        return self.controller.when_settled(saving.as_frame).result()

    @property
    def model(self) -> AutoLabeller | LabelPropagation | None:
        """The model of the labels on show, or None if they are of fewer than two classes."""
        outcome = self.controller.when_settled(lambda session: session.outcome).result()
        return None if outcome is None else copy.copy(outcome.model)

    def save(self, path: str | Path) -> Path:
        """Write the table as the command would: as CSV, or as a workbook if it is named .xlsx."""
        return self.labels_tab.save_bar.save_table(path).result()

    def _turn_to(self, tab: str) -> None:
        speed = self.tabs.children[-1]
        if tab == "Speed" and not speed.children:
            speed.children = [SpeedTab().widget]
        self.controller.tab = tab
        self.controller.act(lambda: None, self.data_bar.message.warn)

    def _draw(self) -> None:
        if self.controller.dataset.session is None:  # its controls may mend the reading
            self.tabs.selected_index = _TABS.index("Columns")


def _opened(X: ArrayLike | None, y: ArrayLike | str | None, unlabeled: Unlabeled) -> Controller:
    """With no data, the explorer goes on where the last one was."""
    shared = workspace.shared()
    with shared.lock:
        if X is None and y is not None:
            raise ValueError("y needs its table X")
        if X is None:
            controller = Controller(shared, shared.last_shown)
            with suppress(ValueError):  # the views say that it could not be read
                controller.show(controller.name)
            return controller
        controller = Controller(shared, shared.open("Your data", FrameSource.of(X, y, unlabeled)))
        controller.show(controller.name)
        return controller
