import os

import numpy as np
import pytest
from hypothesis import settings

import lp
from lp.report.explorer.browser import CHROMIUM, chromium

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


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM and not os.environ.get("CI"):
        pytest.skip("needs chromium on PATH, or LP_CHROMIUM")
    with chromium() as running:
        yield running
