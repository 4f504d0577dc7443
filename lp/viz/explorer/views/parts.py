"""Small pieces that several views use."""

import html
import re
from collections.abc import Callable, Sequence

import ipywidgets as widgets

# The table reader's messages name the command's options. Here those are controls.
_CONTROLS = {
    r"--label-column": "“Label column”",
    r"read_as": "“Read as”",
    r"--no-header": "“Header” to no",
    r"--header": "“Header” to yes",
    r"--unlabeled[ =](?=['\"])": "“No label” to ",
    r"--unlabeled": "“No label”",
    r"--text-column": "“Texts in”",
    r"--decimal": "“Decimal mark”",
    r"--encoding": "“Encoding”",
    r"--sheet": "“Sheet”",
    r"give -o a name": "choose a name",
    r"\bpass(?= “)": "set",
    r"\bPass(?= “)": "Set",
}


def as_html(message: str) -> str:
    """One of the library's messages, as a sentence about the explorer's controls."""
    for option, control in _CONTROLS.items():
        message = re.sub(option, control, message)
    message = message.removeprefix("warning: ")
    ending = "" if message.endswith((".", "…", "?")) else "."
    return html.escape(message[:1].upper() + message[1:] + ending)


class Message(widgets.HTML):
    def say(self, text: str) -> None:
        self.value = f'<p role="status">{html.escape(text)}</p>'

    def warn(self, text: str) -> None:
        self.value = f'<p role="alert" class="lp-warning">{as_html(text)}</p>'

    def clear(self) -> None:
        self.value = ""


def row(*children: widgets.Widget) -> widgets.Box:
    """Side by side, as far as the window allows."""
    return widgets.Box(children).add_class("lp-row")


def button(text: str, action: Callable[[], object], tooltip: str = "") -> widgets.Button:
    made = widgets.Button(description=text, tooltip=tooltip or text)
    made.on_click(lambda _: action())
    return made


def on_value(control: widgets.ValueWidget, action: Callable[..., object]) -> None:
    control.observe(lambda change: action(change.new), "value")


def entry(description: str, placeholder: str) -> widgets.Text:
    """A text that counts once it is finished, and not at each letter."""
    return widgets.Text(description=description, placeholder=placeholder, continuous_update=False)


def offer(dropdown: widgets.Dropdown, options: Sequence[str], value: str | None) -> None:
    if tuple(options) != tuple(dropdown.options):
        dropdown.options = tuple(options)
    dropdown.value = value if value in options else None


def show_if(widget: widgets.DOMWidget, *, condition: bool) -> None:
    widget.layout.display = None if condition else "none"
