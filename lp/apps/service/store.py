"""Named models in one folder, or under one fsspec URL."""

import re
from contextlib import suppress
from functools import lru_cache

from lp.apps.intents import Labeller
from lp.apps.intents.folders import Folder
from lp.apps.intents.storage import FILE

NAME = r"[a-z0-9][a-z0-9_-]{0,63}"  # one case, so that no file system can confuse two names
_KEPT_LOADED = 8


class Missing(LookupError):
    pass


class Store:
    def __init__(self, root: str) -> None:
        self._root = Folder.at(root)
        self._load = lru_cache(_KEPT_LOADED)(self._load_version)

    def names(self) -> list[str]:
        return sorted(filter(self._has, self._root.names()))

    def get(self, name: str) -> Labeller:
        folder = self._root / _checked(name)
        try:
            return self._load(name, folder.system.ukey(folder.file(FILE)))
        except FileNotFoundError, NotADirectoryError:
            raise Missing(f"there is no model {name!r}") from None

    def put(self, name: str, model: Labeller) -> None:
        model.save(self._root / _checked(name))

    def delete(self, name: str) -> None:
        if not self._has(name):
            raise Missing(f"there is no model {name!r}")
        folder = self._root / name
        folder.system.rm_file(folder.file(FILE))
        self._load.cache_clear()
        with suppress(OSError):  # it holds something else, or was never a real folder
            folder.clear_abandoned_drafts()
            folder.system.rmdir(folder.path)

    def _has(self, name: str) -> bool:
        folder = self._root / name
        return bool(re.fullmatch(NAME, name)) and folder.system.isfile(folder.file(FILE))

    def _load_version(self, name: str, version: str) -> Labeller:
        """`version` is only the cache's key. It changes when anyone replaces the file."""
        return Labeller.load(self._root / name)


def _checked(name: str) -> str:
    if not re.fullmatch(NAME, name):
        raise Missing(f"no model can be named {name!r}")
    return name
