"""The launcher in a Dagster op."""

import dagster as dg
import pytest

from orchestration.defs.launcher import Launcher, launcher_of
from orchestration.defs.python_steps import run_log_only
from orchestration.errors import WeirError
from orchestration.transforms.compiler.plan import PythonCall
from tests.support import Space

CODE = "import os\ndef run(runner): runner.log.warning('in %s', os.environ.get('WHERE'))"


def logged(space, code=CODE, timeout=60, **resources):
    call = PythonCall("python", "job.py", "run", "1", {}, {}, {}, timeout, code)

    @dg.op(required_resource_keys=set(resources))
    def work(context):
        run_log_only(context, space.workspace, call, {})

    @dg.job(resource_defs=resources)
    def job():
        work()

    with dg.DagsterInstance.ephemeral() as instance:
        run_id = job.execute_in_process(instance=instance).run_id
        return [entry.user_message for entry in instance.all_logs(run_id) if entry.level == 30]


@pytest.fixture
def space(tmp_path):
    return Space.of(tmp_path, {})


def test_the_resource_launches_and_logs_come_through_pipes(space):
    assert logged(space, launcher=Launcher(env={"WHERE": "a resource"})) == ["in a resource"]


def test_an_op_without_the_resource_gets_the_workspaces(space):
    code = "from orchestration.defs.launcher import Launcher\nlauncher = Launcher(env={'WHERE': 'the file'})"
    space.write("weir_launcher.py", code)
    assert logged(space) == ["in the file"]


def test_the_time_limit_holds_under_a_pipes_client(space):
    with pytest.raises(WeirError, match="time limit"):
        logged(space, "def run(runner):\n    while True: pass", timeout=0.2)


def test_a_launcher_that_cannot_start_is_one_clear_error(space):
    with pytest.raises(WeirError, match=r"The launcher could not run job\.py"):
        logged(space, launcher=Launcher(python=str(space.root / "no-python")))


@pytest.mark.parametrize(
    ("code", "message"), [("launcher = 1", "defines no launcher"), ("1 / 0", "ZeroDivision")]
)
def test_a_faulty_launcher_file_is_refused(space, code, message):
    space.write("weir_launcher.py", code)
    with pytest.raises(WeirError, match=message):
        launcher_of(space.workspace)
