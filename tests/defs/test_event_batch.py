"""Events that are stored together leave the rows that Dagster's own storage does."""

import sqlite3
import uuid

import dagster as dg
import pytest
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationPlanned,
    AssetCheckEvaluationTargetMaterializationData,
)
from dagster._core.events import StepMaterializationData
from dagster._core.storage.event_log import SqliteEventLogStorage
from dagster_shared.serdes import deserialize_value

from orchestration.defs import storage
from orchestration.defs.storage import PooledEventLog

RUN, OTHER = (str(uuid.UUID(int=number)) for number in (1, 2))


def entry(kind, data, run_id=RUN):
    event = dg.DagsterEvent(kind, "job", event_specific_data=data, step_key="step")
    return dg.EventLogEntry(None, "DEBUG", "", run_id, 1_700_000_000.25, "step", "job", event)


def made(asset, partition=None, run_id=RUN):
    event = dg.AssetMaterialization(
        asset, partition=partition, tags={"dagster/data_version": f"v{partition}"}
    )
    return entry("ASSET_MATERIALIZATION", StepMaterializationData(event), run_id)


def checked(name, passed, partition=None, run_id=RUN):
    target = AssetCheckEvaluationTargetMaterializationData(storage_id=1, run_id=RUN, timestamp=1.0)
    result = dg.AssetCheckEvaluation(
        dg.AssetKey("a"), name, passed, target_materialization_data=target, partition=partition
    )
    return entry("ASSET_CHECK_EVALUATION", result, run_id)


EVENTS = [
    entry(
        "ASSET_CHECK_EVALUATION_PLANNED",
        AssetCheckEvaluationPlanned(asset_key=dg.AssetKey("a"), check_name="planned"),
    ),
    *(made("b", "1"), made("a", "1"), made("b", "2"), made("it's")),
    *(checked("c", True, "1"), checked("c", True, "2"), checked("c", False, "1"), checked("planned", False)),
    *(checked("whole", True), checked("whole", False, run_id=OTHER), made("a", "2", OTHER)),
    *(checked("whole", False), checked("whole", True, run_id=""), made("a", "3")),
]


def rows(folder):
    found = {}
    for path in folder.glob("*.db"):
        connection = sqlite3.connect(path)
        connection.row_factory = sqlite3.Row
        for table in ("event_logs", "asset_keys", "asset_event_tags", "asset_check_executions"):
            found[path.name, table] = [
                {
                    name: deserialize_value(value) if str(value).startswith('{"__class__') else value
                    for name, value in dict(row).items()
                    if name != "create_timestamp"
                }
                for row in connection.execute(f"select * from {table} order by id")
            ]
        connection.close()
    return found


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    log = SqliteEventLogStorage(str(folder := tmp_path_factory.mktemp("stock")))
    for event in EVENTS:
        log.store_event(event)
    return rows(folder)


@pytest.mark.parametrize("size", [2, 500])
def test_the_rows_are_dagsters_own(stock, tmp_path, monkeypatch, size):
    monkeypatch.setattr(storage, "_BATCH", size)
    log = PooledEventLog(str(tmp_path))
    for event in EVENTS:
        log.store_event(event)
    log.dispose()
    assert len(stock["index.db", "event_logs"]) == len(EVENTS)
    assert rows(tmp_path) == stock


def test_a_read_sees_an_event_that_was_waiting(tmp_path):
    log = PooledEventLog(str(tmp_path))
    log.store_event(made("a"))
    assert log.all_asset_keys() == [dg.AssetKey("a")]
    log.dispose()
