"""Reads the tables of one generation on Trino."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from orchestration.core.ledger import Columns
from orchestration.engines.database import Database, DatabaseError
from orchestration.engines.duckdb.database import DuckDatabase, only_statement
from orchestration.engines.duckdb.scratch import scratch_database
from orchestration.engines.trino.client import Client, QueryError
from orchestration.engines.trino.engine import TRINO
from orchestration.engines.trino.names import Key, Layout, renamed
from orchestration.engines.trino.types import to_trino
from orchestration.sql import ident
from orchestration.sql.nested_types import nesting

_READS = {"select", "with", "values", "table", "show", "describe", "desc", "explain", "("}
_MOST_ARGUMENTS = 100


class TrinoDatabase(Database):
    """A read-only set of tables. `places` has the schema that holds each, and `views` says which are views."""

    engine = TRINO

    def __init__(self, client: Client, layout: Layout, places: dict[Key, str], views: set[Key]) -> None:
        self.client, self.layout, self.catalog = client, layout, layout.catalog
        self.places, self.views = places, views
        self._logical = {Key(self.catalog, place, key.name): key for key, place in places.items()}

    def close(self) -> None:
        self.client.close()

    def place_of(self, key: Key) -> str | None:
        return self.places.get(key)

    def physical(self, sql: str) -> str:
        """Rewrite SQL that uses the project's names so that it names the schemas that hold the tables."""

        def rename(key: Key) -> Key | None:
            place = self.place_of(key)
            return Key(self.catalog, place, key.name) if place else None

        return renamed(sql, self.catalog, rename)

    def logical(self, sql: str) -> str:
        """Undo `physical`. The result is only read, so SQL that is too broken to rename is left as it is."""
        try:
            return renamed(sql, self.catalog, self._logical.get)
        except DatabaseError:
            return sql

    def fetch_table(self, sql: str) -> tuple[list[str], list[tuple[Any, ...]]]:
        columns, rows = self.client.fetch_typed(self.physical(sql))
        return [name for name, _ in columns], rows

    @contextlib.contextmanager
    def in_duckdb(self, relations: Sequence[str], folder: Path) -> Iterator[tuple[DuckDatabase, list[str]]]:
        from orchestration.engines.trino.staging import fetched

        with scratch_database(folder) as local:
            yield local, [ident(fetched(self, local.connection, relation).alias) for relation in relations]

    def time_limit(self, seconds: float) -> contextlib.AbstractContextManager[None]:
        return self.client.time_limit(seconds)

    def batches(self, sql: str, size: int) -> Iterator[list[list[Any]]]:
        """A query's rows, a few at a time."""
        with self.client.cursor(self.physical(sql)) as cursor:
            while rows := cursor.fetchmany(size):
                yield rows

    def require_one_query(self, sql: str) -> str:
        from orchestration.engines.trino.table_references import statements_of
        from orchestration.sql.statements import word_of

        tokens = only_statement(statements_of(sql))
        if word_of(tokens[0]) not in _READS or list(map(word_of, tokens[:2])) == ["explain", "analyze"]:
            raise QueryError("A generation is read-only.")
        return sql[: tokens[-1].end + 1]

    def columns(self, relation: str) -> Columns:
        return self.client.columns(self.physical(relation))

    def tables(self) -> dict[tuple[str, str], str]:
        return {
            (key.schema, key.name): "view" if key in self.views else "table"
            for key in self.places
            if key.catalog == self.catalog
        }

    def type(self, name: str) -> str:
        return to_trino(name)

    def row_hash(self, columns: Columns) -> str:
        """Hash each value, then the hashes. Trino's own hash is equal for NULL and 0, and for swapped values."""
        hashes = [_hash(ident(name), type_) for name, type_ in columns]
        return f"cast(from_big_endian_64({_combined(hashes)}) as decimal(38, 0))"

    def scratch(self, name: str, query: str) -> str:
        """Return the query itself, which can stand for its rows since a generation's tables do not change."""
        return f"({query})"

    def create(self, schema: str, name: str, query: str, *, catalog: str = "") -> None:
        raise QueryError("A generation is read-only.")

    def prepare_write(self, schema: str, name: str, *, keep_rows: bool) -> None:
        raise QueryError("A generation is read-only.")

    def drop(self, schema: str, name: str, catalog: str = "") -> None:
        raise QueryError("A generation is read-only.")


def _hash(value: str, type_: str, depth: int = 0) -> str:
    """Write an expression that hashes a value to eight bytes, and is never NULL."""
    kind, parts = nesting(type_)
    item = f"weir_{depth}"
    if kind == "struct":
        fields = [_hash(f"{value}[{number}]", inner, depth) for number, (_, inner) in enumerate(parts, 1)]
        hashed = f"if({value} is not null, {_combined(fields)})"
    elif kind == "array":
        items = f"transform({value}, {item} -> to_hex({_hash(item, parts[0][1], depth + 1)}))"
        hashed = f"xxhash64(to_utf8(array_join({items}, '')))"
    elif kind == "map":
        entry = _combined([_hash(f"{item}[{n}]", inner, depth + 1) for n, (_, inner) in enumerate(parts, 1)])
        items = f"array_sort(transform(map_entries({value}), {item} -> to_hex({entry})))"
        hashed = f"xxhash64(to_utf8(array_join({items}, '')))"
    elif type_ == "BLOB":
        hashed = f"xxhash64({value})"
    elif type_ == "FLOAT":
        # As text, it has only seven digits.
        hashed = f"xxhash64(to_ieee754_32({value}))"
    else:
        text = f"json_format({value})" if type_ == "JSON" else f"cast({value} as varchar)"
        hashed = f"xxhash64(to_utf8({text}))"
    return f"coalesce({hashed}, X'0000000000000000')"


def _combined(hashes: list[str]) -> str:
    if len(hashes) > _MOST_ARGUMENTS:
        starts = range(0, len(hashes), _MOST_ARGUMENTS)
        return _combined([_combined(hashes[start : start + _MOST_ARGUMENTS]) for start in starts])
    return f"xxhash64(concat(X'', {', '.join(hashes)}))"
