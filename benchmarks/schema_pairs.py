"""Reads a folder of schema-matching pairs, laid out as Valentine's are, and scores matches against them.

A pair is a folder with `*source.*`, `*target.*` and `*mapping.json`, which is
`{"matches": [{"source_column": ..., "target_column": ...}]}`. The folder above it names its group.
"""

import json
from dataclasses import dataclass
from pathlib import Path

Match = tuple[str, str]
BANDS = (0.5, 0.7, 0.9, 1.01)
"""The bounds of confidence within which the right suggestions are counted."""


@dataclass(frozen=True)
class Pair:
    group: str
    name: str
    source: Path
    target: Path
    matches: frozenset[Match]


def pairs_in(folder: Path) -> list[Pair]:
    found = []
    for file in sorted(folder.rglob("*mapping.json")):
        source, target = (min(file.parent.glob(f"*{side}.*")).resolve() for side in ("source", "target"))
        listed = json.loads(file.read_bytes())["matches"]
        matches = frozenset((each["source_column"], each["target_column"]) for each in listed)
        found.append(Pair(file.parent.parent.name, file.parent.name, source, target, matches))
    if not found:
        raise SystemExit(f"There is no *mapping.json under {folder}.")
    return found


def f1(found: set[Match], right: frozenset[Match]) -> float:
    return 2 * len(found & right) / (len(found) + len(right)) if found or right else 1.0
