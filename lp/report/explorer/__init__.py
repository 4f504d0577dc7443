"""The JupyterLab explorer."""

from typing import Any


def explore(X: Any = None, y: Any = None) -> Any:
    """The explorer, as a widget: on the Shape sets, or on X (n, features) and its labels y (n,).

    Where y is complete, some labels are hidden and the rest are scored. Where it has -1 or
    missing values, or is left out, clicking adds labels.
    """
    try:
        from .app import Explorer
    except ModuleNotFoundError as error:
        advice = 'install lp\'s extra for it: pip install ".[explore]"'
        raise ModuleNotFoundError(f"the explorer needs {error.name}; {advice}") from None
    return Explorer(X, y)
