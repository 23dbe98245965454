"""Landing on Trino: the changed files are read by DuckDB on this machine, and their rows loaded in bulk."""

from typing import TYPE_CHECKING

import duckdb

from orchestration.core.periods import WHOLE
from orchestration.core.project import Node
from orchestration.engines.period_column import PeriodColumn
from orchestration.engines.trino.candidate import TrinoCandidate
from orchestration.engines.trino.staging import scratch_duckdb, staged
from orchestration.engines.trino.types import to_trino
from orchestration.landing.delivery import with_exact_types
from orchestration.landing.records import Records, file_filter, layout
from orchestration.landing.spec import BOOKKEEPING, QUARANTINE_SCHEMA
from orchestration.landing.sync import Synced, create_tables, sync_table
from orchestration.sql import ident

if TYPE_CHECKING:
    from orchestration.runs.session import Session


def land_files(
    database: TrinoCandidate, session: "Session", node: Node, files: dict[str, str], previous: Records
) -> Synced:
    spec, held = session.landing_spec(node), database.tables()
    names = [(node.schema, node.identifier), (QUARANTINE_SCHEMA, spec.name)]
    with scratch_duckdb(database) as local:
        columns = layout(with_exact_types(local, spec), previous)
        expected = [
            (name.lower(), to_trino(type_).lower()) for name, type_ in (columns | BOOKKEEPING).items()
        ]
        is_there = previous and all((schema.lower(), name.lower()) in held for schema, name in names)
        if is_there and expected == [
            (name, to_trino(type_).lower()) for name, type_ in database.columns(node.relation)
        ]:
            # Empty tables of the same columns are all that landing needs to leave the other files unread.
            create_tables(local, spec, columns, node.schema, node.identifier)
        synced = sync_table(
            local,
            spec,
            session.landing_folder(node),
            files,
            previous,
            schema=node.schema,
            table=node.identifier,
            progress=session.host.progress,
        )
        kept = {name: record for name, record in previous.items() if name not in (synced.replaced or ())}
        if synced.replaced is None or not kept:
            _create(database, local, names[0], node)
            _create(database, local, names[1], None)
            return synced
        gone = {name: previous[name] for name in synced.replaced}
        _change(database, local, names[0], _rows_of(database, node, gone, kept))
        rejecting = [name for name, record in gone.items() if record["quarantined"] or not record["hash"]]
        _change(database, local, names[1], file_filter(rejecting) if rejecting else None)
    return synced


def _create(
    database: TrinoCandidate, local: duckdb.DuckDBPyConnection, name: tuple[str, str], node: Node | None
) -> None:
    with staged(database, local, f"select * from {ident(*name)}") as rows:
        column = PeriodColumn.find(database.columns(f"({rows})"), node.period, node.grain) if node else None
        partitioning = (
            database.partitioning(column, f"select {ident(column.name)} from ({rows})") if column else None
        )
        database.create(*name, rows, f"with (partitioning = {partitioning})" if partitioning else "")


def _change(
    database: TrinoCandidate, local: duckdb.DuckDBPyConnection, name: tuple[str, str], gone: str | None
) -> None:
    table = ident(*name)
    has_rows = bool(local.execute(f"select 1 from {table} limit 1").fetchall())
    if gone or has_rows:
        database.open_table(database.layout.key(*name), keep_rows=True, in_place=True)
    if gone:
        database.execute(f"delete from {table} where {gone}")
    if has_rows:
        with staged(database, local, f"select * from {table}") as rows:
            database.execute(f"insert into {table} {rows}")


def _rows_of(database: TrinoCandidate, node: Node, gone: Records, kept: Records) -> str | None:
    """A predicate for these files' rows: their periods if no other file has any, as partitions drop cheaply."""
    if not gone:
        return None
    periods = {period for record in gone.values() for period in record["rows"]}
    column = PeriodColumn.find(database.columns(node.relation), node.period, node.grain)
    is_exact = all(record["hash"] for record in (gone | kept).values()) and WHOLE not in periods
    if column and is_exact and not any(periods & record["rows"].keys() for record in kept.values()):
        return column.within(periods)
    return file_filter(sorted(gone))
