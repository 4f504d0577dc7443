"""Training, queries, and the text format."""

import hashlib
import re
import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.preprocessing import normalize
from sklearn.utils.validation import check_is_fitted

from lp.gemm.microkernel import aligned_zeros, round_up
from lp.runtime.compiler import announce_compiling, jit
from lp.runtime.files import replacing
from lp.runtime.machine import require_memory
from lp.runtime.options import positive_integer, threads_for
from lp.runtime.progress import Progress
from lp.runtime.threads import map_tasks

from . import training
from .arithmetic import ROW_MULTIPLE
from .corpus import Corpus, listed
from .sampling import alias_table, uniform

MODELS = ("skipgram", "cbow")
_STRETCH = 1 << 14  # tokens in a thread's task
_BLOCK = 1 << 22  # tokens in memory
_LAST_RATE = 0.004  # of the first
_COMMON = 1e-3  # in a text's vector, a word of this frequency counts half (Arora et al. 2017)


def _key(*parts: object) -> np.uint64:
    text = "\0".join(map(str, parts)).encode(errors="surrogatepass")
    return np.uint64(int.from_bytes(hashlib.blake2b(text, digest_size=8).digest()))


@jit
def _randomize(keys: np.ndarray, vectors: np.ndarray) -> None:
    """Give each row small random values that depend only on its key."""
    for row, key in enumerate(keys):
        for f in range(vectors.shape[1]):
            vectors[row, f] = (2 * uniform(key, f) - 1) / vectors.shape[1]


class Word2Vec(BaseEstimator):
    """Word vectors from lists of words. The options and their defaults are those of gensim.

    A fit sets `words_` (commonest first), `counts_`, `vectors_` and `losses_`, each epoch's mean
    loss of an example. With `n_jobs=1`, it repeats exactly.
    """

    def __init__(
        self,
        model: str = "skipgram",
        dimensions: int = 100,
        epochs: int = 5,
        *,
        window: int = 5,
        negatives: int = 5,
        min_count: int = 5,
        subsample: float = 1e-3,
        learning_rate: float = 0.025,
        random_state: int = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.model = model
        self.dimensions = dimensions
        self.epochs = epochs
        self.window = window
        self.negatives = negatives
        self.min_count = min_count
        self.subsample = subsample
        self.learning_rate = learning_rate
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, token_lists: Iterable[Iterable[str]], y: None = None) -> Self:
        """Reads `token_lists` once, so it may be a generator."""
        self._check_options()
        with tempfile.TemporaryFile() as spool, announce_compiling(), Progress() as progress:
            corpus = Corpus(token_lists, spool)
            frequent = (corpus.counts >= self.min_count).sum()
            kept = np.argsort(-corpus.counts, kind="stable")[:frequent]
            if len(kept) < 2:
                raise ValueError(f"fewer than two words occur min_count={self.min_count} times")
            words = [corpus.tokens[token] for token in kept]
            counts = corpus.counts[kept]
            inputs, outputs = self._tables(words)
            train = partial(training.train, inputs, outputs, self._vocabulary(corpus, kept))
            self.losses_ = self._run(train, corpus, progress)
        self.words_ = words
        self.counts_ = counts
        self.vectors_ = inputs[:, : self.dimensions].copy()
        self._rows = {word: row for row, word in enumerate(words)}
        self._lengths = np.linalg.norm(self.vectors_, axis=1)
        return self

    def _check_options(self) -> None:
        if self.model not in MODELS:
            raise ValueError(f'model must be "skipgram" or "cbow", not {self.model!r}')
        for name in ("dimensions", "epochs", "window", "negatives", "min_count"):
            positive_integer(name, getattr(self, name))
        for name in ("subsample", "learning_rate"):
            value = getattr(self, name)
            if not (isinstance(value, Real) and 0 <= float(value) <= 1):
                raise ValueError(f"{name} must be a number from 0 to 1, not {value!r}")
        threads_for(self.n_jobs)

    def _vocabulary(self, corpus: Corpus, kept: np.ndarray) -> training.Vocabulary:
        """`kept` are the tokens that are frequent enough to be words."""
        counts = corpus.counts[kept]
        ids = np.zeros(len(corpus.tokens), np.int32)
        ids[kept] = range(len(kept))
        rarity = (self.subsample or 1) * counts.sum() / counts
        chances = np.zeros(len(corpus.tokens), np.float32)
        chances[kept] = np.sqrt(rarity) + rarity
        return training.Vocabulary(ids, chances, alias_table(counts**0.75))

    def _tables(self, words: list[str]) -> list[np.ndarray]:
        shape = len(words), round_up(self.dimensions, ROW_MULTIPLE)
        require_memory(12.0 * shape[0] * shape[1], "word2vec", "Raise min_count.")
        tables = [aligned_zeros(shape[0] * shape[1], np.float32).reshape(shape) for _ in range(2)]
        keys = np.array([_key(self.random_state, word) for word in words])
        _randomize(keys, tables[0][:, : self.dimensions])
        return tables

    def _run(
        self, train: Callable[..., tuple[float, int]], corpus: Corpus, progress: Progress
    ) -> list[float]:
        cbow = self.model == "cbow"
        window = min(int(self.window), _STRETCH)
        losses: list[float] = []

        def stretch(task: tuple[np.ndarray, float]) -> tuple[float, int]:
            tokens, done = task
            rate = np.float32(self.learning_rate * (1 - (1 - _LAST_RATE) * done / self.epochs))
            progress.advance(len(tokens))
            seed = _key(self.random_state, "at", done)
            return train(tokens, window, int(self.negatives), rate, seed, cbow=cbow)

        for epoch in range(self.epochs):
            last = f", last loss {losses[-1]:.4f}" if losses else ""
            progress.stage(f"epoch {epoch + 1} of {self.epochs}{last}", corpus.length)
            totals = np.zeros(2)
            for block in corpus.blocks(_BLOCK, _STRETCH):
                tasks = [(tokens, epoch + share) for tokens, share in block]
                totals += np.sum(map_tasks(stretch, tasks, threads_for(self.n_jobs)), axis=0)
            if not np.isfinite(totals[0]):
                raise ValueError("training diverged: lower learning_rate")
            losses.append(float(totals[0] / totals[1]) if totals[1] else np.nan)
        if np.isnan(losses).all():
            raise ValueError(
                "no two kept words share a sentence: lower min_count, or set subsample=0"
            )
        return losses

    def _row(self, word: str) -> int:
        check_is_fitted(self)
        if word not in self._rows:
            raise KeyError(f"{word!r} is not among the {len(self._rows):,} words")
        return self._rows[word]

    def __getitem__(self, word: str) -> np.ndarray:
        row = self._row(word)
        return self.vectors_[row]

    def __contains__(self, word: str) -> bool:
        check_is_fitted(self)
        return word in self._rows

    def nearest(self, word: str, n: int = 10) -> list[tuple[str, float]]:
        """The `n` other words of greatest cosine, each with that cosine."""
        return self._closest([word], [1], n)

    def analogy(self, a: str, b: str, c: str, n: int = 1) -> list[tuple[str, float]]:
        """a is to b as c is to ...: the other words nearest b - a + c."""
        return self._closest([a, b, c], [-1, 1, 1], n)

    def _closest(self, words: list[str], signs: list[int], n: int) -> list[tuple[str, float]]:
        rows = [self._row(word) for word in words]
        factors = np.array([signs], np.float32) / self._lengths[rows]
        query = normalize(factors @ self.vectors_[rows])[0]
        cosines = self.vectors_ @ query / self._lengths
        cosines[rows] = -np.inf
        n = min(positive_integer("n", n), len(cosines) - len(set(rows)))
        best = sorted(np.argpartition(-cosines, n)[:n], key=lambda row: -cosines[row])
        return [(self.words_[row], float(cosines[row])) for row in best]

    def transform(self, token_lists: Iterable[Iterable[str]]) -> np.ndarray:
        """A unit vector for each list, or zeros: its words' weighted mean, minus the corpus's."""
        check_is_fitted(self)
        rows: list[int] = []
        ends = [0]
        for number, tokens in enumerate(token_lists):
            rows += [self._rows[token] for token in listed(tokens, number) if token in self._rows]
            ends.append(len(rows))
        shares = self.counts_ / self.counts_.sum()
        weights = (_COMMON / (_COMMON + shares)).astype(np.float32)
        bag = sp.csr_array((weights[rows], rows, ends), (len(ends) - 1, len(self._rows)))
        usual = (shares * weights / (shares @ weights)).astype(np.float32) @ self.vectors_
        vectors = bag @ self.vectors_ - np.outer(bag.sum(axis=1), usual)
        return normalize(vectors) if len(vectors) else vectors

    def save(self, path: str | Path) -> None:
        """Write the word2vec text format: the two sizes, then a word and its numbers a line."""
        check_is_fitted(self)
        for word in self.words_:
            if not word or re.search("[ \t\r\n]", word):
                raise ValueError(f"the format cannot hold the word {word!r}: replace its spaces")
        line = "%s" + " %.9g" * self.vectors_.shape[1] + "\n"  # nine digits give float32 back
        with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            file.write("{} {}\n".format(*self.vectors_.shape))
            for word, vector in zip(self.words_, self.vectors_, strict=True):
                file.write(line % (word, *vector.tolist()))
