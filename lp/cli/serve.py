"""`labelprop serve`: the labeller over HTTP."""

import argparse
import gc
import os
import socket

from . import options
from .intents import add_encoder
from .messages import say

_MODULES = "fastapi", "fastapi_offline", "uvicorn", "profanity_check", "vaderSentiment", "yake"
_SHORTEST_TOKEN = 16


def register(commands: options.Commands) -> None:
    parser = options.add_command(
        commands,
        _serve,
        "serve",
        "train and classify over HTTP",
        "Serve named models, with an OpenAPI page at /docs. If LP_TOKEN is set, each request "
        "must send it as a bearer token.",
    )
    add = parser.add_argument
    add("--store", default="models", metavar="FOLDER", help="or an fsspec URL (default: models)")
    add("--host", default="127.0.0.1", help="any but loopback needs LP_TOKEN")
    add("--port", type=int, default=8000, help="default: 8000; 0 takes a free one")
    add_encoder(parser)


def _serve(args: argparse.Namespace) -> None:
    from lp.runtime.extras import require

    require("serve", "serve", *_MODULES)
    from lp.apps.service.guard import is_loopback

    token = os.environ.get("LP_TOKEN") or None
    if token is None and not is_loopback(args.host):
        raise ValueError(f"others could reach {args.host!r}: set LP_TOKEN to a secret first")
    if token and not (len(token) >= _SHORTEST_TOKEN and token.isascii() and token == token.strip()):
        raise ValueError(
            f"LP_TOKEN needs at least {_SHORTEST_TOKEN} ASCII characters, and no outer space"
        )
    if not 0 <= args.port < 2**16:
        raise ValueError(f"there is no port {args.port}")

    import uvicorn

    from lp import sentences
    from lp.apps.intents import encoders
    from lp.apps.service import api, store

    encoder = args.encoder or sentences.DEFAULT
    encoders.Encoder.new(encoder)  # fail now if it is missing, and not at the first request
    app = api.create(store.Store(args.store), encoder, token)
    is_ipv6 = ":" in args.host
    family = socket.AF_INET6 if is_ipv6 else socket.AF_INET
    host = f"[{args.host}]" if is_ipv6 else args.host
    with socket.create_server((args.host, args.port), family=family) as listener:
        # Connections inherit this. Without it, each answer waits 40 ms for an acknowledgement.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        say(f"Serving http://{host}:{listener.getsockname()[1]}/docs")
        gc.freeze()
        gc.set_threshold(10_000)
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
