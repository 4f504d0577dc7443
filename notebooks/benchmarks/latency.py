"""How soon the explorer's picture follows a control, as the browser sees it."""

import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import Page

from notebooks.support import samples, style
from notebooks.support.browser import chromium, control, explorer_tab

from . import Rows

_WATCH = """() => {
    for (const kind of ["keydown", "change", "pointerup"])
        addEventListener(kind, () => { window.asked = performance.now(); }, true);
    document.querySelector("img.lp-picture").addEventListener("load", () =>
        requestAnimationFrame(() => { window.waited = performance.now() - window.asked; }));
}"""


def _waited(tab: Page) -> float:
    """Seconds from the last input to the last picture, once all is quiet."""
    tab.wait_for_function("window.waited", polling=100)
    tab.wait_for_timeout(400)
    return tab.evaluate("[window.waited, window.waited = 0][0]") / 1000


def explorer() -> Rows:
    notebook = Path("notebooks/explorer.ipynb")
    with (
        tempfile.TemporaryDirectory() as folder,
        chromium() as browser,
        explorer_tab(browser, notebook, Path(folder)) as tab,
    ):
        tab.evaluate(_WATCH)
        for name in samples.shape_sets():
            control(tab, "Data").locator("select").select_option(label=name)
            _waited(tab)
            times = []
            for graph, sliders in {"k-NN": ["k"], "Full RBF": ["Labelled", "Draw", "α"]}.items():
                control(tab, "Graph").locator("select").select_option(label=graph)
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
        tab.wait_for_timeout(1000)
        if tab.evaluate("window.waited"):  # a small move may round to the same labels and picture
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
