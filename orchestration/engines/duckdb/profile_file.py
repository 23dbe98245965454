"""Copies from the DuckDB file that the profile names into a candidate. weir never writes to that file."""

import contextlib
import re
import tempfile
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from orchestration.engines.database import DatabaseError
from orchestration.engines.duckdb.database import DuckDatabase
from orchestration.engines.period_column import measure
from orchestration.errors import WeirError
from orchestration.sql import ident, literal

_CANDIDATE = "weir_candidate"
_DEFINITION = re.compile(r"CREATE (MACRO|TYPE|SEQUENCE) (\S+)")


class ProfileFile:
    """Tables are named `schema.table`, in lower case."""

    def __init__(self, connection: DuckDatabase, catalog: str) -> None:
        self._connection, self._catalog = connection, catalog

    @classmethod
    @contextlib.contextmanager
    def open(cls, path: Path, candidate: DuckDatabase, catalog: str) -> Iterator["ProfileFile"]:
        """The file is attached under its own name, which its views embed, so the candidate takes another.

        The candidate must have no open connection.
        """
        scratch = Path(f":memory:weir_copy_{candidate.folder.name}")
        with candidate.beside(scratch) as connection:
            try:
                connection.execute(f"attach {literal(path)} as {ident(catalog)} (read_only)")
            except DatabaseError as error:
                raise WeirError(
                    f"The profile's database cannot be read: {error}",
                    place=path,
                    fix="Close any program that has it open for writing, and run again.",
                ) from None
            connection.execute(f"attach {literal(candidate.path)} as {_CANDIDATE}")
            connection.execute(f"use {ident(catalog, 'main')}")
            yield cls(connection, catalog)

    @cached_property
    def _listing(self) -> dict[str, tuple[str, str, str | None]]:
        here = "where database_name = current_database() and not internal"
        rows = self._connection.fetch(
            f"select schema_name, table_name, null from duckdb_tables() {here} "
            f"union all select schema_name, view_name, sql from duckdb_views() {here}"
        )
        return {f"{schema}.{name}".lower(): (schema, name, sql) for schema, name, sql in rows}

    @property
    def tables(self) -> list[str]:
        return list(self._listing)

    @property
    def storage_version(self) -> str:
        """The oldest release of DuckDB that can read it, such as `v1.0.0`."""
        query = (
            "select tags['storage_version'] from duckdb_databases() where database_name = current_database()"
        )
        return str(self._connection.fetch(query)[0][0] or "").split(" ")[0].removesuffix("+")

    def name_of(self, table: str) -> str:
        return self._listing[table][1].lower()

    def may_change_unseen(self, table: str) -> bool:
        """A view, such as one over a CSV, may change while the file does not."""
        return self._listing[table][2] is not None and self._views_look_outside

    @cached_property
    def _views_look_outside(self) -> bool:
        from orchestration.sql.reads import find_reads

        bodies = [sql for _, _, sql in self._listing.values() if sql] + [body for _, _, body in self._macros]
        return any(r.files or r.untracked or r.clock or r.random for r in map(find_reads, bodies))

    @cached_property
    def _macros(self) -> list[tuple[str, str, str]]:
        return self._connection.macros(self._catalog)

    @property
    def macro_words(self) -> set[str]:
        return {word for _, _, body in self._macros for word in re.findall(r"\w+", body.lower())}

    def keys(self, table: str) -> list[list[str]]:
        """The columns of its primary key, and of each of its unique constraints."""
        rows = self._connection.fetch(
            "select constraint_column_names from duckdb_constraints() where database_name = current_database() "
            f"and lower(schema_name || '.' || table_name) = {literal(table)} "
            "and constraint_type in ('PRIMARY KEY', 'UNIQUE')"
        )
        return [columns for (columns,) in rows]

    def checksum(self, table: str) -> str:
        relation = ident(self._catalog, *self._listing[table][:2])
        [found] = measure(self._connection, relation, self._connection.columns(relation)).values()
        return found.checksum

    def copy(self, table: str, *, with_structure: bool) -> None:
        """`with_structure` keeps its constraints, defaults and indexes, which matter only if it will be written."""
        schema, name, view = self._listing[table]
        copy, original = ident(_CANDIDATE, schema, name), ident(self._catalog, schema, name)
        self._connection.execute(f"create schema if not exists {ident(_CANDIDATE, schema)}")
        with contextlib.suppress(DatabaseError):
            self._connection.execute(f"drop view if exists {copy}")
        if with_structure and view is None:
            place = ", ".join(map(literal, (self._catalog, schema, name)))
            own = f"where (database_name, schema_name, table_name) = ({place})"
            create, *indexes = (
                sql
                for listing in ("tables", "indexes")
                for (sql,) in self._connection.fetch(f"select sql from duckdb_{listing}() {own}")
            )
            # That fails if, for one, it has a foreign key to a table that is not copied.
            with contextlib.suppress(DatabaseError):
                self.in_candidate(
                    f"drop table if exists {copy}", create, f"insert into {copy} from {original}", *indexes
                )
                return
        self._connection.execute(f"create or replace table {copy} as from {original}")

    def in_candidate(self, *statements: str) -> None:
        """Run statements whose names have no catalog."""
        self._connection.execute(f"use {_CANDIDATE}.main")
        try:
            for statement in statements:
                self._connection.execute(statement)
        finally:
            self._connection.execute(f"use {ident(self._catalog, 'main')}")

    def definitions(self) -> dict[str, str]:
        """The statement that creates each schema, type, sequence and macro, by its kind and name."""
        here = "where database_name = current_database()"
        others = f"select 1 from duckdb_types() {here} and not internal "
        others += f"union all select 1 from duckdb_sequences() {here}"
        names = self._connection.fetch(f"select schema_name from duckdb_schemas() {here} and not internal")
        found = {f"SCHEMA {name}": f"create schema if not exists {ident(name)}" for (name,) in names}
        if not self._macros and not self._connection.fetch(others):
            return found
        # Only an export gives a macro's whole statement, with the defaults of its parameters.
        with tempfile.TemporaryDirectory() as folder:
            self._connection.execute(
                f"attach ':memory:' as weir_schema; copy from database {ident(self._catalog)} to weir_schema (schema); "
                f"export database weir_schema to {literal(folder)}"
            )
            script = Path(folder, "schema.sql").read_text(encoding="utf-8")
        for text in (each.query.strip() for each in self._connection.connection.extract_statements(script)):
            if match := _DEFINITION.match(text):
                # A sequence that weir's copy has drawn from must not start again.
                verb = (
                    "CREATE SEQUENCE IF NOT EXISTS"
                    if match[1] == "SEQUENCE"
                    else f"CREATE OR REPLACE {match[1]}"
                )
                found[f"{match[1]} {match[2]}"] = verb + text[match.end(1) :]
        return found
