"""Which kind of model a folder holds. It may hold one only, so that neither hides the other."""

from pathlib import Path

TABLE = "table.npz"
TEXTS = "model.npz"
_KINDS = {TABLE: "a table's model", TEXTS: "a text labeller"}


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
    for other in _KINDS.keys() - {kind}:
        if (folder / other).exists():
            raise ValueError(f"{place} holds {_KINDS[other]}, in {other}: choose another folder")


def table_model(place: str) -> Path | None:
    """The file of a table's model, or None if the place is for a text labeller."""
    path = local(place)
    if path is None or path.name == TEXTS:
        return None
    if path.is_file():
        return path
    found = [kind for kind in _KINDS if (path / kind).exists()]
    if not found:
        raise ValueError(f"there is no model in {place}: it has no {TEXTS} or {TABLE}")
    if len(found) > 1:
        raise ValueError(f"{place} holds two models: move {TABLE} or {TEXTS} to another folder")
    return path / TABLE if found == [TABLE] else None
