"""Fetching one file for a runner: whole, within a time and a size, or not at all."""

import http.client
import logging
import time
import urllib.error
import urllib.request
from urllib.parse import urlsplit

from urllib3 import Retry

from orchestration.runners.sdk import RunnerError

MAX_BYTES = 200 * 2**20
_TEMPORARY_STATUSES = {408, 429, *range(500, 600)}


def shown(url: str) -> str:
    """An address for a message: without its password or its query, which may hold a key."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def download(url: str, timeout_seconds: float, retries: int) -> bytes:
    """Fetch the file, and try again after a fault that may be temporary. The time limit is for each attempt."""
    # urllib3's own loop ends once the headers have come, and would not retry a body that is cut or slow.
    retry = Retry(total=retries, status_forcelist=_TEMPORARY_STATUSES, backoff_factor=0.5)
    while True:
        try:
            return _fetch(url, timeout_seconds)
        except urllib.error.HTTPError as error:
            problem = f"the server answered {error.code} {error.reason}"
            is_temporary = retry.is_retry("GET", error.code)
        except (ValueError, http.client.InvalidURL):
            problem, is_temporary = "the address is not valid", False
        except (OSError, http.client.HTTPException) as error:
            reason, is_temporary = getattr(error, "reason", error), True
            problem = (
                f"it timed out after {timeout_seconds:g} s"
                if isinstance(reason, TimeoutError)
                else str(reason)
            )
        if not (is_temporary and retry.total):
            fix = "Try again later, or give a copy as `path`." if is_temporary else "Check the address."
            raise RunnerError(f"The download failed: {problem}.", place=shown(url), fix=fix)
        logging.warning("The download failed, and is tried again: %s.", problem)
        retry = retry.increment("GET")
        retry.sleep()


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
