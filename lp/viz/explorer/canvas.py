"""A picture of a session's points that is quick to redraw, and knows where a click fell."""

import io

import ipywidgets as widgets
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from lp.viz import regions

from .session import Session

_CLICK_REACH = 14  # pixels


class Canvas:
    def __init__(self, width: int, height: int) -> None:
        self.size = np.array([width, height])
        self.agg = FigureCanvasAgg(Figure((width / 100, height / 100), dpi=100))
        self.axes = self.agg.figure.add_axes((0, 0, 1, 1))
        self.axes.set_axis_off()
        self.widget = widgets.Image(
            format="png", layout={"width": f"{width}px", "max_width": "100%", "margin": "2px"}
        )

    def box(self, session: Session) -> regions.Box:
        return regions.frame(session.points, self.size[0] / self.size[1])

    def show(
        self,
        session: Session,
        colors: np.ndarray,
        star: np.ndarray | None = None,
        wrong: np.ndarray | None = None,
        background: np.ndarray | None = None,
    ) -> None:
        for artist in [*self.axes.collections, *self.axes.images]:
            artist.remove()
        size = self.size[0] / 26
        regions.draw(
            self.axes,
            self.box(session),
            session.points,
            colors,
            session.given >= 0,
            wrong,
            background,
            size,
        )
        if star is not None:
            self.axes.scatter(
                session.points[star, 0],
                session.points[star, 1],
                s=260,
                marker="*",
                c="none",
                edgecolors="#d00000",
                linewidths=1.5,
            )
        self.agg.draw()
        out = io.BytesIO()
        image = Image.fromarray(np.asarray(self.agg.buffer_rgba())).convert("RGB")
        image.save(out, "png", compress_level=1)
        self.widget.value = out.getvalue()

    def point_at(self, session: Session, x: float, y: float) -> int | None:
        """The point nearest to the image's pixel (x, y), if one is within reach."""
        left, right, bottom, top = self.box(session)
        pixels = (session.points - [left, top]) / [right - left, bottom - top] * self.size
        distances = np.hypot(*(pixels - [x, y]).T)
        return int(distances.argmin()) if distances.min() <= _CLICK_REACH else None
