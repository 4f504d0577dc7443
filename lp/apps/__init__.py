"""Apps built on the core, which never imports them. Each is loaded when it is first named."""

from importlib import import_module
from types import ModuleType

__all__ = ["intents", "kmeans", "lookup", "slim", "text", "text_labels", "word2vec"]


def __getattr__(name: str) -> ModuleType:
    if name not in __all__:
        raise AttributeError(f"module 'lp.apps' has no attribute {name!r}")
    return import_module(f".{name}", __name__)
