"""Moves rows between DuckDB and Trino in bulk. They go in as Parquet files, read through a Hive catalog."""

import contextlib
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import duckdb
import pyarrow
from pyarrow import ArrowException, fs

from orchestration.engines.duckdb.scratch import scratch_database
from orchestration.engines.trino.candidate import TrinoCandidate
from orchestration.engines.trino.types import from_trino, to_trino
from orchestration.errors import BuildError, EngineError, WeirError
from orchestration.sql import ident, literal
from orchestration.sql.nested_types import rebuilt

_READ_BY_HIVE = {"boolean", "integer", "bigint", "real", "double", "date", "varchar", "varbinary"}
_BATCH_ROWS = 50_000
_FILE_BYTES = "64MB"


@contextlib.contextmanager
def scratch_duckdb(candidate: TrinoCandidate) -> Iterator[duckdb.DuckDBPyConnection]:
    """A database on this machine's disk, with little memory, for rows on their way to Trino."""
    with scratch_database(candidate.folder) as local:
        yield local.connection


@contextlib.contextmanager
def staged(candidate: TrinoCandidate, connection: duckdb.DuckDBPyConnection, query: str) -> Iterator[str]:
    """A Trino query that gives the rows of a DuckDB query, in types that Iceberg has, while the block lasts."""
    server, client = candidate.client.server, candidate.client
    if not server.staging_catalog or not server.staging_location:
        raise WeirError(
            "Rows reach Trino as Parquet files, and the target does not say where to put them.",
            place=server.place,
            fix="Add to it `weir: {staging_catalog: <a Hive catalog>, staging_location: <a URI that both can reach>}`.",
        )
    columns = [(row[0], row[1]) for row in connection.execute(f"describe {query}").fetchall()]
    name = f"{candidate.owner}_{uuid.uuid4().hex[:8]}"
    schema = ident(server.staging_catalog, candidate.layout.control)
    table, location = f"{schema}.{ident(name)}", f"{_uri(candidate)}/{name}"
    written = ", ".join(f"{_written(*column)} as c{number}" for number, column in enumerate(columns))
    declared = ", ".join(
        f"c{number} {to_trino(rebuilt(type_, _written_as))}" for number, (_, type_) in enumerate(columns)
    )
    read = ", ".join(
        f"cast(c{number} as {to_trino(type_)}) as {ident(column)}"
        for number, (column, type_) in enumerate(columns)
    )
    if candidate.owner.startswith("t_"):
        _sweep(candidate, schema)
    try:
        rows = _upload(candidate, connection, f"select {written} from ({query})", location)
        client.fetch(f"create schema if not exists {schema}")
        properties = f"format = 'PARQUET', external_location = {literal(location)}"
        client.fetch(f"create table {table} ({declared}) with ({properties})")
        if (found := client.fetch(f"select count(*) from {table}")[0][0]) != rows:
            raise BuildError(
                server.scrub(f"{rows:,} rows were staged at {location}, and Trino finds {found:,} there."),
                place=server.place,
                fix="See that the server reaches the staging location under that name. Nothing was published.",
            )
        yield f"select {read} from {table}"
    finally:
        with contextlib.suppress(EngineError, duckdb.Error):
            client.fetch(f"drop table if exists {table}")
        with contextlib.suppress(OSError, ArrowException):
            system, path = fs.FileSystem.from_uri(location)
            system.delete_dir(path)


def fetched(database: Any, local: duckdb.DuckDBPyConnection, relation: str) -> duckdb.DuckDBPyRelation:
    """Copy a table of Trino's into DuckDB a batch at a time."""
    columns, table = database.columns(relation), f"weir_input_{uuid.uuid4().hex[:8]}"
    local.execute(f"create table {table} ({', '.join(f'{ident(name)} {type_}' for name, type_ in columns)})")
    schema = local.table(table).to_arrow_table().schema
    listed = ", ".join(
        f"cast({ident(n)} as varchar)" if type_ == "UUID" else ident(n) for n, type_ in columns
    )
    for rows in database.batches(f"select {listed} from {relation}", _BATCH_ROWS):
        local.from_arrow(pyarrow.table(list(zip(*rows, strict=True)), schema=schema)).insert_into(table)
    return local.table(table)


def _sweep(candidate: TrinoCandidate, schema: str) -> None:
    """Remove what earlier writers staged and were killed before they could remove."""
    with contextlib.suppress(OSError, ArrowException):
        system, path = fs.FileSystem.from_uri(_uri(candidate))
        for entry in system.get_file_info(fs.FileSelector(path, allow_not_found=True)):
            if entry.base_name.startswith("t_") and not entry.base_name.startswith(candidate.owner):
                candidate.client.fetch_if_there(f"drop table if exists {schema}.{ident(entry.base_name)}")
                system.delete_dir(entry.path)


def _uri(candidate: TrinoCandidate) -> str:
    location = (candidate.client.server.staging_location or "").rstrip("/")
    return f"{location}/{quote(candidate.catalog)}.{quote(candidate.layout.schema)}"


def _written(column: str, type_: str) -> str:
    written = f"cast({ident(column)} as {rebuilt(type_, _written_as)})"
    # Rounding to microseconds could move a row into the next period.
    return f"left({written}, 26)" if type_ == "TIMESTAMP_NS" else written


def _written_as(type_: str) -> str:
    """Choose the type to stage a value as. It is text for types that Hive lacks, and for timestamps, which it cuts."""
    target = to_trino(type_)
    is_read = target in _READ_BY_HIVE or target.startswith("decimal")
    return from_trino(target) if is_read else "VARCHAR"


def _upload(
    candidate: TrinoCandidate, connection: duckdb.DuckDBPyConnection, query: str, location: str
) -> int:
    server = candidate.client.server
    with tempfile.TemporaryDirectory(dir=candidate.folder) as folder:
        options = f"format parquet, file_size_bytes '{_FILE_BYTES}', parquet_version v1"
        [(rows,)] = connection.execute(f"copy ({query}) to {literal(folder)} ({options})").fetchall()
        try:
            system, path = fs.FileSystem.from_uri(location)
            system.create_dir(path)
            for file in Path(folder).iterdir():
                fs.copy_files(str(file), f"{path}/{file.name}", destination_filesystem=system)
        except (OSError, ArrowException) as error:
            raise WeirError(
                server.scrub(f"The staging location cannot be written: {error}"),
                place=server.place,
                fix="Correct the target's `weir.staging_location`, or this machine's access to it.",
            ) from None
    return int(rows)
