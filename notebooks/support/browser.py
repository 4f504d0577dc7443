"""The explorer in a real JupyterLab on loopback, in Chromium: for its test and its benchmark."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Locator, Page, sync_playwright

NOTEBOOKS = Path(__file__).parents[1]
_NEWS = "@jupyterlab/apputils-extension:announcements"  # its question would cover buttons
CHROMIUM = os.environ.get("LP_CHROMIUM") or shutil.which("chromium")


@contextmanager
def chromium() -> Iterator[Browser]:
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=quiet)


@contextmanager
def lab_tab(browser: Browser, folder: Path, *options: str, **variables: str) -> Iterator[Page]:
    """JupyterLab as `make lab` starts it, in `folder`, at the address that it prints."""
    (folder / "notebooks").mkdir()
    shutil.copy(NOTEBOOKS / "explorer.ipynb", folder / "notebooks")
    homes = {f"JUPYTER_{kind}_DIR": str(folder / kind) for kind in ("CONFIG", "RUNTIME")}
    (settings := folder / "CONFIG/labconfig").mkdir(parents=True)
    (settings / "page_config.json").write_text(json.dumps({"disabledExtensions": {_NEWS: True}}))
    command = [sys.executable, "-m", "jupyterlab", f"--config={NOTEBOOKS / 'lab.json'}"]
    command += ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"]
    command += ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate", *options]
    log = folder / "lab.log"
    with (
        log.open("w") as errors,
        subprocess.Popen(
            command, cwd=folder, env=os.environ | homes | variables, stderr=errors
        ) as server,
    ):
        try:
            address = _printed_address(log)
            with browser.new_context(viewport={"width": 1400, "height": 1100}) as context:
                tab = context.new_page()
                tab.set_default_timeout(60_000)
                tab.goto(address)
                tab.get_by_text("| Idle").wait_for()
                yield tab
        finally:
            server.terminate()


def _printed_address(log: Path) -> str:
    for _ in range(600):
        if found := re.search(r"(http://127\.0\.0\.1:\S+token=\w+)\n", log.read_text()):
            return found[1]
        time.sleep(0.1)
    raise TimeoutError(f"JupyterLab did not start:\n{log.read_text()}")


def run_cell(tab: Page, code: str | None = None) -> None:
    """Run the notebook's cell, with other code if given, and wait for a new explorer."""
    old = tab.query_selector(".lp-explorer")
    editor = tab.locator(".jp-CodeCell .cm-content")
    editor.click()
    if code is not None:
        editor.fill(code)
    tab.keyboard.press("Control+Enter")
    if old:
        old.wait_for_element_state("hidden")
    tab.locator(".lp-dots svg").wait_for()


def control(tab: Page, name: str) -> Locator:
    return tab.locator(f'.widget-inline-hbox:has(> label:text-is("{name}"))')


def upload(tab: Page, file: Path) -> None:
    with tab.expect_file_chooser() as chooser:
        tab.get_by_role("button", name="Upload a table").click()
    chooser.value.set_files(file)
