"""Writing files so that a failure never leaves half of one.

A file is written as a draft beside its target, and then renamed. Each draft has a lock file, which
its writer holds. The system drops the lock when the writer dies, so a later save can tell an
abandoned draft from one that is still being written.
"""

import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import lock_descriptor

_LOCK_NAME = re.compile(r"\.lp-draft-[0-9a-f]{16}-lock")


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a draft's path. The draft becomes `path` only if the block succeeds."""
    if Path(path).exists() and not Path(path).is_file():  # a pipe or a device cannot be replaced
        yield Path(path)
        return
    target = Path(os.path.realpath(path))
    clear_abandoned_drafts(target.parent)
    stem = f".lp-draft-{secrets.token_hex(8)}"
    lock = target.with_name(f"{stem}-lock")
    draft = target.with_name(stem + target.suffix)  # some writers choose a format by the suffix
    try:
        with holding(lock), _draft_for(target, draft):
            yield draft
    except OSError as error:
        if error.filename in (str(lock), str(draft)):  # names that the user does not know
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise


def write_text(path: str | Path, text: str) -> None:
    with replacing(path) as draft:
        # Line ends stay as they are: Windows would turn "\r\n" into "\r\r\n".
        draft.write_text(text, encoding="utf-8", newline="")


@contextmanager
def _draft_for(target: Path, draft: Path) -> Iterator[None]:
    try:
        draft.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, draft)
        yield
        # Otherwise a power cut could keep the new name and lose the content.
        _flush(draft, os.O_WRONLY)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    with suppress(OSError):  # Windows cannot open a folder
        _flush(target.parent, os.O_RDONLY)


def _flush(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def holding(lock: Path) -> Iterator[None]:
    """Create a lock file, hold it during the block, and delete it."""
    file = lock.open("xb")
    try:
        with file:
            with suppress(OSError):  # where a file system has no locks, nothing counts as abandoned
                lock_descriptor(file.fileno())
            yield
    finally:
        with suppress(OSError):  # Windows refuses while another save is testing the lock
            lock.unlink()


def is_abandoned(lock: Path) -> bool:
    """Whether the lock file exists, and no living process holds it."""
    try:
        with lock.open("r+b") as file:
            return lock_descriptor(file.fileno(), blocking=False)
    except OSError:
        return False


def clear_abandoned_drafts(folder: Path) -> None:
    """Delete what killed saves left in the folder, as far as permissions allow."""
    # Listing comes before testing. A listed draft's writer already had its lock, so a lock that
    # is free after that cannot be one that is about to be taken.
    try:
        names = os.listdir(folder)
    except OSError:
        return
    for lock in filter(_LOCK_NAME.fullmatch, names):
        if is_abandoned(folder / lock):
            stem = lock.removesuffix("-lock")
            drafts = [name for name in names if name.startswith(stem) and name != lock]
            with suppress(OSError):
                for name in [*drafts, lock]:
                    (folder / name).unlink(missing_ok=True)
