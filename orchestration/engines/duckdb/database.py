"""A connection to one DuckDB file."""

import contextlib
import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import duckdb

from orchestration.core import cancelling
from orchestration.core.ledger import Columns, Ledger
from orchestration.engines import ledger_tables
from orchestration.engines.database import BatchSize, Database, DatabaseError
from orchestration.engines.duckdb import compaction
from orchestration.engines.duckdb.engine import DUCKDB
from orchestration.engines.time_limit import time_limit
from orchestration.errors import WeirError
from orchestration.sql import ident, literal
from orchestration.sql.type_names import decimal_digits

if TYPE_CHECKING:
    import pyarrow

Tuning = Callable[[], tuple[Mapping[str, Any], Mapping[str, Any]]]
"""A dbt profile's `config_options` and `settings`."""

_HASHED_AS_THEY_ARE = {
    "BOOLEAN", "TINYINT", "SMALLINT", "INTEGER", "BIGINT", "UTINYINT", "USMALLINT", "UINTEGER", "UBIGINT",
    "FLOAT", "DOUBLE", "DATE", "TIME", "TIMESTAMP", "TIMESTAMP WITH TIME ZONE",
}  # fmt: skip
_SHORT_BYTES = 12
_BATCH_ROWS_A_THREAD = 450_000
_BYTES_A_ROW = 200
"""The memory to allow for each row of a batch. A row of a hash join takes about half of this."""
_Statement = TypeVar("_Statement")


class DuckDatabase(Database):
    engine = DUCKDB

    def __init__(self, path: Path, *, read_only: bool, tuning: Tuning = lambda: ({}, {})) -> None:
        self.path, self.folder, self.catalog = path, path.parent, path.stem
        self._read_only, self._tuning = read_only, tuning

    @cached_property
    def connection(self) -> duckdb.DuckDBPyConnection:
        options, settings = self._tuning()
        connection = duckdb.connect(self.path, read_only=self._read_only, config=dict(options))
        cancelling.watch(connection)
        connection.execute("set enable_progress_bar = false")
        # Which period a moment falls in must not depend on the machine. A profile may still choose a zone.
        connection.execute("set global TimeZone = 'UTC'")
        if not self._read_only and compaction.SETTING not in options:
            connection.execute(f"set {compaction.SETTING} = 0")
        for name, value in settings.items():
            # A setting of an extension that only dbt's connection loads is no concern of weir's.
            with contextlib.suppress(DatabaseError):
                connection.execute(f"set {ident(name)} = {literal(value)}")
        return connection

    def close(self) -> None:
        if connection := self.__dict__.pop("connection", None):
            connection.close()

    def fetch_table(self, sql: str) -> tuple[list[str], list[tuple[Any, ...]]]:
        result = self.connection.execute(sql)
        return [column[0] for column in result.description or []], result.fetchall()

    def fetch_arrow(self, sql: str) -> "pyarrow.Table":
        import pyarrow

        relation = self.connection.sql(sql)
        return pyarrow.table({}) if relation is None else relation.to_arrow_table()

    def require_one_query(self, sql: str) -> str:
        only_statement(self.connection.extract_statements(sql))
        return sql

    def columns(self, relation: str) -> Columns:
        return [(row[0], row[1]) for row in self.fetch(f"describe select * from {relation}")]

    def tables(self) -> dict[tuple[str, str], str]:
        where = f"where database_name = {literal(self.catalog)} and not internal"
        rows = self.fetch(
            f"select schema_name, table_name, 'table' from duckdb_tables() {where} "
            f"union all select schema_name, view_name, 'view' from duckdb_views() {where}"
        )
        return {(schema.lower(), name.lower()): kind for schema, name, kind in rows}

    def type(self, name: str) -> str:
        return name

    def row_hash(self, columns: Columns) -> str:
        # Hashing the hash keeps two rows that swap a value from cancelling out in the sum.
        return f"hash(hash(1, {', '.join(_hashable(ident(name), type_) for name, type_ in columns)}))"

    def create(self, schema: str, name: str, query: str, *, catalog: str = "") -> None:
        self.prepare_write(schema, name, keep_rows=False)
        self.drop(schema, name)
        self.execute(f"create table {ident(self.catalog, schema, name)} as {query}")

    def prepare_write(self, schema: str, name: str, *, keep_rows: bool) -> None:
        self.execute(f"create schema if not exists {ident(self.catalog, schema)}")

    def drop(self, schema: str, name: str, catalog: str = "") -> None:
        relation = ident(self.catalog, schema, name)
        try:
            self.execute(f"drop table if exists {relation}")
        except duckdb.CatalogException:
            self.execute(f"drop view if exists {relation}")

    def scratch(self, name: str, query: str) -> str:
        self.execute(f"create or replace temp table {ident(name)} as {query}")
        return ident("temp", name)

    def in_duckdb(
        self, relations: Sequence[str], folder: Path
    ) -> contextlib.AbstractContextManager[tuple["DuckDatabase", list[str]]]:
        return contextlib.nullcontext((self, list(relations)))

    def time_limit(self, seconds: float) -> contextlib.AbstractContextManager[None]:
        return time_limit(self.connection, seconds)

    @contextlib.contextmanager
    def attaching(self, files: Mapping[str, str]) -> Iterator[None]:
        # dbt's connection shares this database, and may have attached them already.
        present = {name for (name,) in self.fetch("select database_name from duckdb_databases()")}
        with contextlib.ExitStack() as stack:
            for alias in sorted(files.keys() - present):
                # A query that needs one that cannot be opened says so itself.
                with contextlib.suppress(DatabaseError):
                    self.execute(f"attach {literal(files[alias])} as {ident(alias)} (read_only)")
                    stack.callback(self.execute, f"detach {ident(alias)}")
            yield

    def batch_size(self) -> BatchSize:
        [(threads, memory)] = self.fetch(
            "select current_setting('threads'), try(parse_formatted_bytes(current_setting('memory_limit')))"
        )
        return BatchSize(threads * _BATCH_ROWS_A_THREAD, (memory or sys.maxsize) // _BYTES_A_ROW)

    def block_ranges(self, relation: str, column: str) -> list[tuple[str, str]]:
        value = ident(column)
        ends = f"select min({value})::varchar, max({value})::varchar from {relation}"
        if all(name.lower() != "rowid" for name, _ in self.columns(relation)):
            # What a hook or a materialization has made may be a view, which has no rowid.
            with contextlib.suppress(duckdb.BinderException):
                return self.fetch(
                    f"{ends} tablesample 10 percent (system, 1) "
                    f"group by rowid // {compaction.ROW_GROUP} having count({value}) > 0"
                )
        return self.fetch(f"{ends} having count({value}) > 0")

    def checkpoint(self) -> None:
        """Write everything to the file, and compact its tables if that is due."""
        is_left_to_weir = not any(compaction.SETTING in given for given in self._tuning())
        if is_left_to_weir and compaction.is_due(self.connection, self.catalog):
            # A profile may have locked the settings.
            with contextlib.suppress(duckdb.InvalidInputException):
                self.execute(f"reset {compaction.SETTING}")
        self.execute("force checkpoint")

    def make_repeatable(self) -> None:
        self.execute("set threads = 1")

    def beside(self, path: Path) -> "DuckDatabase":
        """Another database, with the same settings."""
        return DuckDatabase(path, read_only=False, tuning=self._tuning)

    def macros(self, catalog: str) -> list[tuple[str, str, str]]:
        """The name, the signature and the body, as a query, of each macro that was created in the catalog."""
        body = "if(function_type = 'macro', 'select ', '') || macro_definition"
        signature = "(schema_name, parameters, parameter_types)::varchar"
        return self.fetch(
            f"select function_name, {signature}, {body} from duckdb_functions() "
            f"where database_name = {literal(catalog)} and not internal and macro_definition is not null"
        )

    def rewrite_for(self, version: str) -> None:
        """Make the file one that this release of DuckDB, such as `v1.0.0`, and later ones can read."""
        query = (
            "select tags['storage_version'] from duckdb_databases() where database_name = current_database()"
        )
        if str(self.fetch(query)[0][0]).startswith(version):
            return
        rewritten = self.path.with_suffix(".rewritten")
        try:
            self.execute(
                f"attach {literal(rewritten)} as weir_rewritten (storage_version {literal(version)})"
            )
            self.execute(f"copy from database {ident(self.catalog)} to weir_rewritten")
            self.close()
            rewritten.replace(self.path)
        finally:
            self.close()
            rewritten.unlink(missing_ok=True)

    def read_ledger(self) -> Ledger:
        """Read the ledger from the tables that hold it in the generation itself."""
        held = {name for schema, name in self.tables() if schema == ledger_tables.SCHEMA}
        tables = {
            name: self.records(f"from {ident(self.catalog, ledger_tables.SCHEMA, name)}") for name in held
        }
        return ledger_tables.recover(tables, self.catalog, self.path)

    def write_ledger(self, ledger: Ledger) -> None:
        for name, rows in ledger_tables.rows(ledger).items():
            types = ledger_tables.columns(name)
            records = json.dumps([dict(zip(types, row, strict=True)) for row in rows])
            parsed = f"from_json({literal(records)}, {literal(json.dumps([types]))})"
            self.create(ledger_tables.SCHEMA, name, f"select unnest({parsed}, recursive := true)")
        whole = literal(json.dumps(ledger.to_json(), default=str))
        self.create(ledger_tables.SCHEMA, ledger_tables.WHOLE, f"select {whole} as ledger")


def only_statement(statements: Sequence[_Statement]) -> _Statement:
    """Return the one statement of a user's query, and refuse more or fewer."""
    if len(statements) != 1:
        raise WeirError(f"There are {len(statements)} statements.", place="SQL", fix="Give one query.")
    return statements[0]


def _hashable(column: str, type_: str) -> str:
    """Write the arguments of `hash` for one column, so that different values give different hashes.

    DuckDB's `hash` is equal for `[]` and NULL, a 128-bit -1 and 0, a month and 30 days, so those go as text. It
    also mixes the last bytes of each 8 poorly, so longer text is hashed a second time, moved along by 4 bytes.
    """
    if type_ in _HASHED_AS_THEY_ARE or ((digits := decimal_digits(type_)) and digits[0] <= 18):
        return column
    text = column if type_ == "VARCHAR" else f"cast({column} as varchar)"
    moved = f"case when strlen({text}) > {_SHORT_BYTES} then hash(encode('....' || {text})) end"
    return f"encode({text}), {moved}"
