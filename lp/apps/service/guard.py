"""Who may ask, and how much: checked before a request's body is read."""

import ipaddress
import secrets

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


class Guard:
    def __init__(self, app: ASGIApp, token: str | None, assets: str) -> None:
        self.app, self.token, self.assets = app, token, assets

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (refusal := self._refusal(Request(scope))):
            status, reason = refusal
            challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else None
            await JSONResponse({"detail": reason}, status, challenge)(scope, receive, send)
        else:
            await self.app(scope, receive, send)

    def _refusal(self, request: Request) -> tuple[int, str] | None:
        headers, path = request.headers, request.scope["path"]
        if self.token:
            public = path in _PAGES or path.startswith(f"{self.assets}/")
            scheme, _, given = headers.get("authorization", "").partition(" ")
            right = scheme.lower() == "bearer" and secrets.compare_digest(
                given.encode(), self.token.encode()
            )
            if not (public or right):
                return 401, "send the token as Authorization: Bearer TOKEN"
        else:
            # Any web page can make a browser call loopback, also by pointing its own name there.
            host = headers.get("host", "")
            name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
            if not is_loopback(name) or headers.get("origin", f"http://{host}") != f"http://{host}":
                return 403, "with no token, only this machine's own address and pages may call"
        if "transfer-encoding" in headers:
            return 411, "send a Content-Length"
        if int(headers.get("content-length", 0)) > MOST_BYTES:
            return 413, f"a request holds at most {MOST_BYTES:,} bytes"
        return None
