"""Real runs of one workspace on both engines, in turn."""

import json
import shutil

import pytest

from orchestration.core.json_values import jsonable
from orchestration.core.request import RunRequest
from orchestration.engines.choose import open_warehouse
from orchestration.engines.duckdb.engine import DUCKDB
from orchestration.runs.query import query
from orchestration.runs.run import run
from orchestration.transforms.hydration.store import TransformStore
from orchestration.workspace import Workspace
from tests.support import ROOT, Space, failed

pytestmark = pytest.mark.trino

TARGETS = ("trino", "dev")


def workspace_of(cluster, folder, files, landed=()):
    sources = {"sources": [{"name": "landing", "schema": "landing", "tables": [{"name": n} for n in landed]}]}
    space = Space.of(folder, files | ({"models/sources.yml": json.dumps(sources)} if landed else {}))
    schema = cluster.adopt(space)
    space.edit(
        "models/sources.yml", '"schema": "landing"', f'"schema": "{schema}_landing"'
    ) if landed else None
    return space


def on(space, target):
    return Workspace.open(space.root, target)


def rows(space, target, table):
    _, found = query(open_warehouse(on(space, target)).require_published(), f"select * from {table}")
    return sorted((jsonable(list(row)) for row in found), key=repr)


def run_both(space, **request):
    """Trino's result, once each table and each check is known to be as on DuckDB."""
    results = [run(on(space, target), RunRequest(target=target, **request)) for target in TARGETS]
    assert [(result.outcome, str(result.error)) for result in results] == [("published", "None")] * 2
    assert failed(results[0]) == failed(results[1])
    for table in results[1].built:
        if not table.startswith("landing.") and "__" not in table:
            assert rows(space, "trino", table) == rows(space, "dev", table), table
    return results[0]


def test_the_samples_transforms_give_the_same_rows_and_a_change_of_target_redoes_nothing(cluster, tmp_path):
    space = workspace_of(cluster, tmp_path, {})
    shutil.copytree(ROOT / "dbt_project/transforms", tmp_path / "transforms")
    space.write(
        "seeds/work_order_events.csv",
        next(ROOT.glob("dbt_project/seeds/**/work_order_events.csv")).read_text(),
    )
    assert {"work_orders", "work_orders_quarantine", "crew_hours"} <= set(run_both(space).built)
    assert rows(space, "trino", "crew_hours")

    def stored():
        return {path: path.stat().st_mtime_ns for path in (tmp_path / ".weir/transforms").rglob("*.*")}

    before = stored()
    assert [run(on(space, t), RunRequest(target=t)).outcome for t in TARGETS] == ["unchanged"] * 2
    assert stored() == before
    shown = space.weir("transform", "show", "crew_hours", "--target", "trino", "--json").json
    assert (shown["engines"], shown["rows"]) == (["trino"], len(rows(space, "dev", "crew_hours")))


HISTORIES = {
    "transforms/versions.yaml": """
        inputs: {people: landing.people}
        primary_key: id
        materialization: {strategy: scd2, scd2: {timestamp_field: seen, unknown_member: {}}}
    """,
    "transforms/members.yaml": """
        inputs: {people: landing.people}
        transformations: [scd1: {key: id, order_by: seen, surrogate_key: sk}]
    """,
    "transforms/latest.yaml": """
        inputs: {people: landing.people}
        transformations: [upsert: {key: id, order_by: seen}]
    """,
    "transforms/every.yaml": """
        inputs: {people: landing.people}
        transformations: [unpivot: {id_vars: id, value_vars: [Town, Score]}]
        materialization: {strategy: append}
    """,
    "transforms/feed.yaml": """
        inputs:
          events: {source: landing.events, read: delta, watermark: {cursor: day, tiebreaker: id}}
        transformations: [select: [value]]
        quality:
          row_rules: [{name: known, sql: value <> 'bad'}]
          dataset_rules: [{name: no_poison, sql: "select count(*) = 0 from source where value = 'poison'"}]
    """,
    "landing/people/1.csv": "id,Town,Score,seen\n1,Ayr,1.5,2026-01-01\n2,Ely,2,2026-01-01\n",
    "landing/events/1.csv": "id,day,value\n5,2026-01-01,a\n6,2026-01-02,b\n7,2026-01-02,bad\n",
}


@pytest.mark.extended
def test_history_and_watermarks_carry_on_from_the_published_generation(cluster, tmp_path):
    space = workspace_of(cluster, tmp_path, HISTORIES, ["people", "events"])
    run_both(space)

    tied_and_new = "id,day,value\n1,2026-01-02,c\n9,2026-01-02,b\n2,2026-01-03,d\n"
    space.write("landing/events/2.csv", tied_and_new + "3,2026-01-03,poison\n")
    assert run(on(space, "trino"), RunRequest(target="trino")).outcome == "blocked"

    space.write("landing/events/2.csv", tied_and_new + "4,2026-01-01,late\n8,2026-01-03,bad\n")
    space.write("landing/people/1.csv", "id,Town,Score,seen\n1,Rye,1.5,2026-02-01\n3,Wye,0.25,2026-02-01\n")
    result = run_both(space)
    assert rows(space, "trino", "feed") == [[value] for value in "abbcd"]
    assert [len(rows(space, "trino", name)) for name in ("feed_quarantine", "versions", "latest")] == [
        2,
        5,
        3,
    ]
    assert [2, "Town", "Ely"] in rows(space, "trino", "every")
    assert "events_behind_watermark" in failed(result)
    mark = result.ledger.documents["watermarks"]["transforms"]["feed"]["events"]
    assert mark == {"cursor": "day", "value": "2026-01-03", "rows_read": 7, "rows_behind": 1}

    space.edit("transforms/feed.yaml", "tiebreaker: id", "tiebreaker: [id, value]")
    assert "weir transform run feed --full-refresh" in str(
        run(on(space, "trino"), RunRequest(target="trino")).error
    )
    run_both(space, models=["feed", "feed_quarantine"], full_refresh=True)
    assert ["late"] in rows(space, "trino", "feed")


@pytest.mark.extended
def test_rules_stamps_python_and_a_long_chain(cluster, tmp_path):
    text = "{{ 6 * 7 }} {% endtest %} '\"\\ \r\n"
    pivot = {"id_vars": "id", "pivot_col": "key", "value_col": "value", "values": ["n"], "name_template": "n"}
    chain = [{"unpivot": {"id_vars": "id", "value_vars": ["n", "id"]}}, {"pivot": pivot}] * 4
    files = {
        "seeds/orders.csv": "id,Amount,n\n1,10,1\n2,500,2\n3,ten,3\n",
        "transforms/billable.yaml": f"""
            inputs: {{orders: orders}}
            transformations: [cast: {{columns: {{Amount: long}}}}, rollup: {{group_by: id, aggregations: {{Total: sum(Amount)}}}}]
            mappings: {{id: id, Total: Total, run_id: {{context: pipeline.run_id}}, note: {{literal: {json.dumps(text)}}}}}
            primary_key: id
            quality: {{row_rules: [{{name: small, sql: Total < 100, severity: warning}}]}}
        """,
        "transforms/halves.yaml": """
            inputs: {billable: billable}
            transformations: [derive: {field: Half, sql: (Total // 3)::int}, python: double.py, select: [id, Half]]
        """,
        "transforms/double.py": """
            def run(runner):
                runner.target.write(runner.source.pandas().assign(Half=lambda rows: rows["Half"] * 2))
        """,
        "transforms/long.yaml": json.dumps({"inputs": {"orders": "orders"}, "transformations": chain}),
    }
    space = workspace_of(cluster, tmp_path, files)
    result = run_both(space, run_id="first")
    assert rows(space, "trino", "halves") == [[1, 6], [2, 332]]
    assert rows(space, "trino", "billable")[0] == [1, 10, "first", text]
    assert set(failed(result)) == {"Amount_type", "small"}
    assert any(name.startswith("long__") for name in result.built)

    space.edit("seeds/orders.csv", "500", "50")
    run_both(space, run_id="second", select="billable")
    assert [row[2] for row in rows(space, "trino", "billable")] == ["first", "second"]


def test_what_trino_cannot_run_is_refused_there_and_still_runs_on_duckdb(cluster, tmp_path):
    spec = (
        "inputs: {names: names}\ntransformations:\n  - derive: {field: d, sql: \"levenshtein(name, 'b')\"}\n"
    )
    space = workspace_of(
        cluster, tmp_path, {"models/names.sql": "select 'a' as name", "transforms/near.yaml": spec}
    )
    refused = space.weir("transform", "hydrate", "--target", "trino", status=2).err
    assert "the function levenshtein(), in step 1 (`derive`)" in refused
    assert "transforms/near.yaml:3" in refused
    assert run(on(space, "trino"), RunRequest(target="trino")).error.exit_status == 2
    assert run(on(space, "dev"), RunRequest(target="dev")).outcome == "published"
    assert TransformStore(space.workspace, DUCKDB).entries["near"].error is None
