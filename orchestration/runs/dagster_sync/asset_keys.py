"""Keeps apart the asset keys of workspaces that share a Dagster instance. This does not import Dagster."""

import contextlib
import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path

from orchestration.core.folder import WorkspaceFolder
from orchestration.core.locks import locked
from orchestration.core.storage import digest, write_atomically
from orchestration.core.stored import DamagedError, StoredFormat
from orchestration.runs.dagster_sync.home import dagster_home

Key = list[str]


@dataclass
class _Claims:
    owners: dict[str, str] = field(default_factory=dict)
    """By key: the state folder of the workspace that has it, relative to the instance's folder if it holds that."""
    format: int = 1


_FORMAT = StoredFormat(_Claims, 1)


def claim_keys(workspace: WorkspaceFolder, wanted: Mapping[str, Key], prefix: str | None) -> dict[str, Key]:
    """Give the key of each of the workspace's own assets. `prefix` is the setting `asset_prefix`.

    The first workspace to want a key has it for as long as its state folder exists. Any other gets that key
    under its folder's name, and keeps that.
    """
    if prefix is not None:
        return {name: [*filter(None, [prefix]), *key] for name, key in wanted.items()}
    home = dagster_home(workspace)
    if not home.is_dir():
        return dict(wanted)
    workspace.prepare()
    path = home / "weir-asset-keys.json"
    with locked(path.with_suffix(".lock")):
        claims = _Claims()
        with contextlib.suppress(FileNotFoundError, DamagedError):
            claims = _FORMAT.load(path.read_bytes(), path)
        before = dict(claims.owners)
        keys = _claim(claims.owners, home, workspace, wanted)
        if claims.owners != before:
            write_atomically(path, json.dumps(asdict(claims)))
    return keys


def _claim(
    owners: dict[str, str], home: Path, workspace: WorkspaceFolder, wanted: Mapping[str, Key]
) -> dict[str, Key]:
    folder = workspace.state_dir.resolve()
    # A workspace that is moved or copied with its own instance inside it is still the same owner.
    us = ".." if home.parent == folder else str(folder)
    alive = {owner for owner in set(owners.values()) if (home / owner).is_dir()}
    short = re.sub(r"\W", "_", workspace.root.name, flags=re.ASCII)
    keys = {}
    for name, key in wanted.items():
        choices = {"/".join(each): each for each in (key, [short, *key], [f"{short}_{digest(us)}", *key])}
        ours = [text for text in choices if owners.get(text) == us]
        chosen = next(iter(ours or [text for text in choices if owners.get(text) not in alive]))
        owners[chosen], keys[name] = us, choices[chosen]
    return keys
