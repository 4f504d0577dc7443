"""Writing files so that a failure never leaves half of one."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a draft's path. The draft becomes `path` only if the block succeeds."""
    if Path(path).exists() and not Path(path).is_file():  # a pipe or a device cannot be replaced
        yield Path(path)
        return
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{target.stem}.{secrets.token_hex(4)}{target.suffix}")
    try:
        draft.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: str | Path, text: str) -> None:
    with replacing(path) as draft:
        # Line ends stay as they are: Windows would turn "\r\n" into "\r\r\n".
        draft.write_text(text, encoding="utf-8", newline="")
