"""An upload button that survives a file which is too large for Jupyter's connection."""

from collections.abc import Callable
from typing import TypedDict

import ipywidgets as widgets
from traitlets import List

from .parts import on_value

USUAL_LIMIT = 10 * 2**20  # bytes in a message, in Tornado's default settings


class _File(TypedDict):
    name: str
    size: int
    content: memoryview


class _Notice(widgets.Widget):
    """Linked to an upload in the browser, this gets the files' names and sizes, but no content.

    It is sent first, so it arrives even if the server then drops the connection.
    """

    files: List[_File] = List().tag(sync=True)


class Uploader:
    def __init__(
        self, arrived: Callable[[str, bytes], None], is_large: Callable[[str, int], None]
    ) -> None:
        self._arrived = arrived
        self._is_large = is_large
        self.widget = widgets.Box()
        self._renew()

    def _renew(self) -> None:
        """A button whose message was dropped waits for its answer for ever."""
        self.button = button = widgets.FileUpload(description="Upload a table")
        notice = _Notice()
        notice.observe(lambda change: self._hear(change.new), "files")
        widgets.jsdlink((button, "value"), (notice, "files"))

        def receive(files: tuple[_File, ...]) -> None:
            if files:
                button.value = ()
                self._arrived(files[0]["name"], bytes(files[0]["content"]))

        on_value(button, receive)
        self.widget.children = [button]

    def _hear(self, files: list[_File]) -> None:
        if files and files[0]["size"] > 0.999 * USUAL_LIMIT:  # the message has a header too
            self._is_large(files[0]["name"], files[0]["size"])
            self._renew()
