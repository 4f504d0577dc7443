"""The codec for nested dataclasses."""

import json
import zipfile
from dataclasses import dataclass, make_dataclass, replace
from enum import Enum

import numpy as np
import pytest
from numpy.typing import NDArray

from lp.auto import storage


class Colour(Enum):
    RED = 1
    BLUE = 2


@dataclass(frozen=True)
class Leaf:
    size: float


@dataclass(frozen=True)
class Twig:
    size: float


type Part = Leaf | Twig | Tree


@dataclass(frozen=True)
class Tree:
    parts: tuple[Part, ...] = ()
    pair: tuple[str, int] = ("é\0", 2**70)
    colour: Colour | None = None
    value: int | bool | float | str = 0
    array: NDArray[np.generic] | None = None


@pytest.fixture
def path(tmp_path):
    return tmp_path / "tree.model"


def reloaded(path, tree):
    storage.write(path, tree)
    return storage.read(path, Tree)


def rewrite(path, arrays=(), **changes):
    with np.load(path) as archive:
        header = json.loads(archive["header"].tobytes()) | changes
    with path.open("wb") as file:
        np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **dict(arrays))


def test_nested_records_return_equal(path):
    tree = Tree((Twig(np.float32(0.1)), Leaf(-np.inf), Tree((Leaf(3),), colour=Colour.BLUE)))
    assert reloaded(path, tree) == tree
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("value", [1, True, 1.0, "1", 0.1 + 0.2, np.nan])
def test_scalars_keep_their_types(path, value):
    assert repr(reloaded(path, Tree(value=value)).value) == repr(value)


@pytest.mark.parametrize(
    "array",
    [
        np.asfortranarray(np.arange(6, dtype=np.float32).reshape(2, 3)),
        np.array([True, False]),
        np.array(["a", "日本"]),
        np.array([["a", 1], [2.0, True], [None, np.nan]], object),
        np.empty((0, 3), object),
        np.array(7),
    ],
)
def test_arrays_keep_their_values_and_types(path, array):
    found = reloaded(path, Tree(array=array)).array
    assert (found.dtype, found.shape) == (array.dtype, array.shape)
    assert repr(found.tolist()) == repr(array.tolist())


@pytest.mark.parametrize(
    "change", [{"array": np.array([{}])}, {"value": None}, {"parts": [Leaf(1)]}, {"pair": (1, 1)}]
)
def test_a_record_that_could_not_be_loaded_leaves_the_old_file(path, change):
    storage.write(path, Tree(value=5))
    with pytest.raises(TypeError):
        storage.write(path, replace(Tree(), **change))
    assert storage.read(path, Tree) == Tree(value=5)


def test_a_field_added_later_takes_its_default(path):
    storage.write(path, make_dataclass("Tree", [("value", int)])(4))
    assert storage.read(path, Tree) == Tree(value=4)


def test_other_kinds_versions_and_files_are_named(path):
    with pytest.raises(FileNotFoundError):
        storage.read(path, Tree)
    storage.write(path, Leaf(1))
    with pytest.raises(ValueError, match="holds a saved Leaf, not a saved Tree"):
        storage.read(path, Tree)
    rewrite(path, format=2)
    with pytest.raises(ValueError, match="format 2: upgrade lp"):
        storage.read(path, Leaf)
    zipfile.ZipFile(path, "w").close()
    for content in (path.read_bytes(), b"", b"a,b\n1,2\n"):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="is damaged, or is not"):
            storage.read(path, Leaf)


def test_only_annotated_types_are_built_and_pickles_are_refused(path):
    storage.write(path, Tree(array=np.zeros(1)))
    rewrite(path, {"array0": np.array([{}])})
    with pytest.raises(storage.UnreadableFile, match="allow_pickle"):
        storage.read(path, Tree)
    rewrite(path, content={"record": "Leaf", "fields": {"size": 1.0}})
    with pytest.raises(storage.UnreadableFile, match="expected"):
        storage.read(path, Tree)


def test_damage_never_gives_other_values(path):
    storage.write(path, Tree(value=3, array=np.arange(5.0)))
    content = path.read_bytes()
    refused = 0
    for place in range(0, len(content), 3):
        path.write_bytes(content[:place] + bytes([content[place] ^ 0x55]) + content[place + 1 :])
        try:
            tree = storage.read(path, Tree)
        except storage.UnreadableFile:
            refused += 1
        else:  # a zip file has bytes that nothing reads
            assert (tree.value, tree.array.tolist()) == (3, [0, 1, 2, 3, 4])
    assert refused > len(content) / 6
