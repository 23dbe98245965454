"""SQL that gives a column's values a type, and NULL for each value that does not fit it.

DuckDB's own casts are too willing: they round 1.5 to an integer, read 0x10 as 16 and 01/02/03 as the year 1.
"""

import re

from orchestration.core.periods import Grain
from orchestration.landing import moments, shapes
from orchestration.landing.digits import survives
from orchestration.landing.reading import Reading
from orchestration.landing.shapes import matches
from orchestration.landing.spec import TableSpec
from orchestration.sql import literal
from orchestration.sql.type_names import FLOATS, TEXT, ZONED, decimal_digits, family, is_integer

_INTEGERS = "U?(?:(?:TINY|SMALL|BIG|HUGE)INT|INTEGER)"
_PARSED_MEMBERS = (
    rf"{_INTEGERS}|FLOAT|DOUBLE|DECIMAL\(\d+,\d+\)|BOOLEAN|DATE|TIME(?:STAMP)?(?: WITH TIME ZONE)?"
)


def plain_pattern(reading: Reading, grain: Grain) -> str | None:
    """A pattern that all the values seen fit, and under which `converted` is right. None if there is none."""
    kind, seen = reading.own_type or "", set(reading.shapes)
    is_text_period = reading.is_period and family(kind) == "text"
    if is_text_period and grain == "month" and seen <= {"iso_month"}:
        return shapes.ISO_MONTH
    if is_integer(kind) and seen <= {"integer"}:
        return shapes.INTEGER
    if family(kind) == "number" and not is_integer(kind) and reading.mark == ".":
        return shapes.DECIMAL if seen <= shapes.PLAIN_NUMBER_SHAPES else None
    if kind == "DATE" and seen <= {"iso_date"}:
        return shapes.ISO_DATE
    if is_text_period or family(kind) == "date":
        if seen <= moments.ISO:
            return shapes.ISO_TIMESTAMP
        return (
            shapes.ISO_UTC
            if seen == {"utc+zone"}
            else shapes.ISO_ZONED
            if seen <= moments.ISO_ZONED
            else None
        )
    if kind == "TIME" and seen <= {"time"}:
        return r"(?:[01]?\d|2[0-3]):\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?(?i:[ap]m))?"
    return "(?i:true|false)" if kind == "BOOLEAN" and seen <= {"boolean"} else None


def converted(reading: Reading, target: str, spec: TableSpec) -> str:
    """Write an expression for the column as the type `target`, which is NULL where a value does not fit."""
    column, wanted = reading.column, family(target)
    if reading.is_period and wanted == "text":
        if plain_pattern(reading, spec.grain) == shapes.ISO_MONTH and reading.is_parsed:
            return reading.text
        return moments.period(moments.moment(reading, spec.zone, spec), spec)
    if reading.is_respelled:
        return f"coalesce({respelled(reading, spec)}, {reading.text})"
    if target == column.type:
        return column.sql
    if family(column.type) == "nested" and wanted in ("nested", "text"):
        return _nested(column.sql if column.type == "JSON" else f"to_json({column.sql})", target)
    if target == TEXT:
        return reading.text
    if wanted == "number":
        return _unchanged(reading, target, _number(reading, target, spec.grain))
    if wanted == "date":
        if target == ZONED and set(reading.shapes) <= moments.ISO_ZONED and reading.shapes:
            return f"try_cast({reading.text} as {target})"
        if target == "DATE" and set(reading.shapes) == {"iso_date"}:
            return f"try_cast({reading.text} as date)"
        zone = spec.zone if target == "DATE" or reading.drops_offset else "UTC"
        moment = moments.moment(reading, zone, spec)
        if target == ZONED:
            return f"timezone('UTC', try_cast({moment} as timestamp))"
        return f"try_cast({moment} as {target})"
    if wanted == "time":
        return f"try_cast({moments.clock(reading.text)} as time)"
    if wanted == "nested":
        return _nested(f"try_cast({reading.text} as json)", target)
    return f"try_cast({reading.text} as {target})"


def respelled(reading: Reading, spec: TableSpec) -> str:
    """Write each value of the expected family as SQL reads it, with all its digits and its offset. Others are NULL."""
    if reading.expected_family == "number":
        return plain_number(reading)
    if reading.expected_family == "date":
        return moments.iso_text(reading, spec)
    if reading.expected_family == "time":
        return f"cast(try_cast({moments.clock(reading.text)} as time) as varchar)"
    return reading.text


def misleads(reading: Reading, spec: TableSpec) -> str | None:
    """Write a test for a respelled column's values that do not fit, and that a transform would convert anyway."""
    text, good = reading.text, respelled(reading, spec)
    if reading.expected_family == "date":
        is_no_year = f"not regexp_matches({text}, '^\\s*\\d{{4}}')"
        return f"case when {is_no_year} and try_cast({text} as date) is not null then {good} is null else false end"
    if reading.expected_family != "number" or reading.expected is None:
        return None
    test = f"{good} is null and isfinite(try_cast({text} as double))"
    if is_integer(reading.expected.type or ""):
        test += f" or (not {_is_whole(good)} and try_cast({good} as double) % 1 = 0)"
    return f"coalesce({test}, false)"


def plain_number(reading: Reading) -> str:
    """Write the column's numbers as text with a point and no other punctuation. Other values are NULL."""
    seen = set(reading.shapes)
    if seen and seen <= shapes.PLAIN_NUMBER_SHAPES and reading.mark == ".":
        return reading.text
    plain = number_text(reading.text, reading.mark)
    is_real = reading.column.is_real
    return f"case when {is_real} then {reading.text} else {plain} end" if is_real else plain


def number_text(text: str, mark: str) -> str:
    """Write text that has this decimal mark as a plain number, or NULL if it is no number."""
    text = f"trim({text})"
    noise = f"{shapes.GAP}|[()]|^[-+−]|-$|{',' if mark == '.' else '[.]'}"
    digits = f"replace(regexp_replace({text}, {literal(noise)}, '', 'g'), ',', '.')"
    sign = f"case when regexp_matches({text}, '^[-−(]|-$') then '-' else '' end"
    return f"case when {matches(text, shapes.readable_number(mark))} then {sign} || {digits} end"


def _nested(document: str, target: str) -> str:
    """Convert JSON. A cast alone would round a fraction to an integer, and make NULL of a member that does not fit."""

    def with_members(kinds: str, instead: str) -> str:
        return re.sub(rf"\b(?:{kinds})(?=[,)\[])", instead, target)

    def nulls(sql: str) -> str:
        return f"len(string_split(cast(to_json({sql}) as varchar), 'null'))"

    value, tests = f"try_cast({document} as {target})", []
    if (texts := with_members(_PARSED_MEMBERS, TEXT)) != target:
        tests.append(f"{nulls(value)} <= {nulls(f'try_cast({document} as {texts})')}")
    if (wide := with_members(_INTEGERS, "DOUBLE")) != target:
        tests.append(f"cast({value} as {wide}) is not distinct from try_cast({document} as {wide})")
    return f"case when {' and '.join(tests)} then {value} end" if tests else value


def _is_whole(plain: str) -> str:
    by_digits = f"not regexp_matches({plain}, '\\.\\d*[1-9]')"
    return f"(case when contains(lower({plain}), 'e') then try_cast({plain} as double) % 1 = 0 else {by_digits} end)"


def _number(reading: Reading, target: str, grain: Grain) -> str:
    column = reading.column
    if family(column.type) == "number":
        # A float's own digits are the shortest that give it back. A direct cast would add others.
        is_from_text = column.type in FLOATS and decimal_digits(target)
        value = f"try_cast({reading.text if is_from_text else column.sql} as {target})"
        return f"case when {value} = {column.sql} then {value} end" if is_integer(target) else value
    if plain_pattern(reading, grain):
        return f"try_cast({reading.text} as {target})"
    plain = plain_number(reading)
    value = f"try_cast({plain} as {target})"
    if is_integer(target):
        return f"case when {_is_whole(plain)} then {value} end"
    return f"case when isfinite({value}) then {value} end" if target in FLOATS else value


def _unchanged(reading: Reading, target: str, value: str) -> str:
    """Refuse a number that would be rounded by the type which other files gave its undeclared column."""
    own = reading.own_type
    if reading.declared or own is None or (own in FLOATS) == (target in FLOATS):
        return value
    if target in FLOATS:
        return value if reading.is_parsed else f"case when {survives(reading.text)} then {value} end"
    text = plain_number(reading) if reading.is_parsed else reading.text
    return f"case when cast(cast({value} as varchar) as double) = try_cast({text} as double) then {value} end"
