"""Warnings about a fit, with advice that suits its graph and its solver."""

from collections.abc import Iterator

from sklearn.exceptions import ConvergenceWarning

from lp.graphs.base import Graph

from .fitting import Fit, Task


class UnreachedWarning(UserWarning):
    """Some points have no path in the graph to any labelled point."""


class CollapseWarning(UserWarning):
    """In the plain solution one class takes nearly every point, which the graph contradicts."""


def warnings_about(task: Task, fit: Fit, solver: str, *, out_of_steps: bool) -> Iterator[Warning]:
    if not fit.converged:
        problem = f"The fit did not converge to within tol in {fit.steps:,} steps."
        yield ConvergenceWarning(
            f"{problem} {_to_converge(task, solver, out_of_steps=out_of_steps)}"
        )
    elif not fit.reached.all():  # without convergence, a zero row may only be one not yet solved
        yield UnreachedWarning(_about_unreached(task, fit))
    if fit.converged and fit.collapsed_share:
        problem = (
            f"The plain solution has collapsed: one class takes {fit.collapsed_share:.0%} of the "
            "unlabelled points."
        )
        if task.kind.textbook:
            advice = 'Use kernel="auto", or correct it with class_prior="uniform".'
        else:
            advice = (
                'It was corrected, as by class_prior="uniform". Pass that to do so without this '
                "warning, or class_prior=None for the plain solution."
            )
        yield CollapseWarning(f"{problem} {advice}")


def _to_converge(task: Task, solver: str, *, out_of_steps: bool) -> str:
    if out_of_steps and solver != "auto":
        return 'Raise max_iter or tol, or use solver="auto".'
    if out_of_steps:
        return "An exact elimination would not fit in memory. Raise max_iter or tol."
    return (
        "Some points are tied too weakly, and an exact elimination would not fit in memory. "
        f"Raise tol, or {task.kind.to_strengthen_ties}."
    )


def _about_unreached(task: Task, fit: Fit) -> str:
    unreached = ~task.kind.by_row(fit.reached)
    follow = fit.F[~fit.reached].any(axis=1)
    if follow.all():
        fate = "follow the nearest point that has one"
    elif follow.any():
        fate = "follow the nearest point that has one, where that is known"
    else:
        fate = "stay unlabelled"
    problem = (
        f"{unreached.sum():,} of {len(unreached):,} points have no path to a label, and {fate}."
    )
    return (
        f"{problem} {_about_direction(task.graph)}See reached_, and suggest() for which to label."
    )


def _about_direction(graph: Graph) -> str:
    if graph.symmetric or (share := graph.one_way_share()) == 0:
        return ""
    return (
        f"The matrix is one-way in {share:.0%} of its edges, and a row takes labels only from its "
        "columns. If the edges have no direction, make it symmetric: W.maximum(W.T) if it is "
        "sparse, or np.maximum(W, W.T). "
    )
