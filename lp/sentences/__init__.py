"""Texts to unit vectors, by a pretrained sentence encoder.

`hub` finds a model's files, and `recipes` reads how its makers run it. A plain recipe runs on ONNX
Runtime, in `light`. Any other is left to the sentence-transformers library, in `library`.
"""

from .encoder import DEFAULT, SentenceEncoder, Source, load, reload

__all__ = ["DEFAULT", "SentenceEncoder", "Source", "load", "reload"]
