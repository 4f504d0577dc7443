"""Telling a user which optional library is missing, and how to get it."""

from importlib.util import find_spec


def require(feature: str, extra: str, *modules: str) -> None:
    # The names lp and labelprop on PyPI are other people's, so the advice names a folder.
    if missing := [name for name in modules if find_spec(name) is None]:
        raise ModuleNotFoundError(
            f"{feature} needs {' and '.join(missing)}: "
            f'run pip install ".[{extra}]" in your clone of label-propagation',
            name=missing[0],
        )
