"""A real `labelprop serve` process, for its notebook and its tests."""

import os
import re
import subprocess
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx

from . import processes


@contextmanager
def serving(*options: object, token: str = "") -> Iterator[httpx.Client]:
    """A client of `labelprop serve` on a free loopback port. The server stops afterwards."""
    command = processes.labelprop("serve", "--port", 0, *options)
    environment = os.environ | {"LP_TOKEN": token}
    with (
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as server,
        ThreadPoolExecutor() as pool,
    ):
        assert server.stderr is not None
        try:
            address = _announced_address(server.stderr)
            pool.submit(server.stderr.read)  # a full pipe would stop the server
            with httpx.Client(base_url=address, timeout=600, trust_env=False) as client:
                yield client
        finally:
            server.kill()


def _announced_address(log: Iterable[str]) -> str:
    said = ""
    for line in log:
        if found := re.search(r"Serving (\S+)/docs", line):
            return found[1]
        said += line
    raise RuntimeError(f"the server did not start: {said}")
