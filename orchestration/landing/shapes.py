"""The shapes that text takes (`1.234,5`, `14/07/2026`, `Jul 2026`), and which of them a column holds."""

from collections.abc import Iterable
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from orchestration.landing.source import REAL
from orchestration.sql import literal


class Seen(NamedTuple):
    """A column's values of one shape."""

    example: str
    rows: int
    varies: bool
    longest: int


Shapes = dict[str, Seen]

MONTH_NAME = (
    "(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
WEEKDAY = r"(?i:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?)\.?,? "
GAP = "[ '’\u00a0\u202f\u2009]"
CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?(?i:[ap]m))?"
ZONE = r" ?(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)"
_LOW, _HIGH = "(?:0?[1-9]|1[0-2])", "(?:1[3-9]|2[0-9]|3[01])"
_WHOLE, _LEAD, _POWER = r"(?:0|[1-9]\d*)", r"[1-9]\d{0,2}", r"(?:[eE][-+]?\d+)?"


def _signed(number: str) -> str:
    return rf"[-+−]?(?:{number})|\((?:{number})\)|(?:{number})-"


def _marked(mark: str, group: str) -> str:
    """Numbers that show which mark is the decimal one."""
    grouped = rf"{_LEAD}(?:(?:{group}|{GAP})\d{{3}})+|[1-9]\d?(?:{group}\d\d)+{group}\d{{3}}"
    return _signed(rf"{_WHOLE}?{mark}\d+{_POWER}|(?:{grouped}){mark}\d+|{_LEAD}(?:{group}\d{{3}}){{2,}}")


def readable_number(mark: str) -> str:
    """Every number that can be read once the decimal mark is known."""
    point, group = (r"\.", ",") if mark == "." else (",", r"\.")
    whole = rf"\d+|{_LEAD}(?:(?:{group}|{GAP})\d{{3}})+|[1-9]\d?(?:{group}\d\d)+{group}\d{{3}}"
    return _signed(rf"(?:(?:{whole})(?:{point}\d*)?|{point}\d+){_POWER}")


INTEGER = r"-?(?:0|[1-9]\d{0,17})"
DECIMAL = rf"{INTEGER}(?:\.\d+)?"
_DASH, _NTH = r"(?:[-/]|\. ?)", r"\d{1,2}(?:\.|st|nd|rd|th)?"
YEAR_FIRST = rf"\d{{4}}{_DASH}\d{{1,2}}{_DASH}\d{{1,2}}\.?|\d{{4}}[年년] ?\d{{1,2}}[月월] ?\d{{1,2}}[日일]"
YEAR_LAST = rf"\d{{1,2}}{_DASH}\d{{1,2}}{_DASH}\d{{4}}\.?"
SHORT_YEAR = r"\d{1,2}[-/.]\d{1,2}[-/.]\d\d\.?"
_DAY_NAME, _NAME_DAY = rf"{_NTH}[-/ ]?{MONTH_NAME},?[-/ ]?", rf"{MONTH_NAME}[-/ ]{_NTH},?[-/ ]"
DAY_NAME, NAME_DAY = rf"{_DAY_NAME}\d{{4}}", rf"{_NAME_DAY}\d{{4}}"
DAY_NAME_SHORT, NAME_DAY_SHORT = rf"{_DAY_NAME}\d\d", rf"{_NAME_DAY}\d\d"
YEAR_NAME = rf"\d{{4}}[-/ ]{MONTH_NAME}[-/ ]\d{{1,2}}"
MONTH_SHORT = rf"{MONTH_NAME}[- ]\d\d"
ISO_MONTH = r"\d{4}-(?:0[1-9]|1[0-2])"
ISO_DATE = r"\d{4}-\d\d-\d\d"
ISO_TIMESTAMP = rf"{ISO_DATE}(?:[ T]\d\d:\d\d:\d\d(?:\.\d+)?)?"
ISO_UTC = rf"{ISO_DATE}[ T]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|\+00(?::00)?)"
ISO_ZONED = rf"{ISO_DATE}[ T]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d(?::\d\d)?)"
DURATION = (
    r"(?:-\d+|\d{3,}|2[5-9]|[3-9]\d):\d\d(?::\d\d(?:\.\d+)?)?|24:(?:\d[1-9]|[1-9]0)(?::\d\d(?:\.\d+)?)?"
)

# The first that matches is the value's shape.
_SIMPLE = {
    "integer": INTEGER,
    "long": r"-?[1-9]\d+",
    "code": r"[-+]?\d+|-?0\d+\.\d+",
    "either_point": rf"-?{_LEAD}\.\d{{3}}",
    "decimal": DECIMAL,
    "iso_month": ISO_MONTH,
    "iso_date": ISO_DATE,
    "iso_timestamp": ISO_TIMESTAMP,
    "utc+zone": ISO_UTC,
    "iso+zone": ISO_ZONED,
    "boolean": "(?i:true|false)",
    "either_signed": _signed(rf"{_LEAD}\.\d{{3}}"),
    "either_comma": _signed(rf"{_LEAD},\d{{3}}"),
    "point": _marked(r"\.", ","),
    "comma": _marked(",", r"\."),
    "padded_comma": _signed(r"0\d+,\d+"),
    "bare_power": rf"{_WHOLE}[eE]\d{{1,2}}",
    "power": _signed(rf"{_WHOLE}[eE][-+]?\d{{1,2}}"),
    "spaced": _signed(rf"{_LEAD}(?:{GAP}\d{{3}})+|{INTEGER}"),
    "duration": DURATION,
    "time": CLOCK,
    "month_short": MONTH_SHORT,
    "real": f"{REAL}.*",
}
_MAY_HAVE_A_SHAPE = rf"\d|^(?:{_SIMPLE['boolean']}$|{REAL})"
"""Most words fail this, which spares them all the other patterns."""
_SAME_TWICE = (rf"0?{n}{_DASH}0?{n}{_DASH}\d{{4}}\.?" for n in range(1, 13))
_DATES = {
    "date": "|".join([YEAR_FIRST, DAY_NAME, NAME_DAY, YEAR_NAME, *_SAME_TWICE]),
    "day_first": rf"{_HIGH}{_DASH}{_LOW}{_DASH}\d{{4}}\.?",
    "month_first": rf"{_LOW}{_DASH}{_HIGH}{_DASH}\d{{4}}\.?",
    "either_first": rf"{_LOW}{_DASH}{_LOW}{_DASH}\d{{4}}\.?",
    "short_year": SHORT_YEAR,
    "named_short_year": f"{DAY_NAME_SHORT}|{NAME_DAY_SHORT}",
}
ANY_DATE = rf"(?:{WEEKDAY})?(?:{'|'.join(_DATES.values())})(?:,?[ T]{CLOCK}(?:{ZONE})?)?"
DATE_SHAPES = {"iso", "utc", "iso_date", "iso_timestamp", *_DATES}
SHORT_YEAR_SHAPES = {"short_year", "named_short_year"}
PLAIN_NUMBER_SHAPES = {"integer", "decimal", "either_point"}
NUMBER_SHAPES = {
    *PLAIN_NUMBER_SHAPES,
    *("point", "comma", "power", "bare_power", "spaced", "real", "either_signed", "either_comma"),
}


def matches(sql: str, pattern: str) -> str:
    return f"regexp_full_match({sql}, {literal(pattern)})"


def cells_of(relation: str, values: list[str], first: str = "0") -> str:
    """Write a query of every value `v` that is not NULL. `i` is its expression's index, counted from `first`."""
    indexes = f"{first} + unnest(range({len(values)}))"
    cells = f"select {indexes} as i, unnest([{', '.join(values)}]) as v from {relation}"
    return f"select * from ({cells}) where v is not null"


def find_shapes(con: DuckDBPyConnection, cells: str) -> dict[int, Shapes]:
    """Find each column's shapes. A date's may go on with `+weekday`, and `+time` or `+zone`."""
    found: dict[int, Shapes] = {}
    simple = " ".join(f"when {matches('v', pattern)} then '{name}'" for name, pattern in _SIMPLE.items())
    dates = " ".join(
        f"when {matches('v', f'(?:{WEEKDAY})?(?:{pattern})(?:,?[ T]{CLOCK}(?:{ZONE})?)?')} then '{name}'"
        for name, pattern in _DATES.items()
    )
    zoned = matches("v", f".*{CLOCK}{ZONE}")
    clock = f"case when {zoned} then '+zone' when v like '%:%' then '+time' else '' end"
    weekday = f"case when {matches('v', WEEKDAY + '.*')} then '+weekday' else '' end"
    shape = f"case {simple} else coalesce(case {dates} end || {weekday} || {clock}, 'text') end"
    shape = f"case when regexp_matches(v, {literal(_MAY_HAVE_A_SHAPE)}) then {shape} else 'text' end"
    seen = "left(min(v), 60), count(*), left(min(v), 60) <> left(max(v), 60), max(strlen(v))"
    query = f"select i, {shape}, {seen} from ({cells}) group by all"
    for index, name, *about in con.execute(query).fetchall():
        found.setdefault(index, {})[name] = Seen(*about)
    return found


def bases(shapes: Iterable[str]) -> set[str]:
    """The shapes' names, without what follows a `+`."""
    return {shape.partition("+")[0] for shape in shapes}


def has_weekdays(shapes: Shapes) -> bool:
    return any("+weekday" in shape for shape in shapes)


def stray(shapes: Shapes) -> str | None:
    """Return a value of no known shape, if the column has some and they are not the majority."""
    text = shapes.get("text")
    return text.example if text and text.rows * 2 <= sum(seen.rows for seen in shapes.values()) else None
