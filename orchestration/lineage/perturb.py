"""Changing one column of a throwaway copy of the warehouse, and summing up what its tables then hold."""

import re
from dataclasses import dataclass
from typing import Any

from orchestration.sql import ident
from orchestration.storage import digest
from orchestration.warehouse.database import Database

_NUMBER = re.compile(r"(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(.*\))")
_CHANGED = {
    "VARCHAR": "{} || '~'",
    "BOOLEAN": "not {}",
    "DATE": "{} + 40",
    "TIME": "{} + interval 97 minute",
    "TIMESTAMP": "{} + interval '40 days 97 minutes'",
    "TIMESTAMP WITH TIME ZONE": "{} + interval '40 days 97 minutes'",
}


def perturbations(column: str, data_type: str) -> dict[str, str]:
    """Ways to change a column, as SQL over a table. They are the same every time."""
    name = ident(column)
    ways = {"moved": f"lag({name}, 1, {name}) over (order by hash(rowid))"}
    if changed := "{} * 2 + 1" if _NUMBER.fullmatch(data_type) else _CHANGED.get(data_type):
        ways["changed"] = f"if(rowid = 0 or hash(rowid) % 2 = 0, {changed.format(name)}, {name})"
    ways["emptied"] = f"if(rowid = 0 or hash(rowid) % 3 = 0, null, {name})"
    return {way: f"cast({sql} as {data_type})" for way, sql in ways.items()}


@dataclass(frozen=True)
class Contents:
    rows: int
    checksum: str
    """Of whole rows."""
    columns: dict[str, dict[str, Any]]
    """For each column: the rows, a checksum of its values in any order, and their sum if they are numbers."""

    def differing(self, other: "Contents") -> set[str]:
        return {
            n
            for n, own in self.columns.items()
            if own["checksum"] != other.columns.get(n, {}).get("checksum")
        }


def contents(database: Database, relation: str) -> Contents:
    columns = database.columns(relation)
    # A sum of floats depends on the order of its terms, in the last digits.
    cells = [
        f"printf('%.9g', {ident(n)})" if kind in ("FLOAT", "DOUBLE") else ident(n) for n, kind in columns
    ]
    hashes = [f"sum(hash({cell}))" for cell in cells]
    sums = [f"sum({ident(n)}::double)" if _NUMBER.fullmatch(kind) else "null" for n, kind in columns]
    [(rows, whole, *found)] = database.fetch(
        f"select count(*), sum(hash({', '.join(cells)})), {', '.join(hashes + sums)} from {relation}"
    )
    summaries = {
        name: {"rows": rows, "checksum": digest(found[at], kind), "sum": found[len(columns) + at]}
        for at, (name, kind) in enumerate(columns)
    }
    return Contents(rows, digest(whole), summaries)
