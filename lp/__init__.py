"""Label propagation: label a whole data set from a few labelled points."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import apps, datasets, kernels, metrics
    from .estimator import LabelPropagation, LabelSpreading, UnreachedWarning
    from .report.explorer import explore

__all__ = [
    "LabelPropagation",
    "LabelSpreading",
    "UnreachedWarning",
    "apps",
    "datasets",
    "explore",
    "kernels",
    "metrics",
]


def __getattr__(name: str) -> Any:
    # Numba and scikit-learn take a second to import, which `labelprop --help` should not pay.
    if name not in __all__:
        raise AttributeError(f"module 'lp' has no attribute {name!r}")
    if name in ("apps", "datasets", "kernels", "metrics"):
        return import_module(f".{name}", __name__)
    home = ".report.explorer" if name == "explore" else ".estimator"
    return getattr(import_module(home, __name__), name)


def __dir__() -> list[str]:
    return __all__
