"""How soon the explorer's picture follows the user, as the browser sees it."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import Page
from sklearn.datasets import make_classification

from lp.datasets import hide_labels
from lp.runtime.tiers import ALWAYS_COMPILE
from notebooks.support import samples, style
from notebooks.support.browser import chromium, control, lab_tab, run_cell, upload

from . import Rows

_LABELS_ADDED = 20
_FITTED = ".lp-status [aria-busy=false]"
# The status is drawn after the picture, and the second frame starts once the first is painted.
_WATCH = """() => {
    for (const kind of ["keydown", "change", "pointerup"])
        addEventListener(kind, () => { window.asked = performance.now(); }, true);
    const painted = then => requestAnimationFrame(() => requestAnimationFrame(then));
    new MutationObserver(() => {
        if (document.querySelector("%s"))
            painted(() => { window.waited = performance.now() - window.asked; });
    }).observe(document.querySelector(".lp-status"), {childList: true, subtree: true});
}""".replace("%s", _FITTED)


@contextmanager
def _lab(**environment: str) -> Iterator[tuple[Page, Path]]:
    with tempfile.TemporaryDirectory() as name, chromium() as browser:
        folder = Path(name)
        with lab_tab(browser, folder, **environment) as tab:
            yield tab, folder


def _waited(tab: Page) -> float:
    """Seconds from the last input to the last picture, once all is quiet."""
    tab.wait_for_function("window.waited", polling=100)
    tab.wait_for_timeout(400)
    return tab.evaluate("[window.waited, window.waited = 0][0]") / 1000


def _first_and_later() -> Iterator[tuple[str, str]]:
    """Two runs' names, with the compile cache that they share."""
    with tempfile.TemporaryDirectory() as cache:
        yield "After installing", cache
        yield "Later", cache


def first_picture() -> Rows:
    for name, cache in _first_and_later():
        with _lab(NUMBA_CACHE_DIR=cache, **{ALWAYS_COMPILE: ""}) as (tab, _):
            started = time.perf_counter()
            run_cell(tab)
            drawn = time.perf_counter()
            tab.locator(_FITTED).wait_for()
            yield {
                "Run": name,
                "Points and labels": style.duration(drawn - started),
                "Predictions": style.duration(time.perf_counter() - started),
            }


def labelling() -> Rows:
    with _lab() as (tab, folder):
        run_cell(tab)
        tab.evaluate(_WATCH)
        for size in (3000, 20_000):
            X, y = make_classification(size, 20, n_informative=8, n_classes=5, random_state=0)
            for per_class in (2, 20):
                table = (
                    pd.DataFrame(X).add_prefix("x").assign(label=hide_labels(y, None, per_class))
                )
                table.to_csv(file := folder / f"{size}-{per_class}.csv", index=False)
                upload(tab, file)
                tab.locator(_FITTED).get_by_text(f"{5 * per_class} of {size:,}").wait_for()
                _waited(tab)
                times = [_label_next(tab, y) for _ in range(_LABELS_ADDED)]
                yield {
                    "Rows": f"{size:,}",
                    "Labels at first": str(5 * per_class),
                    "Median": style.duration(float(np.median(times))),
                    "Slowest": style.duration(max(times)),
                }


def _label_next(tab: Page, y: np.ndarray) -> float:
    line = int(tab.locator(".lp-heading b").inner_text().split()[1])
    tab.locator(".lp-keys input").press(str(y[line - 2]))  # the file's first row is on line 2
    return _waited(tab)


def explorer() -> Rows:
    with _lab() as (tab, _):
        run_cell(tab)
        tab.locator(_FITTED).wait_for()
        tab.evaluate(_WATCH)
        for name in samples.shape_sets():
            control(tab, "Data").locator("select").select_option(label=name)
            _waited(tab)
            times = []
            for graph, sliders in {"k-NN": ["k"], "Full RBF": ["Labelled %", "Draw", "α"]}.items():
                control(tab, "Method").locator("select").select_option(label=graph)
                _waited(tab)
                for slider in sliders:
                    times += _nudge(tab, slider)
            yield {
                "Set": name,
                "Median": style.duration(float(np.median(times))),
                "Slowest": style.duration(max(times)),
                "After a drag": style.duration(_drag(tab)),
            }


def _nudge(tab: Page, slider: str) -> list[float]:
    """Move a slider two notches and back, and return the wait for each new picture."""
    times = []
    for key in ("ArrowRight", "ArrowRight", "ArrowLeft", "ArrowLeft"):
        control(tab, slider).locator(".noUi-handle").press(key)
        times.append(_waited(tab))
    return times


def _drag(tab: Page) -> float:
    """Drag Draw across its range in 40 quick moves. Stale redraws would pile up after it."""
    handle = control(tab, "Draw").locator(".noUi-handle")
    handle.hover()
    box = handle.bounding_box()
    assert box
    tab.mouse.down()
    tab.mouse.move(box["x"] + 120, box["y"], steps=40)
    tab.mouse.up()
    tab.wait_for_timeout(3000)
    seconds = _waited(tab)
    handle.press("Home")
    _waited(tab)
    return seconds
