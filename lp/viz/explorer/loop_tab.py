"""The tab that plays the assignment's loop beside its limit."""

import time
from collections.abc import Iterator

import ipywidgets as widgets
import numpy as np
from sklearn.base import clone

from lp.viz import regions
from lp.viz.demonstrations import fit_quietly, snapshots

from .canvas import Canvas
from .session import Session

_MOST_STEPS = 100_000


class LoopTab:
    steps: Iterator[tuple[int, np.ndarray, float]]
    exact: np.ndarray
    reached: np.ndarray

    def __init__(self) -> None:
        self.now = Canvas(290, 260)
        self.limit = Canvas(290, 260)
        self.curve = widgets.HTML()
        self.slider = widgets.IntSlider(description="Step", readout=False)
        self.play = widgets.Play(interval=150, show_repeat=False)
        self.text = widgets.HTML()
        more = widgets.Button(description="Run further")
        more.on_click(lambda _: self.extend(1.0))
        widgets.jslink((self.play, "value"), (self.slider, "value"))
        self.slider.observe(lambda _: self.moved(), "value")
        titled = [
            widgets.VBox([widgets.HTML(f"<b>{title}</b>"), picture])
            for title, picture in (
                ("The loop", self.now.widget),
                ("The exact solution", self.limit.widget),
                ("Largest error", self.curve),
            )
        ]
        wrap = {"flex_flow": "row wrap"}
        self.widget = widgets.VBox(
            [
                widgets.HBox([self.play, self.slider, more], layout=wrap),
                self.text,
                widgets.HBox(titled, layout=wrap),
            ]
        )
        self.frames: list[tuple[int, np.ndarray, float]] = []
        self.session: Session | None = None

    def start(self, session: Session) -> None:
        self.frames = []
        if session.model is None:
            self.session = None
            self.text.value = "Label points of two classes first."
            return
        self.session = session
        model = clone(session.model).set_params(class_prior=None, max_iter=_MOST_STEPS)
        plain = session.model
        if model.kernel == "auto":  # that fit may be corrected for class sizes, and the loop is not
            plain = fit_quietly(model, session.X, session.given)
        self.exact = plain.label_distributions_
        self.reached = plain.reached_
        self.steps = snapshots(model, session.X, session.given, 75)
        self.limit.show(session, regions.shades(session.widened(self.exact), 0.2))
        self.extend(0.03 if len(session.X) < 1000 else 0.2)

    def extend(self, seconds: float) -> None:
        """Step on for about this long, so that the picture never waits for convergence."""
        if self.session is None:
            return
        deadline = time.perf_counter() + seconds
        for step, F, _ in self.steps:
            self.frames.append((step, F, float(np.abs(F - self.exact)[self.reached].max())))
            if time.perf_counter() > deadline:
                break
        self.slider.max = self.play.max = len(self.frames) - 1
        self.draw()

    def moved(self) -> None:
        if self.play.playing and self.slider.value >= self.slider.max - 2:
            self.extend(0.1)
        else:
            self.draw()

    def draw(self) -> None:
        if self.session is None:
            return
        step, F, error = self.frames[self.slider.value]
        self.now.show(self.session, regions.shades(self.session.widened(F), 0.2))
        agree = (F.argmax(axis=1) == self.exact.argmax(axis=1)).mean()
        self.text.value = (
            f"Step {step:,} of {self.frames[-1][0]:,} so far: error {error:.2g}, "
            f"and {agree:.1%} of the labels are final."
        )
        self.curve.value = _curve(
            [(step, error) for step, _, error in self.frames], self.slider.value
        )


def _curve(points: list[tuple[int, float]], current: int) -> str:
    """A log-log plot as SVG: Matplotlib's axes alone would take half of a redraw's time."""
    steps, errors = np.log10(np.maximum(points, 1e-6)).T
    decades = max(1, int(np.ceil(steps[-1])))
    x = 50 + 220 * steps / decades
    y = 15 - 20 * errors
    labels = [(160.0, 172, "middle", "Step")]
    labels += [(44, 19 + 20 * power, "end", f"{10.0**-power:g}") for power in (0, 2, 4, 6)]
    labels += [(50 + 220 * p / decades, 152, "middle", f"{10**p:,}") for p in range(decades + 1)]
    texts = (f'<text x="{a}" y="{b}" text-anchor="{side}">{s}</text>' for a, b, side, s in labels)
    path = " ".join(f"{a:.1f},{b:.1f}" for a, b in zip(x, y, strict=True))
    return (
        '<svg width="300" height="180" role="img" aria-label="Error against step" font-size="11" '
        f'fill="currentColor"><path d="M50 15V135H270" fill="none" stroke="grey"/>{"".join(texts)}'
        f'<polyline fill="none" stroke="{regions.COLORS[0]}" stroke-width="2" points="{path}"/>'
        f'<circle cx="{x[current]:.1f}" cy="{y[current]:.1f}" r="5" fill="{regions.COLORS[5]}"/>'
        "</svg>"
    )
