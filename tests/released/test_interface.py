"""Every command, flag, JSON key and Python name that the release offered is still there."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.released.release import released_weir
from tests.support import ROOT, Space


def surface(tree):
    script = Path(__file__).with_name("surface.py")
    environment = os.environ | {"PYTHONPATH": str(tree)}
    return set(
        subprocess.check_output([sys.executable, "-P", script], env=environment, text=True).splitlines()
    )


def test_no_command_flag_or_name_has_gone(release):
    released, today = surface(release.root), surface(ROOT)
    assert {"weir run --select", "weir transform hydrate", "orchestration.errors.WeirError"} <= released
    assert "weir doctor" in today - released
    assert released - today == set()


def keys(document, path=""):
    """Each path to a value, with the kind of the value."""
    if isinstance(document, dict):
        return {found for key, value in document.items() for found in keys(value, f"{path}.{key}")} | {path}
    if isinstance(document, list):
        return {found for item in document for found in keys(item, f"{path}[]")} | {path}
    return {path if document is None else f"{path}: {type(document).__name__}"}


@pytest.mark.slow
def test_no_json_key_has_gone_or_changed_its_kind(release, tmp_path):
    files = {
        "models/m.sql": "select 1 as id, -1 as amount",
        "models/m.yml": "models: [{name: m, columns: [{name: amount, data_tests: [{no_negative: {severity: warn}}]}]}]",
    }

    def documents(space, weir):
        found = keys(weir(space, "run", "--json").json, "run")
        space.edit("models/m.sql", "-1", "-2")
        for command in (
            ["status"],
            ["run"],
            ["check"],
            ["history"],
            ["diff"],
            ["graph"],
            ["rollback"],
            ["query", "from m"],
        ):
            found |= keys(weir(space, *command, "--json").json, command[0])
        return found

    released = documents(
        Space.of(tmp_path / "released", files), lambda *given: released_weir(release, *given)
    )
    assert "run.checks[].failures[].fingerprint: str" in released
    assert released - documents(Space.of(tmp_path / "today", files), Space.weir) == set()
