"""The JupyterLab explorer: `state` knows, `views` show, and the `controller` joins them."""

from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from lp.model.labels import Unlabeled
from lp.runtime.extras import require

if TYPE_CHECKING:
    from .app import Explorer


def explore(
    X: ArrayLike | None = None, y: ArrayLike | str | None = None, *, unlabeled: Unlabeled = "auto"
) -> Explorer:
    """The explorer, as a widget: on the Shape sets, or on the DataFrame or array X.

    y is the labels (n,), or the name of their column in X, or is left out to start from none.
    Where it is complete, most labels are hidden and the model is scored on them. `unlabeled` says
    what means no label, as in `AutoLabeller`. The result has the `table` with its predictions, and
    the `model`.
    """
    require("the explorer", "explore", "ipywidgets", "ipyevents")
    from .app import Explorer

    return Explorer(X, y, unlabeled)
