"""The private behaviour of Dagster that weir relies on. If an upgrade of Dagster breaks one of these, start here."""

import sqlite3
import sys

import dagster as dg
import pytest
import sqlalchemy
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationTargetMaterializationData,
)
from dagster._core.events import AssetMaterializationPlannedData
from dagster._core.instance.utils import RUNLESS_RUN_ID
from dagster._core.storage.event_log import SqliteEventLogStorage

from orchestration.defs.command_run import _store
from orchestration.defs.instance import open_instance
from orchestration.defs.python_steps import _WithoutAssets
from orchestration.defs.storage import PooledEventLog, flush_less
from orchestration.defs.transforms import _worth_showing
from orchestration.runs.dagster_sync.home import dagster_home
from tests.support import Space


@pytest.fixture
def workspace(tmp_path):
    return Space.of(tmp_path, {}).workspace


@pytest.fixture
def instance(workspace):
    with open_instance(workspace) as opened:
        yield opened


def emit(instance, *events, error=None):
    @dg.op(out={})
    def work():
        yield from events
        if error:
            raise error

    @dg.job
    def job():
        work()

    return job.execute_in_process(instance=instance, raise_on_error=error is None)


def test_the_classes_that_the_instance_names_in_strings_are_used(instance):
    assert type(instance.compute_log_manager).__name__ == "NoOpComputeLogManager"
    assert isinstance(instance.event_log_storage, PooledEventLog)


def test_every_event_goes_through_the_pooled_connections(instance, monkeypatch):
    emit(instance, dg.AssetMaterialization("a"))
    opened, stock = [], SqliteEventLogStorage._connect
    monkeypatch.setattr(
        SqliteEventLogStorage, "_connect", lambda self, shard: opened.append(shard) or stock(self, shard)
    )
    done = emit(instance, *(dg.AssetMaterialization("a") for _ in range(5)))
    assert opened == [done.run_id]


def test_dagsters_own_storage_reads_what_the_pooled_log_wrote(workspace, instance):
    done = emit(instance, dg.AssetMaterialization("a"))
    with dg.DagsterInstance.from_config(str(dagster_home(workspace))) as stock:
        assert type(stock.event_log_storage) is SqliteEventLogStorage
        assert stock.get_latest_materialization_event(dg.AssetKey("a")).run_id == done.run_id
        assert len(stock.all_logs(done.run_id)) == len(instance.all_logs(done.run_id)) > 0


def test_flushing_less_reaches_dagsters_files_and_they_have_a_write_ahead_log(workspace, monkeypatch):
    listeners = []
    monkeypatch.setattr(sqlalchemy.event, "listens_for", lambda *_: listeners.append)
    flush_less()
    monkeypatch.undo()
    sqlalchemy.event.listen(sqlalchemy.Engine, "connect", *listeners)
    try:
        with open_instance(workspace) as instance:
            done = emit(instance, dg.AssetMaterialization("a"))
            log = instance.event_log_storage
            for connect in (log.index_connection, lambda: log.run_connection(done.run_id)):
                with connect() as connection:
                    assert isinstance(connection.connection.dbapi_connection, sqlite3.Connection)
                    pragmas = [
                        connection.exec_driver_sql(f"pragma {p}").scalar()
                        for p in ("journal_mode", "synchronous")
                    ]
                assert pragmas == ["wal", 1]
    finally:
        sqlalchemy.event.remove(sqlalchemy.Engine, "connect", *listeners)


def test_an_op_can_yield_a_checks_evaluation_for_a_partition_and_a_materialization(instance):
    emit(instance, dg.AssetMaterialization("a", partition="2026-07"))
    [event] = instance.fetch_materializations(dg.AssetKey("a"), 1).records
    target = AssetCheckEvaluationTargetMaterializationData(
        storage_id=event.storage_id, run_id=event.run_id, timestamp=event.timestamp
    )
    evaluation = dg.AssetCheckEvaluation(
        dg.AssetKey("a"), "positive", False, {}, target_materialization_data=target, partition="2026-07"
    )
    emit(instance, evaluation)
    [stored] = instance.event_log_storage.get_asset_check_execution_history(
        dg.AssetCheckKey(dg.AssetKey("a"), "positive"), 5
    )
    assert (stored.evaluation.target_materialization_data, stored.partition) == (target, "2026-07")


def test_dagster_writes_the_provenance_tags_that_weir_writes_by_hand(instance):
    @dg.asset(key_prefix="landing", code_version="1")
    def parent():
        return dg.MaterializeResult(data_version=dg.DataVersion("abc"))

    @dg.asset(deps=[parent, "never_built"], code_version="7")
    def child():
        return dg.MaterializeResult(data_version=dg.DataVersion("def"))

    dg.materialize([parent, child], instance=instance)
    [pointer] = instance.fetch_materializations(parent.key, 1).records
    assert instance.get_latest_materialization_event(child.key).asset_materialization.tags == {
        "dagster/code_version": "7",
        "dagster/data_version": "def",
        "dagster/data_version_is_user_provided": "true",
        "dagster/input_data_version/landing/parent": "abc",
        "dagster/input_event_pointer/landing/parent": str(pointer.storage_id),
        "dagster/input_data_version/never_built": "INITIAL",
        "dagster/input_event_pointer/never_built": "NULL",
    }


def test_pipes_reports_no_asset_for_a_context_that_seems_to_have_none(instance):
    code = "import dagster_pipes as p\nwith p.open_dagster_pipes() as c: c.report_custom_message(c.is_asset_step)"
    seen = []

    @dg.multi_asset(
        specs=[dg.AssetSpec(name, skippable=True) for name in "ab"],
        partitions_def=dg.StaticPartitionsDefinition(["2026-07"]),
    )
    def tables(context):
        plain = _WithoutAssets(context.op_execution_context)
        done = dg.PipesSubprocessClient().run(context=plain, command=[sys.executable, "-c", code])
        seen.extend(done.get_custom_messages())
        yield from ()

    assert dg.materialize([tables], instance=instance, partition_key="2026-07").success
    assert (seen, instance.get_latest_materialization_event(dg.AssetKey("a"))) == ([False], None)


def test_a_wipe_within_a_run_forgets_old_partitions_and_keeps_later_ones(instance):
    key = dg.AssetKey("a")
    emit(instance, *(dg.AssetMaterialization(key, partition=month) for month in ("2026-06", "2026-07")))

    @dg.op(out={})
    def roll_back(context):
        context.instance.wipe_assets([key])
        yield dg.AssetMaterialization(key, partition="2026-06")

    dg.GraphDefinition("rollback", node_defs=[roll_back]).execute_in_process(instance=instance)
    assert instance.get_materialized_partitions(key) == {"2026-06"}


def test_a_failures_message_starts_with_the_class_name_that_the_logs_leave_out(instance):
    done = emit(instance, error=dg.Failure("Blocked by ceiling."))
    [failure] = instance.all_logs(done.run_id, dg.DagsterEventType.STEP_FAILURE)
    assert _worth_showing(failure) == "Blocked by ceiling."


def test_a_plan_in_a_failed_run_makes_a_partition_fail_until_a_plan_of_no_run_follows(instance):
    key, months = dg.AssetKey("a"), dg.StaticPartitionsDefinition(["x", "y"])

    def plan(partition, run_id):
        data = AssetMaterializationPlannedData(key, partition=partition)
        event = dg.DagsterEvent.build_asset_materialization_planned_event("job", "step", data)
        instance.report_dagster_event(event, run_id, "DEBUG")
        instance.event_log_storage.wipe_asset_cached_status(key)
        return instance.get_status_by_partition(key, ["x"], months)["x"].value

    emit(instance, dg.AssetMaterialization(key, partition="x"))
    assert plan("x", emit(instance, error=ValueError()).run_id) == "FAILED"
    assert plan("x", RUNLESS_RUN_ID) == "MATERIALIZED"


def test_an_event_that_the_recorder_stores_reads_as_one_that_its_op_yields(instance):
    events = [
        dg.AssetMaterialization("a", description="Generation 1", partition="2026-01"),
        dg.AssetCheckEvaluation(dg.AssetKey("a"), "c", False, description="Blocks"),
        dg.AssetCheckEvaluation(dg.AssetKey("a"), "d", True),
    ]

    @dg.op
    def work(context):
        for event in events:
            _store(context, event)

    @dg.job
    def job():
        work()

    def shown(done):
        kinds = {dg.DagsterEventType.ASSET_MATERIALIZATION, dg.DagsterEventType.ASSET_CHECK_EVALUATION}
        entries = instance.all_logs(done.run_id, kinds)
        return [
            (e.message, e.level, e.step_key, e.job_name, e.dagster_event.event_specific_data) for e in entries
        ]

    stored = shown(job.execute_in_process(instance=instance))
    assert len(stored) == 3
    assert stored == shown(emit(instance, *events))
