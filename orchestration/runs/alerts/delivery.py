"""Sends alerts to all their destinations at once, within a time limit."""

import json
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field

from orchestration.runs.alerts.destinations import Destination
from orchestration.runs.alerts.log import Alert

SECONDS = 10
_START_SECONDS = 20


@dataclass
class Delivery:
    sent: list[Alert] = field(default_factory=list)
    failure: str | None = None
    """Why the rest were not sent."""


def deliver(owed: Mapping[Destination, list[Alert]]) -> dict[Destination, Delivery]:
    texts = [
        (destination.url, [{"event": a.event, "title": a.title, "body": a.body} for a in alerts])
        for destination, alerts in owed.items()
    ]
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", "orchestration.runs.alerts.sender"],
            input=json.dumps({"seconds": SECONDS, "destinations": texts}).encode(),
            capture_output=True,
            timeout=SECONDS + _START_SECONDS,
            start_new_session=True,
        )
        printed, has_crashed = done.stdout, done.returncode != 0
    except subprocess.TimeoutExpired as late:
        printed, has_crashed = late.stdout or b"", False
    attempts = [json.loads(line) for line in printed.splitlines() if line.startswith(b'{"destination"')]
    unanswered = (
        "the process that sends alerts stopped" if has_crashed else f"it did not answer in {SECONDS} s"
    )
    deliveries = {}
    for number, (destination, alerts) in enumerate(owed.items()):
        failures = [attempt["failure"] for attempt in attempts if attempt["destination"] == number]
        sent = alerts[: failures.count(None)]
        deliveries[destination] = Delivery(
            sent, None if sent == alerts else next(filter(None, failures), unanswered)
        )
    return deliveries
