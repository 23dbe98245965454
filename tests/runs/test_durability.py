"""Readers, rivals, kills and full disks."""

import os
import signal
import subprocess
import sys

import pytest

from tests.support import SERVING_UNCORRECTED

READER = """
import duckdb, sys
connection = duckdb.connect("warehouse.duckdb", read_only={read_only})
for _ in sys.stdin:
    print(connection.execute("select sum(index)::bigint from raw_reading").fetchall()[0][0], flush=True)
"""
KILLED_AT = """
import os, pathlib, pkgutil, signal
from orchestration.core.request import RunRequest
from orchestration.runs.run import run
from orchestration.workspace import Workspace
owner = pkgutil.resolve_name("{module}.{owner}")
original = getattr(owner, "{name}")
def die(*arguments, **options):
    if {after}:
        original(*arguments, **options)
    os.kill(os.getpid(), signal.SIGKILL)
setattr(owner, "{name}", die)
run(Workspace.open(pathlib.Path()), RunRequest())
"""
GENERATIONS = "orchestration.engines.duckdb.warehouse"


def indexes(space):
    return space.rows("select sum(index) from raw_reading")[0][0]


@pytest.mark.parametrize("read_only", [True, False])
def test_a_run_publishes_while_a_reader_holds_the_warehouse(meters, read_only):
    before = indexes(meters)
    meters.warehouse.published().path.chmod(0o644)
    command = [sys.executable, "-c", READER.format(read_only=read_only)]
    with subprocess.Popen(
        command, cwd=meters.root, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as reader:

        def read():
            print(file=reader.stdin, flush=True)
            return int(reader.stdout.readline())

        assert read() == indexes(meters) == before
        meters.change_indexes("2026-07", lambda index: index + 1)
        meters.publish()
        assert (read(), indexes(meters)) == (before, before + 200)


@pytest.mark.slow
def test_two_runs_started_together_both_end_correctly(meters):
    meters.change_indexes("2026-07", lambda index: index + 1)
    runs = [meters.start("run") for _ in range(2)]
    endings = sorted("Published generation 2" in run.communicate()[0] for run in runs)
    assert ([run.returncode for run in runs], endings) == ([0, 0], [False, True])
    assert list(meters.warehouse.kept()) == [1, 2]


@pytest.mark.parametrize(
    ("module", "owner", "name", "after", "is_published"),
    [
        pytest.param("orchestration.runs", "pipeline", "land", True, False, marks=pytest.mark.slow),
        ("orchestration.runs.window", "Windows", "query", False, False),
        pytest.param("orchestration.runs", "pipeline", "check", True, False, marks=pytest.mark.slow),
        pytest.param(GENERATIONS, "DuckWarehouse", "_seal", True, False, marks=pytest.mark.slow),
        (GENERATIONS, "DuckWarehouse", "point_at", False, False),
        (GENERATIONS, "DuckWarehouse", "point_at", True, True),
    ],
)
def test_after_a_kill_the_data_is_whole_and_the_next_run_works(
    meters, module, owner, name, after, is_published
):
    before = indexes(meters)
    meters.change_indexes("2026-07", lambda index: index + 1)
    script = KILLED_AT.format(module=module, owner=owner, name=name, after=after)
    assert subprocess.run([sys.executable, "-c", script], cwd=meters.root).returncode == -signal.SIGKILL
    assert indexes(meters) == before + 200 * is_published
    assert meters.serving() == SERVING_UNCORRECTED

    assert meters.run().outcome == ("unchanged" if is_published else "published")
    assert (indexes(meters), list(meters.warehouse.kept())) == (before + 200, [1, 2])
    assert list((meters.root / ".weir/candidates").iterdir()) == []
    assert [entry.generation for entry in meters.warehouse.history()] == [1, 2]


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", disk], capture_output=True
    ).returncode:
        pytest.skip("mounting a small file system needs root")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.slow
def test_a_full_disk_harms_nothing(published_meters, small_disk):
    space = published_meters.copy(small_disk / "meters")
    before, size = indexes(space), space.warehouse.published().path.stat().st_size
    space.change_indexes("2026-07", lambda index: index + 1)
    filler = small_disk / "filler"
    # No room at all; none for the copy; and room for the copy but not for what is built in it.
    for free in (0, size // 2, size + 200_000):
        filler.unlink(missing_ok=True)
        disk = os.statvfs(small_disk)
        filler.write_bytes(bytes(disk.f_bavail * disk.f_frsize - free))
        assert "The disk is full" in space.weir("run", status=1).err
        assert indexes(space) == before
    filler.unlink()
    space.publish()
    assert indexes(space) == before + 200
