"""SQL that reads dates and times from text, in the forms that `shapes` knows. What is none gives NULL."""

import re

from orchestration.landing import shapes
from orchestration.landing.reading import Reading
from orchestration.landing.shapes import matches
from orchestration.landing.spec import TableSpec
from orchestration.sql import literal
from orchestration.sql.type_names import ZONED, family

ISO, ISO_ZONED = {"iso_date", "iso_timestamp"}, {"iso+zone", "utc+zone"}
_MONTHS = "['jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec']"
_PARTS = literal(f"^(.*?)(?:,?[ T]({shapes.CLOCK})({shapes.ZONE})?)?$")


def moment(reading: Reading, zone: str | None, spec: TableSpec) -> str:
    """Write the column as timestamps. One with an offset is told in `zone`, or as written if that is None."""
    column, seen = reading.column, set(reading.shapes)
    if family(column.type) == "date":
        return _in_zone(column.sql, zone or column.zone or "UTC") if column.type == ZONED else column.sql
    if seen <= ISO:
        return f"try_cast({reading.text} as timestamp)"
    if seen <= ISO_ZONED and zone:
        return _in_zone(f"try_cast({reading.text} as timestamptz)", zone)
    if seen <= ISO_ZONED:
        return f"try_cast(regexp_replace({reading.text}, '{shapes.ZONE}$', '') as timestamp)"
    written, offset = _as_written(reading, spec)
    if zone is None or offset is None:
        return written
    hours, minutes = (
        f"coalesce(try_cast(regexp_extract({offset}, '(\\d\\d):?(\\d\\d)?', {group}) as integer), 0)"
        for group in (1, 2)
    )
    sign = f"case when contains({offset}, '-') then -1 else 1 end"
    utc = f"({written} - to_minutes(({hours} * 60 + {minutes}) * {sign}))"
    if zone == "UTC":
        return utc
    there = _in_zone(f"timezone('UTC', {utc})", zone)
    return f"case when {offset} = '' then {written} else {there} end"


def period(timestamp: str, spec: TableSpec) -> str:
    return f"strftime({timestamp}, '{'%Y-%m' if spec.grain == 'month' else '%Y-%m-%d'}')"


def iso_text(reading: Reading, spec: TableSpec) -> str:
    """Write the column in ISO 8601, with the time and the offset of each value that has them."""
    if set(reading.shapes) <= ISO | ISO_ZONED:
        return reading.text
    written, offset = _as_written(reading, spec)
    text = f"cast(cast({written} as date) as varchar)"
    if offset:
        suffix = f"regexp_replace(trim({offset}), 'UTC|GMT', 'Z')"
        full = f"replace(cast({written} as varchar), ' ', 'T') || {suffix}"
        text = f"case when contains({reading.text}, ':') then {full} else {text} end"
    is_iso = matches(reading.text, f"{shapes.ISO_TIMESTAMP}|{shapes.ISO_ZONED}")
    return f"case when {is_iso} then {reading.text} else {text} end"


def clock(text: str) -> str:
    """A time of day on the 24-hour clock, from text that may end in am or pm."""
    half = f"upper(replace({text}, ' ', ''))"
    twelve = f"strftime(try_strptime({half}, ['%I:%M%p', '%I:%M:%S%p', '%I:%M:%S.%f%p']), '%H:%M:%S.%f')"
    other = f"when {matches(text, shapes.CLOCK)} then replace({text}, ',', '.')"
    return f"case when {text} ilike '%m' then {twelve} {other} end"


def _in_zone(instant: str, zone: str) -> str:
    # Trino takes a bare offset for a zone, which DuckDB knows as GMT+02:00.
    return f"timezone({literal(re.sub(r'^(?=[-+])', 'GMT', zone))}, {instant})"


def _as_written(reading: Reading, spec: TableSpec) -> tuple[str, str | None]:
    """The timestamp without its offset, and the offset's text. That is None in a column without times."""
    text, months = f"trim({reading.text})", reading.is_period and spec.grain == "month"
    if shapes.has_weekdays(reading.shapes):
        text = f"regexp_replace({text}, {literal('^' + shapes.WEEKDAY)}, '')"
    if not any(shape == "iso_timestamp" or "+" in shape for shape in reading.shapes):
        return f"cast({_day(text, reading.order, months)} as timestamp)", None
    day, time, offset = (f"regexp_extract({text}, {_PARTS}, {group})" for group in (1, 2, 3))
    time = f"case when {time} = '' then time '00:00' else try_cast({clock(time)} as time) end"
    return f"({_day(day, reading.order, months)} + {time})", offset


def _day(text: str, order: str | None, months: bool) -> str:
    """A date. With `months`, a month alone stands for its first day."""

    def in_full(year: str) -> str:
        return f"year(try_strptime({year}, '%y'))"

    first, second, third = (f"regexp_extract_all({text}, '\\d+')[{index}]" for index in (1, 2, 3))
    named = f"list_position({_MONTHS}, lower(regexp_extract({text}, '[A-Za-z]{{3}}')))"
    day, month = (second, first) if order == "mdy" else (first, second)
    short, other = (first, second) if order == "ymd" else (second, first)
    forms = {
        shapes.YEAR_FIRST: (first, second, third),
        shapes.YEAR_LAST: (third, month, day),
        f"{shapes.DAY_NAME}|{shapes.NAME_DAY}": (second, named, first),
        shapes.YEAR_NAME: (first, named, second),
        shapes.DAY_NAME_SHORT: (in_full(short), named, other),
        shapes.NAME_DAY_SHORT: (in_full(second), named, first),
        r"(?:19|20)\d{6}": (f"{text}[1:4]", f"{text}[5:6]", f"{text}[7:8]"),
    }
    if order:
        year, *rest = (first, second, third) if order == "ymd" else (third, month, day)
        forms[shapes.SHORT_YEAR] = (in_full(year), rest[0], rest[1])
    if months:
        forms[r"\d{4}(?:[-/ ]|\. ?|-?M)\d{1,2}\.?"] = (first, second, "1")
        forms[r"\d{1,2}[-/.]\d{4}"] = (second, first, "1")
        forms[rf"{shapes.MONTH_NAME},?[-/ ]?\d{{4}}|\d{{4}}[-/ ]{shapes.MONTH_NAME}"] = (first, named, "1")
        forms[shapes.MONTH_SHORT] = (in_full(first), named, "1")
        forms[r"(?:19|20)\d{4}"] = (f"{text}[1:4]", f"{text}[5:6]", "1")
    cases = " ".join(
        f"when {matches(text, form)} then {y} || '-' || {m} || '-' || {d}"
        for form, (y, m, d) in forms.items()
    )
    return f"try_cast(case {cases} end as date)"
