"""Rows that landing's reader has on DuckDB, made ready for another engine."""

import duckdb

from orchestration.engines.translation import Unsupported
from orchestration.sql import ident
from orchestration.sql.nested_types import rebuilt
from orchestration.sql.type_names import TEXT, ZONED
from orchestration.transforms.compiler.plan import given_input
from orchestration.transforms.execution import columns_of
from orchestration.transforms.files import OpenFiles

_EXPORTED_AS = {"HUGEINT": "DECIMAL(38,0)", "UHUGEINT": "DECIMAL(38,0)", '"NULL"': "INTEGER", "JSON": TEXT}
_EXPORTED_AS |= {
    "UTINYINT": "SMALLINT",
    "USMALLINT": "INTEGER",
    "UINTEGER": "BIGINT",
    "UBIGINT": "DECIMAL(20,0)",
}
_IN_MICROSECONDS = dict.fromkeys(["TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS"], "TIMESTAMP") | {
    "TIMESTAMPTZ_NS": ZONED
}


def input_query(opened: OpenFiles, alias: str) -> str:
    """Write a query of an input on DuckDB."""
    return f"select {', '.join(map(ident, opened.schemas[alias]))} from {ident(given_input(alias))}"


def for_export(connection: duckdb.DuckDBPyConnection, query: str) -> str:
    """Cast a query on DuckDB to types that Parquet and Arrow carry to any engine, and number its columns."""
    values = ", ".join(
        f"cast({ident(name)} as {rebuilt(type_, lambda leaf: _EXPORTED_AS.get(leaf, leaf))}) as c{index}"
        for index, (name, type_) in enumerate(columns_of(connection, query).items())
    )
    return f"select {values} from ({query})"


def refuse_infinite_times(connection: duckdb.DuckDBPyConnection, opened: OpenFiles) -> None:
    """Another engine would read DuckDB's `infinity` as a day in the year 5881580."""
    for alias, columns in opened.schemas.items():
        for name in (name for name, type_ in columns.items() if type_ in ("DATE", "TIMESTAMP", ZONED)):
            # Parquet's statistics answer an equality without a scan.
            rows = f"select 1 from {ident(given_input(alias))} where {ident(name)} ="
            if connection.execute(f"{rows} 'infinity' union all {rows} '-infinity' limit 1").fetchall():
                raise Unsupported(
                    f"the infinite time in '{name}' of '{alias}'", "Use NULL or a day such as 9999-12-31."
                )


def use_microseconds(connection: duckdb.DuckDBPyConnection, opened: OpenFiles) -> None:
    """Convert the inputs' times, such as pandas' nanoseconds, to microseconds. A finer value is an error."""
    for alias, columns in opened.schemas.items():
        view = ident(given_input(alias))
        changed = {
            name: _IN_MICROSECONDS[type_] for name, type_ in columns.items() if type_ in _IN_MICROSECONDS
        }
        for name, type_ in changed.items():
            rounded = f"cast(cast({ident(name)} as {type_}) as {columns[name]})"
            if connection.execute(f"from {view} where {rounded} <> {ident(name)} limit 1").fetchall():
                raise Unsupported(
                    f"the nanoseconds in '{name}' of '{alias}'", "Round them to microseconds first."
                )
        if changed:
            finer = ident(f"finer_{alias}")
            values = ", ".join(
                f"cast({ident(name)} as {type_}) as {ident(name)}" for name, type_ in changed.items()
            )
            connection.execute(f"alter view {view} rename to {finer}")
            connection.execute(f"create view {view} as select * replace ({values}) from {finer}")
            columns.update(changed)
            opened.in_place.pop(alias, None)
