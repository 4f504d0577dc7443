"""Calling gensim, which needs an older Python and so has an environment of its own."""

import json
import os
import subprocess
from pathlib import Path

_ENVIRONMENT = Path(__file__).parents[2] / "build/gensim"
_PEER = Path(__file__).with_name("gensim_peer.py")


def gensim(function: str, **arguments: object) -> dict[str, object]:
    """Call a function of gensim_peer.py. The arguments and the answer travel as JSON."""
    python = _ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        raise FileNotFoundError("gensim's environment is missing: run make test-gensim")
    request = json.dumps([function, arguments], default=str)
    return json.loads(subprocess.check_output([python, "-I", _PEER], input=request.encode()))
