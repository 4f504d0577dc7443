"""Folders on disk or at fsspec URLs, and replacing a file in one."""

import posixpath
import re
import secrets
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from lp.runtime import files
from lp.runtime.extras import require

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

# These show a file only once all of it has arrived, so they need no draft.
_OBJECT_STORES = {"s3", "gs", "abfs"}
_DRAFT_NAME = re.compile(r"\.lp-upload-(?P<started>\d+)-[0-9a-f]{16}")
_LONGEST_UPLOAD = 24 * 3600  # seconds
type Place = str | Path | Folder


@dataclass
class Folder:
    system: AbstractFileSystem
    path: str

    @classmethod
    def at(cls, place: Place) -> Folder:
        if isinstance(place, Folder):
            return place
        require("storing a model", "intents", "fsspec")
        import fsspec

        *layers, last = str(place).split("::")
        links = [*(layer for layer in layers if not _is_cache(layer)), last]
        url = "::".join(links)
        if "://" not in url:
            return cls(fsspec.filesystem("file"), Path(url).expanduser().resolve().as_posix())
        options = {_protocol(link): {"use_listings_cache": False} for link in links}
        return cls(*fsspec.url_to_fs(url, **options))

    def __str__(self) -> str:
        return self.path

    def __truediv__(self, name: str) -> Folder:
        return Folder(self.system, self.file(name))

    def file(self, name: str) -> str:
        return posixpath.join(self.path, name)

    def names(self) -> list[str]:
        try:
            entries = self.system.ls(self.path, detail=False)
        except FileNotFoundError:
            return []
        return [posixpath.basename(entry.rstrip("/")) for entry in entries]

    def write(self, name: str, content: bytes) -> None:
        """Readers see the old file or the new one, and never part of one."""
        if self._is_one_of({"file"}):
            Path(self.path).mkdir(parents=True, exist_ok=True)
            with files.replacing(self.file(name)) as draft:
                draft.write_bytes(content)
        elif self._is_one_of(_OBJECT_STORES):
            self.system.pipe_file(self.file(name), content)
        else:
            self._upload_and_rename(name, content)

    def clear_abandoned_drafts(self) -> None:
        """Another machine's lock cannot be tested, so its draft is given a day to finish."""
        if self._is_one_of({"file"}):
            files.clear_abandoned_drafts(Path(self.path))
            return
        for match in filter(None, map(_DRAFT_NAME.fullmatch, self.names())):
            draft = match[0]
            expired = time.time() - int(match["started"]) > _LONGEST_UPLOAD
            if expired or files.is_abandoned(_lock_of(draft)):
                with suppress(OSError):  # another save may be clearing it too
                    self.system.rm_file(self.file(draft))
                    _lock_of(draft).unlink()

    def _upload_and_rename(self, name: str, content: bytes) -> None:
        self.system.makedirs(self.path, exist_ok=True)
        self.clear_abandoned_drafts()
        draft = f".lp-upload-{int(time.time())}-{secrets.token_hex(8)}"
        with files.holding(_lock_of(draft)):
            try:
                self.system.pipe_file(self.file(draft), content)
                self.system.mv(self.file(draft), self.file(name))
            except BaseException:
                with suppress(OSError):
                    self.system.rm_file(self.file(draft))
                raise

    def _is_one_of(self, protocols: set[str]) -> bool:
        own = self.system.protocol  # one name, or a tuple of names
        return not protocols.isdisjoint([own] if isinstance(own, str) else own)


def _lock_of(draft: str) -> Path:
    """fsspec has no locks, so a remote draft's lock is on the machine that writes it."""
    return Path(tempfile.gettempdir(), f"{draft}-lock")


def _protocol(link: str) -> str:
    return link.partition("://")[0]


def _is_cache(link: str) -> bool:
    """fsspec's caches go on serving a file after it is replaced, so they are left out."""
    return _protocol(link) in ("blockcache", "cached", "filecache", "simplecache")
