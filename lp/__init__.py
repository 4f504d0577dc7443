"""Label propagation: label a whole data set from a few labelled points."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from . import apps, datasets, kernels, metrics
    from .auto.estimator import AutoLabeller, load
    from .model.diagnosis import CollapseWarning, UnreachedWarning
    from .model.estimator import LabelPropagation, LabelSpreading
    from .viz.explorer import explore

__all__ = [
    "AutoLabeller",
    "CollapseWarning",
    "LabelPropagation",
    "LabelSpreading",
    "UnreachedWarning",
    "apps",
    "datasets",
    "explore",
    "kernels",
    "load",
    "metrics",
]

_HOMES = {
    "AutoLabeller": ".auto.estimator",
    "CollapseWarning": ".model.diagnosis",
    "LabelPropagation": ".model.estimator",
    "LabelSpreading": ".model.estimator",
    "UnreachedWarning": ".model.diagnosis",
    "explore": ".viz.explorer",
    "load": ".auto.estimator",
}


def __getattr__(name: str) -> object:
    # Numba and scikit-learn take a second to import, which `labelprop --help` should not pay.
    if name not in __all__:
        raise AttributeError(f"module 'lp' has no attribute {name!r}")
    if name in ("apps", "datasets", "kernels", "metrics"):
        return import_module(f".{name}", __name__)
    return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
