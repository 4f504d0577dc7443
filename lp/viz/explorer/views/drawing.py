"""Points as SVG, which is sharp at any size and takes the theme's colour for its outlines.

A dot is a line of no length with round ends, so thousands of dots are a few elements.
"""

import base64
import io
from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL import Image

from lp.viz import regions

from ..state.arrangement import ASPECT

WIDTH = 600
HEIGHT = round(WIDTH / ASPECT)
OUTLINE = 1.5
_DOTS_A_PATH = 250  # a browser fills one long path that overlaps itself slowly
_SHADES = 5
_STAR = "M0-15 4-5 14-5 6 2 9 12 0 6-9 12-6 2-14-5-4-5Z"


@dataclass(frozen=True)
class View:
    """The part of the plane that the picture shows."""

    box: regions.Box

    @classmethod
    def around(cls, places: np.ndarray) -> Self:
        return cls(regions.frame(places, ASPECT))

    @property
    def width(self) -> float:
        return self.box[1] - self.box[0]

    def pixels(self, places: np.ndarray) -> np.ndarray:
        left, right, bottom, top = self.box
        return (places - [left, top]) / [right - left, bottom - top] * [WIDTH, HEIGHT]

    def places(self, pixels: np.ndarray) -> np.ndarray:
        left, right, bottom, top = self.box
        return pixels / [WIDTH, HEIGHT] * [right - left, bottom - top] + [left, top]

    def zoomed(self, factor: float, middle: np.ndarray) -> View:
        """With the pixel `middle` in the middle."""
        half = np.array([WIDTH, HEIGHT]) / 2 / factor
        (left, top), (right, bottom) = self.places(np.array([middle - half, middle + half]))
        return View((left, right, bottom, top))


def are_inside(pixels: np.ndarray) -> np.ndarray:
    return np.asarray(((pixels >= 0) & (pixels <= [WIDTH, HEIGHT])).all(axis=-1))


def dot_radius(count: int) -> float:
    return float(np.clip(90 / np.sqrt(count + 1), 1.2, 3.6))


def ring_radius(labelled: int, count: int) -> float:
    """Rings shrink as they get many, or they would hide the picture."""
    return float(np.clip(55 / np.sqrt(labelled + 1), dot_radius(count), 6.5))


def svg(*shapes: str, label: str = "") -> str:
    role = f'role="img" aria-label="{label}"' if label else 'aria-hidden="true"'
    return (
        f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" {role} fill="none" stroke-linecap="round">'
        f"{''.join(shapes)}</svg>"
    )


def dots(pixels: np.ndarray, radius: float, color: str, opacity: float = 1) -> str:
    style = f'stroke="{color}" stroke-width="{2 * radius:.1f}" stroke-opacity="{opacity:.2f}"'
    return _paths(pixels, "h0", style)


def class_dots(
    pixels: np.ndarray, radius: float, codes: np.ndarray, depth: np.ndarray | None = None
) -> str:
    """In their classes' colours, and fainter where `depth`, from 0 to 1, is less."""
    shades = np.full(len(codes), _SHADES) if depth is None else np.ceil(_SHADES * depth).clip(1)
    shapes = []
    for code in np.unique(codes):
        own = codes == code
        for shade in np.unique(shades[own]):
            chosen = pixels[own & (shades == shade)]
            shapes.append(dots(chosen, radius, regions.class_hex(code), shade / _SHADES))
    return "".join(shapes)


def rings(pixels: np.ndarray, radius: float, codes: np.ndarray) -> str:
    outline = min(OUTLINE, radius / 3)
    return dots(pixels, radius + outline, "currentColor") + class_dots(pixels, radius, codes)


def crosses(pixels: np.ndarray, radius: float) -> str:
    side = round(2 * radius, 1)
    strokes = f"m-{side / 2}-{side / 2}l{side} {side}m0-{side}l-{side} {side}"
    return _paths(pixels, strokes, f'stroke="currentColor" stroke-width="{radius / 3:.1f}"')


def star(pixel: np.ndarray) -> str:
    return (
        f'<path class="lp-star" d="{_STAR}" transform="translate({pixel[0]:.1f} {pixel[1]:.1f})"/>'
    )


def background(F: np.ndarray, box: regions.Box, view: View) -> str:
    """F on a `regions.grid` over the box, as a tint that suits a light page and a dark one."""
    side = round(len(F) ** 0.5)
    opacity = 0.06 + 0.22 * regions.leads(F)
    colors = np.column_stack([regions.class_colors(F.argmax(axis=1)), opacity])
    image = Image.fromarray((255 * colors).astype(np.uint8).reshape(side, side, 4)[::-1])
    image.save(png := io.BytesIO(), "png", compress_level=1)
    left, right, bottom, top = box
    corner, opposite = view.pixels(np.array([[left, top], [right, bottom]]))
    width, height = opposite - corner
    return (
        f'<image x="{corner[0]:.1f}" y="{corner[1]:.1f}" width="{width:.1f}" height="{height:.1f}" '
        'preserveAspectRatio="none" '
        f'href="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"/>'
    )


def _paths(pixels: np.ndarray, strokes: str, style: str) -> str:
    """The same strokes from each pixel."""
    parts = (pixels[first : first + _DOTS_A_PATH] for first in range(0, len(pixels), _DOTS_A_PATH))
    one = f"M%.1f %.1f{strokes}"
    paths = (f'<path d="{one * len(part) % tuple(part.ravel().tolist())}"/>' for part in parts)
    return f"<g {style}>{''.join(paths)}</g>"
