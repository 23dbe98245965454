"""Where alerts go, as the environment says. A URL holds a secret, so nothing shows or stores one."""

import os
import re
from dataclasses import dataclass, field

from orchestration.core.storage import digest
from orchestration.errors import did_you_mean

URLS, ON = "WEIR_ALERT_URLS", "WEIR_ALERT_ON"
EVENTS = ("blocked", "failed", "warned", "recovered")

_SCHEME = r"[A-Za-z][A-Za-z0-9]{0,31}(?=://)"
# A URL may have commas of its own, as in a list of recipients.
_BETWEEN_URLS = re.compile(rf"[\s,;]+(?=[\"']?{_SCHEME})|\n")


@dataclass(frozen=True)
class Destination:
    name: str
    """Its variable, its position there and its scheme: `WEIR_ALERT_URLS, URL 2 (slack)`."""
    events: tuple[str, ...]
    url: str = field(repr=False)

    @property
    def id(self) -> str:
        """Too short to confirm a guess at the URL."""
        return digest(self.url)[:8]


def is_configured() -> bool:
    return any(name.startswith(URLS) and value.strip() for name, value in os.environ.items())


def read_destinations() -> tuple[list[Destination], list[str]]:
    """Return the destinations, and a notice of each fault in their variables."""
    found: dict[str, Destination] = {}
    notices: list[str] = []
    for variable in sorted(name for name in os.environ if name.startswith(URLS)):
        events = _events(ON + variable.removeprefix(URLS), notices)
        urls = filter(None, (url.strip(" \t\r,;\"'") for url in _BETWEEN_URLS.split(os.environ[variable])))
        for position, url in enumerate(urls, 1):
            scheme = re.match(_SCHEME, url)
            name = f"{variable}, URL {position}" + (f" ({scheme[0].lower()})" if scheme else "")
            earlier = found.get(url, Destination(name, (), url))
            both = tuple(event for event in EVENTS if event in events + earlier.events)
            found[url] = Destination(earlier.name, both, url)
    for variable in sorted(name for name in os.environ if name.startswith(ON)):
        if (urls_variable := URLS + variable.removeprefix(ON)) not in os.environ:
            notices.append(f"{variable} has no effect, as {urls_variable} is not set.")
    return list(found.values()), notices


def _events(variable: str, notices: list[str]) -> tuple[str, ...]:
    """A misspelling must not silence an alert, so it chooses every event."""
    chosen = tuple(filter(None, re.split(r"[\s,;]+", os.environ.get(variable, "").strip("\"'").lower())))
    for name in chosen:
        if name not in EVENTS:
            # It may be a URL in the wrong variable.
            what = f"'{name}', which" if name.isalpha() else "something that"
            notices.append(
                f"{variable} names {what} is no event, so all are sent. {did_you_mean(name, EVENTS)}"
            )
            return EVENTS
    return chosen or EVENTS
