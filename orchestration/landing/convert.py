"""SQL that gives a column's values a type, and NULL for each value that does not fit it.

DuckDB's own casts are too willing: they round 1.5 to an integer, read 0x10 as 16 and 01/02/03 as the year 1.
"""

from orchestration.core.periods import Grain
from orchestration.landing import shapes
from orchestration.landing.infer import Reading
from orchestration.landing.shapes import matches
from orchestration.sql import literal
from orchestration.sql.type_names import ZONED, family, is_integer

_ISO, _ISO_ZONED = {"iso_date", "iso_timestamp"}, {"iso+zone"}
_MONTHS = "['jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec']"


def plain_pattern(reading: Reading, grain: Grain) -> str | None:
    """A pattern that all the values seen fit, and under which `converted` is right. None if there is none."""
    kind, seen = reading.own_type or "", set(reading.shapes)
    is_text_period = reading.is_period and family(kind) == "text"
    if is_text_period and grain == "month" and seen <= {"iso_month"}:
        return shapes.ISO_MONTH
    if is_integer(kind) and seen <= {"integer"}:
        return shapes.INTEGER
    if family(kind) == "number" and not is_integer(kind) and reading.mark == ".":
        return shapes.DECIMAL if seen <= {"integer", "decimal", "either_point"} else None
    if kind == "DATE" and seen <= {"iso_date"}:
        return shapes.ISO_DATE
    if is_text_period or family(kind) == "date":
        return shapes.ISO_TIMESTAMP if seen <= _ISO else shapes.ISO_ZONED if seen == _ISO_ZONED else None
    if kind == "TIME" and seen <= {"time"}:
        return shapes.CLOCK
    return "(?i:true|false)" if kind == "BOOLEAN" and seen <= {"boolean"} else None


def converted(reading: Reading, target: str, grain: Grain) -> str:
    """Write an expression for the column as the type `target`, which is NULL where a value does not fit."""
    column, wanted = reading.column, family(target)
    if reading.is_period and wanted == "text":
        if plain_pattern(reading, grain) == shapes.ISO_MONTH and reading.is_parsed:
            return reading.text
        day = (
            _in_utc(column.sql, column.type) if not reading.is_parsed else _moment(reading, grain == "month")
        )
        return f"strftime({day}, '{'%Y-%m' if grain == 'month' else '%Y-%m-%d'}')"
    if target == column.type:
        return column.sql
    if family(column.type) == "nested" and wanted in ("nested", "text"):
        return f"try_cast(to_json({column.sql}) as {target})"
    if target == "VARCHAR":
        return reading.text
    if wanted == family(column.type) != "text":
        if wanted == "date":
            return _from_utc(_in_utc(column.sql, column.type), target)
        value = f"try_cast({column.sql} as {target})"
        return f"case when {value} = {column.sql} then {value} end" if is_integer(target) else value
    is_zoned = set(reading.shapes) == _ISO_ZONED
    if wanted in ("number", "date") and is_zoned == (target == ZONED) and plain_pattern(reading, grain):
        return f"try_cast({reading.text} as {target})"
    if wanted == "number":
        return _number(f"trim({reading.text})", reading.mark, target)
    if wanted == "date":
        return _from_utc(_moment(reading, reading.is_period and grain == "month"), target)
    if wanted == "time":
        return f"try_cast({_clock(reading.text)} as time)"
    if wanted == "nested":
        return f"try_cast(try_cast({reading.text} as json) as {target})"
    return f"try_cast({reading.text} as {target})"


def _in_utc(sql: str, kind: str) -> str:
    return f"timezone('UTC', {sql})" if kind == ZONED else sql


def _from_utc(sql: str, target: str) -> str:
    return (
        f"timezone('UTC', try_cast({sql} as timestamp))"
        if target == ZONED
        else f"try_cast({sql} as {target})"
    )


def _number(text: str, mark: str, target: str) -> str:
    noise = f"{shapes.GAP}|[()]|^[-+−]|-$|{',' if mark == '.' else '[.]'}"
    digits = f"replace(regexp_replace({text}, {literal(noise)}, '', 'g'), ',', '.')"
    plain = f"(case when regexp_matches({text}, '^[-−(]|-$') then '-' else '' end || {digits})"
    fits = matches(text, shapes.readable_number(mark))
    if is_integer(target):
        fits += f" and try_cast({plain} as double) % 1 = 0"
    elif target in ("FLOAT", "DOUBLE"):
        fits += f" and isfinite(try_cast({plain} as {target}))"
    return f"case when {fits} then try_cast({plain} as {target}) end"


def _clock(text: str) -> str:
    """A time of day on the 24-hour clock, from text that may end in am or pm."""
    half = f"upper(replace({text}, ' ', ''))"
    twelve = f"strftime(try_strptime({half}, ['%I:%M%p', '%I:%M:%S%p', '%I:%M:%S.%f%p']), '%H:%M:%S.%f')"
    other = f"when {matches(text, shapes.CLOCK)} then replace({text}, ',', '.')"
    return f"case when {text} ilike '%m' then {twelve} {other} end"


def _moment(reading: Reading, months: bool) -> str:
    """A timestamp in UTC. With `months`, a month alone stands for its first day."""
    if set(reading.shapes) <= _ISO:
        return f"try_cast({reading.text} as timestamp)"
    if set(reading.shapes) == _ISO_ZONED:
        return _in_utc(f"try_cast({reading.text} as timestamptz)", ZONED)
    text = f"trim({reading.text})"
    if not any(shape == "iso_timestamp" or "+" in shape for shape in reading.shapes):
        return f"cast({_day(text, reading.order, months)} as timestamp)"
    pattern = literal(f"^(.*?)(?:,?[ T]({shapes.CLOCK})({shapes.ZONE})?)?$")
    day, clock, zone = (f"regexp_extract({text}, {pattern}, {group})" for group in (1, 2, 3))
    time = f"case when {clock} = '' then time '00:00' else try_cast({_clock(clock)} as time) end"
    hours, minutes = (
        f"coalesce(try_cast(regexp_extract({zone}, '(\\d\\d):?(\\d\\d)?', {group}) as integer), 0)"
        for group in (1, 2)
    )
    offset = f"to_minutes(({hours} * 60 + {minutes}) * case when contains({zone}, '-') then -1 else 1 end)"
    return f"({_day(day, reading.order, months)} + {time} - {offset})"


def _day(text: str, order: str | None, months: bool) -> str:
    first, second, third = (f"regexp_extract_all({text}, '\\d+')[{index}]" for index in (1, 2, 3))
    named = f"list_position({_MONTHS}, lower(regexp_extract({text}, '[A-Za-z]{{3}}')))"
    day, month = (second, first) if order == "mdy" else (first, second)
    forms = {
        shapes.YEAR_FIRST: (first, second, third),
        shapes.YEAR_LAST: (third, month, day),
        f"{shapes.DAY_NAME}|{shapes.NAME_DAY}": (second, named, first),
        r"(?:19|20)\d{6}": (f"{text}[1:4]", f"{text}[5:6]", f"{text}[7:8]"),
    }
    if order:
        year, *rest = (first, second, third) if order == "ymd" else (third, month, day)
        forms[shapes.SHORT_YEAR] = (f"year(try_strptime({year}, '%y'))", rest[0], rest[1])
    if months:
        forms[r"\d{4}(?:[-/. ]|-?M)\d{1,2}"] = (first, second, "1")
        forms[r"\d{1,2}[-/.]\d{4}"] = (second, first, "1")
        forms[rf"{shapes.MONTH_NAME},?[-/ ]?\d{{4}}|\d{{4}}[-/ ]{shapes.MONTH_NAME}"] = (first, named, "1")
        forms[r"(?:19|20)\d{4}"] = (f"{text}[1:4]", f"{text}[5:6]", "1")
    cases = " ".join(
        f"when {matches(text, form)} then {y} || '-' || {m} || '-' || {d}"
        for form, (y, m, d) in forms.items()
    )
    return f"try_cast(case {cases} end as date)"
