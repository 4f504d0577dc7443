"""Nested dataclasses in one file: a zip of NumPy arrays, with a JSON header.

Reading follows the type annotations. It runs nothing from the file, and builds only the types that
they name. The names of classes, fields and enum members are thus part of the format. A field that
is added later needs a default, so that older files still open.
"""

import json
import zipfile
import zlib
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache
from pathlib import Path
from types import NoneType
from typing import Literal, TypeAliasType, Union, cast, get_args, get_origin, get_type_hints

import numpy as np

from lp.runtime.files import replacing

FORMAT = 1
_SCALARS = (bool, int, float, str, NoneType)
SIGNS_OF_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)

type Json = bool | int | float | str | None | list[Json] | dict[str, Json]
type Arrays = dict[str, np.ndarray]


class UnreadableFile(ValueError):
    """The file is damaged, holds something else, or comes from a later release."""


def write(path: str | Path, record: object) -> None:
    """Save a dataclass. The file is replaced in one step."""
    arrays: Arrays = {}
    content = _encode(record, arrays)
    _decode(content, type(record), arrays)  # a field of the wrong type fails now, not on loading
    header = json.dumps({"kind": type(record).__name__, "format": FORMAT, "content": content})
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(
            file, header=np.frombuffer(header.encode(), np.uint8), allow_pickle=False, **arrays
        )


def read[Record](path: str | Path, record_type: type[Record]) -> Record:
    """Load what `write` saved from an instance of `record_type`."""
    with open(path, "rb") as file:
        try:
            if member := zipfile.ZipFile(file).testzip():
                raise ValueError(f"the checksum of {member} is wrong")
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                header = json.loads(bytes(archive["header"]))
                _check_header(header["kind"], header["format"], record_type, path)
                arrays = dict(archive)
            return cast(Record, _decode(header["content"], record_type, arrays))
        except UnreadableFile:
            raise
        except SIGNS_OF_DAMAGE as error:
            raise UnreadableFile(
                f"{path} is damaged, or is not a table's model saved by lp ({error})"
            ) from None


def _check_header(kind: str, version: int, record_type: type, path: str | Path) -> None:
    if version > FORMAT:
        raise UnreadableFile(f"{path} has format {version}: upgrade lp to read it")
    if kind != record_type.__name__:
        raise UnreadableFile(f"{path} holds a saved {kind}, not a saved {record_type.__name__}")


def _encode(value: object, arrays: Arrays) -> Json:
    """The value as JSON. Its arrays are added to `arrays`, and referred to by name."""
    if isinstance(value, Enum):
        return {"enum": type(value).__name__, "member": value.name}
    if isinstance(value, tuple):
        return [_encode(item, arrays) for item in value]
    if isinstance(value, np.ndarray) and value.dtype.hasobject:  # NumPy would pickle these
        return {"objects": list(map(_scalar, value.flat)), "shape": list(value.shape)}
    if isinstance(value, np.ndarray):
        seen = (name for name, array in arrays.items() if array is value)
        name = next(seen, f"array{len(arrays)}")  # an array that records share is stored once
        arrays[name] = value
        return {"array": name}
    if is_dataclass(value):
        content = {one.name: _encode(getattr(value, one.name), arrays) for one in fields(value)}
        return {"record": type(value).__name__, "fields": content}
    return _scalar(value)


def _scalar(value: object) -> Json:
    plain = value.item() if isinstance(value, np.number | np.bool | np.str_) else value
    if not isinstance(plain, _SCALARS):
        raise TypeError(f"{value!r:.40} cannot be saved: it is of type {type(value).__name__}")
    return plain


def _decode(stored: Json, annotation: object, arrays: Arrays) -> object:
    """Build the alternative of the annotation that the stored value has the form of."""
    for option in _alternatives(annotation):
        base = get_origin(option) or option
        match stored:
            case list(items) if base is tuple:
                return _decode_tuple(items, get_args(option), arrays)
            case {"array": str(name)} if base is np.ndarray:
                return arrays[name]
            case {"objects": list(items), "shape": list(shape)} if base is np.ndarray:
                return np.array(list(map(_scalar, items)), object).reshape(cast(list[int], shape))
            case {"enum": name, "member": str(member)} if _is_named(base, name):
                return cast(type[Enum], base)[member]
            case {"record": name, "fields": dict(content)} if _is_named(base, name):
                return _decode_record(content, cast(type, base), arrays)
            case _ if _is_scalar_of(stored, option):
                return stored
    raise TypeError(f"expected {annotation}, but found {stored!r:.60}")


def _decode_tuple(items: list[Json], types: tuple[object, ...], arrays: Arrays) -> object:
    if types[-1] is ...:
        types = types[:1] * len(items)
    return tuple(_decode(item, kind, arrays) for item, kind in zip(items, types, strict=True))


def _decode_record(content: dict[str, Json], record_type: type, arrays: Arrays) -> object:
    types = _field_types(record_type)
    return record_type(**{name: _decode(content[name], types[name], arrays) for name in content})


@cache
def _field_types(record_type: type) -> dict[str, object]:
    return get_type_hints(record_type)


def _alternatives(annotation: object) -> list[object]:
    alias = get_origin(annotation) or annotation
    if isinstance(alias, TypeAliasType):
        return _alternatives(alias.__value__)
    if get_origin(annotation) is Union:
        return [option for member in get_args(annotation) for option in _alternatives(member)]
    return [annotation]


def _is_named(option: object, name: Json) -> bool:
    buildable = isinstance(option, type) and (is_dataclass(option) or issubclass(option, Enum))
    return buildable and cast(type, option).__name__ == name


def _is_scalar_of(stored: Json, option: object) -> bool:
    if get_origin(option) is Literal:
        return stored in get_args(option)
    whole_float = option is float and type(stored) is int
    return isinstance(stored, _SCALARS) and (type(stored) is option or whole_float)
