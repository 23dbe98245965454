"""Changes one column of a throwaway copy of the warehouse, and summarizes what its tables then hold."""

from dataclasses import dataclass
from typing import Any

from orchestration.core.storage import digest
from orchestration.engines.database import Database
from orchestration.sql import ident
from orchestration.sql.type_names import FLOATS, family

ROW = "weir_row"
"""The column that numbers the rows of a table to perturb."""

_DIGITS = 9
_CHANGED = {
    "VARCHAR": "{} || '~'",
    "BOOLEAN": "not {}",
    "DATE": "{} + interval '40' day",
    "TIME": "{} + interval '97' minute",
    "TIMESTAMP": "{} + interval '40' day + interval '97' minute",
    "TIMESTAMP WITH TIME ZONE": "{} + interval '40' day + interval '97' minute",
}


def perturbations(database: Database, column: str, data_type: str) -> dict[str, str]:
    """Give the ways to change a column, as SQL expressions by name. They are the same every time."""
    name, mixed = ident(column), database.dialect.scrambled(ROW)
    ways = {"moved": f"lag({name}, 1, {name}) over (order by {mixed})"}
    if changed := "{} * 2 + 1" if family(data_type) == "number" else _CHANGED.get(data_type):
        ways["changed"] = f"if({ROW} = 0 or {mixed} % 2 = 0, {changed.format(name)}, {name})"
    ways["emptied"] = f"if({ROW} = 0 or {mixed} % 3 = 0, null, {name})"
    return {way: f"cast({sql} as {database.type(data_type)})" for way, sql in ways.items()}


@dataclass(frozen=True)
class Contents:
    rows: int
    checksum: str
    """A checksum of whole rows, in any order."""
    columns: dict[str, dict[str, Any]]
    """For each column: the rows, a checksum of its values in any order, and their sum if they are numbers."""

    def differing(self, other: "Contents") -> set[str]:
        theirs = {name: summary["checksum"] for name, summary in other.columns.items()}
        return {name for name, summary in self.columns.items() if summary["checksum"] != theirs.get(name)}


def contents(database: Database, relation: str) -> Contents:
    columns = database.columns(relation)
    # A sum of floats depends on the order of its terms, in the last digits.
    floats = {name for name, kind in columns if kind in FLOATS}
    cells, hashed, sums = [], [], []
    for at, (name, kind) in enumerate(columns):
        value = database.dialect.significant(ident(name), _DIGITS) if name in floats else ident(name)
        cells.append(f"{value} as c{at}")
        cells.append(f"cast({ident(name) if family(kind) == 'number' else 'null'} as double) as n{at}")
        hashed.append((f"c{at}", "VARCHAR" if name in floats else kind))
        sums.append(f"sum(n{at})")
    hashes = [f"sum({database.row_hash(some)})" for some in (hashed, *([each] for each in hashed))]
    [(rows, whole, *found)] = database.fetch(
        f"select count(*), {', '.join(hashes + sums)} from (select {', '.join(cells)} from {relation})"
    )
    summaries = {
        name: {"rows": rows, "checksum": digest(found[at], kind), "sum": found[len(columns) + at]}
        for at, (name, kind) in enumerate(columns)
    }
    return Contents(rows, digest(whole), summaries)
