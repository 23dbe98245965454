"""Steps in real containers, under Podman."""

import json
import os
import signal
import socket
import subprocess
import textwrap
import time
from pathlib import Path

import duckdb
import pytest

from orchestration.errors import BuildError
from orchestration.runners.launch import launch_here
from orchestration.runners.steps import LaunchContext, run_step
from tests.runners.containers.images import PODMAN, are_removed, containers, podman
from tests.runners.test_in_a_run import latest
from tests.runners.test_steps import compiled, write_spec
from tests.support import Space
from tests.transforms.support import read_parquet

pytestmark = [pytest.mark.container, pytest.mark.slow]


class Trial:
    def __init__(self, folder, image):
        self.folder, self.image, self.log, self.report = folder, image, [], None

    def __call__(self, body, **keys):
        code = "import os, socket, time\ndef run(runner):\n" + textwrap.indent(textwrap.dedent(body), "    ")
        step = {"path": "job.py", "columns": {"id": "int"}, "image": self.image} | keys
        connection, context = duckdb.connect(), LaunchContext(self._launch, scratch=self.folder)
        try:
            inputs = {"source": connection.sql("select 1 as id")}
            return run_step(connection, compiled(self.folder, code, step), inputs, context).fetchall()
        finally:
            assert containers(self.folder) == []

    def _launch(self, job):
        self.report = launch_here(job, self.log.append)
        return self.report


@pytest.fixture
def trial(tmp_path, image):
    (folder := tmp_path / 'a,b:c "é"=d').mkdir()
    return Trial(folder, image)


def test_a_step_has_the_sdk_its_own_files_and_nothing_else_of_the_machine(trial, monkeypatch):
    monkeypatch.setenv("NAMED", "given")
    monkeypatch.setenv("UNNAMED", "secret")
    (trial.folder.parent / "shared.py").write_text("FACTOR = 7")
    (trial.folder / "helper.py").symlink_to(trial.folder.parent / "shared.py")
    for name in ("listed.txt", "unlisted.txt"):
        (trial.folder / name).write_text("6")
    body = """
        import helper, importlib.util
        runner.log.warning("logged")
        print("printed")
        runner.metric("variables", f"{os.getenv('NAMED')} {os.getenv('UNNAMED')}")
        runner.metric("files", " ".join(sorted(os.listdir())))
        runner.metric("has_dagster", any(map(importlib.util.find_spec, ["dagster", "dagster_pipes", "dbt"])))
        written = []
        for path in (runner.source.path, runner.files[0], "new.txt", "/new.txt", "/tmp/scratch"):
            try:
                open(path, "a").close()
                written.append(str(path))
            except OSError:
                pass
        runner.metric("written", " ".join(written))
        runner.lineage.passes()
        runner.lineage.rows()
        factor = helper.FACTOR * int(open("listed.txt").read())
        runner.target.write({"id": row["id"] * factor} for row in runner.source.records())
    """
    assert trial(body, files="listed.txt", env="NAMED") == [(42,)]
    assert trial.report.metrics == {
        "variables": "given None",
        "files": "helper.py job.py listed.txt",
        "has_dagster": False,
        "written": "/tmp/scratch",
    }
    assert (trial.report.lineage, trial.report.row_lineage) == ({"id": [["source", "id", "IDENTITY"]]}, [])
    assert {"job.py: logged", "job.py: printed"} <= set(trial.log)
    assert podman("image", "inspect", "--format={{.Id}}", trial.image) in trial.log[0]


def test_a_step_has_no_network_unless_it_asks(trial):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        body = f"""
            print([name for _, name in socket.if_nameindex()])
            socket.create_connection({listener.getsockname()}).sendall(b"hello")
            runner.target.write([])
        """
        with pytest.raises(BuildError, match="The container has no network"):
            trial(body)
        assert "job.py: ['lo']" in trial.log
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
        trial(body, network="host")
        with listener.accept()[0] as connection:
            assert connection.recv(5) == b"hello"


def test_the_memory_limit_holds(trial):
    body = "taken = b'x' * 200 * 2**20\nrunner.target.write([])"
    with pytest.raises(BuildError, match="memory limit of 100 MB"):
        trial(body, memory_mb=100)
    assert trial(body, memory_mb=500) == []


@pytest.mark.parametrize(
    ("body", "keys", "message"),
    [
        ("os.fork() or os.setsid()\ntime.sleep(60)", {"timeout_seconds": 1}, "time limit of 1 s"),
        ("runner.target.write([]); os._exit(125)", {}, "exited with status 125"),
        ("import duckdb", {}, r"No module named 'duckdb'\n  in:  {file}:3\n  fix: Install it in the image"),
        ("os.symlink('/a.parquet', '/weir/job/target/1.parquet')", {}, "other than a file in its target"),
        ("pass", {"python": "pypy"}, "(?s)could not start.*that it has `pypy`"),
        ("pass", {"image": "localhost/weir-test:none"}, "podman has no image 'localhost/weir-test:none'"),
    ],
)
def test_a_step_that_goes_wrong_fails_with_the_reason(trial, body, keys, message):
    with pytest.raises(BuildError, match=message.format(file=trial.folder / "job.py")):
        trial(body, **keys)


def descendants(pid):
    children = [
        int(n) for path in Path(f"/proc/{pid}/task").glob("*/children") for n in path.read_text().split()
    ]
    return [each for child in children for each in (child, *descendants(child))]


@pytest.mark.parametrize("how", ["cancelled", "killed"])
def test_no_container_outlives_weir(tmp_path, image, how):
    code = "import time\ndef run(runner): print('working'); time.sleep(600)"
    command = write_spec(tmp_path, code, json.dumps({"path": "job.py", "image": image}))
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as weir:
        assert "job.py: working\n" in weir.stderr
        assert len(containers(tmp_path)) == 1
        if how == "cancelled":
            weir.send_signal(signal.SIGINT)
            assert (weir.wait(), containers(tmp_path)) == (130, [])
            return
        processes = [weir.pid, *descendants(weir.pid)]
        # All of them are suspended first, so that none can tidy up after another.
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for pid in processes:
                os.kill(pid, number)
        assert are_removed(tmp_path)


def test_no_container_outlives_a_killed_run_whose_recorder_launched_it(tmp_path, image):
    step = json.dumps({"path": "slow.py", "image": image, "columns": {"id": "int"}})
    code = "import time\ndef run(runner): time.sleep(600)"
    space = Space.of(
        tmp_path, {"transforms/slow.yaml": f"transformations: [python: {step}]", "transforms/slow.py": code}
    )
    with space.start("run") as weir:
        assert "Building slow__step_1_python\n" in weir.stderr
        while not containers(tmp_path):
            assert weir.poll() is None
            time.sleep(0.2)
        weir.kill()
        assert are_removed(tmp_path)


def test_weir_apply_runs_a_step_in_its_image(tmp_path, image):
    code = "import os\ndef run(runner): runner.target.write([{'id': os.getppid()}])"
    subprocess.run(write_spec(tmp_path, code, json.dumps({"path": "job.py", "image": image})), check=True)
    assert read_parquet(tmp_path / "out/accepted.parquet") == [{"id": 1}]


@pytest.fixture
def retag(image, tmp_path):
    """`retag(edition)` makes an image in which $EDITION is that, and moves one tag to it."""
    tag, made = f"{image}-moving", []

    def move(edition):
        container = podman("create", "--ulimit=nofile=1024:1024", image, "python3")
        made.append(podman("commit", "--quiet", f"--change=ENV EDITION={edition}", container, tag))
        podman("rm", container)
        return tag

    yield move
    PODMAN.ask("rmi", "--force", *made)


def test_a_run_builds_a_step_again_when_its_tag_moves_and_only_then(tmp_path, retag):
    tag = retag("first")
    files = {
        "transforms/made.yaml": f"transformations: [python: {{path: made.py, image: '{tag}', columns: {{edition: string}}}}]",
        "transforms/made.py": """
            import os
            def run(runner):
                print("Mode", os.getenv("MODE"))
                runner.metric("answer", 42)
                runner.target.write([{"edition": os.environ["EDITION"]}])
        """,
        "weir_launcher.py": "from orchestration.defs.launcher import Launcher\nlauncher = Launcher(env={'MODE': 'strict'})",
    }
    space = Space.of(tmp_path / "space", files)
    space.publish()
    assert space.rows("from made") == [("first",)]
    idle = space.run()
    assert (idle.outcome, idle.built) == ("unchanged", {})

    retag("second")
    assert f"the image {tag} has changed" in space.weir("status").out
    space.weir("run")
    assert space.rows("from made") == [("second",)]
    assert latest(space, "made").metadata["runner/answer"].value == 42
    assert "Mode strict" in space.weir("transform", "logs", "made").out

    retag("third")
    key = "/".join(space.ledger.tables["made__step_1_python"].asset_key)
    done = space.dagster("asset", "materialize", "-m", "orchestration.definitions", "--select", key)
    assert done.status == 0, done.err
    assert space.rows("from made__step_1_python") == [("third",)]

    podman("untag", tag)
    generation, result = space.ledger.generation, space.run()
    assert (result.outcome, result.error.cause) == ("failed", f"podman has no image '{tag}'.")
    assert (result.error.place, space.ledger.generation) == ("transforms/made.py", generation)
    assert containers(tmp_path) == []
