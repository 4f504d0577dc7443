"""word2vec against gensim, and the alias method against other ways to draw a word."""

import json
import os
import subprocess
import tempfile
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lp.apps.word2vec import Word2Vec, sampling
from lp.apps.word2vec.sampling import uniform
from lp.runtime import timing
from lp.runtime.compiler import jit
from lp.runtime.machine import cores
from notebooks.support import style

_TITLES = {"skipgram": "Skip-gram", "cbow": "CBOW"}


def gensim(function: str, **arguments: Any) -> Any:
    """Call a function of gensim_peer.py in gensim's environment."""
    environment = Path(__file__).parents[3] / "build/gensim"
    python = environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        raise FileNotFoundError("gensim's environment is missing: run make test-gensim")
    command = [str(python), "-I", str(Path(__file__).with_name("gensim_peer.py"))]
    request = json.dumps([function, arguments], default=str)
    return json.loads(subprocess.check_output(command, input=request.encode()))


def measure(sentences: list[list[str]], epochs: int, seeds: int) -> pd.DataFrame:
    """gensim scores both libraries' vectors, from their files."""
    Word2Vec(epochs=1).fit(sentences[:200])  # compiles
    rows, words = [], epochs * sum(map(len, sentences))
    with tempfile.TemporaryDirectory() as folder:
        corpus, vectors = Path(folder, "corpus.txt"), Path(folder, "vectors.txt")
        corpus.write_text("".join(" ".join(words) + "\n" for words in sentences), "utf-8")
        for seed, model in product(range(seeds), _TITLES):
            run = {"model": model, "seed": seed, "words": words}
            options = {"sg": model == "skipgram", "epochs": epochs, "seed": seed}
            seconds = gensim("train", corpus=corpus, target=vectors, workers=cores(), **options)
            scores = gensim("score", file=vectors)
            rows.append(run | {"library": "gensim", "seconds": seconds} | scores)

            ours = Word2Vec(model, epochs=epochs, random_state=seed)
            seconds = timing.seconds(partial(ours.fit, sentences))[0]
            ours.save(vectors)
            rows.append(run | {"library": "lp", "seconds": seconds} | gensim("score", file=vectors))
    return pd.DataFrame(rows)


def peers_table(runs: pd.DataFrame) -> pd.DataFrame:
    groups = runs.groupby(["model", "library"], sort=False)
    seconds = groups.seconds.median()
    return pd.DataFrame(
        {
            "Model": f"{_TITLES[model]}: {library}",
            "Time": style.duration(took := seconds[model, library]),
            "Million words a second": style.number(part.words.mean() / took / 1e6),
            "Speedup": style.times(seconds[model, "gensim"] / took),
            "WordSim353": f"{part.wordsim.mean():.3f} ± {part.wordsim.std():.3f}",
            "Analogies (%)": f"{part.analogies.mean():.1f} ± {part.analogies.std():.1f}",
        }
        for (model, library), part in groups
    )


@jit
def _by_linear_search(ends: np.ndarray, seed: Any, out: np.ndarray) -> None:
    for i in range(len(out)):
        point, word = uniform(seed, i) * ends[-1], 0
        while ends[word] < point:
            word += 1
        out[i] = word


@jit
def _by_binary_search(ends: np.ndarray, seed: Any, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = np.searchsorted(ends, uniform(seed, i) * ends[-1])


@jit
def _by_table(table: np.ndarray, seed: Any, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = table[int(uniform(seed, i) * len(table))]


def _drawn(way: Any, table: np.ndarray, count: int) -> np.ndarray:
    way(
        table,
        np.random.default_rng().integers(2**63, dtype=np.uint64),
        out := np.empty(count, np.int32),
    )
    return out


def _follows(ends: np.ndarray, drawn: np.ndarray) -> bool:
    """Kolmogorov's distance, which chance exceeds once in 10^13 tries."""
    found = np.bincount(drawn, minlength=len(ends)).cumsum() / len(drawn)
    return bool(np.abs(found - ends / ends[-1]).max() < 4 / np.sqrt(len(drawn)))


def measure_samplers(sizes: list[int], table: int) -> pd.DataFrame:
    rows = []
    for size in sizes:
        ends = (weights := np.arange(1, size + 1) ** -0.75).cumsum()
        copies = np.diff(np.round(ends / ends[-1] * table).astype(int), prepend=0)
        few = max(1000, min(100_000, 10**8 // size))
        ways = {
            "Alias": (sampling.draw, sampling.alias_table(weights), 100_000),
            "Linear search": (_by_linear_search, ends, few),
            "Binary search": (_by_binary_search, ends, 100_000),
            "Large table": (_by_table, np.repeat(np.arange(size, dtype=np.int32), copies), 100_000),
        }
        runs = {name: partial(_drawn, *way) for name, way in ways.items()}
        for name, times in timing.race(runs, partial(_follows, ends), 5).items():
            each = {key: value / ways[name][2] for key, value in times.items()}
            rows.append({"words": size, "way": name, "bytes": ways[name][1].nbytes} | each)
    return pd.DataFrame(rows)


def plot_samplers(table: pd.DataFrame) -> Figure:
    figure, (left, right) = style.panels(1, 2)
    for series, (way, part) in enumerate(table.groupby("way", sort=False)):
        style.time_line(left, part.words, part, series, way, 1e-9)
        style.line(right, part.words, size := part.bytes / 1e6, size, size, series, way)
    for axes, title in (left, "Nanoseconds a draw"), (right, "Memory (MB)"):
        style.log_axis(axes.xaxis, table.words.unique()[::2])
        style.log_axis(axes.yaxis)
        axes.set(xlabel="Words in the vocabulary", ylabel=title)
    right.set_title("The alias method and both searches coincide")
    style.legend(figure, left)
    return figure
