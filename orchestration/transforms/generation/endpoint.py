"""The endpoint that the user has configured. There is no default one, and nothing shows or stores its key."""

import json
import os
import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit, urlunsplit

from orchestration.core.masking import MASK
from orchestration.errors import UsageError

URL, KEY, MODEL, OPTIONS = "WEIR_LLM_URL", "WEIR_LLM_API_KEY", "WEIR_LLM_MODEL", "WEIR_LLM_OPTIONS"
_OPENAI_URL, _OPENAI_KEY = "OPENAI_BASE_URL", "OPENAI_API_KEY"
_PATH = "/chat/completions"
_SHORTEST_SECRET = 8
"""A shorter key is a local server's placeholder, such as `none`, and may well be a word of a spec."""


class NotConfiguredError(UsageError):
    """The endpoint's settings are missing, or are not valid."""


@dataclass(frozen=True)
class Endpoint:
    url: str = field(repr=False)
    model: str | None = None
    key: str = field(default="", repr=False)
    key_variable: str = KEY
    options: dict[str, Any] = field(default_factory=dict)
    """More fields for each request, such as `temperature`."""

    def __str__(self) -> str:
        return self.without_key(without_query(self.url))

    def without_key(self, text: str) -> str:
        return text.replace(self.key, MASK) if len(self.key) >= _SHORTEST_SECRET else text


def without_query(url: str) -> str:
    """An address for a message. Its query and its password may be secret."""
    return re.sub(r"//[^/]*@", "//", re.split(r"[?#]", url)[0])


def read_endpoint(url: str | None = None, model: str | None = None) -> Endpoint:
    """Read the environment. OpenAI's key goes only to the address in OpenAI's variable."""
    place = "endpoint" if url else URL if _variable(URL) else _OPENAI_URL
    if not (url := url or _variable(place)):
        raise NotConfiguredError(
            "No endpoint is configured, and weir has no default.",
            place=URL,
            fix=f"Set it to an OpenAI-compatible API's address, such as http://localhost:8080/v1, and set {MODEL}.",
        )
    key_variable = _OPENAI_KEY if place == _OPENAI_URL and not _variable(KEY) else KEY
    if not re.fullmatch(r"[!-~]*", key := _variable(key_variable)):
        raise NotConfiguredError(
            "The key has a space, or a character that is not ASCII.", place=key_variable, fix="Copy it again."
        )
    return Endpoint(
        _completions_url(url, place), model or _variable(MODEL) or None, key, key_variable, _options()
    )


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _completions_url(url: str, place: str) -> str:
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or not re.fullmatch(r"[!-~]+", url):
        fix = "Give one such as http://localhost:8080/v1."
        raise NotConfiguredError("This is not an http or https address.", place=place, fix=fix)
    if "@" in parts.netloc:
        raise NotConfiguredError(
            "The address holds a user name or password.", place=place, fix=f"Put the key in {KEY}."
        )
    return urlunsplit(parts._replace(path=parts.path.rstrip("/").removesuffix(_PATH) + _PATH, fragment=""))


def _options() -> dict[str, Any]:
    try:
        options = json.loads(_variable(OPTIONS) or "{}")
    except ValueError:
        options = None
    if not isinstance(options, dict):
        raise NotConfiguredError(
            "This is not a JSON object.", place=OPTIONS, fix='Write one such as {"temperature": 0}.'
        )
    if taken := sorted(options.keys() & {"messages", "model", "stream"}):
        raise NotConfiguredError(f"weir sets `{taken[0]}` itself.", place=OPTIONS, fix="Remove it.")
    return options
