"""Choosing the method, and how many of a fully labelled table's labels it sees."""

from collections.abc import Callable
from dataclasses import replace
from math import log10

import ipywidgets as widgets

from ..controller import Controller
from ..state.session import Session
from .parts import Message, on_value, row, show_if

_KERNELS = {"AutoLabeller": None, "Full RBF": "rbf", "k-NN": "knn", "Automatic graph": "auto"}


class MethodBar:
    def __init__(self, controller: Controller) -> None:
        self.controller = controller
        self.message = Message()
        self.method = widgets.Dropdown(options=list(_KERNELS), description="Method")
        # In percent, because a typed "20%" arrives as 20.
        self.percent = widgets.FloatSlider(
            max=100, step=0.5, description="Labelled %", readout_format=".1f"
        )
        self.draw = widgets.IntSlider(max=49, description="Draw")
        self.alpha = widgets.FloatLogSlider(
            1.0, min=-1, max=1, step=0.05, description="α", readout_format=".3g"
        )
        self.k = widgets.IntSlider(10, min=2, max=40, description="k")
        self._on(self.method, lambda it, name: it.use(replace(it.method, kernel=_KERNELS[name])))
        self._on(self.alpha, lambda it, alpha: it.use(replace(it.method, alpha=alpha)))
        self._on(self.k, lambda it, k: it.use(replace(it.method, k=k)))
        self._on(self.percent, lambda it, percent: it.show_labels(percent, it.labelling.draw))
        self._on(self.draw, lambda it, draw: it.show_labels(it.labelling.percent, draw))
        self.widget = row(self.method, self.percent, self.draw, self.alpha, self.k, self.message)
        controller.controls.append(self._draw)
        controller.results.append(self._draw_alpha)
        self._alpha_of: Session | None = None

    def _on(self, control: widgets.ValueWidget, change: Callable[..., None]) -> None:
        """`change` gets the session, and the control's new value."""

        def act(value: object) -> None:
            self.controller.act(lambda: change(self.controller.session, value), self.message.warn)

        on_value(control, act)

    def _draw(self) -> None:
        session = self.controller.dataset.session
        show_if(self.widget, condition=session is not None)
        if session is None:
            return
        kernel = session.method.kernel
        self.method.index = list(_KERNELS.values()).index(kernel)
        self.k.value = session.method.k
        self.percent.value = session.labelling.percent
        self.draw.value = session.labelling.draw
        show_if(self.percent, condition=session.labelling.is_scored)
        show_if(self.draw, condition=session.labelling.is_scored)
        show_if(self.alpha, condition=kernel in ("rbf", "knn"))
        show_if(self.k, condition=kernel == "knn")

    def _draw_alpha(self) -> None:
        """The slider spans a tenth to ten times the α that suits the data."""
        session = self.controller.dataset.session
        suited = session.suited_alpha if session else None
        self.alpha.disabled = suited is None
        if session is None or suited is None or session is self._alpha_of:
            return
        self._alpha_of = session
        with self.alpha.hold_sync(), self.alpha.hold_trait_notifications():
            self.alpha.min = log10(suited) - 1
            self.alpha.max = log10(suited) + 1
            self.alpha.value = session.method.alpha or suited
