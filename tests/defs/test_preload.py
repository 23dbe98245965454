"""A preloaded process can be forked for a command, and its recorder is a fork too."""

import subprocess
import sys

import pytest

_WORKER = """
import os, subprocess, sys, threading
from orchestration import Workspace
from orchestration.defs.preload import fork_recorder, preload

preload()
assert threading.active_count() == 1
fork_recorder()
subprocess.Popen = None
os.environ["WEIR_DAGSTER_LOCATION"] = "set after the fork"
print(Workspace.open(".").run().notices)
"""


@pytest.mark.slow
def test_a_forked_recorder_records_the_run_with_the_commands_environment(meters):
    command = [sys.executable, "-c", _WORKER]
    done = subprocess.run(command, cwd=meters.root, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert "could not record" not in done.stdout
    with meters.instance() as instance:
        (run,) = instance.get_runs()
        assert run.is_success
        assert run.remote_job_origin.location_name == "set after the fork"
        assert len(instance.get_asset_keys()) > 10
