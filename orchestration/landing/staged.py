"""Landing on an engine other than DuckDB: the changed files are read on this machine, and loaded in bulk."""

from collections.abc import Callable

import duckdb

from orchestration.core.periods import WHOLE
from orchestration.core.project import Node
from orchestration.engines.builder import BulkLoader
from orchestration.engines.database import Database
from orchestration.engines.period_column import PeriodColumn
from orchestration.landing.delivery import with_exact_types
from orchestration.landing.records import Records, file_filter, layout
from orchestration.landing.spec import BOOKKEEPING, QUARANTINE_SCHEMA, TableSpec
from orchestration.landing.sync import Synced, create_tables
from orchestration.sql import ident


def sync_staged(
    database: Database,
    loader: BulkLoader,
    local: duckdb.DuckDBPyConnection,
    node: Node,
    spec: TableSpec,
    previous: Records,
    sync: Callable[[], Synced],
) -> Synced:
    """`sync` lands the changed files in `local`, which starts empty. Their rows then go into `database`."""
    table, quarantine = (node.schema, node.identifier), (QUARANTINE_SCHEMA, spec.name)
    columns, held = layout(with_exact_types(local, spec), previous), database.tables()
    if previous and all((schema.lower(), name.lower()) in held for schema, name in (table, quarantine)):
        expected = [
            (name.lower(), database.type(type_).lower()) for name, type_ in (columns | BOOKKEEPING).items()
        ]
        if expected == [
            (name, database.type(type_).lower()) for name, type_ in database.columns(node.relation)
        ]:
            # Empty tables of the same columns are all that landing needs to leave the other files unread.
            create_tables(local, spec, columns, *table)
    synced = sync()
    kept = {name: record for name, record in previous.items() if name not in (synced.replaced or ())}
    if synced.replaced is None or not kept:
        loader.create(local, table, node)
        loader.create(local, quarantine, None)
        return synced
    gone = {name: previous[name] for name in synced.replaced}
    rejecting = [name for name, record in gone.items() if record["quarantined"] or not record["hash"]]
    for name, stale_rows in (
        (table, _rows_of(database, node, gone, kept)),
        (quarantine, file_filter(rejecting) if rejecting else None),
    ):
        has_rows = bool(local.execute(f"select 1 from {ident(*name)} limit 1").fetchall())
        if stale_rows or has_rows:
            database.prepare_write(*name, keep_rows=True)
        if stale_rows:
            database.execute(f"delete from {ident(*name)} where {stale_rows}")
        if has_rows:
            loader.append(local, name)
    return synced


def _rows_of(database: Database, node: Node, gone: Records, kept: Records) -> str | None:
    """Write a predicate for these files' rows: their periods if no other file has any, as partitions drop cheaply."""
    if not gone:
        return None
    periods = {period for record in gone.values() for period in record["rows"]}
    column = PeriodColumn.find(database.columns(node.relation), node.period, node.grain)
    is_exact = all(record["hash"] for record in (gone | kept).values()) and WHOLE not in periods
    if column and is_exact and not any(periods & record["rows"].keys() for record in kept.values()):
        return column.within(periods)
    return file_filter(sorted(gone))
