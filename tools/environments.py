"""Sets up the environment that a make target runs in.

It must start on any Python 3, to say that this one is too old, so it keeps to old syntax.
"""

import argparse
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

OLDEST = (3, 14)
PREFERRED = Path(__file__).parent.parent.joinpath(".python-version").read_text("utf-8").strip()
GENSIM, GENSIM_PYTHONS = "gensim>=4.4", ("3.13", "3.12", "3.11")

_DESCRIBE = "import sys; print(sys.version_info[0], sys.version_info[1], sys.executable)"
# Another project is called lp too, and must be left alone.
_HAS_OLD_NAME = """
import sys
from importlib.metadata import distributions
commands = [entry.value for old in distributions(name="lp") for entry in old.entry_points]
sys.exit("lp.cli:run" not in commands)
"""


class Python:
    def __init__(self, path: str, version: "tuple[int, ...]") -> None:
        self.path = path
        self.version = version

    def __str__(self) -> str:
        return "{} is Python {}.{}".format(self.path, *self.version)

    def run(self, *arguments: str) -> None:
        if subprocess.call([self.path, *arguments]) != 0:
            sys.exit("This failed: " + " ".join([self.path, *arguments]))

    def succeeds(self, code: str) -> bool:
        return subprocess.call([self.path, "-c", code], stderr=subprocess.DEVNULL) == 0


def probe(command: str, pyenv_version: str = "") -> "Python | None":
    """The interpreter that `command` starts, if it starts one."""
    variables = dict(os.environ)
    if pyenv_version:  # pyenv starts only the version that is selected
        variables["PYENV_VERSION"] = pyenv_version
    try:
        printed = subprocess.check_output(
            [command, "-c", _DESCRIBE], env=variables, stderr=subprocess.DEVNULL
        )
    except (OSError, subprocess.CalledProcessError):
        return None
    major, minor, path = os.fsdecode(printed).strip().split(" ", 2)
    return Python(path, (int(major), int(minor)))


def installed(version: str) -> "Python | None":
    return probe("python" + version) or probe("python" + version, version)


def python_of(prefix: Path) -> "Python | None":
    """Windows keeps it in Scripts, or at the top of a conda environment."""
    for place in ("bin/python", "Scripts/python.exe", "python.exe"):
        if (prefix / place).exists():
            return probe(str(prefix / place))
    return None


def require_recent(python: Python, advice: str) -> None:
    if python.version < OLDEST:
        sys.exit("lp needs Python {}.{} or later, and {}. {}".format(*OLDEST, python, advice))


def base_python(chosen: "str | None") -> Python:
    """The interpreter to make an environment from."""
    python = probe(chosen) if chosen else installed(PREFERRED)
    if chosen and python is None:
        sys.exit("PYTHON is " + chosen + ", which does not start.")
    python = python or Python(sys.executable, sys.version_info[:2])
    require_recent(python, "Install one, and name it if need be: make report PYTHON=python3.14")
    return python


def rebuild(prefix: Path, base: Python, *options: str) -> Python:
    if prefix.is_symlink() or (prefix.exists() and any(prefix.iterdir())):
        if prefix.is_symlink() or not (prefix / "pyvenv.cfg").exists():
            sys.exit(str(prefix) + " is in the way, and make did not create it: move it.")
        print("Rebuilding", prefix, "because it no longer fits", flush=True)
        shutil.rmtree(str(prefix))
    base.run("-m", "venv", *options, str(prefix))
    return python_of(prefix) or sys.exit("The new environment " + str(prefix) + " does not start.")


def own_environment(prefix: Path, chosen: "str | None") -> Python:
    """The environment in `prefix`, made anew unless it works, on a Python that fits."""
    python = python_of(prefix)
    if python is None or python.version < OLDEST or not python.succeeds("import pip"):
        return rebuild(prefix, base_python(chosen))
    if chosen and base_python(chosen).version != python.version:
        return rebuild(prefix, base_python(chosen))
    return python


def active_environment(prefix: Path) -> Python:
    """The user's own environment, which is never rebuilt."""
    python = python_of(prefix) or sys.exit("The active environment has no Python: " + str(prefix))
    require_recent(python, "Activate another environment, or none.")
    return python


def install(python: Python, prefix: Path, extra: str) -> None:
    """Run pip, unless this environment has the extra for this checkout already."""
    wanted = hashlib.sha256(os.getcwdb() + Path("pyproject.toml").read_bytes()).digest()
    stamp = prefix / (".lp-" + extra)
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    if python.succeeds(_HAS_OLD_NAME):
        python.run("-m", "pip", "uninstall", "--quiet", "--yes", "lp")
    print("Installing label-propagation[" + extra + "] into", prefix, flush=True)
    python.run("-m", "pip", "install", "--quiet", "--editable", ".[" + extra + "]")
    stamp.write_bytes(wanted)


def install_gensim(pip: Python, prefix: Path) -> None:
    """gensim does not build on the Pythons that lp needs, so it lives apart."""
    python = python_of(prefix)
    if python and python.succeeds("import gensim"):
        return
    chosen = os.environ.get("GENSIM_PYTHON")
    base = probe(chosen) if chosen else next(filter(None, map(installed, GENSIM_PYTHONS)), None)
    if base is None:
        sys.exit("gensim needs Python 3.11 to 3.13. Install one, or name it in GENSIM_PYTHON.")
    print("Installing gensim into", prefix, flush=True)
    python = rebuild(prefix, base, "--without-pip")
    pip.run("-m", "pip", "--python", python.path, "install", "--quiet", GENSIM)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("extras", nargs="+", help="extras of pyproject.toml, or gensim")
    parser.add_argument("--active", help="the active environment, to use in place of .venv")
    parser.add_argument("--python", help="the interpreter to make .venv from")
    args = parser.parse_args()
    prefix = Path(args.active or ".venv")
    python = active_environment(prefix) if args.active else own_environment(prefix, args.python)
    for extra in args.extras:
        if extra == "gensim":
            install_gensim(python, Path("build", "gensim"))
        else:
            install(python, prefix, extra)


if __name__ == "__main__":
    main()
