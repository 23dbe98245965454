"""A connection to one generation or candidate."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import duckdb

from orchestration.sql import ident, literal
from orchestration.warehouse.ledger import Columns

DatabaseError = duckdb.Error


class Database:
    dialect = "duckdb"

    def __init__(
        self,
        path: Path,
        *,
        read_only: bool,
        options: Mapping[str, Any] | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        """`options` and `settings` are a dbt profile's `config_options` and `settings`."""
        self.path = path
        self.catalog = path.stem
        self.connection = duckdb.connect(path, read_only=read_only, config=dict(options or {}))
        self.execute("set enable_progress_bar = false")
        # Which period a moment falls in must not depend on the machine. A profile may still choose a zone.
        self.execute("set global TimeZone = 'UTC'")
        for name, value in (settings or {}).items():
            # A setting of an extension that only dbt's connection loads is no concern of weir's.
            with contextlib.suppress(DatabaseError):
                self.execute(f"set {ident(name)} = {literal(value)}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.connection.close()

    def execute(self, sql: str) -> None:
        self.connection.execute(sql)

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        return self.connection.execute(sql).fetchall()

    def fetch_table(self, sql: str) -> tuple[list[str], list[tuple[Any, ...]]]:
        """Column names and rows."""
        result = self.connection.execute(sql)
        return [column[0] for column in result.description or []], result.fetchall()

    def records(self, sql: str) -> list[dict[str, Any]]:
        names, rows = self.fetch_table(sql)
        return [dict(zip(names, row, strict=True)) for row in rows]

    def columns(self, relation: str) -> Columns:
        """Of a table, or of a query in parentheses."""
        return [(row[0], row[1]) for row in self.fetch(f"describe select * from {relation}")]

    def tables(self, catalog: str | None = None) -> dict[tuple[str, str], str]:
        """`table` or `view`, by lower-case schema and name."""
        where = f"where database_name = {literal(catalog or self.catalog)} and not internal"
        rows = self.fetch(
            f"select schema_name, table_name, 'table' from duckdb_tables() {where} "
            f"union all select schema_name, view_name, 'view' from duckdb_views() {where}"
        )
        return {(schema.lower(), name.lower()): kind for schema, name, kind in rows}

    def drop(self, schema: str, name: str) -> None:
        """Drop a table or a view, if there is one."""
        relation = ident(self.catalog, schema, name)
        try:
            self.execute(f"drop table if exists {relation}")
        except duckdb.CatalogException:
            self.execute(f"drop view if exists {relation}")

    def create(self, schema: str, name: str, query: str) -> None:
        """Make a table of a query's rows, in place of whatever had that name."""
        self.execute(f"create schema if not exists {ident(self.catalog, schema)}")
        self.drop(schema, name)
        self.execute(f"create table {ident(self.catalog, schema, name)} as {query}")

    @contextlib.contextmanager
    def attached(self, path: Path, alias: str) -> Iterator[str]:
        """Another DuckDB file, read-only, as the catalog `alias`, which is given back quoted."""
        self.execute(f"attach {literal(path)} as {ident(alias)} (read_only)")
        try:
            yield ident(alias)
        finally:
            self.execute(f"detach {ident(alias)}")
