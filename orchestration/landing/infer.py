"""The types of a file's undeclared columns. None is given a type that would change one of its values."""

from collections.abc import Callable
from typing import TypeVar

from duckdb import DuckDBPyConnection

from orchestration.landing.conventions import settle_conventions
from orchestration.landing.convert import plain_number
from orchestration.landing.digits import SAFE_LENGTH, Digits, find_digits, find_merging
from orchestration.landing.notes import UNCERTAIN_READING, Note
from orchestration.landing.reading import Reading
from orchestration.landing.shapes import (
    DATE_SHAPES,
    NUMBER_SHAPES,
    PLAIN_NUMBER_SHAPES,
    SHORT_YEAR_SHAPES,
    bases,
    cells_of,
    find_shapes,
    has_weekdays,
    stray,
)
from orchestration.landing.spec import TableSpec
from orchestration.sql.type_names import FLOATS, TEXT, ZONED, decimal_digits, family, is_integer

_ORDERED = {"day_first", "month_first", "either_first", *SHORT_YEAR_SHAPES}
_DECLARE = "; declare its type to be sure"
_Answer = TypeVar("_Answer")


class Values:
    """The rows by which a file is judged."""

    def __init__(self, con: DuckDBPyConnection, relation: str) -> None:
        self.con, self.relation = con, relation

    def ask(
        self, question: Callable[[DuckDBPyConnection, str], dict[int, _Answer]], values: list[str]
    ) -> dict[int, _Answer]:
        """Put a question about some expressions, in one pass. The answers are by index in `values`."""
        return question(self.con, cells_of(self.relation, values)) if values else {}


def settle(rows: Values, readings: list[Reading], separator: str | None, spec: TableSpec) -> list[Note]:
    """Fill in each reading from the rows, and return what was guessed."""
    parsed = [reading for reading in readings if reading.is_parsed]
    for index, found in rows.ask(find_shapes, [reading.marked_text for reading in parsed]).items():
        parsed[index].shapes = dict(found)
    for reading in readings:
        reading.own_type = reading.declared or _infer(reading, spec)
        _meet_expectation(reading)
    notes = settle_conventions(readings, separator, spec)
    guessed = [r for r in parsed if r.declared is None and not r.is_period and not r.is_respelled]
    notes += _keep_digits(rows, [r for r in guessed if r.read_as == "number"], spec)
    notes += [note for reading in guessed if (note := _unformatted(reading, spec))]
    return notes + [Note(said) for reading in guessed if (said := _guess(reading, separator, spec))]


def _infer(reading: Reading, spec: TableSpec) -> str | None:
    column = reading.column
    if not reading.is_parsed:
        return column.type
    shapes = set(reading.shapes)
    if not shapes:
        return None
    if (column.stored and not column.dates_are_text) or has_weekdays(reading.shapes):
        return TEXT
    if _keeps_its_format(reading, spec):
        shapes.remove("text")
    if bases(shapes) <= DATE_SHAPES - (set() if spec.date_order else SHORT_YEAR_SHAPES):
        if any(shape.endswith("+zone") for shape in shapes):
            return ZONED
        return "TIMESTAMP" if any(s == "iso_timestamp" or s.endswith("+time") for s in shapes) else "DATE"
    if reading.is_period or column.stored == TEXT:
        return TEXT
    if column.stored:
        return "HUGEINT" if "long" in shapes and shapes <= {"long", "integer"} else column.stored
    if shapes <= {"integer", "spaced"} and "integer" in shapes:
        return "BIGINT"
    # Only groups such as 555 123 456 could as well be telephone numbers.
    if shapes <= NUMBER_SHAPES and shapes != {"spaced"} and not _has_codes(reading):
        return "DOUBLE"
    return "BOOLEAN" if shapes == {"boolean"} else "TIME" if shapes == {"time"} else TEXT


def _keeps_its_format(reading: Reading, spec: TableSpec) -> bool:
    """Whether stray words cost only their own rows: as text, SQL would later read 1.250 without the setting."""
    if reading.expected_family or not stray(reading.shapes):
        return False
    shapes = bases(reading.shapes) - {"text"}
    if shapes <= NUMBER_SHAPES:
        is_set = spec.decimal == "," and not shapes.isdisjoint({"comma", "either_comma", "either_point"})
        return is_set or (spec.decimal is None and shapes >= {"comma", "either_point"})
    return bool(spec.date_order and shapes & _ORDERED)


def _has_codes(reading: Reading) -> bool:
    """Whether 12E3 stands where no other value shows that the column holds fractions or powers."""
    shapes = reading.shapes.keys()
    return "bare_power" in shapes and shapes <= {"bare_power", "integer"} and not reading.expected_family


def _meet_expectation(reading: Reading) -> None:
    """Hand a transform the column in a form from which its own conversion gives the value as written."""
    expected, own = reading.expected, reading.own_type
    if expected is None or expected.type is None or own is None or reading.declared:
        return
    if family(own) == "nested":
        if expected.wants_json:
            reading.own_type = "JSON"
    elif not reading.is_parsed and own in FLOATS:
        reading.own_type = TEXT if expected.is_direct and decimal_digits(expected.type) else own
    elif reading.column.zone and expected.type == "DATE":
        reading.own_type, reading.drops_offset = "TIMESTAMP", True
    elif reading.is_parsed and reading.expected_family in ("number", "date", "time", "interval"):
        if own == TEXT or (expected.is_direct and own != expected.type and not is_integer(own)):
            reading.own_type, reading.is_respelled = TEXT, True
        elif (own, expected.type) == (ZONED, "DATE") and set(reading.shapes) != {"utc+zone"}:
            reading.own_type, reading.drops_offset = "TIMESTAMP", True


def _keep_digits(rows: Values, numbers: list[Reading], spec: TableSpec) -> list[Note]:
    """Give another type to each column of numbers that a DOUBLE would round or merge."""
    numbers = [
        r
        for r in numbers
        if r.own_type == "DOUBLE" or any(s.longest > SAFE_LENGTH for s in r.shapes.values())
    ]
    found = rows.ask(find_digits, [plain_number(reading) for reading in numbers])
    notes, codes = [], []
    for index, reading in enumerate(numbers):
        reading.digits = digits = found.get(index, Digits())
        if reading.own_type == "DOUBLE" and not digits.fits_double:
            reading.own_type = digits.exact_type or TEXT
        if digits.exact_type is None and reading.own_type in (TEXT, "HUGEINT"):
            reading.own_type = TEXT
            notes.append(Note(f"column '{reading.name}' is read as text, as no number type holds its digits"))
        elif digits.may_merge and not (reading.column.has_fractions or reading.expected_family):
            codes.append(reading)
    for index, pair in sorted(rows.ask(find_merging, [plain_number(reading) for reading in codes]).items()):
        reading = codes[index]
        reading.own_type = TEXT
        both = " and ".join(spec.shown(value, reading.name) for value in pair)
        notes.append(Note(f"column '{reading.name}' is read as text because it has both {both}{_DECLARE}"))
    return notes


def _unformatted(reading: Reading, spec: TableSpec) -> Note | None:
    """Warn of a column of text in which SQL would later read 1.250 against the `decimal` setting."""
    if reading.own_type != TEXT or spec.decimal != "," or reading.column.stored:
        return None
    if not (seen := reading.shapes.get("either_point")):
        return None
    said = (
        f"column '{reading.name}' is read as text, so decimal does not apply to "
        f"{spec.shown(seen.example, reading.name)} in it{_DECLARE}"
    )
    return Note(said, check=UNCERTAIN_READING)


def _guess(reading: Reading, separator: str | None, spec: TableSpec) -> str | None:
    """Say why an undeclared column has its type, where a reader of the file might expect another."""
    shapes, column = reading.shapes, f"column '{reading.name}'"
    if reading.drops_offset:
        return f"{column} is to be a date, so the steps before that see its times without their offsets"
    if reading.own_type == TEXT:
        reason = shapes["bare_power"].example if _has_codes(reading) else stray(shapes)
        return reason and f"{column} is read as text because of {spec.shown(reason, reading.name)}{_DECLARE}"
    if "text" in shapes:
        word = spec.shown(shapes["text"].example, reading.name)
        return f"{column} is read as {reading.own_type} despite {word}; list that in null_values if it means NULL"
    if reading.read_as != "number" or spec.decimal or reading.expected_family or separator == ";":
        return None
    # A list such as 101,102 looks just like a number, and so does the address 192.168.100.200.
    examples = (seen.example for shape, seen in sorted(shapes.items()) if shape not in PLAIN_NUMBER_SHAPES)
    value = next((value for value in examples if "," in value or value.count(".") > 1), None)
    if "bare_power" in shapes:  # or a code, such as 12E3
        value = shapes["bare_power"].example
    return value and f"{column} is read as numbers, such as {spec.shown(value, reading.name)}{_DECLARE}"
