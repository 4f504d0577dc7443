"""k-means, on points in memory or in one pass over a stream."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .estimator import StreamingKMeans

__all__ = ["StreamingKMeans"]


def __getattr__(name: str) -> type[StreamingKMeans]:
    # `labelprop cluster` needs no scikit-learn, which takes a second to import.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .estimator import StreamingKMeans

    return StreamingKMeans
