"""word2vec (Mikolov et al. 2013): skip-gram and CBOW, with negative sampling."""

from .model import Word2Vec

__all__ = ["Word2Vec"]
