"""The explorer in a real JupyterLab on loopback, in Chromium: for its test and its benchmark."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Locator, Page, sync_playwright

CHROMIUM = os.environ.get("LP_CHROMIUM") or shutil.which("chromium")


@contextmanager
def chromium() -> Iterator[Browser]:
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=quiet)


@contextmanager
def explorer_tab(browser: Browser, notebook: Path, folder: Path) -> Iterator[Page]:
    shutil.copy(notebook, folder)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    token = secrets.token_hex()
    homes = {f"JUPYTER_{kind}_DIR": str(folder / kind) for kind in ("CONFIG", "RUNTIME")}
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"]
    command += [f"--port={port}", "--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    environment = os.environ | homes | {"JUPYTER_TOKEN": token}
    with subprocess.Popen(
        command, cwd=folder, env=environment, stderr=subprocess.DEVNULL
    ) as server:
        try:
            for _ in range(600):
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            tab = browser.new_page(viewport={"width": 1400, "height": 1000})
            tab.set_default_timeout(60_000)
            tab.goto(f"http://127.0.0.1:{port}/lab/tree/{notebook.name}?token={token}")
            tab.get_by_text("| Idle").wait_for()
            tab.locator(".jp-CodeCell .cm-content").click()
            tab.keyboard.press("Control+Enter")
            tab.locator("img.lp-picture").wait_for(timeout=300_000)
            yield tab
        finally:
            server.terminate()


def control(tab: Page, name: str) -> Locator:
    return tab.locator(f'.widget-inline-hbox:has(> label:text-is("{name}"))')
