"""The process that sends alerts. It reads its work as JSON, and prints one line for each attempt.

Apprise logs parts of URLs, and cannot be stopped while it waits for a server. In a process of its own, neither matters.
"""

import json
import os
import re
import sys
import threading
import time

import apprise

_TYPES = {"blocked": "failure", "failed": "failure", "warned": "warning", "recovered": "success"}
_PRINTING = threading.Lock()


def send(number: int, service: apprise.NotifyBase, alerts: list[dict[str, str]]) -> None:
    """Send one destination's alerts in order, until one fails."""
    if service.overflow_mode == apprise.OverflowMode.UPSTREAM:
        # A service that refused a long text would refuse it every time.
        service.overflow_mode = apprise.OverflowMode.TRUNCATE
    for alert in alerts:
        kind = _TYPES.get(alert["event"], "info")
        # Declared as text, it is escaped for a service that takes HTML or Markdown.
        result = apprise.Apprise(service).notify(
            alert["body"], alert["title"], kind, apprise.NotifyFormat.TEXT
        )
        _report(number, None if result else _reason(" ".join(entry.message for entry in result.logs())))
        if not result:
            return


def _reason(logged: str) -> str:
    """Say why in weir's own words, as Apprise's may quote the URL."""
    if status := re.search(r"\berror=([1-5]\d\d)\b", logged):
        return f"it answered with the HTTP status {status[1]}"
    if re.search("connection error", logged, re.IGNORECASE):
        return "it could not be reached, or did not answer"
    return "it did not take the alert"


def _report(number: int, failure: str | None) -> None:
    with _PRINTING:
        print(json.dumps({"destination": number, "failure": failure}), flush=True)


def main() -> None:
    work, threads = json.load(sys.stdin), []
    for number, (url, alerts) in enumerate(work["destinations"]):
        if (service := apprise.Apprise.instantiate(url)) is None:
            _report(number, "Apprise does not know such a URL, or lacks a package for it")
        else:
            threads.append(threading.Thread(target=send, args=[number, service, alerts], daemon=True))
    deadline = time.monotonic() + work["seconds"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))
    with _PRINTING:
        os._exit(0)


if __name__ == "__main__":
    main()
