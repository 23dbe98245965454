"""The API as a script uses it: many calls in one process, which it leaves as it was."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from orchestration import Workspace
from tests.support import Space

SHOP = {
    "models/total.sql": "select 10 as amount, '{{ target.name }}' as target",
    "models/total.yml": "models: [{name: total, columns: [{name: amount, data_tests: [no_negative]}]}]",
    "profiles.yml": """
        shop:
          target: dev
          outputs:
            dev: {type: duckdb, path: dev.duckdb}
            prod: {type: duckdb, path: prod.duckdb}
    """,
}


def value(workspace, column="amount", **options):
    return workspace.query("from total", **options)[column][0].as_py()


@pytest.mark.parametrize("statement", ["import orchestration", "from orchestration import Workspace"])
def test_the_import_is_light(statement):
    heavy = {
        "dagster",
        "dbt",
        "duckdb",
        "jinja2",
        "pandas",
        "pyarrow",
        "pydantic",
        "sqlglot",
        "typer",
        "yaml",
    }
    code = f"{statement}; import sys; print(*sys.modules)"
    assert heavy & set(subprocess.check_output([sys.executable, "-c", code], text=True).split()) == set()


def test_a_run_a_block_a_fix_and_a_rollback(tmp_path, capfd):
    space, lines = Space.of(tmp_path, SHOP), []
    process = Path.cwd(), dict(os.environ)
    workspace = Workspace.open(str(tmp_path), progress=lines.append)
    first = workspace.run()
    assert (first.outcome, first.built, value(workspace)) == ("published", {"total": []}, 10)
    assert "Publishing generation 1" in lines

    space.edit("models/total.sql", "10", "-1")
    assert workspace.status().stale == {"total": []}
    blocked = workspace.run()
    assert (blocked.outcome, [check.name for check in blocked.checks if check.blocking]) == (
        "blocked",
        ["no_negative"],
    )
    assert (value(workspace), value(workspace, candidate=True)) == (10, -1)
    assert (workspace.diff(candidate=True).to, workspace.status().blocked[0].model) == ("candidate", "total")

    space.edit("models/total.sql", "-1", "nonsense")
    failed = workspace.run()
    assert (failed.outcome, failed.generation, "nonsense" in failed.error.cause) == ("failed", 1, True)

    space.edit("models/total.sql", "nonsense", "12")
    fixed = workspace.run()
    assert (fixed.generation, value(workspace), value(workspace, generation=1)) == (2, 12, 10)
    assert [(table.model, table.cause) for table in workspace.diff().models] == [("total", "rule")]

    back = workspace.rollback()
    assert (back.outcome, back.generation, value(workspace)) == ("rolled_back", 1, 10)
    results = [first, blocked, failed, fixed, back]
    assert [(e.run_id, e.outcome) for e in workspace.history()] == [(r.run_id, r.outcome) for r in results]

    assert (Path.cwd(), dict(os.environ)) == process
    assert capfd.readouterr() == ("", "")
    with space.instance() as instance:
        recorded = [instance.get_run_by_id(result.run_id).is_success for result in results]
    assert recorded == [True, False, False, True, True]


def test_calls_from_threads_take_turns(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "ab":
        Space.of(tmp_path / name, SHOP | {"models/total.sql": f"select 1 as amount, '{name}' as shop"})

    def work(name):
        workspace = Workspace.open(name)
        return name, workspace.run().outcome, value(workspace, "shop")

    with ThreadPoolExecutor(4) as pool:
        found = sorted(pool.map(work, "abab"))
    assert found == [(name, outcome, name) for name in "ab" for outcome in ("published", "unchanged")]
    assert Path.cwd() == tmp_path


def test_a_named_target_is_kept_and_an_unnamed_one_follows_the_last_run(tmp_path):
    Space.of(tmp_path, SHOP)
    unnamed, prod = Workspace.open(tmp_path), Workspace.open(tmp_path, "prod")
    prod.run()
    assert (value(unnamed, "target"), Workspace.open(tmp_path).target) == ("prod", "prod")
    Workspace.open(tmp_path).run()
    assert (value(unnamed, "target"), value(prod, "target")) == ("dev", "prod")
