"""Runs a released weir, taken from the git history, to make workspaces that today's code must open."""

import io
import os
import subprocess
import sys
import tarfile

import pytest

from tests.support import ROOT, Done

RELEASE = "92e51a3"


def unpack_release(folder):
    archive = subprocess.run(["git", "-C", ROOT, "archive", RELEASE], capture_output=True)
    if archive.returncode:
        pytest.skip(f"the commit {RELEASE} is not in this checkout's history")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tar:
        tar.extractall(folder, filter="data")


def released_weir(release, space, *arguments, status=0):
    done = subprocess.run(
        [sys.executable, "-P", "-m", "orchestration", "-C", space.root, *arguments],
        env=os.environ | {"PYTHONPATH": str(release.root)},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return Done(done.returncode, done.stdout, done.stderr)
