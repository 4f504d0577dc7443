"""Labelling utterances from a few examples."""

from .labeller import Answer, Labeller, Topic
from .storage import DamagedModel

__all__ = ["Answer", "DamagedModel", "Labeller", "Topic"]
