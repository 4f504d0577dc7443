"""A sentence encoder: choosing how to run it, and knowing it again."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from sklearn.preprocessing import normalize

from lp.runtime.progress import Progress

from . import library, light, recipes
from .hub import TOKENIZER, Files

DEFAULT = "Xenova/all-MiniLM-L6-v2"
_CHARACTERS_A_TOKEN = 32  # more are cut off before they are tokenized
_PROBE = "Where is my card? It should have arrived on Friday."


@dataclass(frozen=True)
class Source:
    """All that it takes to load an encoder again. Saved models hold these fields."""

    name: str  # on the model hub, or a folder
    revision: str | None = None
    prompt: str | None = None  # the prefix of every text; None is the one that the model asks for
    bare: bool = False  # run it by `recipes.bare_recipe`


class SentenceEncoder:
    """`probe` is one fixed sentence's vector, which tells whether two encoders are the same."""

    def __init__(self, source: Source) -> None:
        files = Files.find(source.name, source.revision)
        try:
            prompt = recipes.prompt(files) if source.prompt is None else source.prompt
            self.runner = _runner(files, prompt, bare=source.bare)
            self.probe = self._vectors([_PROBE], 1, Progress.silent())[0]
        except ImportError, MemoryError:
            raise
        except Exception as error:  # the libraries raise plain exceptions
            raise ValueError(f"the encoder {source.name!r} cannot be used: {error}") from None
        self.source = Source(files.name, files.revision, prompt, source.bare)

    def transform(self, texts: list[str], threads: int) -> np.ndarray:
        """A float32 unit vector for each text. A blank text gets zeros."""
        vectors = np.zeros((len(texts), len(self.probe)), np.float32)
        if rows := [row for row, text in enumerate(texts) if text.strip()]:
            with Progress() as progress:
                progress.stage("embedding", len(rows))
                vectors[rows] = self._vectors([texts[row] for row in rows], threads, progress)
        return vectors

    def _vectors(self, texts: list[str], threads: int, progress: Progress) -> np.ndarray:
        most = _CHARACTERS_A_TOKEN * self.runner.most_tokens
        valid = [text[:most].encode(errors="replace").decode() for text in texts]  # no surrogates
        return normalize(self.runner.vectors(valid, threads, progress))

    def __reduce__(self) -> tuple[Callable[[Source], SentenceEncoder], tuple[Source]]:
        return _loaded, (self.source,)


def _runner(files: Files, prompt: str, *, bare: bool) -> light.LightRunner | library.LibraryRunner:
    recipe = recipes.bare_recipe(files) if bare else recipes.plain_recipe(files)
    suits_library = not bare and files.path("modules.json") is not None
    if recipe and (light.is_installed() or not suits_library):
        light.require_runtime()
        model = files.path("onnx/model.onnx") or files.path("model.onnx")
        if model and files.path(TOKENIZER):
            return light.LightRunner(model, files.text(TOKENIZER), recipe, prompt)
    if not (suits_library or recipe):
        raise ValueError("its settings are for sentence-transformers, but it lacks modules.json")
    if not suits_library and (bare or not files.path("config.json")):
        raise ValueError("it lacks tokenizer.json or onnx/model.onnx, and has no modules.json")
    library.require_library(files.name)
    return library.LibraryRunner(files, prompt)


_recent: deque[tuple[Source, SentenceEncoder]] = deque(maxlen=2)
_loading = threading.Lock()


def _loaded(source: Source) -> SentenceEncoder:
    with _loading:
        for known, encoder in _recent:
            if source in (known, encoder.source):
                return encoder
        encoder = SentenceEncoder(source)
        _recent.append((source, encoder))
        return encoder


def load(name: str | Path) -> SentenceEncoder:
    """The encoder in a folder, or of that name on the model hub. The last two stay loaded."""
    return _loaded(Source(str(name)))


def reload(
    source: Source, probe: np.ndarray, moved_to: str | Path | None = None
) -> SentenceEncoder:
    """The encoder that a model was trained with, and whose `probe` it kept."""
    encoder = _loaded(replace(source, name=str(moved_to), revision=None) if moved_to else source)
    if encoder.probe.shape != probe.shape or encoder.probe @ probe < 0.999:
        raise ValueError(
            f"{encoder.source.name!r} is not the encoder that this model was trained with"
        )
    return encoder
