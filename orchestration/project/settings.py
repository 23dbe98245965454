"""A model's `meta.weir`: its period, and when it is rebuilt."""

from difflib import get_close_matches
from typing import Any

from orchestration.errors import WeirError, did_you_mean
from orchestration.project.model import Node

_CHOICES = {"grain": ("month", "day"), "refresh": ("inputs", "daily", "always")}
_KEYS = {"period", "grain", "lookback", "refresh", "keeps_history"}
MAX_LOOKBACK = 3660


def apply_settings(node: Node) -> None:
    """Check the node's settings and copy them to its fields. Landing checks the rest of a source's."""
    settings = node.meta.get("weir")
    if settings is None:
        return

    def refuse(cause: str, fix: str) -> WeirError:
        return WeirError(f"meta.weir of {node.name}: {cause}", place=node.path, fix=fix)

    if not isinstance(settings, dict):
        raise refuse("it is not a mapping.", "Write, for example, `weir: {period: month, lookback: 1}`.")
    if not node.is_source:
        # Other keys belong to lineage and transforms, so only a near miss is refused here.
        for key in settings.keys() - _KEYS:
            if get_close_matches(str(key).lower(), _KEYS, cutoff=0.7):
                raise refuse(f"unknown key '{key}'.", did_you_mean(str(key), _KEYS))
    for key, choices in _CHOICES.items():
        if key in settings and settings[key] not in choices:
            raise refuse(f"{key} is {settings[key]!r}.", f"Use one of: {', '.join(choices)}.")
    period, lookback = settings.get("period"), settings.get("lookback", 0)
    if period is not None and not isinstance(period, str):
        raise refuse(f"period is {period!r}.", "Give the name of the column that holds each row's period.")
    if type(lookback) is not int or not 0 <= lookback <= MAX_LOOKBACK:
        raise refuse(f"lookback is {lookback!r}.", f"Give a number of periods from 0 to {MAX_LOOKBACK}.")
    if lookback and not period:
        raise refuse("it has a lookback but no period.", "Add `period: <column>`.")
    if node.origin != "external":
        node.period = period
    node.grain = settings.get("grain", "month")
    node.lookback = lookback
    node.refresh = settings.get("refresh", node.refresh)
    node.keeps_history = bool(settings.get("keeps_history", node.keeps_history))


def merged_meta(*layers: dict[str, Any] | None) -> dict[str, Any]:
    """`meta` from several levels, later ones winning, with their `weir` entries merged by key."""
    meta: dict[str, Any] = {}
    for layer in filter(None, layers):
        earlier = meta.get("weir")
        meta |= layer
        if isinstance(earlier, dict) and isinstance(layer.get("weir"), dict):
            meta["weir"] = earlier | layer["weir"]
    return meta


def nested(meta: Any, *keys: str) -> Any:
    """The value under those keys, or None where `meta` has another shape."""
    for key in keys:
        meta = meta.get(key) if isinstance(meta, dict) else None
    return meta
