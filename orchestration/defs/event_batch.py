"""Stores many materializations and check results in Dagster's SQLite tables at once.

The rows are those that Dagster writes one at a time. It builds several statements for each event, commits up to four
times, and serializes the event up to three times.
"""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import dagster as dg
import sqlalchemy
from dagster._core.storage.event_log.schema import AssetCheckExecutionsTable, SqlEventLogStorageTable
from dagster_shared.serdes import serialize_value

_MATERIALIZATION = dg.DagsterEventType.ASSET_MATERIALIZATION
_EVALUATION = dg.DagsterEventType.ASSET_CHECK_EVALUATION

_INSERT_EVENT = SqlEventLogStorageTable.insert()
_INSERT_CHECK = AssetCheckExecutionsTable.insert()
_CHECK_KEY = ("asset_key", "check_name", "run_id", "partition")
_UPDATE_CHECK = AssetCheckExecutionsTable.update().where(
    *(AssetCheckExecutionsTable.c[name].is_(sqlalchemy.bindparam(f"its_{name}")) for name in _CHECK_KEY)
)

Row = dict[str, Any]


def can_be_batched(event: dg.EventLogEntry) -> bool:
    return bool(event.run_id) and event.dagster_event_type in (_MATERIALIZATION, _EVALUATION)


def row_of(event: dg.EventLogEntry) -> Row:
    inner = event.get_dagster_event()
    return {
        "run_id": event.run_id,
        "event": serialize_value(event, separators=(",", ":")),
        "dagster_event_type": inner.event_type_value,
        "timestamp": datetime.fromtimestamp(event.timestamp, UTC).replace(tzinfo=None),
        "step_key": inner.step_key,
        "asset_key": key.to_string() if (key := inner.asset_key) else None,
        "partition": inner.partition or None,
    }


def write_run_log(connection: sqlalchemy.Connection, rows: Sequence[Row]) -> None:
    connection.execute(_INSERT_EVENT, rows)


def write_index(
    storage: Any, connection: sqlalchemy.Connection, events: Sequence[dg.EventLogEntry], rows: Sequence[Row]
) -> None:
    connection.execute(_INSERT_EVENT, rows)
    # The transaction is SQLite's only writer, so its rows have consecutive ids.
    last = connection.exec_driver_sql("select last_insert_rowid()").scalar_one()
    materialized, evaluated = {}, {}
    for id_, (event, row) in enumerate(zip(events, rows, strict=True), last - len(rows) + 1):
        if event.dagster_event_type == _MATERIALIZATION:
            materialized[id_] = event
        else:
            check = _check_row(event, id_, row)
            # A second result takes the place of the first.
            evaluated[tuple(check[name] for name in _CHECK_KEY)] = check
    if materialized:
        storage._store_asset_event_tags(connection, list(materialized.values()), list(materialized))
        latest = {event.get_dagster_event().asset_key: id_ for id_, event in materialized.items()}
        for id_ in latest.values():
            storage._store_asset_event(connection, materialized[id_], id_)
    if evaluated:
        _write_checks(connection, list(evaluated.values()))


def _check_row(event: dg.EventLogEntry, id_: int, row: Row) -> Row:
    evaluation = event.get_dagster_event().asset_check_evaluation_data
    target = evaluation.target_materialization_data
    return {
        "asset_key": evaluation.asset_key.to_string(),
        "check_name": evaluation.check_name,
        "run_id": event.run_id,
        "partition": evaluation.partition,
        "execution_status": "SUCCEEDED" if evaluation.passed else "FAILED",
        "evaluation_event": row["event"],
        "evaluation_event_timestamp": row["timestamp"],
        "evaluation_event_storage_id": id_,
        "materialization_event_storage_id": target.storage_id if target else None,
    }


def _write_checks(connection: sqlalchemy.Connection, rows: list[Row]) -> None:
    """Update the row that a run has planned or stored for a check's partition. Where it has none, add one."""
    columns = AssetCheckExecutionsTable.c
    stored: set[tuple[Any, ...]] = set()
    for check in {tuple(row[name] for name in _CHECK_KEY[:-1]) for row in rows}:
        is_it = (columns[name] == value for name, value in zip(_CHECK_KEY, check, strict=False))
        found = connection.execute(sqlalchemy.select(columns.partition).where(*is_it))
        stored |= {(*check, partition) for partition in found.scalars()}
    new = []
    for row in rows:
        if tuple(row[name] for name in _CHECK_KEY) in stored:
            connection.execute(_UPDATE_CHECK, row | {f"its_{name}": row[name] for name in _CHECK_KEY})
        else:
            new.append(row)
    if new:
        connection.execute(_INSERT_CHECK, new)
