import os
import sys
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import settings

import lp

# Most tests are small, and would never reach the compiled code. runtime/test_tiers.py has the rest.
os.environ.setdefault("LP_ALWAYS_COMPILE", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture
def blobs():
    """Two clusters of 40 points, 3 apart: X, the truth, and two labels a class."""
    y = np.repeat([0, 1], 40)
    X = np.random.default_rng(0).normal(0, 0.4, (80, 2)) + np.outer(y, [3, 0])
    return X, y, lp.datasets.hide_labels(y, per_class=2)


@pytest.fixture(params=lp.datasets.NAMES)
def shape_set(request):
    try:
        return lp.datasets.load(request.param)
    except lp.datasets.Unavailable as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def best_encoder():
    """The sentence encoder, or LSA on a Python that cannot run it."""
    from lp import sentences

    return (
        "lsa" if sys.version_info >= (3, 15) and not find_spec("onnxruntime") else sentences.DEFAULT
    )


@pytest.fixture(scope="module")
def browser():
    from notebooks.support.browser import CHROMIUM, chromium

    if not CHROMIUM and not os.environ.get("CI"):
        pytest.skip("needs chromium on PATH, or LP_CHROMIUM")
    with chromium() as running:
        yield running


@pytest.fixture
def labelprop(tmp_path, capfd, monkeypatch):
    """Runs the command in a scratch folder, with `content` as the file that follows `name`."""
    from lp import cli

    monkeypatch.chdir(tmp_path)

    def run(name, content, *options, file="in.csv"):
        if content is not None:
            Path(file).write_bytes(content if isinstance(content, bytes) else content.encode())
        status = cli.main([name, *[file] * (content is not None), *map(str, options)])
        out, err = capfd.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run
