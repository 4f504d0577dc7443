"""A model's files, in a folder or on the model hub."""

import json
from contextlib import suppress
from dataclasses import dataclass
from functools import partialmethod
from pathlib import Path
from typing import Self

from lp.runtime.extras import require
from lp.runtime.progress import QUIET_SECONDS

TOKENIZER = "tokenizer.json"


@dataclass(frozen=True)
class Files:
    name: str  # on the hub, or a folder's full path
    revision: str | None  # None for a folder
    folder: Path

    @classmethod
    def find(cls, name: str, revision: str | None) -> Self:
        folder = Path(name).expanduser().resolve()
        if name and folder.is_dir():
            return cls(str(folder), None, folder)
        with suppress(OSError):  # a model that was used before needs no network
            folder = _snapshot(name, revision, TOKENIZER, offline=True)
            return cls(name, folder.name, folder)
        folder = _snapshot(name, revision, TOKENIZER)
        return cls(name, folder.name, folder)

    def path(self, file: str) -> Path | None:
        """None if the model has no such file. One on the hub is downloaded on first use."""
        path = self.folder / file
        if self.revision and not path.is_file():
            _snapshot(self.name, self.revision, file)
        return path if path.is_file() else None

    def text(self, file: str) -> str:
        path = self.path(file)
        return path.read_text("utf-8", "replace") if path else ""

    def settings(self, file: str) -> dict[str, object]:
        """A JSON file's object, which is empty if there is no such file."""
        return dict(json.loads(self.text(file) or "{}"))


def _snapshot(name: str, revision: str | None, file: str, *, offline: bool = False) -> Path:
    """The folder of one revision in the hub's cache, with `file` in it if there is such a file."""
    require("a sentence encoder", "intents", "huggingface_hub")
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import tqdm

    class SlowOnly(tqdm):
        """A progress bar that shows only for a long download."""

        __init__ = partialmethod(tqdm.__init__, delay=QUIET_SECONDS)

    try:
        folder = snapshot_download(
            name,
            revision=revision,
            allow_patterns=[file, TOKENIZER],  # the hub warns if nothing matches
            local_files_only=offline,
            tqdm_class=SlowOnly,
        )
    except Exception as error:  # the hub's errors share no narrower base
        raise OSError(
            f"the encoder {name!r} is no folder, and the model hub did not give it "
            f'({str(error).strip().splitlines()[0]}). The encoder "lsa" needs no download.'
        ) from None
    return Path(folder)
