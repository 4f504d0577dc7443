"""SLIM (Ning and Karypis 2011): learn an item graph, and recommend by one step on it."""

from .model import SLIM

__all__ = ["SLIM"]
