"""Named models in one folder, or under one fsspec URL."""

import re
from contextlib import suppress
from functools import lru_cache

from ..intents import Labeller, storage

NAME = r"[a-z0-9][a-z0-9_-]{0,63}"  # one case, so that no file system can confuse two names
_KEPT_LOADED = 8


class Missing(LookupError):
    pass


class Store:
    def __init__(self, root: str) -> None:
        self.root = root.rstrip("/") or "/"
        self.system, self.path = storage.locate(root)
        self._load = lru_cache(_KEPT_LOADED)(lambda name, _: Labeller.load(self._folder(name)))

    def _folder(self, name: str, root: str | None = None) -> str:
        if not re.fullmatch(NAME, name):
            raise Missing(f"no model can be named {name!r}")
        return f"{root or self.root}/{name}"

    def _file(self, name: str) -> str:
        return f"{self._folder(name, self.path)}/{storage.FILE}"

    def names(self) -> list[str]:
        with suppress(FileNotFoundError):
            entries = (
                entry.rstrip("/").rpartition("/")[2]
                for entry in self.system.ls(self.path, detail=False)
            )
            return sorted(
                n for n in entries if re.fullmatch(NAME, n) and self.system.isfile(self._file(n))
            )
        return []

    def get(self, name: str) -> Labeller:
        try:  # the key changes when anyone replaces the file
            return self._load(name, self.system.ukey(self._file(name)))
        except FileNotFoundError, NotADirectoryError:
            raise Missing(f"there is no model {name!r}") from None

    def put(self, name: str, model: Labeller) -> None:
        model.save(self._folder(name))

    def delete(self, name: str) -> None:
        if not self.system.isfile(self._file(name)):
            raise Missing(f"there is no model {name!r}")
        self.system.rm_file(self._file(name))
        self._load.cache_clear()
        with suppress(OSError):  # it holds something else, or was never a real folder
            self.system.rmdir(self._folder(name, self.path))
