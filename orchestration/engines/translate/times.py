"""Dates, times and intervals. Every moment is worked out in UTC, whatever the session's zone is."""

import re
from dataclasses import replace

from orchestration.engines.translate.casts import cast
from orchestration.engines.translate.target import current, own
from orchestration.engines.translate.values import (
    SqlValue,
    fill,
    filled,
    text_of,
    type_of,
)
from orchestration.engines.translation import Unsupported
from orchestration.sql import types

INTERVAL = "INTERVAL"
_SECOND = 1_000_000
_UNITS = {
    "year": ("month", 12),
    "quarter": ("month", 3),
    "month": ("month", 1),
    "week": ("day", 7),
    "day": ("day", 1),
    "hour": ("microsecond", 3600 * _SECOND),
    "minute": ("microsecond", 60 * _SECOND),
    "second": ("microsecond", _SECOND),
}
PARTS = {
    **{unit: f"{unit}(@0)" for unit in _UNITS},
    **dict.fromkeys(["dayofweek", "dow"], "(day_of_week(@0) % 7)"),
    **dict.fromkeys(["dayofyear", "doy"], "day_of_year(@0)"),
    "isodow": "day_of_week(@0)",
    "weekofyear": "week(@0)",
    "dayofmonth": "day(@0)",
}
_FORMATS = ("%Y", "%y", "%m", "%d", "%H", "%M", "%S", "%j")
_ZONE = "^(UTC$|[A-Za-z]+/)"
_MICROSECONDS = "cast(substr(cast(@0 as varchar), -6) as bigint)"


def moment(value: SqlValue) -> SqlValue:
    """Cast a date or a time to TIMESTAMP."""
    if value.kind not in ("date", "timestamp") and not value.constant:
        raise Unsupported(f"{value.type} as a time", "`cast` it to a date or a timestamp.")
    return cast(value, "TIMESTAMP")


def _unit(name: str) -> str:
    if (unit := name.lower().removesuffix("s")) not in _UNITS:
        raise Unsupported(f"the unit '{name}'", f"Use one of: {', '.join(_UNITS)}.", name)
    return unit


def interval(count: SqlValue, unit: str) -> SqlValue:
    if count.kind != "integer":
        raise Unsupported(
            "an interval that is not a whole number of one unit", "Write it as `interval 3 day`."
        )
    base, factor = _UNITS[_unit(unit)]
    whole = cast(count, "BIGINT").sql
    return SqlValue(whole if factor == 1 else f"({whole} * {factor})", INTERVAL, unit=base)


def arithmetic(operator: str, left: SqlValue, right: SqlValue) -> SqlValue:
    if operator in ("+", "*") and (left.kind == "integer" or (left.unit and right.kind != "integer")):
        left, right = right, left
    sign, is_time = "-" if operator == "-" else "", left.kind in ("date", "timestamp")
    if operator == "*" and left.unit and right.kind == "integer":
        return replace(left, sql=fill("(@0 * @1)", left, cast(right, "BIGINT")))
    if operator in ("+", "-") and left.type == "DATE" and right.kind == "integer":
        return filled("DATE", f"date_add('day', {sign}@1, @0)", left, cast(right, "BIGINT"))
    if operator in ("+", "-") and is_time and right.unit:
        moved = SqlValue(_moved(moment(left), f"({sign}{right.sql})", right.unit), "TIMESTAMP")
        return cast(moved, types.ZONED) if left.type == types.ZONED else moved
    if operator == "-" and left.type == right.type == "DATE":
        return filled("BIGINT", "date_diff('day', @1, @0)", left, right)
    if operator == "-" and is_time and right.kind in ("date", "timestamp"):
        seconds = "date_diff('second', date_trunc('second', @1), date_trunc('second', @0))"
        template = f"({seconds} * {_SECOND} + {_MICROSECONDS} - {_MICROSECONDS.replace('@0', '@1')})"
        template = own("microseconds between", template)
        return SqlValue(fill(template, moment(left), moment(right)), INTERVAL, unit="microsecond")
    raise Unsupported(f"{left.type} {operator} {right.type}", "`cast` them, or use `date_diff`.")


def _moved(start: SqlValue, count: str, unit: str) -> str:
    if template := own(f"add {unit}s", "" if unit == "microsecond" else f"date_add('{unit}', @1, @0)"):
        return fill(template, start, count)
    problem = f"fail('On {current().title}, a time moves by whole milliseconds only.')"
    return fill(
        "date_add('millisecond', @1, @0)", start, fill(f"if(@0 % 1000 <> 0, {problem}, @0 / 1000)", count)
    )


def difference(unit: SqlValue, start: SqlValue, end: SqlValue) -> SqlValue:
    """Translate `date_diff`, which in DuckDB counts the boundaries crossed, or for weeks each seven days."""
    name = _unit(text_of(unit, "a unit"))
    counted = "day" if name == "week" else name
    template = f"date_diff('{counted}', date_trunc('{counted}', @0), date_trunc('{counted}', @1))"
    return filled("BIGINT", f"({template} / 7)" if name == "week" else template, moment(start), moment(end))


def truncated(unit: SqlValue, time: SqlValue) -> SqlValue:
    start = filled("TIMESTAMP", f"date_trunc('{_unit(text_of(unit, 'a unit'))}', @0)", moment(time))
    return cast(start, type_of("date_trunc(@0, @1)", unit, time))


def part(name: str, time: SqlValue) -> SqlValue:
    if name.lower() not in PARTS:
        raise Unsupported(f"the part '{name}' of a time", f"Use one of: {', '.join(PARTS)}.", name)
    return filled("BIGINT", PARTS[name.lower()], moment(time))


def formatted(time: SqlValue, format_: SqlValue) -> SqlValue:
    text = text_of(format_, "a time format")
    if not set(re.findall(r"%.?", text, re.DOTALL)) <= set(_FORMATS):
        raise Unsupported(f"the time format '{text}'", f"Use only {', '.join(_FORMATS)}.", text)
    return current().time_text(moment(time), text)


def at_zone(time: SqlValue, zone: SqlValue) -> SqlValue:
    """Translate `at time zone`, for a city's zone only: the engines differ on abbreviations and offsets."""
    name = text_of(zone, "a zone") if zone.constant else None
    if time.type != types.ZONED and name != "UTC":
        fix = "Use `convert_timezone`: the engines differ on times around a change of the clocks."
        raise Unsupported("`at time zone` on a local time", fix, "zone")
    if time.type != types.ZONED:
        return cast(moment(time), types.ZONED)
    if name is not None and not re.match(_ZONE, name):
        raise Unsupported(f"the time zone '{name}'", "Write an area and a city, such as Europe/Paris.", name)
    problem = f"fail('On {current().title}, write the time zone ' || @0 || ' as an area and a city.')"
    checked = zone.sql if name else fill(f"if(not regexp_like(@0, '{_ZONE}'), {problem}, @0)", zone)
    return filled("TIMESTAMP", "cast(at_timezone(@0, @1) as timestamp(6))", time, checked)
