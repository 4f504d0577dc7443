"""Which kind of model a folder holds. It may hold one only, so that neither hides the other."""

import zipfile
from contextlib import suppress
from pathlib import Path

TABLE = "table.npz"
TEXTS = "model.npz"
_KINDS = {TABLE: "a table's model", TEXTS: "a text labeller"}
_HEADERS = {TABLE: "header.npy", TEXTS: "about.npy"}


def local(place: str) -> Path | None:
    return None if "://" in place else Path(place).expanduser()


def check_folder(place: str, kind: str) -> None:
    """Refuse to save a model of this kind there, before any work is done."""
    folder = local(place)
    if folder is None:
        if kind == TABLE:
            raise ValueError("a table's model goes in a folder on this machine, not at a URL")
        return
    if folder.is_file():
        raise ValueError(f"{place} is a file, and a model goes in a folder")
    for file in _files(folder):
        if (found := _kind(file)) != kind or file.name != kind:
            raise ValueError(
                f"{place} holds {_KINDS[found]}, in {file.name}: choose another folder"
            )


def table_model(place: str) -> Path | None:
    """The file of a table's model, or None if the place is for a text labeller."""
    path = local(place)
    if path is None:
        return None
    found = [path] if path.is_file() else _files(path)
    if not found:
        raise ValueError(f"there is no model in {place}: it has no {TEXTS} or {TABLE}")
    if len(found) > 1:
        raise ValueError(f"{place} holds two models: move {TABLE} or {TEXTS} to another folder")
    return found[0] if _kind(found[0]) == TABLE else None


def text_folder(place: str) -> str:
    """The folder of a text labeller, which may have been given by its file."""
    path = local(place)
    if path is None or not path.is_file():
        return place
    if path.name != TEXTS:
        raise ValueError(f"{place} is a text labeller, which must be named {TEXTS}")
    return str(path.parent)


def _files(folder: Path) -> list[Path]:
    return [folder / name for name in _KINDS if (folder / name).exists()]


def _kind(file: Path) -> str:
    """By its content, as a table's model may be saved under any name. A damaged one, by name."""
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(file) as archive:
        for kind, header in _HEADERS.items():
            if header in archive.namelist():
                return kind
    return TEXTS if file.name == TEXTS else TABLE
