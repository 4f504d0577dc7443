"""The nearest vectors by cosine, exactly, from plain SQLite."""

from .index import Index

__all__ = ["Index"]
