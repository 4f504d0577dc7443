"""A model on disk or at an fsspec URL: one zip of NumPy arrays and JSON, replaced in one step."""

import io
import json
import posixpath
import secrets
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from ...extras import require
from ...files import replacing

FILE, FORMAT = "model.npz", 1


class DamagedModel(ValueError):
    """What is stored cannot be used as a model."""


def locate(folder: str | Path) -> tuple[Any, str]:
    """The file system, and the folder's path in it."""
    require("storing a model", "intents", "fsspec")
    import fsspec

    if "://" in str(folder):
        return fsspec.url_to_fs(str(folder), use_listings_cache=False)
    return fsspec.filesystem("file"), Path(folder).expanduser().resolve().as_posix()


def write(folder: str | Path, about: dict[str, Any], arrays: dict[str, Any]) -> None:
    text = json.dumps({"format": FORMAT} | about).encode()
    np.savez(
        content := io.BytesIO(), about=np.frombuffer(text, np.uint8), allow_pickle=False, **arrays
    )
    system, path = locate(folder)
    target = posixpath.join(path, FILE)
    if "file" in system.protocol:
        Path(path).mkdir(parents=True, exist_ok=True)
        with replacing(target) as local:
            local.write_bytes(content.getbuffer())
        return
    system.pipe_file(draft := f"{target}.{secrets.token_hex(4)}", content.getvalue())
    try:
        system.mv(draft, target)
    except BaseException:
        system.rm_file(draft)
        raise


def read(folder: str | Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    system, path = locate(folder)
    try:
        content = system.cat_file(posixpath.join(path, FILE))
    except FileNotFoundError, NotADirectoryError:
        raise FileNotFoundError(f"there is no model in {folder}: it has no {FILE}") from None
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:  # reading checks each member's CRC
            arrays = {
                name.removesuffix(".npy"): np.load(
                    io.BytesIO(archive.read(name)), allow_pickle=False
                )
                for name in archive.namelist()
            }
        about = json.loads(arrays.pop("about").tobytes())
        newer = about["format"] > FORMAT
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        LookupError,
        OSError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        raise damaged(folder, error) from None
    if newer:
        raise DamagedModel(
            f"the model in {folder} has format {about['format']}: upgrade lp to read it"
        )
    return about, arrays


def damaged(folder: str | Path, cause: Exception) -> DamagedModel:
    return DamagedModel(
        f"the model in {folder} is damaged ({cause}): restore it, or train it again"
    )
