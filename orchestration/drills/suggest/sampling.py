"""Takes a few real rows of a model's inputs that join with each other, with made-up values where they must be."""

import re
import uuid
from collections.abc import Iterable, Mapping
from datetime import date, datetime, timedelta
from typing import Any

from orchestration.drills.suggest.bench import can_write
from orchestration.drills.suggest.comparisons import Cell, Comparisons
from orchestration.drills.suggest.inputs import Fixture, Input, Row, text_of
from orchestration.engines.database import Database
from orchestration.sql import ident
from orchestration.sql.type_names import family, kind

SCALARS = ("text", "number", "boolean", "date")
"""The families of the types whose values a fixture holds as they are. It holds the others as text."""
_ROWS = 8


class Sampler:
    def __init__(self, database: Database, inputs: list[Input], comparisons: Comparisons) -> None:
        self._database, self._inputs = database, inputs
        self._made_up: dict[str, dict[Any, Any]] = {}
        families = {
            (each.name, column): family(each.types[column]) for each in inputs for column in each.used
        }
        namesakes = {(a, b) for a in families for b in families if a[1] == b[1] and a != b}
        pairs = comparisons.related or namesakes
        self.links = sorted((a, b) for a, b in pairs if a in families and families[a] == families.get(b))
        # A column that joins with a hidden one has the same values.
        self.hidden = {(each.name, column) for each in inputs for column in each.hidden}
        while more := {b for a, b in self.links if a in self.hidden} - self.hidden:
            self.hidden |= more

    def sample(self, wanted: Mapping[Cell, Any] | None = None, *, from_end: bool = False) -> Fixture:
        """Take the rows that have the most of the wanted values, and then those that they join with."""
        values = {cell: [value] for cell, value in (wanted or {}).items()}
        left, fixture = list(self._inputs), {}
        while left:
            each = max(left, key=lambda i: (sum(name == i.name for name, _ in values), i.size))
            left.remove(each)
            rows = self._fetch(each, values, from_end)
            for (name, column), other in self.links:
                if name == each.name:
                    values[other] = [*values.get(other, []), *(row[column] for row in rows)]
            fixture[each.name] = [self._disguised(each, row) for row in rows]
        return {each.name: fixture[each.name] for each in self._inputs}

    def _fetch(self, each: Input, values: Mapping[Cell, list[Any]], from_end: bool) -> list[Row]:
        if not each.used:
            return [{}, {}]
        database, cells, matches = self._database, [], ["0"]
        for column in each.used:
            cell, type_ = ident(each.spelling[column]), each.types[column]
            cells.append(cell if family(type_) in SCALARS else database.dialect.as_text(cell, type_))
            if family(type_) in SCALARS and (wanted := values.get((each.name, column))):
                listed = ", ".join(
                    f"try_cast({text_of(v)} as {database.type(type_)})" for v in dict.fromkeys(wanted)
                )
                matches.append(f"case when {cell} in ({listed}) then 1 else 0 end")
        order = ", ".join(f"{number + 2}{' desc' * from_end}" for number in range(len(cells)))
        query = (
            f"select {' + '.join(matches)}, {', '.join(cells)} from {each.relation} order by 1 desc, {order}"
        )
        return [
            dict(zip(each.used, row[1:], strict=True)) for row in database.fetch(f"{query} limit {_ROWS}")
        ]

    def _disguised(self, each: Input, row: Row) -> Row:
        return {
            column: self.made_up(each, column, value)
            if value is not None and ((each.name, column) in self.hidden or not can_write(value))
            else value
            for column, value in row.items()
        }

    def made_up(self, each: Input, column: str, value: Any) -> Any:
        """Replace a value by one that tells nothing of it. Equal values stay equal, so that they still join."""
        type_ = each.types[column]
        known = self._made_up.setdefault(family(type_), {})
        if value not in known:
            known[value] = _invent(column, type_, value, len(known) + 1)
        return known[value]


def _invent(column: str, type_: str, value: Any, number: int) -> Any:
    day = date(2000, 1, 1) + timedelta(number)
    if kind(type_) == "text":
        # Text that SQL casts to a number or a date must still be one.
        shapes = {
            r"-?[\d.]+": str(number),
            r"\d{4}-\d\d-\d\d.*": str(day),
            r"\d{4}-\d\d": f"{2000 + number}-01",
        }
        word = re.sub(r"\W+", "_", column)
        return next(
            (made for shape, made in shapes.items() if re.fullmatch(shape, value)), f"{word}_{number}"
        )
    if isinstance(value, uuid.UUID):
        return uuid.UUID(int=number)
    if isinstance(value, datetime):
        return datetime(day.year, day.month, day.day, tzinfo=value.tzinfo)
    return {"number": number, "date": day, "boolean": bool(number % 2)}.get(family(type_))


def witness(database: Database, sql: str, mutant: str, columns: Iterable[str]) -> Row:
    """Find an output row, on all the real rows, that the mutant loses, gains or changes."""
    names = list(columns)
    listed = ", ".join(map(ident, names))
    sides = (
        f"select {listed}, {side} as weir_side from (\n{query}\n) as q"
        for query, side in ((sql, 1), (mutant, -1))
    )
    differing = f"from ({' union all '.join(sides)}) as sides group by {listed} having sum(weir_side) <> 0"
    rows = database.fetch(f"select {listed} {differing} order by sum(weir_side) desc, {listed} limit 1")
    return dict(zip(names, rows[0], strict=True)) if rows else {}
