"""Merges and reads the `meta` of dbt's nodes."""

from typing import Any


def merged_meta(*layers: dict[str, Any] | None) -> dict[str, Any]:
    """Merge `meta` from several levels, later ones winning, with their `weir` entries merged by key."""
    meta: dict[str, Any] = {}
    for layer in filter(None, layers):
        earlier = meta.get("weir")
        meta |= layer
        if isinstance(earlier, dict) and isinstance(layer.get("weir"), dict):
            meta["weir"] = earlier | layer["weir"]
    return meta


def nested(meta: Any, *keys: str) -> Any:
    """Return the value under those keys, or None where `meta` has another shape."""
    for key in keys:
        meta = meta.get(key) if isinstance(meta, dict) else None
    return meta
