"""The JupyterLab explorer."""

from typing import Any

from lp.model.labels import Unlabeled
from lp.runtime.extras import require


def explore(X: Any = None, y: Any = None, *, unlabeled: Unlabeled = "auto") -> Any:
    """The explorer, as a widget: on the Shape sets, or on X (n, features) and its labels y (n,).

    Where y is complete, some labels are hidden and the rest are scored. Where it has -1 or
    missing values, or is left out, clicking adds labels. `unlabeled` says what means no label, as
    in `LabelPropagation`.
    """
    require("the explorer", "explore", "ipywidgets", "ipyevents")
    from .app import Explorer

    return Explorer(X, y, unlabeled)
