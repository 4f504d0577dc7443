"""A sentence encoder for experiments that fit many labellers to the same texts."""

from functools import cache

import numpy as np

from lp import sentences


@cache
def remembering(name: str) -> sentences.SentenceEncoder:
    """The encoder that labellers in this process now share, made to embed each text only once."""
    encoder = sentences.load(name)
    embed = encoder.transform
    vectors: dict[str, np.ndarray] = {}

    def transform(texts: list[str], threads: int) -> np.ndarray:
        new = [text for text in texts if text not in vectors]
        vectors.update(zip(new, embed(new, threads), strict=True))
        return np.array([vectors[text] for text in texts])

    vars(encoder)["transform"] = transform
    return encoder
