"""Refuses a request that has no token, or that a page of another site has made, before its body is read."""

import hmac
import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from orchestration.errors import WeirError
from orchestration.server.api.answers import MOST_BODY_BYTES, TOO_LARGE, Json, error_answer

PREFIX = "/api/v1"
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?", re.IGNORECASE)
"""With any port, as a tunnel may forward another."""
_ANSWER_HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' data: blob:; frame-ancestors 'none'",
}


class Guards:
    """The pages outside the API hold nothing of the workspace, and need no token, as a browser cannot send one."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _ANSWER_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        refusal = self._refusal(scope["path"], Headers(scope=scope)) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, with_headers)

    def _refusal(self, path: str, headers: Headers) -> Json | None:
        host = headers.get("host", "")
        if not _LOOPBACK.fullmatch(host):
            fix = "Address it as 127.0.0.1 or localhost."
            return error_answer(
                403, WeirError("This server answers to no other name.", place="Host", fix=fix)
            )
        if any(origin.lower() != f"http://{host}".lower() for origin in headers.getlist("origin")):
            cause, fix = "A page of another origin may not call this server.", "Call it from a program."
            return error_answer(403, WeirError(cause, place="Origin", fix=fix))
        scheme, _, given = headers.get("authorization", "").partition(" ")
        is_known = scheme.lower() == "bearer" and hmac.compare_digest(given.strip().encode(), self._token)
        if path.startswith("/api/") and not is_known:
            fix = "Send `Authorization: Bearer TOKEN`, with WEIR_API_TOKEN or the text of .weir/server/token."
            error = WeirError("The token is missing or wrong.", place="Authorization", fix=fix)
            return error_answer(401, error, {"WWW-Authenticate": "Bearer"})
        # A body of unstated length is counted as it is read.
        if int(headers.get("content-length") or 0) > MOST_BODY_BYTES:
            return error_answer(413, TOO_LARGE)
        return None
