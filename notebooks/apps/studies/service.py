"""A real server process, and how quickly it answers."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import cycle, islice, takewhile
from typing import Any

import httpx
import numpy as np
import pandas as pd

from lp.runtime import timing
from notebooks.support import processes, style


@contextmanager
def serving(*options: object, token: str = "") -> Iterator[httpx.Client]:
    """A client of `labelprop serve` on a free loopback port."""
    command, environment = (
        processes.labelprop("serve", "--port", 0, *options),
        os.environ | {"LP_TOKEN": token},
    )
    with (
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as server,
        ThreadPoolExecutor() as pool,
    ):
        try:
            said, found, lines = "", None, server.stderr or iter(list[str]())
            while not found and (line := next(lines, "")):
                said, found = said + line, re.search(r"Serving (\S+)/docs", line)
            if not found:
                raise RuntimeError(f"the server did not start: {said}")
            pool.submit(list, lines)  # a full pipe would stop the server
            with httpx.Client(base_url=found[1], timeout=600, trust_env=False) as client:
                yield client
        finally:
            server.kill()


def latency_table(texts: list[str], labels: np.ndarray, asked: list[str]) -> pd.DataFrame:
    examples = [
        {"text": t, "label": None if c == -1 else c} for t, c in zip(texts, labels, strict=True)
    ]

    def waits(path: str, bodies: Any) -> list[float]:
        return [timing.seconds(partial(post, path, body))[0] for body in bodies]

    def post(path: str, body: Any) -> None:
        client.post(path, json=body).raise_for_status()

    def train(name: str) -> None:
        client.put(f"/models/{name}", json={"examples": examples}).raise_for_status()

    with tempfile.TemporaryDirectory() as store, serving("--store", store) as client:
        train("first")
        path, questions = "/models/first/classify", cycle({"texts": [text]} for text in asked)
        times = {"Classify one utterance": waits(path, islice(questions, len(asked)))}
        with ThreadPoolExecutor() as pool:
            training = pool.submit(train, "second")
            times["The same, during a training"] = waits(
                path, takewhile(lambda _: not training.done(), questions)
            )
            training.result()
        times["Analyse one utterance"] = waits("/analyse", ({"text": text} for text in asked))
    return pd.DataFrame(
        {
            "Request": name,
            "Median": style.duration(np.median(seconds)),
            "99th percentile": style.duration(np.percentile(seconds, 99)),
        }
        for name, seconds in times.items()
    )
