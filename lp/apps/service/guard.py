"""Checks on a request's sender and size, made before its body is read."""

import ipaddress
import secrets

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

MOST_BYTES = 16_000_000
_PAGES = ("/", "/docs", "/openapi.json")


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def _has_token(headers: Headers, token: str) -> bool:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and secrets.compare_digest(given.encode(), token.encode())


def _is_local(headers: Headers) -> bool:
    """A web page can make a browser call loopback, directly or by pointing its own name there."""
    host = headers.get("host", "")
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    own_origin = f"http://{host}"
    return is_loopback(name) and headers.get("origin", own_origin) == own_origin


class Guard:
    def __init__(self, app: ASGIApp, token: str | None, assets: str) -> None:
        self.app = app
        self.token = token
        self.assets = assets

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(Request(scope)) if scope["type"] == "http" else None
        if refusal is None:
            await self.app(scope, receive, send)
            return
        status, reason = refusal
        challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else None
        await JSONResponse({"detail": reason}, status, challenge)(scope, receive, send)

    def _refusal(self, request: Request) -> tuple[int, str] | None:
        headers = request.headers
        path = request.scope["path"]
        if self.token:
            public = path in _PAGES or path.startswith(f"{self.assets}/")
            if not (public or _has_token(headers, self.token)):
                return 401, "send the token as Authorization: Bearer TOKEN"
        elif not _is_local(headers):
            return 403, "with no token, only this machine's own address and pages may call"
        if "transfer-encoding" in headers:
            return 411, "send a Content-Length"
        if int(headers.get("content-length", 0)) > MOST_BYTES:
            return 413, f"a request holds at most {MOST_BYTES:,} bytes"
        return None
