"""What a file's columns hold: their types, decimal mark and date order. What stays in doubt is refused."""

from dataclasses import dataclass, field

from orchestration.landing.shapes import DATE_SHAPES, NUMBER_SHAPES, Shapes
from orchestration.landing.source import Column, RawFile, SettingNeeded
from orchestration.landing.spec import TableSpec
from orchestration.sql.type_names import ZONED, family

_MARKS = {"decimal": ".", "point": ".", "comma": ","}
_ORDERS = {"day_first": "dmy", "month_first": "mdy"}
_DECIMAL = {"decimal": '"." or ","'}
_DATE_ORDER = {"date_order": "dmy, mdy or ymd"}


@dataclass
class Reading:
    """How to read one column of one file."""

    name: str
    column: Column
    declared: str | None
    is_period: bool
    shapes: Shapes = field(default_factory=dict)
    own_type: str | None = None
    """Declared, or else inferred from this file alone. None if the file has no value to tell by."""
    mark: str = "."
    order: str | None = None

    @property
    def text(self) -> str:
        return self.column.sql if self.column.type == "VARCHAR" else f"cast({self.column.sql} as varchar)"

    @property
    def is_present(self) -> bool:
        """A column with neither a header nor a value is only a stray separator."""
        return bool(self.column.header.strip() or self.own_type)

    @property
    def is_parsed(self) -> bool:
        """Whether the values have to be read from text, so that their shapes matter."""
        column, wanted = self.column, family(self.declared or self.column.type)
        if self.is_period:
            return family(column.type) != "date"
        if self.declared is None:
            return column.stored is None or (column.dates_are_text and column.type == "VARCHAR")
        return wanted in ("number", "date") and wanted != family(column.type)


def settle(readings: list[Reading], source: RawFile, spec: TableSpec) -> None:
    """Fill in each reading's type, mark and order from the shapes of the file's values."""
    for reading in readings:
        reading.own_type = reading.declared or _infer(reading, spec)
    numbers = [r for r in readings if family(r.own_type or "") == "number"]
    dates = [r for r in readings if r.is_period or family(r.own_type or "") == "date"]
    typed_by_hand = [r for r in numbers if not r.column.has_fractions]
    for reading in typed_by_hand:
        reading.mark = spec.decimal or _mark(reading, typed_by_hand, source)
    for reading in dates:
        reading.order = spec.date_order or _order(reading, dates)


def _infer(reading: Reading, spec: TableSpec) -> str | None:
    column = reading.column
    if not reading.is_parsed:
        return column.type
    shapes = set(reading.shapes)
    if not shapes:
        return None
    if column.stored and not column.dates_are_text:
        return "VARCHAR"
    if {shape.partition("+")[0] for shape in shapes} <= DATE_SHAPES - (
        set() if spec.date_order else {"short_year"}
    ):
        if any(shape.endswith("+zone") for shape in shapes):
            return ZONED
        return "TIMESTAMP" if any(s == "iso_timestamp" or s.endswith("+time") for s in shapes) else "DATE"
    if reading.is_period or column.stored == "VARCHAR":
        return "VARCHAR"
    if column.stored:
        return "HUGEINT" if "long" in shapes and shapes <= {"long", "integer"} else column.stored
    if shapes <= {"integer", "spaced"} and "integer" in shapes:
        return "BIGINT"
    # Only groups such as 555 123 456 could as well be telephone numbers.
    if shapes <= NUMBER_SHAPES and shapes != {"spaced"}:
        return "DOUBLE"
    return "BOOLEAN" if shapes == {"boolean"} else "TIME" if shapes == {"time"} else "VARCHAR"


def _evidence(readings: list[Reading], meanings: dict[str, str]) -> dict[str, str]:
    """Each convention that some value proves, with that value."""
    return {
        meanings[base]: value
        for reading in readings
        for shape, value in sorted(reading.shapes.items())
        if (base := shape.partition("+")[0]) in meanings
    }


def _proven(
    reading: Reading, others: list[Reading], meanings: dict[str, str], choices: dict[str, str]
) -> str | None:
    """The convention that the column proves, or failing that, the rest of its file."""
    own = _evidence([reading], meanings)
    if len(own) > 1:
        first, second = own.values()
        raise SettingNeeded(
            f"Column '{reading.name}' is written in two ways: '{first}' and '{second}'.", choices
        )
    found = own or _evidence(others, meanings)
    return next(iter(found)) if len(found) == 1 else None


def _mark(reading: Reading, numbers: list[Reading], source: RawFile) -> str:
    if mark := _proven(reading, numbers, _MARKS, _DECIMAL):
        return mark
    # Semicolons are what spreadsheets write where the point separates thousands.
    doubtful = ["either_comma", *(["either_point", "either_signed"] if source.separator == ";" else [])]
    for shape in doubtful:
        if value := reading.shapes.get(shape):
            raise SettingNeeded(
                f"In column '{reading.name}', '{value}' could have a decimal mark or a thousands separator, "
                "and no other value shows which.",
                _DECIMAL,
            )
    return "."


def _order(reading: Reading, dates: list[Reading]) -> str | None:
    order = _proven(reading, dates, _ORDERS, _DATE_ORDER)
    for shape, value in sorted(reading.shapes.items()):
        if shape.startswith("short_year"):
            cause = f"In column '{reading.name}', '{value}' does not show which part is the year."
            raise SettingNeeded(cause, _DATE_ORDER)
        if shape.startswith("either_first") and order is None:
            raise SettingNeeded(
                f"In column '{reading.name}', '{value}' could be day first or month first, "
                "and no other value shows which.",
                _DATE_ORDER,
            )
    return order
