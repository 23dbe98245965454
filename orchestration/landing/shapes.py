"""The shapes that text takes (`1.234,5`, `14/07/2026`, `Jul 2026`), and which of them a column holds."""

from duckdb import DuckDBPyConnection

from orchestration.sql import literal

Shapes = dict[str, str]
"""Each shape found in a column, with one value of that shape. `stray` is `text` that is in the minority."""

MONTH_NAME = (
    "(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
GAP = "[ '’\u00a0\u202f\u2009]"
CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?(?i:[ap]m))?"
ZONE = r" ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?)"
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
YEAR_FIRST = r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}"
YEAR_LAST = r"\d{1,2}[-/.]\d{1,2}[-/.]\d{4}"
SHORT_YEAR = r"\d{1,2}[-/.]\d{1,2}[-/.]\d\d"
DAY_NAME = rf"\d{{1,2}}\.?[- ]{MONTH_NAME},?[- ]\d{{4}}"
NAME_DAY = rf"{MONTH_NAME} \d{{1,2}},? \d{{4}}"
ISO_MONTH = r"\d{4}-(?:0[1-9]|1[0-2])"
ISO_DATE = r"\d{4}-\d\d-\d\d"
ISO_TIMESTAMP = rf"{ISO_DATE}(?:[ T]\d\d:\d\d:\d\d(?:\.\d+)?)?"
ISO_ZONED = rf"{ISO_DATE}[ T]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d(?::\d\d)?)"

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
    "iso+zone": ISO_ZONED,
    "boolean": "(?i:true|false)",
    "either_signed": _signed(rf"{_LEAD}\.\d{{3}}"),
    "either_comma": _signed(rf"{_LEAD},\d{{3}}"),
    "point": _marked(r"\.", ","),
    "comma": _marked(",", r"\."),
    "power": _signed(rf"{_WHOLE}[eE][-+]?\d{{1,2}}"),
    "spaced": _signed(rf"{_LEAD}(?:{GAP}\d{{3}})+|{INTEGER}"),
    "time": CLOCK,
}
_DATES = {
    "date": "|".join(
        [YEAR_FIRST, DAY_NAME, NAME_DAY, *(rf"0?{n}[-/.]0?{n}[-/.]\d{{4}}" for n in range(1, 13))]
    ),
    "day_first": rf"{_HIGH}[-/.]{_LOW}[-/.]\d{{4}}",
    "month_first": rf"{_LOW}[-/.]{_HIGH}[-/.]\d{{4}}",
    "either_first": rf"{_LOW}[-/.]{_LOW}[-/.]\d{{4}}",
    "short_year": SHORT_YEAR,
}
DATE_SHAPES = {"iso", "iso_date", "iso_timestamp", *_DATES}
NUMBER_SHAPES = {
    *("integer", "decimal", "point", "comma", "power", "spaced"),
    *("either_point", "either_signed", "either_comma"),
}


def matches(sql: str, pattern: str) -> str:
    return f"regexp_full_match({sql}, {literal(pattern)})"


def find_shapes(con: DuckDBPyConnection, relation: str, values: list[str]) -> list[Shapes]:
    """The shapes of each of `values`, in one pass. A date's shape may end in `+time` or `+zone`."""
    found: list[Shapes] = [{} for _ in values]
    if not values:
        return found
    cells = f"select unnest(range({len(values)})) as i, unnest([{', '.join(values)}]) as v from {relation}"
    simple = " ".join(f"when {matches('v', pattern)} then '{name}'" for name, pattern in _SIMPLE.items())
    dates = " ".join(
        f"when {matches('v', f'(?:{pattern})(?:,?[ T]{CLOCK}(?:{ZONE})?)?')} then '{name}'"
        for name, pattern in _DATES.items()
    )
    zoned = matches("v", f".*{CLOCK}{ZONE}")
    clock = f"case when {zoned} then '+zone' when v like '%:%' then '+time' else '' end"
    shape = f"case {simple} else coalesce(case {dates} end || {clock}, 'text') end"
    query = f"select i, {shape}, min(left(v, 60)), count(*) from ({cells}) where v is not null group by all"
    surplus = [0] * len(values)
    for index, name, example, count in con.execute(query).fetchall():
        found[index][name] = example
        surplus[index] += -count if name == "text" else count
    for index, held in enumerate(found):
        if "text" in held and surplus[index] > 0:
            held["stray"] = held["text"]
    return found
