"""What the picture shows of a session, and which point lies under the pointer."""

import numpy as np

from lp.gemm.centring import spread_rows
from lp.viz import regions

from ..state.session import Session
from . import drawing

MOST_DOTS = 20_000
_REACH = 12  # pixels


class Scene:
    """The `rows` in view, at their `pixels`. Beyond `MOST_DOTS`, those are a sample."""

    def __init__(self, session: Session, view: drawing.View) -> None:
        self.session = session
        self.view = view
        pixels = view.pixels(session.places)
        inside = np.flatnonzero(drawing.are_inside(pixels))
        self.rows = inside[spread_rows(len(inside), MOST_DOTS)]
        labelled = inside[session.labelling.given[inside] >= 0]
        self.labelled = labelled[spread_rows(len(labelled), MOST_DOTS)]
        self.pixels = pixels
        self.dot_radius = drawing.dot_radius(len(self.rows))
        self.ring_radius = drawing.ring_radius(len(self.labelled), len(self.rows))

    def row_at(self, pixel: np.ndarray) -> int | None:
        """A ring lies over its neighbours, so anywhere on it means its own point."""
        in_ring = self.ring_radius + drawing.OUTLINE
        for rows, reach in ((self.labelled, in_ring), (self.rows, _REACH)):
            distances = np.hypot(*(self.pixels[rows] - pixel).T)
            if distances.min(initial=np.inf) <= reach:
                return int(rows[distances.argmin()])
        return None

    def predictions(self, *, by_confidence: bool) -> str:
        outcome = self.session.outcome
        if outcome is None:
            return drawing.dots(self.pixels[self.rows], self.dot_radius, "grey", 0.7)
        shapes = self.dots(outcome.F, by_confidence=by_confidence)
        box = outcome.question.box
        if outcome.regions is None or box is None or self.session.by_class:
            return shapes
        return drawing.background(outcome.regions, box, self.view) + shapes

    def dots(self, F: np.ndarray, *, by_confidence: bool) -> str:
        F = F[self.rows]
        depth = regions.leads(F) if by_confidence else None
        return drawing.class_dots(self.pixels[self.rows], self.dot_radius, F.argmax(axis=1), depth)

    def rings(self) -> str:
        codes = self.session.labelling.given[self.labelled]
        return drawing.rings(self.pixels[self.labelled], self.ring_radius, codes)

    def errors(self) -> str:
        wrong = self.rows[self.session.wrong()[self.rows]]
        return drawing.crosses(self.pixels[wrong], max(self.dot_radius, 2.5))

    def star(self) -> str:
        row = self.session.row
        return "" if row is None else drawing.star(self.pixels[row])
