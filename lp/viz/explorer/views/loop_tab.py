"""The tab that plays the assignment's loop beside its limit."""

import ipywidgets as widgets
import numpy as np

from lp.viz import regions

from ..controller import Controller
from ..state.playback import Playback
from . import drawing
from .parts import Message, button, on_value, row
from .scene import Scene


class LoopTab:
    def __init__(self, controller: Controller) -> None:
        self.controller = controller
        self.now = widgets.HTML()
        self.limit = widgets.HTML()
        self.curve = widgets.HTML()
        self.slider = widgets.IntSlider(description="Step", readout=False)
        self.play = widgets.Play(interval=150, show_repeat=False)
        self.text = Message()
        widgets.jslink((self.play, "value"), (self.slider, "value"))
        on_value(self.slider, self._moved)
        more = button("Run further", lambda: self._extend(1.0))
        panels = {
            "The loop": self.now,
            "The exact solution": self.limit,
            "Largest error": self.curve,
        }
        titled = (
            widgets.VBox([widgets.HTML(f"<b>{title}</b>"), panel]).add_class("lp-panel")
            for title, panel in panels.items()
        )
        self.widget = widgets.VBox([row(self.play, self.slider, more), row(*titled), self.text])
        self._shown: Playback | None = None
        controller.results.append(self._draw)

    def _moved(self, frame: int) -> None:
        self._extend(0.1 if self.play.playing and frame >= self.slider.max - 4 else 0)

    def _extend(self, seconds: float) -> None:
        def extend() -> None:
            if self._shown is not None and seconds:
                self._shown.extend(seconds)

        self.controller.act(extend, self.text.warn)

    def _draw(self) -> None:
        session = self.controller.dataset.session
        playback = self.controller.playback
        if session is None or playback is None or playback.question is not session.question:
            self._shown = None
            self.now.value = self.limit.value = self.curve.value = ""
            if session is not None and session.failure:
                self.text.warn(session.failure)
            elif session is not None and session.question.can_be_fitted:
                self.text.say("Starting the loop…")
            else:
                self.text.say("Label rows of two classes first.")
            return
        if self.controller.tab != "The loop":
            return
        frames = playback.frames
        self.slider.max = self.play.max = len(frames) - 1
        if playback is not self._shown:
            self._shown = playback
            self.slider.value = 0
        frame = frames[self.slider.value]
        scene = Scene(session, drawing.View.around(session.places))
        for panel, F in ((self.now, frame.F), (self.limit, playback.exact)):
            panel.value = drawing.svg(scene.dots(F, by_confidence=True), scene.rings())
        self.curve.value = _curve([(step, error) for step, _, error in frames], self.slider.value)
        agree = (frame.F.argmax(axis=1) == playback.exact.argmax(axis=1)).mean()
        labels = (playback.question.codes >= 0).sum()
        graph = ", on the automatic graph" if playback.question.method.kernel is None else ""
        self.text.say(
            f"Step {frame.step:,} of {frames[-1].step:,} so far, from {labels:,} labels{graph}: "
            f"error {frame.error:.2g}, and {agree:.1%} of the predictions are final."
        )


def _curve(points: list[tuple[int, float]], current: int) -> str:
    """A log-log plot."""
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
        '<svg viewBox="0 0 300 180" role="img" aria-label="Error against step" font-size="11" '
        f'fill="currentColor"><path d="M50 15V135H270" fill="none" stroke="grey"/>{"".join(texts)}'
        f'<polyline fill="none" stroke="{regions.COLORS[0]}" stroke-width="2" points="{path}"/>'
        f'<circle cx="{x[current]:.1f}" cy="{y[current]:.1f}" r="5" fill="{regions.COLORS[5]}"/>'
        "</svg>"
    )
