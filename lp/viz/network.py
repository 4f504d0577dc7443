"""The picture of a small network."""

import numpy as np
import scipy.sparse as sp
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from scipy.sparse import csgraph

from .regions import add_legend, class_colors, draw, figure_for, frame, shortened

_MOST_NAMED = 80  # nodes
_STEPS = 150
_PIVOTS = 30
_GREY = 0.8


def labelled_network(
    W: sp.csr_array,
    names: list[str],
    codes: np.ndarray,
    labelled: np.ndarray,
    classes: list[str],
    *,
    directed: bool,
) -> Figure:
    """A node whose code is -1 has no prediction. Names are drawn as they are."""
    figure = figure_for(classes, width=7, height=7)
    axes = figure.subplots()
    points = layout(W)
    is_small = len(points) <= _MOST_NAMED
    _draw_edges(axes, points, W if directed else sp.triu(W), arrows=directed and is_small)
    colors = np.where(codes[:, None] >= 0, class_colors(codes), _GREY)
    draw(axes, frame(points * 1.08), points, colors, labelled, size=40 if is_small else 14)
    for name, point in zip(names if is_small else [], points, strict=False):
        text = axes.annotate(shortened(name), point, (0, 7), textcoords="offset points")
        text.set(fontsize=7, ha="center", parse_math=False)
    grey = "; grey ones have none" if (codes < 0).any() else ""
    axes.set_title(f"Predicted labels; circled nodes were given{grey}")
    axes.set_aspect("equal")
    add_legend(figure, classes)
    return figure


def _draw_edges(axes: Axes, points: np.ndarray, W: sp.csr_array, *, arrows: bool) -> None:
    sources, targets = (points[ends] for ends in W.nonzero())
    width = min(0.8, 20 / len(sources) ** 0.5)
    lines = list(np.stack([sources, targets], axis=1))
    axes.add_collection(LineCollection(lines, colors="0.65", linewidths=width, zorder=0))
    if arrows:
        along = targets - sources
        axes.quiver(
            *sources.T,
            *along.T,
            angles="xy",
            scale_units="xy",
            scale=1.3,
            width=0.002,
            headwidth=7,
            color="0.65",
            zorder=0,
        )


def layout(W: sp.csr_array) -> np.ndarray:
    """Points (nodes, 2): edges pull and all nodes push (Fruchterman and Reingold 1991)."""
    links = sp.csr_array((W + W.T) > 0, dtype=np.float32)
    degrees = links.sum(axis=1)
    sources, targets = links.nonzero()
    # A hub's many edges would pull the whole picture into a knot.
    stiffness = 1 / np.minimum(degrees[sources], degrees[targets]) ** 0.5
    points = _by_hops(links)
    for reach in np.geomspace(0.2 * len(points) ** 0.5, 0.02, _STEPS):
        squares = np.einsum("ij,ij->i", points, points)
        pushes = points @ (-2 * points.T)
        pushes += squares
        pushes += squares[:, None]
        np.reciprocal(np.maximum(pushes, 0.01, out=pushes), out=pushes)
        forces = points * pushes.sum(axis=1)[:, None] - pushes @ points
        gaps = points[targets] - points[sources]
        np.add.at(forces, sources, gaps * (stiffness * np.hypot(*gaps.T))[:, None])
        forces -= 0.4 * points  # so that separate parts stay in view
        points += forces * (reach / np.maximum(np.hypot(*forces.T), reach))[:, None]
    return points - points.mean(axis=0)


def _by_hops(links: sp.csr_array) -> np.ndarray:
    """A start with few crossings: the principal components of the hops to some nodes."""
    size = links.shape[0]
    generator = np.random.default_rng(0)
    pivots = generator.choice(size, min(size, _PIVOTS), replace=False)
    hops = csgraph.dijkstra(links, indices=pivots, unweighted=True).T
    hops[np.isinf(hops)] = hops[np.isfinite(hops)].max() + 1
    hops -= hops.mean(axis=0)
    hops -= hops.mean(axis=1, keepdims=True)
    points = np.linalg.svd(hops, full_matrices=False)[0][:, :2] * size / 2
    return (points + generator.normal(0, 0.3, (size, 2))).astype(np.float32)
