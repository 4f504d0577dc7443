"""Pictures of labelled points and decision regions, for the report, explorer and command."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from lp.neighbors.far_rows import far_rows

# Okabe and Ito's colours, which colour-blind readers can tell apart, come first.
COLORS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#8C7A00")
_PALETTE = np.array(
    [to_rgb(color) for color in COLORS]
    + [
        colormaps[name](i)[:3]
        for i in (0, 4, 8, 12, 16, 2, 6, 10, 14, 18, 1, 13)
        for name in ("tab20b", "tab20c")
    ]
)
_FAR = 50  # times a typical point's distance from the middle: beyond it, the rest would be a dot
_BEYOND = 0.1  # of the other points' extent: how far outside it a far point is drawn
type Box = tuple[float, float, float, float]  # left, right, bottom, top


def class_colors(codes: ArrayLike) -> np.ndarray:
    return _PALETTE[np.asarray(codes) % len(_PALETTE)]


def class_hex(code: int) -> str:
    return to_hex(tuple(class_colors(code)))


def leads(F: np.ndarray) -> np.ndarray:
    """How far each row's best class is ahead of the runner-up, from 0 to 1."""
    top = np.partition(F, -2, axis=-1)
    return 1 - top[..., -2] / np.maximum(top[..., -1], 1e-300)


def shades(F: np.ndarray, palest: float = 0.0, darkest: float = 1.0) -> np.ndarray:
    """Each row's class colour, paler the closer the runner-up comes."""
    depth = palest + (darkest - palest) * leads(F)[..., None]
    return 1 - depth * (1 - class_colors(F.argmax(axis=-1)))


class Projection(NamedTuple):
    points: np.ndarray  # (n, 2)
    far: np.ndarray  # which rows lie far from the rest


def project(X: np.ndarray) -> Projection:
    """Two coordinates to draw: the features themselves, or their principal components.

    Far rows choose neither the components nor the scale. They are drawn no farther off than just
    outside the other rows.
    """
    far = far_rows(X, X, _FAR)
    if X.shape[1] <= 2:
        points = np.column_stack([X, np.zeros((len(X), 2 - X.shape[1]))])
    else:
        from sklearn.decomposition import PCA

        centred = X - X[~far].mean(axis=0, dtype=float)  # PCA's own centring can cancel
        with np.errstate(invalid="ignore"):  # equal rows have no variance to explain
            points = PCA(2, random_state=0).fit(centred[~far]).transform(centred)
    low = points[~far].min(axis=0)
    high = points[~far].max(axis=0)
    margin = _BEYOND * ((high - low).max() or 1)
    return Projection(np.clip(points, low - margin, high + margin), far)


def frame(points: np.ndarray, aspect: float = 1.0) -> Box:
    """Left, right, bottom and top of a view of all points, `aspect` times as wide as high."""
    low = points.min(axis=0)
    high = points.max(axis=0)
    half = 0.54 * (max((high - low) / [aspect, 1]) or 1) * np.array([aspect, 1])
    middle = (low + high) / 2
    left, bottom = middle - half
    right, top = middle + half
    return left, right, bottom, top


def grid(box: Box, size: int) -> np.ndarray:
    """The centres of size x size cells over `box`, row by row from the bottom."""
    steps = (np.arange(size) + 0.5) / size
    x, y = np.meshgrid(box[0] + steps * (box[1] - box[0]), box[2] + steps * (box[3] - box[2]))
    return np.column_stack([x.ravel(), y.ravel()])


def draw(
    axes: Axes,
    box: Box,
    points: np.ndarray,
    colors: np.ndarray,
    labelled: np.ndarray,
    wrong: np.ndarray | None = None,
    regions: np.ndarray | None = None,
    size: float = 5,
) -> None:
    """Points in `colors`, ringed where labelled and crossed where wrong, over F on a `grid`."""
    if regions is not None:
        side = round(len(regions) ** 0.5)
        image = shades(regions, 0.08, 0.3).reshape(side, side, 3)
        axes.imshow(image, extent=box, origin="lower", aspect="auto", interpolation="bilinear")
    x, y = points.T
    small = size * min(1, (800 / len(points)) ** 0.5)
    axes.scatter(x, y, s=small, c=colors, linewidths=0)
    if wrong is not None:
        stroke = min(0.7, 0.35 * small**0.5)
        axes.scatter(x[wrong], y[wrong], s=2.5 * small, c="black", marker="x", linewidths=stroke)
    rings = 4 * size * min(1, (30 / max(1, labelled.sum())) ** 0.5)
    edge = min(0.8, 0.2 * rings**0.5)
    axes.scatter(
        x[labelled], y[labelled], s=rings, c=colors[labelled], edgecolors="black", linewidths=edge
    )
    axes.set(xlim=box[:2], ylim=box[2:], xticks=[], yticks=[])


def labelled_table(
    X: np.ndarray,
    codes: np.ndarray,
    predict_proba: Callable[[np.ndarray], np.ndarray] | None,
    labelled: np.ndarray,
    classes: list[str],
    features: list[str],
) -> Figure:
    """The command's picture. Users' names are drawn as they are, never as mathematics."""
    figure = figure_for(classes, width=6, height=5)
    axes = figure.subplots()
    points, far = project(X)
    low = points.min(axis=0)
    high = points.max(axis=0)
    margin = np.where(high > low, 0.05 * (high - low), 1)
    box = (low[0] - margin[0], high[0] + margin[0], low[1] - margin[1], high[1] + margin[1])
    F = predict_proba(grid(box, 150)) if predict_proba and X.shape[1] == 2 else None
    draw(axes, box, points, class_colors(codes), labelled, regions=F, size=14)
    x, y = [*features, ""][:2]
    if X.shape[1] > 2:
        x = "Principal component 1"
        y = "Principal component 2"
    title = "Predicted labels; circled points were given"
    if far.any():
        title += f"\n{far.sum():,} far point(s) are drawn nearer than they are"
    axes.set_title(title)
    axes.set_xlabel(x, parse_math=False)
    axes.set_ylabel(y, parse_math=False)
    add_legend(figure, classes)
    return figure


def figure_for(classes: list[str], width: float, height: float) -> Figure:
    """With room for the legend, beside a picture of this size in inches."""
    legend_width = _legend_columns(classes) * (0.6 + 0.075 * min(24, max(map(len, classes))))
    return Figure((width + legend_width, height), layout="constrained")


def _legend_columns(classes: list[str]) -> int:
    return 1 + min(len(classes), len(_PALETTE)) // 20


def shortened(name: str) -> str:
    return name if len(name) <= 24 else name[:23] + "…"


def add_legend(figure: Figure, classes: list[str]) -> None:
    shown = classes[: len(_PALETTE)]
    dots = [
        Line2D([], [], color=class_hex(code), marker="o", linestyle="")
        for code in range(len(shown))
    ]
    legend = figure.legend(
        dots,
        ["?"] * len(shown),
        loc="outside right upper",
        frameon=False,
        ncols=_legend_columns(classes),
    )
    for text, name in zip(legend.get_texts(), shown, strict=True):
        text.set(text=shortened(name), parse_math=False)
