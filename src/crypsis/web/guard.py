"""Who may talk to the server."""

import ipaddress
import secrets

from starlette.datastructures import URL, Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

SAFETY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
OPEN_PATHS = ("/", "/health", "/docs", "/openapi.json", "/page/docs.js", "/page/docs.css")


def is_loopback(host: str) -> bool:
    """Whether a host name or address means this machine alone."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Guard:
    """ASGI middleware that decides which requests are answered.

    With a token, a request must carry it. Without, it must be addressed to loopback.
    Either way, no other site's page is answered.
    """

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self.app, self.token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Refuses a request or passes it on, and adds the safety headers to the answer."""

        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(SAFETY_HEADERS)
            await send(message)

        refusal = self._refusal(Headers(scope=scope), scope["path"]) if scope["type"] == "http" else None
        await (refusal or self.app)(scope, receive, send_safely)

    def _refusal(self, headers: Headers, path: str) -> JSONResponse | None:
        host = headers.get("host", "")
        if not self.token and not _names_loopback(host):
            return JSONResponse({"detail": "this server answers only requests to localhost"}, 403)
        foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") and path.startswith("/api/")
        if foreign or headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
            return JSONResponse({"detail": "this server answers only its own page"}, 403)
        given = headers.get("authorization", "").encode("latin-1")
        if self.token and path not in OPEN_PATHS and not secrets.compare_digest(given, f"Bearer {self.token}".encode()):
            return JSONResponse({"detail": "send Authorization: Bearer TOKEN"}, 401, {"WWW-Authenticate": "Bearer"})
        return None


def _names_loopback(host: str) -> bool:
    try:
        return "@" not in host and is_loopback(URL(f"http://{host}").hostname or "")
    except ValueError:
        return False
