"""Workspaces that the released weir wrote, with ledgers of format 1 and one warehouse for all targets."""

import json
import random

import pytest

from orchestration.core.request import RunRequest
from orchestration.runs.host import Host
from orchestration.runs.rollback import roll_back
from orchestration.runs.status import status
from tests.parity.profiles import ONE_TARGET, TWO_TARGETS, load, read
from tests.released.release import released_weir
from tests.runners import test_in_a_run as runner_examples
from tests.support import SERVING, Space, failed
from tests.transforms.changes.histories import SPECS, counted, inputs
from tests.trino.cluster import Cluster
from tests.warehouse.shop import Shop

pytestmark = pytest.mark.slow

FILES = TWO_TARGETS | {
    "models/sources.yml": """
        sources: [{name: raw, schema: main, tables: [{name: pay}]}]
        models:
          - name: emails
            columns: [{name: email, data_tests: [{not_null: {name: has_email, config: {limit: 2}}}, unique]}]
    """,
    "data/rate.csv": "v\n1\n",
    "models/asked.sql": """
        {% set rate = run_query("from 'data/" ~ "rate.csv'") %} select {{ rate[0][0] if execute else 0 }} as v
    """,
    "models/emails.sql": "from (values (1, null), (2, null), (3, null), (4, 'a'), (5, 'a')) as t (id, email)",
    "snapshots/snap.sql": """
        {% snapshot snap %}
        {{ config(unique_key='id', strategy='check', check_cols='all') }} from {{ source('raw', 'pay') }}
        {% endsnapshot %}
    """,
}
ACCEPT = ["--accept", "has_email", "--accept", "unique_emails_email", "--reason", "old accounts"]
HISTORY = "select amount from snap order by dbt_valid_from"


@pytest.fixture
def old(build_once, release, tmp_path):
    """Production has a history and waivers, and has missed a change to a file. Then `dev` replaced it."""

    def build(folder):
        space = Space.of(folder, FILES)
        load(space, "create table pay as select 1 as id, 100 as amount", "prod")
        load(space, "create table pay as select 1 as id, 7 as amount")
        released_weir(release, space, "run", "--target", "prod", *ACCEPT)
        load(space, "update pay set amount = 200", "prod")
        space.write("data/rate.csv", "v\n2\n")
        released_weir(release, space, "run", "--target", "prod")
        released_weir(release, space, "run")
        assert json.loads((folder / ".weir/generations/000003/ledger.json").read_text())["format"] == 1

    return build_once("released_workspace", build).copy(tmp_path / "shop")


def test_the_first_run_repairs_what_was_missed_and_keeps_history_and_waivers(old):
    assert read(old.root / ".weir/generations/000002/prod.duckdb", "from asked") == [(1,)]
    result = old.publish(target="prod")
    assert sorted(result.built) == ["asked", "emails", "snap"]
    assert (old.rows("from asked"), old.rows(HISTORY)) == ([(2,)], [(100,), (200,)])
    assert {(check.name, check.rows) for check in result.checks if check.waived} == {
        ("has_email", 3),
        ("unique_emails_email", 1),
    }
    assert {waiver.reason for waiver in old.ledger.waivers} == {"old accounts"}
    assert old.run(target="prod").built == {}
    assert read(old.root / "warehouse.duckdb", HISTORY)[-1] == (7,)


def test_its_generations_can_be_read_and_rolled_back_to_before_any_run(old):
    assert [entry.generation for entry in old.warehouse.history()] == [1, 2, 3]
    roll_back(old.workspace, 1, RunRequest(), Host())
    assert old.rows(HISTORY) == [(100,)]


def test_commands_still_read_the_target_that_published_last(release, tmp_path):
    space = Space.of(tmp_path, TWO_TARGETS | {"models/m.sql": "select '{{ target.name }}' as name"})
    released_weir(release, space, "run", "--target", "prod")
    assert (space.workspace.target, space.rows("from m")) == ("prod", [("prod",)])
    space.publish()
    assert (space.rows("from m"), read(space.root / "warehouse.duckdb", "from m")) == (
        [("dev",)],
        [("prod",)],
    )


def test_a_damaged_ledger_of_format_1_loses_no_history_or_waiver(old):
    (old.root / ".weir/generations/000003/ledger.json").write_text("{")
    history = old.rows(HISTORY)
    result = old.run(accept=["has_email"], reason="again")
    assert (result.outcome, old.rows(HISTORY)) == ("published", history)
    assert [w.reason for w in old.ledger.waivers if w.check == "unique_emails_email"] == ["old accounts"]


def test_the_sample_keeps_its_rows_rules_review_and_blocked_candidate(release, tmp_path):
    released_weir(release, Space(tmp_path), "init", str(tmp_path / "sample"))
    space = Space(tmp_path / "sample")
    released_weir(release, space, "run")
    july = (space.root / "landing/readings/2026-07.csv").read_text()
    space.change_indexes("2026-07", lambda index: index * 1000)
    released_weir(release, space, "run", status=1)
    before = space.ledger
    assert "ceiling" in [check.name for check in status(space.session()).blocked]
    assert space.rows("select count(*) from weir_failures.consumption__ceiling", candidate=True) == [(200,)]

    space.write("landing/readings/2026-07.csv", july)
    result = space.publish()
    assert result.built.keys() == {node.name for node in space.session().project.models}
    for name, table in before.tables.items():
        assert (space.ledger.tables[name].rules, space.ledger.tables[name].rows) == (table.rules, table.rows)
    assert (failed(result), space.serving()) == ({"volatility": ["2026-12"]}, SERVING)
    assert (space.run().built, space.warehouse.blocked()) == ({}, None)


def test_a_watermark_and_a_python_transform_go_on_from_where_they_were(release, tmp_path):
    events = {
        "models/sources.yml": "sources: [{name: landing, tables: [{name: orders}, {name: events}]}]",
        "transforms/feed.yaml": """
            inputs:
              events: {source: landing.events, read: delta, watermark: {cursor: day, tiebreaker: id}}
            transformations: [select: [value]]
        """,
        "transforms/kept.olc.yaml": """
            version: 1.0.0
            source: {path: landing/events}
            model: {fields: [{name: id, type: int, required: true}, {name: value, type: string}]}
            quality: {row_rules: [range: {field: id, min: 2}], dataset_rules: [unique: id]}
            schema_policy: {evolution: compatible, unknown_fields: drop}
        """,
        "landing/events/1.csv": "id,day,value\n1,2026-01-01,a\n2,2026-01-02,a\n",
    }
    space = Space.of(tmp_path, runner_examples.FILES | runner_examples.DATA | events)
    released_weir(release, space, "run")
    rows = {name: table.rows for name, table in space.ledger.tables.items()}
    rules = space.ledger.tables["kept"].rules
    space.publish()
    assert space.ledger.tables["kept"].rules == rules
    assert {name: table.rows for name, table in space.ledger.tables.items()} == rows
    space.write("landing/events/2.csv", "id,day,value\n3,2026-01-03,b\n")
    space.publish()
    assert space.rows("select value from feed order by 1") == [("a",), ("a",), ("b",)]
    assert space.rows("from kept order by 1") == [(2, "a"), (3, "b")]


def test_files_that_were_misread_are_read_again_and_waivers_stand(release, tmp_path):
    files = {
        "profiles.yml": "shop: {target: dev, outputs: {dev: {type: duckdb, settings: {TimeZone: Europe/Paris}}}}",
        "models/sources.yml": """
            sources:
              - name: landing
                tables:
                  - name: curve
                    config: {meta: {weir: {period: read_at}}}
                    columns: [{name: read_at, data_type: varchar}]
                  - name: sales
                    columns:
                      - {name: amount, data_type: int}
                      - {name: who, config: {meta: {weir: {classification: restricted}}}}
        """,
        "models/seen.sql": """
            {{ config(materialized='incremental', unique_key='who') }}
            select who, amount from {{ source('landing', 'sales') }}
        """,
        "landing/curve/a.csv": "read_at;watts\n2026-07-01T00:30:00+02:00;400\n2026-06-30T23:00:00Z;1\n",
        "landing/sales/a.csv": "who,amount\nann,1\n",
    }
    space = Space.of(tmp_path, ONE_TARGET | files)
    released_weir(release, space, "run")
    (space.root / "landing/sales/a.csv").write_bytes(
        "who,amount\nJosé,2\nbob,n/a\nTotal,2\n".encode("cp1252")
    )
    released_weir(release, space, "run", "--accept", "quarantined_share", "--reason", "known")
    assert space.rows("select read_at from landing.curve") == [("2026-06",)] * 2

    result = space.publish()
    assert space.rows("select read_at from landing.curve") == [("2026-07",)] * 2
    assert space.rows("select amount from seen order by 1") == [(1,), (2,)]
    assert [check.name for check in result.checks if check.waived] == ["quarantined_share"]
    [guess] = [check for check in result.checks if check.name == "guessed_encoding" and not check.passed]
    assert "which gives '***'" in guess.detail
    assert space.run().outcome == "unchanged"


@pytest.mark.extended
def test_stored_histories_go_on_by_changed_rows_and_a_stored_artifact_still_runs(release, tmp_path):
    names = ["appended", "members", "versions"]
    specs = {f"transforms/{name}.yaml": json.dumps(SPECS[name]) for name in names}
    first, *later = inputs(random.Random(3), 3, widens_at=3)
    files = specs | {"transforms/stuck.yaml": json.dumps(SPECS["merged"]), "models/rows.sql": first}
    ours = Space.of(tmp_path / "ours", files)
    released_weir(release, ours, "run")
    ours.edit("transforms/stuck.yaml", '"key": "id"', '"key": "no_such_column"')
    theirs = ours.copy(tmp_path / "theirs")
    for query in later:
        for space in (ours, theirs):
            space.write("models/rows.sql", query)
        ours.publish()
        released_weir(release, theirs, "run")
    for name in (*names, "stuck"):
        assert counted(ours.rows(f"from {name}")) == counted(theirs.rows(f"from {name}")), name
    assert [ours.ledger.seen[name].partial_writes for name in (*names, "stuck")] == [1, 1, 1, 0]


@pytest.mark.trino
def test_a_warehouse_on_trino_keeps_its_history_and_waivers(release, tmp_path):
    cluster = Cluster.find()
    with cluster.tidied():
        shop = Shop.on(cluster, tmp_path)
        released_weir(release, shop, "run")
        shop.deliver_february(-5)
        released_weir(release, shop, "run", "--accept", "no_refunds", "--reason", "a refund")
        result = shop.publish()
        assert [check.name for check in result.checks if check.waived] == ["no_refunds"]
        # The upgrade builds the model once more, and it adds a row each time that it is built.
        assert shop.seen("totals_seen") == [(100,), (65,), (65,)]
        assert shop.run().built == {}
        roll_back(shop.workspace, 2, RunRequest(), Host())
        assert shop.seen("totals_seen") == [(100,), (65,)]
