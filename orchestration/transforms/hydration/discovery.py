"""Keeping the list of transforms in step with the spec files, without hydrating any."""

import re
from pathlib import Path
from typing import Any

from orchestration.errors import WeirError
from orchestration.transforms.acceptance import is_pending
from orchestration.transforms.hydration.store import TransformState, TransformStore, file_hash

STAGES = ("draft", "ready", "retired")
MAX_NAME = 100
_DBT_KEYS = {
    "version",
    "models",
    "sources",
    "seeds",
    "snapshots",
    "exposures",
    "macros",
    "unit_tests",
    "groups",
}
"""A project may keep dbt models, and so their property files, in a folder of this name."""


def discover(store: TransformStore) -> bool:
    """Add, rename, restage and remove entries. Returns whether anything was different."""
    by_file = {entry.file: entry for entry in store.entries.values()}
    found: dict[str, TransformState] = {}
    changed = False
    for path in store.spec_files():
        file, hash_ = store.workspace.shown(path), file_hash(path)
        entry = by_file.get(file)
        if entry is None or entry.seen != hash_:
            data = keys_if_readable(path, file)
            if data and data.keys() - {"version"} and data.keys() <= _DBT_KEYS:
                continue
            changed = True
            name = entry.name if entry and data is None else name_of(data or {}, path)
            known = store.entries.get(name)
            is_same = known is not None and (
                known.file == file or not (store.workspace.root / known.file).exists()
            )
            entry = known if known and is_same else TransformState(name, file)
            entry.file, entry.seen = file, hash_
            if data is not None:
                stage = data.get("stage") or "draft"
                entry.stage = stage if stage in STAGES else entry.stage
                entry.creates_table = data.get("creates_table") is not False
                entry.pending = is_pending(data)
        if other := next((e for e in found.values() if e.name.lower() == entry.name.lower()), None):
            raise WeirError(
                f"Two transforms are named '{entry.name}'.",
                place=f"{other.file} and {file}",
                fix="Give one of them another `name`.",
            )
        found[entry.name] = entry
    changed = changed or found.keys() != store.entries.keys()
    store.entries = found
    return changed


def keys_if_readable(path: Path, file: str) -> dict[str, Any] | None:
    """The spec's keys, or None if it can't be read. It then keeps the name and stage that it had."""
    from orchestration.config.text_files import read_text
    from orchestration.config.yaml import parse_yaml

    try:
        data, _ = parse_yaml(read_text(path, file), file)
    except WeirError:
        return None
    return data if isinstance(data, dict) else None


def name_of(data: dict[str, Any], path: Path) -> str:
    """The transform's name, made valid for dbt, Dagster and files: `Daily orders` becomes `daily_orders`."""
    info = data["info"] if isinstance(data.get("info"), dict) else {}
    written = data.get("name") or info.get("table_name") or path.name.partition(".")[0]
    name = re.sub(r"[^a-z0-9_]", "_", str(written).lower())[:MAX_NAME]
    return name if name[:1].isalpha() else f"t_{name}"
