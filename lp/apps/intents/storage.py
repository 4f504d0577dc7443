"""A saved model's format: one zip of NumPy arrays and JSON."""

import io
import json
import zipfile
from typing import Any

import numpy as np

from lp.auto.storage import SIGNS_OF_DAMAGE

from .folders import Folder, Place
from .scope import DEFAULT_RATE

FILE = "model.npz"
FORMAT = 2
type Json = dict[str, Any]


class DamagedModel(ValueError):
    """What is stored cannot be used as a model."""


def write(folder: Place, about: Json, arrays: dict[str, np.ndarray]) -> None:
    text = json.dumps({"format": FORMAT} | about).encode()
    content = io.BytesIO()
    np.savez(content, about=np.frombuffer(text, np.uint8), allow_pickle=False, **arrays)
    Folder.at(folder).write(FILE, content.getvalue())


def read(folder: Place) -> tuple[Json, dict[str, np.ndarray]]:
    place = Folder.at(folder)
    try:
        content = place.system.cat_file(place.file(FILE))
    except FileNotFoundError, NotADirectoryError:
        raise FileNotFoundError(f"there is no model in {folder}: it has no {FILE}") from None
    try:
        arrays = _unzipped(content)
        about = json.loads(arrays.pop("about").tobytes())
        newer = about["format"] > FORMAT
        if about["format"] == 1:
            _upgrade_format_1(about, arrays)
    except SIGNS_OF_DAMAGE as error:
        raise damaged(folder, error) from None
    if newer:
        raise DamagedModel(
            f"the model in {folder} has format {about['format']}: upgrade lp to read it"
        )
    return about, arrays


def _upgrade_format_1(about: Json, arrays: dict[str, np.ndarray]) -> None:
    """Add the settings under which the model gives the answers that it always gave."""
    about["format"] = FORMAT
    about["refusal_rate"] = DEFAULT_RATE
    about["encoder"] |= {"prompt": "", "bare": True, "discounts_unknown_words": False}
    for topic in about["topics"]:
        topic["confidence"] = 1.0
    arrays["centre"] = np.zeros((), np.float32)
    arrays["least_cosines"] = arrays.pop("least_cosine").reshape(1)


def _unzipped(content: bytes) -> dict[str, np.ndarray]:
    arrays = {}
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for name in archive.namelist():
            member = io.BytesIO(archive.read(name))  # reading all of it checks its CRC
            arrays[name.removesuffix(".npy")] = np.load(member, allow_pickle=False)
    return arrays


def damaged(folder: Place, cause: Exception) -> DamagedModel:
    return DamagedModel(
        f"the model in {folder} is damaged ({cause}): restore it, or train it again"
    )
