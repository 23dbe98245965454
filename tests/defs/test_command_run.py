"""A command's run in Dagster, as far as it needs no server. test_operations.py has the rest."""

import signal
import uuid

import dagster as dg
import pytest

from orchestration.defs.cancelling import cancellable_op
from orchestration.defs.command_run import execute_for_command
from orchestration.defs.origin import location_name
from orchestration.runs.dagster_sync.home import DagsterSyncState, prepare_home
from tests.support import Space

THEIRS = "  - python_module: {module_name: theirs, location_name: other}\n"


@pytest.fixture
def space(tmp_path):
    return Space.of(tmp_path, {})


@pytest.mark.parametrize(
    ("locations", "name"),
    [
        (None, "orchestration.definitions"),
        ("  - nonsense\n", "orchestration.definitions"),
        ("  - python_file: mine.py\n", "mine.py"),
        (
            THEIRS + "  - python_module: {module_name: orchestration.definitions, location_name: shop}\n",
            "shop",
        ),
        (THEIRS + "  - python_module: {module_name: mine, location_name: weir}\n", "weir"),
    ],
)
def test_the_location_is_the_one_that_dagster_loads(space, monkeypatch, locations, name):
    if locations:
        space.write("workspace.yaml", f"load_from:\n{locations}")
    assert location_name(space.workspace) == name
    monkeypatch.setenv("WEIR_DAGSTER_LOCATION", "deployed")
    assert location_name(space.workspace) == "deployed"


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, "CANCELED"), (signal.SIGTERM, "FAILURE")])
def test_a_signal_that_an_ops_work_turns_into_an_error_still_interrupts_it(space, number, status):
    @dg.op(out={})
    @cancellable_op
    def work(context):
        yield dg.AssetObservation("first")
        try:
            signal.raise_signal(number)
        except BaseException:
            raise RuntimeError("dbt cannot read the project") from None

    @dg.job
    def job():
        work()

    handlers = {each: signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)}
    with dg.DagsterInstance.ephemeral() as instance:
        execute_for_command(job, instance, space.workspace, str(uuid.uuid4()), {}, {})
        [run] = instance.get_runs()
        [failure] = instance.all_logs(run.run_id, dg.DagsterEventType.STEP_FAILURE)
    for each, handler in handlers.items():
        signal.signal(each, handler)
    assert (run.status.value, failure.dagster_event.step_failure_data.error.cls_name) == (
        status,
        "KeyboardInterrupt",
    )


def test_an_instance_whose_settings_have_changed_is_told_the_state_again(space):
    workspace, home = space.workspace, prepare_home(space.workspace)
    DagsterSyncState(version="told").write(workspace, home)
    assert DagsterSyncState.read(workspace, home).version == "told"
    (home / "dagster.yaml").write_text("storage: {postgres: {postgres_url: {env: URL}}}")
    assert DagsterSyncState.read(workspace, home).version == ""
