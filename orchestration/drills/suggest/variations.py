"""Makes the rows that real data may lack: on a boundary, repeated, with a NULL, with no partner, or all new."""

import contextlib
import random
import re
import uuid
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

from orchestration.drills.suggest.bench import can_write
from orchestration.drills.suggest.comparisons import Cell
from orchestration.drills.suggest.inputs import Fixture, Input, Row
from orchestration.drills.suggest.tables import entity_of
from orchestration.sql.type_names import family, is_integer, kind

_LONGEST_STEP_DAYS = 4000


class Variations:
    """Every fixture keeps to the keys and the `not_null` tests of its inputs. The choices are the same each time."""

    def __init__(
        self, inputs: list[Input], links: list[tuple[Cell, Cell]], constants: Mapping[Cell, Iterable[str]]
    ) -> None:
        self._inputs, self._links = [each for each in inputs if each.used], links
        self._constants = {cell: sorted(texts) for cell, texts in constants.items()}
        self._random = random.Random(0)

    def joined(self, fixture: Fixture, other: Fixture) -> Fixture:
        """Add the other's rows, less those that are there already."""
        return self._keyed(
            {name: [*rows, *(r for r in other[name] if r not in rows)] for name, rows in fixture.items()}
        )

    def _keyed(self, fixture: Fixture) -> Fixture:
        for each in self._inputs:
            for key in each.keys:
                firsts = {
                    tuple(row.get(column) for column in key): row for row in reversed(fixture[each.name])
                }
                fixture[each.name] = [
                    row for row in fixture[each.name] if any(row is f for f in firsts.values())
                ]
        return fixture

    def with_boundaries(self, fixture: Fixture) -> Fixture:
        """Add a row for each constant that a column is compared with, and for the values on either side of it."""
        varied = _copy(fixture)
        for each in (each for each in self._inputs if fixture[each.name]):
            for column in each.used:
                for value in self._boundaries(each, column)[:12]:
                    self._clone(each, self._random.choice(fixture[each.name]), varied)[column] = value
        return self._keyed(varied)

    def doubled(self, fixture: Fixture) -> Fixture:
        """Add each row again under a new key, so that every group has two."""
        twice = _copy(fixture)
        for each in self._inputs:
            for row in fixture[each.name]:
                self._clone(each, row, twice)
        return self._keyed(twice)

    def series(self, fixture: Fixture, length: int, days: int) -> Fixture:
        """Make a run of rows like each input's first, so many days apart and with rising numbers, to fill a window."""
        run = {name: [dict(row) for row in rows[:1]] for name, rows in fixture.items()}
        for each in (each for each in self._inputs if run[each.name]):
            first = run[each.name][0]
            free = [c for c in each.used if c not in each.closed and not self._partners(each, c)]
            steps: dict[str, Any] = {c: timedelta(days) for c in free if isinstance(first[c], date)}
            steps |= {
                c: 1
                for c in free
                if family(each.types[c]) == "number" and first[c] is not None and entity_of(c) is None
            }
            for place in range(1, length if steps else 0):
                moved = {column: _moved(first[column], step * place) for column, step in steps.items()}
                self._clone(each, first, run).update(moved)
        return self._keyed(run)

    def varied(self, fixture: Fixture) -> Fixture:
        """Add a few rows that are like the others, and perhaps change or remove one."""
        varied, choose = _copy(fixture), self._random.choice
        for _ in range(choose([1, 2, 3, 5, 8])):
            if not (filled := [each for each in self._inputs if varied[each.name]]):
                break
            each, action = choose(filled), self._random.random()
            row = choose(varied[each.name])
            if action < 0.08:
                varied[each.name].remove(row)
                continue
            row = self._clone(each, row, varied) if action < 0.7 else row
            compared = [c for c in each.used if (each.name, c) in self._constants or self._partners(each, c)]
            for column in {
                choose(choose([compared or each.used, each.used])): 0 for _ in range(choose([1, 1, 2, 3]))
            }:
                row[column] = self._other(each, column, row, varied)
        return self._keyed(varied)

    def stressed(self, fixture: Fixture) -> Iterator[Fixture]:
        """Yield what ordinary new rows may bring, one thing at a time. A check that holds by chance fails on one."""
        yield self.with_boundaries(fixture)
        for each in self._inputs:
            yield fixture | {each.name: []}
            rows, keyed = fixture[each.name], {column for key in each.keys for column in key}
            for fresh in sorted(keyed) or [""]:
                twice = _copy(fixture)
                for row in rows:
                    self._clone(each, row, twice, fresh)
                yield self._keyed(twice)
            for column in each.used:
                present = [row[column] for row in rows if row[column] is not None]
                values: list[Any] = [] if column in each.required else [None]
                if present and column not in each.closed:
                    values.append(_fresh(present))
                if present and family(each.types[column]) == "number" and column not in keyed:
                    values += [0, -abs(_fresh(present)) * 1000, abs(_fresh(present)) * 1000]
                for value in values:
                    yield self._keyed(fixture | {each.name: [row | {column: value} for row in rows]})
                    yield self._keyed(
                        fixture | {each.name: [*rows, *(row | {column: value} for row in rows)]}
                    )

    def _clone(self, each: Input, row: Row, fixture: Fixture, fresh: str = "") -> Row:
        clone = dict(row)
        for key in each.keys:
            column = fresh if fresh in key else self._random.choice(key)
            if present := self._present(fixture, [(each.name, column), *self._partners(each, column)]):
                clone[column] = _fresh(present)
        fixture[each.name].append(clone)
        return clone

    def _partners(self, each: Input, column: str) -> list[Cell]:
        return [other for cell, other in self._links if cell == (each.name, column)]

    def _present(self, fixture: Fixture, cells: list[Cell]) -> list[Any]:
        """List the values of these columns that have the first one's type."""
        values = [
            row[column] for name, column in cells for row in fixture[name] if row.get(column) is not None
        ]
        return [value for value in values if type(value) is type(values[0])]

    def _other(self, each: Input, column: str, row: Row, fixture: Fixture) -> Any:
        """Choose a way to change a value, and then one of the values that it gives."""
        cell, value = (each.name, column), row[column]
        partners = self._partners(each, column)
        present, boundaries = self._present(fixture, [cell, *partners]), self._boundaries(each, column)
        beside = [row[other] for name, other in partners if name == each.name and row[other] is not None]
        ways = [boundaries, boundaries, present, present, beside, [] if column in each.required else [None]]
        if present and column not in each.closed:
            ways += [[_fresh(present)], _near(present[0] if value is None else value)]
        if family(each.types[column]) == "date":
            days = [int(text) for text in self._constants.get(cell, []) if re.fullmatch(r"-?\d+", text)]
            steps = [timedelta(sign * n) for n in days if abs(n) < _LONGEST_STEP_DAYS for sign in (1, -1)]
            ways.append([_moved(start, step) for start in beside or present for step in steps])
        return self._random.choice(self._random.choice([way for way in ways if way] or [[value]]))

    def _boundaries(self, each: Input, column: str) -> list[Any]:
        found: list[Any] = []
        type_ = each.types[column]
        for text in self._constants.get((each.name, column), []):
            with contextlib.suppress(ValueError, ArithmeticError):
                if kind(type_) == "text" and can_write(text):
                    found.append(text)
                elif family(type_) == "number" and (number := Decimal(text)).is_finite():
                    value = int(number) if is_integer(type_) else number if "(" in type_ else float(number)
                    found += [value, value + 1, value - 1]
                elif family(type_) == "date":
                    day = date.fromisoformat(text) if kind(type_) == "date" else datetime.fromisoformat(text)
                    found += [day, day + timedelta(1), day - timedelta(1)]
        return list(dict.fromkeys(found))


def _copy(fixture: Fixture) -> Fixture:
    return {name: [dict(row) for row in rows] for name, rows in fixture.items()}


def _moved(day: Any, step: timedelta | int) -> Any:
    with contextlib.suppress(OverflowError, TypeError):
        return day + step
    return day


def _near(value: Any) -> list[Any]:
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int | float | Decimal):
        return [value + 1, value * 2, value * 0, *([value + 1 / 4] if isinstance(value, float) else [])]
    if isinstance(value, date):
        return [_moved(value, timedelta(days)) for days in (1, -1, 31, 366)]
    return [_fresh([value])]


def _fresh(present: list[Any]) -> Any:
    """Make a value that is none of these."""
    with contextlib.suppress(TypeError):
        present = sorted(present)
    last = present[-1]
    if isinstance(last, bool):
        return not last
    if isinstance(last, date):
        return _moved(last, timedelta(1))
    if isinstance(last, uuid.UUID):
        return uuid.UUID(int=(last.int + 1) % 2**128)
    if not isinstance(last, str):
        return last + 1
    numbered = re.fullmatch(r"(.*?)(\d{1,9})", last)
    stem, digits = numbered.groups() if numbered else ("other_", "0")
    following = (
        f"{stem}{number:0{len(digits)}}" for number in range(int(digits) + 1, int(digits) + len(present) + 2)
    )
    return next(text for text in following if text not in present)
