"""Every command, flag, JSON key and Python name that the release offered is still there."""

import ast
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


def test_whatever_a_released_pattern_or_artifact_imports_is_still_there(release):
    """A user's copy of a pattern, and a stored artifact's Python model, are not upgraded with weir."""
    trees = [ast.parse(path.read_text()) for path in (release.root / "patterns").rglob("*.py")]
    imports = [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    imported = {}
    for node in (node for node in imports if node.module.startswith("orchestration")):
        exec(ast.unparse(node), imported)
    exec("from orchestration.transforms.hydration.python import run_in_dbt", imported)
    assert {"pattern", "download", "run_in_dbt"} <= imported.keys()


DAGSTER_NAMES = """
from orchestration.definitions import defs
repository = defs.get_repository_def()
named = [*repository.get_all_jobs(), *repository.sensor_defs, *repository.schedule_defs]
graph = repository.asset_graph
keys = [key.to_user_string() for key in (*graph.get_all_asset_keys(), *graph.asset_check_keys)]
print(*(item.name for item in named), *keys, *defs.resources)
"""


@pytest.fixture(scope="module")
def released_sample(build_once, release):
    def build(folder):
        released_weir(release, Space(folder.parent), "init", folder.name)
        released_weir(release, Space(folder), "run")

    return build_once("released_sample_interface", build)


@pytest.mark.slow
def test_no_name_in_dagster_has_gone(release, released_sample, published_sample):
    def names(tree, space):
        environment = os.environ | {"PYTHONPATH": str(tree), "WEIR_WORKSPACE": str(space.root)}
        command = [sys.executable, "-P", "-c", DAGSTER_NAMES]
        return set(subprocess.check_output(command, env=environment, text=True).split())

    released = names(release.root, released_sample)
    assert {"weir_run", "landing_files", "monthly", "drills/duplicated", "launcher"} <= released
    assert released - names(ROOT, published_sample) == set()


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


OTHER_COMMANDS = [
    "init other --subscribers 2",
    "backfill 2026-03 --dry-run",
    "impact payments.status",
    "impact revenue_mart.revenue_cents --upstream",
    "lineage",
    "lineage --openlineage",
    "review",
    "review region_customers --by customer-analytics --reason Checked",
    "export {root}/out --audience finance",
    "report",
    "drill duplicated",
    "patterns",
    "patterns deduplicate --test",
    "apply {root}/regions.yaml --input {root}/landing/regions/regions.csv --out {root}/applied",
    "apply {root}/regions.yaml --input {root}/landing/regions/regions.csv --sql",
    "transform list",
    "transform show work_orders",
    "transform show work_orders --sql",
    "transform hydrate work_orders",
    "transform runs work_orders",
    "transform logs work_orders",
    "transform promote crew_hours",
    "transform retire crew_hours",
    "transform delete crew_hours",
]


@pytest.mark.slow
def test_no_json_key_of_the_other_commands_has_gone(release, released_sample, sample, tmp_path):
    def documents(space, weir):
        space.write("regions.yaml", "inputs: {regions: regions}\n")
        found = set()
        for command in OTHER_COMMANDS:
            found |= keys(weir(space, *command.format(root=space.root).split(), "--json").json, command)
        return found

    released = documents(
        released_sample.copy(tmp_path / "released"), lambda *given: released_weir(release, *given)
    )
    assert "transform list[].last_run.outcome: str" in released
    assert sorted(released - documents(sample, Space.weir)) == []
