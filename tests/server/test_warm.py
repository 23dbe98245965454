"""A command does under a server what it does without one."""

import json
import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from orchestration.server.warm.preload import Loaded
from tests.server.support import Api, descendants, eventually, is_alive
from tests.support import BIN

PROBE = """
    import json, os, pathlib, resource, numpy

    def model(dbt, session):
        os.umask(umask := os.umask(0))
        found = [os.getpid(), numpy.random.rand(), os.environ.get("MARK"), umask, resource.getrlimit(resource.RLIMIT_NOFILE)[0]]
        pathlib.Path(os.environ["PROBE"]).write_text(json.dumps(found))
        return session.sql("select 1 as one")
"""
ENDLESS = ("run", "--vars", "{endless: true}")


def warm(api, command, folder=None, **options):
    """Run a command, which the server must have taken. `readline` sets variables that `os.environ` lacks."""
    before, options = api.said, {"env": os.environ, "capture_output": True} | options
    done = subprocess.run(command, cwd=folder or api.space.root, timeout=300, **options)
    assert api.said == before
    return done.returncode, done.stdout, done.stderr


def workers(api):
    """Each leads a process group, in the session of the warm parent."""
    parent, *others = descendants(api.process.pid)
    return [pid for pid in others if is_alive(pid) and (os.getpgid(pid), os.getsid(pid)) == (pid, parent)]


@pytest.fixture
def start_endless(api):
    started = []

    def start():
        started.append(process := api.space.start(*ENDLESS, env=os.environ))
        assert any("revenue" in line for line in process.stderr)
        [worker] = workers(api)
        return process, worker

    yield start
    for process in started:
        process.kill()


@pytest.mark.parametrize(
    "arguments",
    [
        ["query", "select *, '日本' from orders order by id"],
        ["query", "select nothing", "--json"],
        ["query", "select current_setting('threads'), now()::date - current_date"],
        ["history", "--json"],
        ["run", "--bogus"],
        ["run", "--help"],
        ["transform"],
    ],
)
def test_output_and_status_are_the_same(api, arguments):
    alone = subprocess.run(
        [sys.executable, "-m", "orchestration", *arguments],
        cwd=api.space.root,
        env=os.environ,
        capture_output=True,
    )
    assert warm(api, [BIN / "weir", *arguments]) == (alone.returncode, alone.stdout, alone.stderr)


@pytest.mark.slow
def test_a_worker_has_the_commands_environment_and_limits(api, tmp_path):
    def probe(mark, **variables):
        environment = os.environ | {"MARK": mark, "PROBE": str(tmp_path / "probe"), **variables}
        line = f"umask 027; ulimit -Sn 900; exec {BIN}/weir preview probe --select probe"
        process = subprocess.Popen(["sh", "-c", line], cwd=api.space.root, env=environment)
        assert process.wait() == 0
        pid, random, *found = json.loads((tmp_path / "probe").read_text())
        assert found == [mark, 0o27, 900]
        return pid != process.pid, random

    api.space.write("models/probe.py", PROBE)
    try:
        (first_is_warm, first), (second_is_warm, second) = probe("a"), probe("b")
        assert first_is_warm and second_is_warm and first != second
        assert not probe("c", TZ="Asia/Tokyo")[0]
        assert api.said.endswith("A command runs by itself, as its TZ is not the server's.\n")
    finally:
        (api.space.root / "models/probe.py").unlink()
        api.space.weir("preview", "probe", "--drop")


def test_the_shells_files_folder_and_terminal_are_the_workers(api, tmp_path):
    (tmp_path / "in.csv").write_text("word\nseven\n")
    line = f"{BIN}/weir -C {api.space.root} query \"from read_csv('/dev/fd/7')\" 7<in.csv"
    status, out, err = warm(api, line, tmp_path, shell=True)
    assert (status, out.split()) == (0, [b"word", b"seven"]), err
    assert warm(api, [BIN / "weir", "-C", api.space.root, "backup", "here.weir"], tmp_path)[0] == 0
    assert (tmp_path / "here.weir").exists()

    reader, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    warm(
        api, [BIN / "weir", "query", "select 1 as a"], stdout=terminal, capture_output=False, env=environment
    )
    assert os.read(reader, 100).startswith(b"\x1b[1ma")


@pytest.mark.parametrize("number", [signal.SIGINT, pytest.param(signal.SIGTERM, marks=pytest.mark.slow)])
def test_a_signal_cancels_the_run(api, start_endless, number):
    before = api.space.ledger.generation
    process, _ = start_endless()
    process.send_signal(number)
    assert process.communicate(timeout=120)[1].endswith("Cancelled. Nothing was published.\n")
    assert (process.returncode, api.space.ledger.generation) == (130, before)


@pytest.mark.slow
def test_the_command_and_its_worker_stop_and_die_together(api, start_endless):
    process, worker = start_endless()
    process.send_signal(signal.SIGTSTP)
    eventually(lambda: all(") T " in Path(f"/proc/{pid}/stat").read_text() for pid in (process.pid, worker)))
    process.send_signal(signal.SIGCONT)
    eventually(lambda: ") T " not in Path(f"/proc/{worker}/stat").read_text())
    process.kill()
    process.communicate()
    eventually(lambda: not is_alive(worker))

    process, worker = start_endless()
    os.kill(worker, signal.SIGKILL)
    process.communicate(timeout=120)
    assert process.returncode == -signal.SIGKILL


@pytest.mark.slow
def test_a_hangup_ends_a_command_though_the_server_ignores_it(published_shop, tmp_path):
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        server = Api(published_shop.copy(tmp_path / "shop"))
    finally:
        signal.signal(signal.SIGHUP, before)
    with server:
        process = server.space.start(
            *ENDLESS, env=os.environ, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)
        )
        try:
            assert process.stderr.readline() and workers(server)
            process.send_signal(signal.SIGHUP)
            assert process.wait(30) == -signal.SIGHUP
        finally:
            process.kill()


@pytest.mark.parametrize("address", ["/nowhere/warm", "", "\0"])
def test_with_no_server_at_the_address_the_command_runs_by_itself(published_shop, tmp_path, address):
    space = published_shop.copy(tmp_path / "shop")
    space.write(".weir/server/socket", address)
    assert space.weir("query", "select total from revenue").out.split() == ["total", "25"]


def test_another_version_or_setting_is_no_match(tmp_path):
    (source := tmp_path / "run.py").touch()
    loaded = Loaded({"HOME": "/a", "OTHER": "1"}, {"HOME"}, {str(source): source.stat().st_mtime_ns})
    assert loaded.difference({"HOME": "/a", "OTHER": "2"}) is None
    assert "HOME" in loaded.difference({"HOME": "/b"})
    assert "PYTHONPATH" in loaded.difference({"HOME": "/a", "PYTHONPATH": "."})
    os.utime(source, (0, 0))
    assert "has changed" in loaded.difference({"HOME": "/a"})
