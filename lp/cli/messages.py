"""Messages on standard error."""

import argparse
import re
import sys

# Python's name for an option, with any value: max_iter, kernel="auto" or class_prior=None.
_OPTION = re.compile(r"""(?<![\w/'".-])([a-z][a-z0-9_]*)(?:=("\w+"|[\w+-]+(?:\.[\w+-]+)?))?""")
# Other names without an underscore, such as "kernel", are also ordinary words in a sentence.
_NOT_WORDS = ("tol", "l1", "l2")
_RENAMED = {"n_clusters": "clusters", "alpha": "spreading"}


def say(*messages: str) -> None:
    for message in messages:
        for line in message.splitlines():
            print(f"labelprop: {line}", file=sys.stderr)


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def with_flags(message: str, args: argparse.Namespace) -> str:
    """The library's message, with this subcommand's flags in place of Python's options."""

    def replacement(match: re.Match[str]) -> str:
        name, value = match.groups()
        option = _RENAMED.get(name, name)
        if option not in args:
            return match[0]
        if value:
            shown = "none" if value == "None" else value.strip('"')
            return f"{flag(option)} {shown}"
        is_subject = message.startswith(" must ", match.end())
        means_option = "_" in name or name in _NOT_WORDS or is_subject
        return flag(option) if means_option else name

    return _OPTION.sub(replacement, message)
