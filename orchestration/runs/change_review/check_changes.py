"""Compares the checks of two generations, and says which were removed or loosened."""

import json
import re
from typing import Any

from orchestration.lineage.classification import LEVELS, PUBLIC
from orchestration.runs.change_review.results import CheckChange
from orchestration.runs.change_review.version import ProjectVersion
from orchestration.runs.outline import CheckOutline

LOOSENED, CHANGED, TIGHTENED = "loosened", "changed", "tightened"
_ORDER = ("removed", LOOSENED, CHANGED, TIGHTENED, "added")
_UPPER_LIMITS = ("max_value", "tolerance", "skip_first", "interval")
_LOWER_LIMITS = ("min_value", "rows", "at_least")
_LONGER_IS_LOOSER = ("values", "value_set", "combination_of_columns", "column_list")
_EXEMPTIONS = ("where", "row_condition", "limit", "skip_when_empty")
_FAILS_ABOVE = re.compile(r"\s*(>=|>|!=(?=\s*0\s*$)|<>(?=\s*0\s*$))\s*(\d+)\s*")


def compare_checks(before: ProjectVersion, after: ProjectVersion) -> list[CheckChange]:
    """List the checks that differ, the weakened first. Those of a table that came or went are left out."""
    has_outlines = bool(before.outline.models and after.outline.models)
    shared = before.tables.keys() & after.tables.keys()
    old, new = (
        {key: check for key, check in _checks(side, has_outlines).items() if check.model in shared}
        for side in (before, after)
    )
    pairs = [(old.pop(key), new.pop(key)) for key in list(old) if key in new]
    # dbt makes a test's name of its arguments, so one whose arguments change has a new name.
    for key, was in list(old.items()):
        if (other := next((k for k, now in new.items() if _is_same_test(was, now)), None)) is not None:
            pairs.append((old.pop(key), new.pop(other)))
    found = [change for was, now in pairs if (change := _compared(was, now))]
    found += [CheckChange(check.name, check.model, "removed") for check in old.values()]
    found += [CheckChange(check.name, check.model, "added") for check in new.values()]
    found += _declassified(before, after, shared)
    return sorted(found, key=lambda change: _ORDER.index(change.change))


def _checks(side: ProjectVersion, has_outline: bool) -> dict[tuple[str, str], CheckOutline]:
    """A check that the outline lacks, such as an input check, is known by its result."""
    results = [
        # The severity of one of weir's own rules follows from what it finds.
        CheckOutline(
            c.name,
            c.model,
            severity="error" if c.kind == "rule" else c.severity,
            settings={"threshold": c.threshold},
        )
        for c in side.ledger.checks
        if not (has_outline and c.kind == "output" and c.version)
    ]
    return {(c.model, c.name): c for c in (*results, *(side.outline.checks if has_outline else ()))}


def _is_same_test(was: CheckOutline, now: CheckOutline) -> bool:
    if (was.model, was.kind, was.test) != (now.model, now.kind, now.test):
        return False
    if was.test is None:
        return bool(was.rule) and was.rule == now.rule
    return was.columns == now.columns or ("columns" in was.settings and was.columns[:1] == now.columns[:1])


def _compared(was: CheckOutline, now: CheckOutline) -> CheckChange | None:
    old, new = (check.settings | {"severity": check.severity} for check in (was, now))
    names = [name for name in old | new if old.get(name) != new.get(name)]
    if now.kind == "unit":
        # Its rule also covers the model that it tests, so it is compared by a hash of its rows alone.
        return CheckChange(now.name, now.model, CHANGED, ["its rows changed"]) if names else None
    if not names:
        return (
            CheckChange(now.name, now.model, CHANGED, ["its SQL changed"]) if was.rule != now.rule else None
        )
    directions = {direction(name, old.get(name), new.get(name), now.test) for name in names}
    details = [f"{name}: {_change_of(old.get(name), new.get(name))}" for name in names]
    return CheckChange(now.name, now.model, min(directions, key=_ORDER.index), details)


def _change_of(old: Any, new: Any) -> str:
    if isinstance(old, list) and isinstance(new, list):
        parts = {"gains": [v for v in new if v not in old], "loses": [v for v in old if v not in new]}
        if found := [f"{verb} {', '.join(map(_shown, values))}" for verb, values in parts.items() if values]:
            return "; ".join(found)
    return f"{_shown(old)} -> {_shown(new)}"


def _shown(value: Any) -> str:
    return (
        "not set"
        if value is None
        else value
        if isinstance(value, str)
        else json.dumps(value, ensure_ascii=False)
    )


def direction(name: str, old: Any, new: Any, test: str | None) -> str:
    """Say whether a setting's new value lets through something that its old one did not."""
    is_looser: bool | None = None
    if name == "severity":
        is_looser = new == "warn"
    elif name in ("warn_if", "error_if"):
        was, now = (_most_allowed(value or "!= 0") for value in (old, new))
        is_looser = None if was is None or now is None or was == now else now > was
    elif name in _EXEMPTIONS and None in (old, new):
        is_looser = old is None
    elif name in (*_UPPER_LIMITS, *_LOWER_LIMITS) and _is_number(old) and _is_number(new):
        is_looser = (new > old) == (name in _UPPER_LIMITS)
    elif name in ("max_value", "min_value") and None in (old, new):
        is_looser = new is None
    elif isinstance(old, list) and isinstance(new, list):
        gained, lost = any(v not in old for v in new), any(v not in new for v in old)
        if test and "not_" in test:
            gained, lost = lost, gained
        if (name in _LONGER_IS_LOOSER or test == "key_unique") and (gained or lost):
            is_looser = gained
    return CHANGED if is_looser is None else LOOSENED if is_looser else TIGHTENED


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _most_allowed(condition: str) -> int | None:
    """Read how many failing rows a `warn_if` or `error_if` lets pass."""
    found = _FAILS_ABOVE.fullmatch(str(condition))
    return int(found[2]) - (found[1] == ">=") if found else None


def _declassified(before: ProjectVersion, after: ProjectVersion, shared: set[str]) -> list[CheckChange]:
    """A lower classification lifts the masking of a column, and the release gate's hold on it."""
    found = []
    for name in sorted(shared):
        if before.graph.document["tables"].get(name, {}).get("classes") and name in after.graph:
            now = after.graph.table(name)
            lowered = [
                f"{column}: {level} -> {now.classes.get(column, PUBLIC)}"
                for column, level in before.graph.table(name).classes.items()
                if column in now.columns
                and LEVELS.index(now.classes.get(column, PUBLIC)) < LEVELS.index(level)
            ]
            found += [CheckChange("classification", name, LOOSENED, lowered)] if lowered else []
    return found
