"""The decimal mark and the date order of a file's columns. What stays in doubt is refused, and a guess is noted."""

import re

from orchestration.landing.notes import UNCERTAIN_READING, Note
from orchestration.landing.reading import Reading
from orchestration.landing.source import SettingNeeded
from orchestration.landing.spec import TableSpec

_MARKS = {"decimal": ".", "point": ".", "comma": ",", "padded_comma": ","}
_ORDERS = {"day_first": "dmy", "month_first": "mdy"}
_DECIMAL = ("decimal", '"." or ","')
_DATE_ORDER = ("date_order", "dmy, mdy or ymd")
_EITHER = {"either_comma": ",", "either_point": ".", "either_signed": "."}
"""The shapes that could have a decimal mark or a thousands separator, and the character in question."""


def settle_conventions(readings: list[Reading], separator: str | None, spec: TableSpec) -> list[Note]:
    """Fill in each reading's mark and order: from the setting, the column's values, or else the other columns'."""
    numbers = [r for r in readings if r.read_as == "number" and not r.column.has_fractions]
    dates = [r for r in readings if r.is_period or r.read_as == "date"]
    found = _Evidence(spec)
    for reading in numbers:
        reading.mark = spec.decimal or found.mark(reading, numbers, separator)
    for reading in dates:
        reading.order = spec.date_order or found.order(reading, dates)
    return found.notes


def _proofs(readings: list[Reading], meanings: dict[str, str]) -> dict[str, tuple[Reading, str]]:
    """Each convention that some value proves, with that value and its column."""
    return {
        meanings[base]: (reading, seen.example)
        for reading in readings
        for shape, seen in sorted(reading.shapes.items())
        if (base := shape.partition("+")[0]) in meanings
    }


class _Evidence:
    def __init__(self, spec: TableSpec) -> None:
        self.spec = spec
        self.notes: list[Note] = []

    def _value(self, reading: Reading, value: str) -> str:
        return f"{self.spec.shown(value, reading.name)} in column '{reading.name}'"

    def _doubt(self, reading: Reading, value: str, why: str, setting: tuple[str, str]) -> SettingNeeded:
        cause = f"In column '{reading.name}', {self.spec.shown(value, reading.name)} {why}."
        return SettingNeeded(cause, dict([setting]))

    def _own(self, reading: Reading, meanings: dict[str, str], setting: tuple[str, str]) -> str | None:
        own = _proofs([reading], meanings)
        if len(own) > 1:
            first, second = (self.spec.shown(value, reading.name) for _, value in own.values())
            cause = f"Column '{reading.name}' is written in two ways: {first} and {second}."
            raise SettingNeeded(cause, dict([setting]))
        return next(iter(own), None)

    def mark(self, reading: Reading, numbers: list[Reading], separator: str | None) -> str:
        if own := self._own(reading, _MARKS, _DECIMAL):
            return own
        shape = next((shape for shape in _EITHER if shape in reading.shapes), None)
        others = _proofs(numbers, _MARKS)
        mark = next(iter(others)) if len(others) == 1 else None
        # Semicolons are what spreadsheets write where the point separates thousands.
        if shape is None or (_EITHER[shape] == "." and mark != "," and separator != ";"):
            return mark or "."
        seen, either = reading.shapes[shape], "could have a decimal mark or a thousands separator"
        if mark is None:
            raise self._doubt(reading, seen.example, f"{either}, and no other value shows which", _DECIMAL)
        is_grouped = mark != _EITHER[shape]
        # Other columns may come from another system, as coordinates beside prices do. Only one that
        # groups its digits with the same character shows that this one does.
        is_shown = any(
            re.search(rf"\d{re.escape(_EITHER[shape])}\d", other.shapes[name].example)
            for other in numbers
            for name in other.shapes.keys() & _MARKS.keys()
        )
        is_unsure = is_grouped and not is_shown and (mark == "," or separator == ";")
        if is_unsure and seen.varies and reading.shapes.keys() <= _EITHER.keys():
            why = f"{either}. Only another column shows which, and every value here could have three decimals"
            raise self._doubt(reading, seen.example, why, _DECIMAL)
        said = (
            f"took {self._value(reading, seen.example)} to have a "
            f"{'thousands separator' if is_grouped else 'decimal mark'}, because of {self._value(*others[mark])}"
        )
        check = UNCERTAIN_READING if is_unsure else None
        self.notes.append(Note(said, "To confirm or correct the decimal mark", _DECIMAL, check))
        return mark

    def order(self, reading: Reading, dates: list[Reading]) -> str | None:
        own, others = self._own(reading, _ORDERS, _DATE_ORDER), _proofs(dates, _ORDERS)
        order = own or (next(iter(others)) if len(others) == 1 else None)
        said = None
        for shape, seen in sorted(reading.shapes.items()):
            value = self._value(reading, seen.example)
            if shape.startswith("short_year"):
                raise self._doubt(reading, seen.example, "does not show which part is the year", _DATE_ORDER)
            if shape.startswith("named_short_year") or (shape == "month_short" and self._is_month(reading)):
                said = f"took the last two digits of {value} for the year"
            if shape.startswith("either_first") and own is None:
                if order is None:
                    why = "could be day first or month first, and no other value shows which"
                    raise self._doubt(reading, seen.example, why, _DATE_ORDER)
                first = "day" if order == "dmy" else "month"
                said = f"took {value} to start with the {first}, because of {self._value(*others[order])}"
        self.notes += [Note(said, "To confirm or correct that", _DATE_ORDER)] if said else []
        return order

    def _is_month(self, reading: Reading) -> bool:
        return reading.is_period and self.spec.grain == "month"
