"""Chooses the columns by which the rows of two versions of a table are paired."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

from orchestration.runs.change_review.sides import Sides
from orchestration.runs.outline import Key
from orchestration.sql import type_names


@dataclass
class PairingKey:
    places: list[int]
    """Among the shared columns. A table of one row needs none."""
    source: str
    is_unique: bool = True


def choose_key(sides: Sides, known: Sequence[Key], period: str | None) -> PairingKey | None:
    """Take a tested or declared key, or else guess one."""
    places = {name.lower(): place for place, column in enumerate(sides.shared) for name in column.names}
    given: dict[tuple[int, ...], str] = {}
    for key in known:
        if all(name.lower() in places for name in key.columns):
            given.setdefault(tuple(places[name.lower()] for name in key.columns), key.source)
    # An edit may have changed one key's values, as it would a surrogate's, and left another alone.
    keys = sorted(given, key=lambda key: not set(key) <= set(sides.equal))
    if unique := next(filter(sides.is_unique, keys), None):
        return PairingKey(list(unique), given[unique])
    if keys:
        return PairingKey(list(keys[0]), given[keys[0]], is_unique=False)
    always = [places[period.lower()]] if period and period.lower() in places else []
    labels = [place for place in range(len(sides.shared)) if not _may_be_a_measure(sides, place)]
    for candidates in dict.fromkeys([tuple(n for n in labels if n in sides.equal), tuple(labels)]):
        if (guess := _fewest_leading(sides, always, [n for n in candidates if n not in always])) is not None:
            return PairingKey(guess, "guessed")
    return None


def _may_be_a_measure(sides: Sides, place: int) -> bool:
    """In a key, an integer that was edited would hide as rows removed and added."""
    column = sides.shared[place]
    was_edited = sides.have_as_many_rows and place not in sides.equal and not is_identifier(column.name)
    kind = type_names.kind(column.types[1])
    return kind == "number" or (kind == "integer" and was_edited)


def is_identifier(column: str) -> bool:
    """Whether a column is named like an id, or is landing's number of a row."""
    return bool(re.search(r"(?i)(^|_)(id|key|sk|pk|fk)$|^_row$", column))


def _fewest_leading(sides: Sides, always: list[int], others: list[int]) -> list[int] | None:
    """Find the shortest unique run of these columns. It must leave some column out, or no row could change."""
    keys = [sorted([*always, *others[:size]]) for size in range(len(others) + 1)]
    keys = [key for key in keys if len(key) < len(sides.shared)]
    for key in keys[:2]:
        if sides.is_unique(key):
            return key
    found = bisect_left(keys, True, lo=min(2, len(keys)), key=sides.is_unique)
    return keys[found] if found < len(keys) else None
