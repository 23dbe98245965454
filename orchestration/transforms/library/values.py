"""Helpers for patterns that put values from a spec into SQL."""

import re
from collections.abc import Iterable

from sqlglot import exp

from orchestration.errors import did_you_mean
from orchestration.sql import types
from orchestration.sql.trees import Expr, constant
from orchestration.sql.type_names import common
from orchestration.transforms.library.step import Step

_UNITS = {
    "second": ("s", "sec", "secs"),
    "minute": ("m", "min", "mins"),
    "hour": ("h", "hr", "hrs"),
    "day": ("d",),
    "week": ("w", "wk"),
    "month": ("mo", "mon"),
    "quarter": ("q",),
    "year": ("y", "yr"),
}
_SPELLINGS = {word: unit for unit, short in _UNITS.items() for word in (unit, f"{unit}s", *short)}
_PLAINER = {"HUGEINT": "BIGINT", types.ZONED: "TIMESTAMP", "JSON": types.TEXT}


def time_unit(step: Step, text: str) -> str:
    if text.lower() not in _SPELLINGS or text == "M":
        units = [f"{unit}s" for unit in _UNITS]
        raise step.error(
            f"Unknown unit '{text}'. It is one of: {', '.join(units)}.", did_you_mean(text, units), text
        )
    return _SPELLINGS[text.lower()]


def duration(step: Step, text: str) -> tuple[int, str]:
    """`12h` as `(12, "hour")`. Weeks come as days, and quarters and years as months."""
    found = re.fullmatch(r"\s*([0-9]{1,6})\s*([A-Za-z]+)\s*", text)
    if not found or int(found[1]) == 0 or found[2] == "M" or found[2].lower() not in _SPELLINGS:
        raise step.error(
            f"Unknown interval '{text}'.",
            "Write a count and a unit, as 30s, 15m, 12h, 1d, 1w, 1mo or 1y.",
            text,
        )
    unit = _SPELLINGS[found[2].lower()]
    factor, unit = {"week": (7, "day"), "quarter": (3, "month"), "year": (12, "month")}.get(unit, (1, unit))
    return int(found[1]) * factor, unit


def interval(count: int, unit: str) -> Expr:
    return exp.Interval(this=exp.Literal.string(count), unit=exp.var(unit.upper()))


def common_type(values: Iterable[object], *columns: str) -> str:
    """The type that holds these values from a spec and the values of columns of these types."""
    own = {bool: "BOOLEAN", int: "BIGINT", float: "DOUBLE"}
    of_values = {own.get(type(value), types.TEXT) for value in values if value is not None}
    of_columns = set(columns) - {'"NULL"'}
    every = of_values | of_columns
    if len(of_columns) == 1 and of_values <= {"BIGINT"} and types.is_numeric(columns[0]):
        return columns[0] if not of_values or types.kind(columns[0]) == "number" else "BIGINT"
    if len(every) == 1:
        return every.pop()
    # A pattern computes with the plainest type of each family.
    wide = common(every)
    return "DOUBLE" if types.kind(wide) == "number" else _PLAINER.get(wide, wide)


def typed_value(step: Step, value: object, type_: str) -> Expr:
    """A value from a spec as a result of the type `type_`."""
    node = step.literal(value, type_)
    return types.cast(node, type_) if type_ == "DOUBLE" and value is not None else node


def with_default(step: Step, node: Expr, type_: str, default: object) -> Expr:
    """`node`, or `default` where it is NULL. The default must fit the type."""
    if default is None:
        return node
    fallback = constant(default) if type_ == '"NULL"' else step.literal(default, type_)
    return exp.Coalesce(this=node.copy(), expressions=[fallback])
