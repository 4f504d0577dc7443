"""The JupyterLab explorer."""

from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from lp.model.labels import Unlabeled
from lp.runtime.extras import require

if TYPE_CHECKING:
    from .app import Explorer


def explore(
    X: ArrayLike | None = None, y: ArrayLike | None = None, *, unlabeled: Unlabeled = "auto"
) -> Explorer:
    """The explorer, as a widget: on the Shape sets, or on X (n, features) and its labels y (n,).

    Where y is complete, some labels are hidden and the rest are scored. Where it has -1 or
    missing values, or is left out, clicking adds labels. `unlabeled` says what means no label, as
    in `LabelPropagation`.
    """
    require("the explorer", "explore", "ipywidgets", "ipyevents")
    from .app import Explorer

    return Explorer(X, y, unlabeled)
