"""The main tab. Texts that change lie below the picture, so that it never moves."""

import ipywidgets as widgets

from ..controller import Controller
from . import wording
from .parts import as_html, row
from .picture import Picture
from .row_panel import RowPanel
from .save_bar import SaveBar


class LabelsTab:
    def __init__(self, controller: Controller) -> None:
        self.controller = controller
        self.row_panel = RowPanel(controller)
        self.picture = Picture(controller, self.row_panel.message, self.row_panel.key_box())
        self.save_bar = SaveBar(controller)
        self.status = widgets.HTML().add_class("lp-status")
        self.notes = widgets.HTML().add_class("lp-notes")
        main = row(self.picture.widget, self.row_panel.widget).add_class("lp-main")
        self.widget = widgets.VBox([main, self.status, self.save_bar.widget, self.notes])
        controller.results.append(self._draw)

    def _draw(self) -> None:
        session = self.controller.dataset.session
        if session is None:
            self.status.value = self.notes.value = ""
            return
        warnings = (f'<p class="lp-warning">{as_html(w)}</p>' for w in wording.give_aways(session))
        self.status.value = wording.status(session) + "".join(warnings)
        lines = [*wording.notes(session), wording.key(session)]
        self.notes.value = "".join(f"<p>{as_html(line)}</p>" for line in lines)
