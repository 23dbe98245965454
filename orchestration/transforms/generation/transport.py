"""One HTTP POST, within a time and a size. It follows no redirect, so the key goes to one address alone."""

import contextlib
import http.client
import ipaddress
import threading
import time
import urllib.request
from concurrent.futures import Future, wait
from dataclasses import dataclass
from email.message import Message
from urllib.parse import urlsplit

from orchestration.core.cancelling import stop_if_cancelled

MAX_BYTES = 1_000_000


class TooLargeError(Exception):
    pass


@dataclass(frozen=True)
class Response:
    status: int
    headers: Message
    body: bytes


def post(url: str, body: bytes, headers: dict[str, str], seconds: float) -> Response:
    """Return a response of any status, or raise `TimeoutError`, `TooLargeError`, `OSError` or `HTTPException`."""
    request, deadline = urllib.request.Request(url, body, headers), time.monotonic() + seconds
    outcome: Future[Response] = Future()

    def exchange() -> None:
        try:
            outcome.set_result(_exchange(request, seconds, deadline))
        except Exception as error:
            outcome.set_exception(error)

    # A socket's limit starts afresh with each byte, and does not cover looking up a name.
    threading.Thread(target=exchange, name="weir-generate", daemon=True).start()
    while not wait([outcome], 0.1).done:
        stop_if_cancelled()
        if time.monotonic() > deadline:
            raise TimeoutError
    return outcome.result()


def _exchange(request: urllib.request.Request, seconds: float, deadline: float) -> Response:
    opener = urllib.request.OpenerDirector()
    proxies = urllib.request.ProxyHandler({} if _is_loopback(request.full_url) else None)
    for handler in (proxies, urllib.request.HTTPHandler(), urllib.request.HTTPSHandler()):
        opener.add_handler(handler)
    content = bytearray()
    with opener.open(request, timeout=seconds) as response:
        while chunk := response.read1(1 << 16):
            content += chunk
            if time.monotonic() > deadline:
                raise TimeoutError
            if len(content) > MAX_BYTES:
                raise TooLargeError
        if response.length:
            raise http.client.IncompleteRead(b"", response.length)
        return Response(response.status, response.headers, bytes(content))


def _is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"
