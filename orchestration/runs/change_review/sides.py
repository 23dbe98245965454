"""Lines up the columns of two versions of a table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from orchestration.core.ledger import Columns
from orchestration.engines.database import Database
from orchestration.runs.change_review.hashed import HashedRows
from orchestration.sql import type_names

HASH_TYPE = "UBIGINT"


@dataclass(frozen=True)
class SharedColumn:
    """A column that both versions have, with its name and its type before and after."""

    names: tuple[str, str]
    types: tuple[str, str]

    @property
    def name(self) -> str:
        return self.names[1]

    @property
    def is_numeric(self) -> bool:
        return all(map(type_names.is_numeric, self.types))


def earlier_names(before: Columns, after: Columns, copies: Mapping[str, str]) -> dict[str, str]:
    """Match each later column by its name, in any case, or by the name that lineage gives it in `copies`."""
    old = dict(before)
    earlier = {name: name for name, _ in after if name in old}
    folded = {name.lower(): name for name in old}
    for name in (name for name, _ in after if name not in earlier):
        was = folded.get(name.lower()) or copies.get(name)
        if was in old and was not in earlier.values():
            earlier[name] = was
    return earlier


class Sides:
    """The rows of two versions, in the columns that both have."""

    def __init__(
        self, database: Database, before: HashedRows, after: HashedRows, earlier: Mapping[str, str]
    ) -> None:
        """A column that `earlier` does not match is matched by its values, if one that has gone had them."""
        self.database, self._sides = database, (before, after)
        (rows_before, old), (rows_after, new) = map(self._checksums, self._sides)
        self.have_as_many_rows = rows_before == rows_after
        gone, come = _by_checksum(old, earlier.values()), _by_checksum(new, earlier)
        earlier = {**earlier, **{come[values]: gone[values] for values in gone.keys() & come.keys()}}
        self.shared = [
            SharedColumn((earlier[name], name), (dict(before.columns)[earlier[name]], type_))
            for name, type_ in after.columns
            if name in earlier
        ]
        self.equal = [n for n, c in enumerate(self.shared) if old[c.names[0]][1:] == new[c.name][1:]]
        """The places of the columns that hold the same values on both sides, though perhaps in other rows."""

    def _checksums(self, side: HashedRows) -> tuple[int, dict[str, tuple[object, ...]]]:
        """Count the rows, and give each column's type, count of values and sum of hashes."""
        parts = ", ".join(f"count(v{n}), sum(h{n})" for n in range(len(side.columns)))
        [(rows, *row)] = self.database.fetch(f"select count(*), {parts} from {side.relation}")
        return rows, {name: (type_, *row[2 * n : 2 * n + 2]) for n, (name, type_) in enumerate(side.columns)}

    def rows(self, side: int, key: Sequence[int] = ()) -> str:
        """Write the rows before (0) or after (1) as `HashedRows` has them, by their places in `shared`.

        `k` is a hash of the columns of `key`, and `whole` of all.
        """
        own = self._sides[side]
        places = [own.place(column.names[side]) for column in self.shared]

        def hash_of(some: Iterable[int]) -> str:
            hashes = [(f"h{places[n]}", HASH_TYPE) for n in some]
            return self.database.row_hash(hashes) if hashes else "0"

        parts = [f"p, {hash_of(key)} as k, {hash_of(range(len(places)))} as whole"]
        for n, (place, column) in enumerate(zip(places, self.shared, strict=True)):
            parts += [f"{part}{place} as {part}{n}" for part in ("vhd" if column.is_numeric else "vh")]
        return f"(select {', '.join(parts)} from {own.relation})"

    def are_equal_together(self, places: Sequence[int]) -> bool:
        """Whether the two sides have the same rows in these columns."""
        old, new = (self.database.fetch(f"select sum(k) from {self.rows(side, places)}") for side in (0, 1))
        return old == new

    def is_unique(self, key: Sequence[int]) -> bool:
        repeats = (
            f"select 1 from {self.rows(side, key)} group by k having count(*) > 1 limit 1" for side in (1, 0)
        )
        return not any(map(self.database.fetch, repeats))


def _by_checksum(checksums: Mapping[str, tuple[object, ...]], matched: Iterable[str]) -> dict[object, str]:
    """Give each unmatched column by its checksum, unless it has no value or another has the same ones."""
    left = {name: checksums[name] for name in checksums.keys() - set(matched)}
    return {found: name for name, found in left.items() if found[1] and list(left.values()).count(found) == 1}
