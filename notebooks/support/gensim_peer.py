"""gensim's side of a comparison. It runs in gensim's own environment, on an older Python.

It reads one JSON request, the name of a function here and its arguments, and prints the answer.
"""

import json
import sys
import time
from importlib.metadata import version

from gensim.models import KeyedVectors, Word2Vec
from gensim.test.utils import datapath


def versions() -> dict[str, str]:
    return {"gensim": version("gensim"), "Python": sys.version.split()[0]}


def train(sentences: list[list[str]], file: str, **options: object) -> dict[str, float]:
    """Write the vectors to `file`. The sentences are in memory before the clock starts."""
    started = time.perf_counter()
    model = Word2Vec(sentences, **options)
    seconds = time.perf_counter() - started
    model.wv.save_word2vec_format(file)
    return {"seconds": seconds}


def score(file: str) -> dict[str, float]:
    """Analogies are among the 10,000 commonest words."""
    vectors = KeyedVectors.load_word2vec_format(file)
    similarity = vectors.evaluate_word_pairs(datapath("wordsim353.tsv"))[1].statistic
    analogies = vectors.evaluate_word_analogies(datapath("questions-words.txt"), 10_000)[0]
    return {"wordsim": float(similarity), "analogies": 100 * analogies}


def read(file: str) -> dict[str, list[float]]:
    vectors = KeyedVectors.load_word2vec_format(file)
    return {word: vectors[word].tolist() for word in vectors.index_to_key}


def most_similar(file: str, **query: object) -> dict[str, float]:
    return dict(KeyedVectors.load_word2vec_format(file).most_similar(**query))


if __name__ == "__main__":
    name, arguments = json.load(sys.stdin)
    print(json.dumps(globals()[name](**arguments)))
