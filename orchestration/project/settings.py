"""A model's `meta.weir`: its period, and when it is rebuilt."""

from collections.abc import Iterator
from typing import Any

from orchestration.config import keys
from orchestration.core.problems import Problem
from orchestration.core.project import Node
from orchestration.errors import WeirError

_CHOICES = {"grain": ("month", "day"), "refresh": ("inputs", "daily", "always")}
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
    if not isinstance(settings.get("trust_lookback", False), bool):
        raise refuse(f"trust_lookback is {settings['trust_lookback']!r}.", "Write true or false.")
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
    node.refresh = settings.get("refresh")
    node.keeps_history = bool(settings.get("keeps_history", node.keeps_history))


def unknown_settings(node: Node) -> Iterator[Problem]:
    """The keys of the node and of its columns that weir does not read. Landing checks its tables' own."""
    known = keys.SOURCE if node.is_source else keys.MODEL
    metas = {f"{node.name}.{name}": (column["meta"], keys.COLUMN) for name, column in node.columns.items()}
    for owner, (meta, readable) in ({node.name: (node.meta, known)} | metas).items():
        yield from keys.misspelt_section(meta, where=f"meta of {owner}", model=node.name, place=node.path)
        if not (node.origin == "landing" and owner == node.name):
            where = f"meta.weir of {owner}"
            yield from keys.unknown_keys(
                meta.get("weir"), readable, where=where, model=node.name, place=node.path
            )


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
