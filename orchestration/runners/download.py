"""Fetching one file for a runner: whole, within a time and a size, or not at all."""

import http.client
import logging
import time
import urllib.error
import urllib.request
from urllib.parse import urlsplit

from orchestration.runners.sdk import RunnerError

MAX_BYTES = 200 * 2**20
_FIRST_PAUSE_SECONDS = 0.5


def shown(url: str) -> str:
    """Without a password or a query, which may hold a key."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def download(url: str, timeout_seconds: float, retries: int) -> bytes:
    attempt = 0
    while True:
        try:
            return _fetch(url, timeout_seconds)
        except urllib.error.HTTPError as error:
            problem, may_pass = (
                f"the server answered {error.code} {error.reason}",
                error.code in (408, 429) or error.code >= 500,
            )
        except (ValueError, http.client.InvalidURL):
            problem, may_pass = "the address is not valid", False
        except (OSError, http.client.HTTPException) as error:
            reason = getattr(error, "reason", error)
            timed_out = isinstance(reason, TimeoutError)
            problem, may_pass = (
                f"it timed out after {timeout_seconds:g} s" if timed_out else str(reason),
                True,
            )
        if attempt == retries or not may_pass:
            fix = "Try again later, or give a copy as `path`." if may_pass else "Check the address."
            raise RunnerError(f"The download failed: {problem}.", place=shown(url), fix=fix)
        logging.warning("The download failed, and is tried again: %s.", problem)
        time.sleep(_FIRST_PAUSE_SECONDS * 2**attempt)
        attempt += 1


def _fetch(url: str, timeout_seconds: float) -> bytes:
    deadline, content = time.monotonic() + timeout_seconds, bytearray()
    request = urllib.request.Request(url, headers={"User-Agent": "weir", "Accept": "text/csv, */*"})
    with urllib.request.urlopen(request, timeout=timeout_seconds) as response:
        while chunk := response.read1(1 << 16):
            content += chunk
            # The socket's limit starts afresh with each byte that comes.
            if time.monotonic() > deadline:
                raise TimeoutError
            if len(content) > MAX_BYTES:
                cause = f"The download is larger than {MAX_BYTES // 2**20} MB."
                raise RunnerError(cause, place=shown(url), fix="Check the address.")
        if response.length:
            raise ConnectionError(f"the connection closed {response.length:,} bytes early")
    return bytes(content)
