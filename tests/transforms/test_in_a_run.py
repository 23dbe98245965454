"""Transforms as dbt models, behind the gate."""

import json

import pytest
import yaml

from orchestration.core.request import RunRequest
from orchestration.runs.host import Host
from orchestration.runs.rollback import roll_back
from orchestration.runs.status import status
from orchestration.transforms.hydration.store import TransformStore
from tests.support import Space, failed
from tests.transforms.support import Case, needs_cases


def records(space, table):
    names = [row[0] for row in space.rows(f"select column_name from (describe {table})")]
    return [dict(zip(names, row, strict=True)) for row in space.rows(f"from {table}")]


def feed(space):
    return "".join(sorted(value for (value,) in space.rows("select value from feed")))


def test_new_specs_get_their_tables_in_the_first_run(published_shop):
    shop = published_shop
    assert shop.rows("from billable order by id") == [
        (1, 10, "East", "first", "shop"),
        (2, 500, "East", "first", "shop"),
    ]
    assert shop.rows("select id, _failed_rules from billable_quarantine") == [(3, ["positive"])]
    assert shop.rows("select id, _failed_rules from billable_warnings") == [(2, ["small"])]
    assert shop.rows("from best") == [(510,)]
    node = shop.session().project.nodes["billable"]
    assert (node.owner, node.tags, node.description) == ("billing", ["billing"], "Orders that can be billed.")
    assert {"staged", "landing.regions"} <= set(node.parents)


def test_each_rule_is_a_check_on_the_transform(published_shop):
    checks = {
        c.name: (c.passed, c.severity, c.rows) for c in published_shop.ledger.checks if c.model == "billable"
    }
    assert checks["positive"] == checks["small"] == (False, "warn", 1)
    assert checks["id_unique"] == (True, "error", 0)


def test_a_runs_id_alone_changes_nothing(shop):
    assert shop.run().built == {}
    shop.edit("landing/orders/1.csv", "10,a", "10,changed")
    result = shop.publish()
    assert "billable" in result.built
    assert "totals" not in result.built
    assert shop.rows("select distinct run_id from billable") == [("first",)]


def test_a_failed_dataset_rule_blocks_and_so_may_quarantine(shop):
    shop.write("landing/orders/2.csv", "id,region_id,amount,note\n1,2,20,again\n")
    shop.edit("transforms/billable.yaml", "quality:", "quarantine: {fail_on_quarantine: true}\nquality:")
    result = shop.run(select="billable")
    assert result.outcome == "blocked"
    assert {check.name for check in result.checks if check.blocking} == {"id_unique", "positive"}
    assert shop.rows("select count(*) from billable") == [(2,)]


def test_an_edit_waits_for_hydration_and_a_bad_one_leaves_the_last_artifact_running(shop):
    artifact = TransformStore(shop.workspace).entries["totals"].artifact
    shop.edit("transforms/totals.yaml", "sum(amount)", "sum(amont)")
    assert status(shop.session(), None).not_hydrated == {"totals": "edited"}

    shop.write("landing/orders/2.csv", "id,region_id,amount,note\n4,1,5,d\n")
    result = shop.publish()
    assert shop.rows("from best") == [(515,)]
    assert "transforms/totals.yaml:3: Unknown column 'amont'. Did you mean 'amount'?" in result.notices[0]
    assert status(shop.session(), None).not_hydrated == {"totals": "failed"}
    assert TransformStore(shop.workspace).entries["totals"].artifact == artifact


def test_a_new_spec_that_cannot_be_hydrated_stops_only_a_run_that_selects_it(shop):
    shop.write("transforms/extra.yaml", "inputs:\n  orders: stagd\n")
    error = shop.run().error
    assert (error.place, error.fix, error.exit_status) == (
        "transforms/extra.yaml:2",
        "Did you mean 'staged'?",
        2,
    )
    assert shop.run(select="best").error is None


@pytest.mark.slow
def test_inputs_with_other_columns_than_foreseen_are_taken_up_in_the_same_run(shop):
    shop.write("models/made.py", "def model(dbt, session):\n    return session.sql('select 21 as n')\n")
    shop.write(
        "transforms/doubled.yaml", "inputs: {made: made}\ntransformations: [derive: {field: n, sql: 2 * n}]"
    )
    shop.publish()
    assert shop.rows("from doubled") == [(42,)]

    shop.edit("models/made.py", "21 as n", "1.5 as n, true as added")
    shop.publish()
    assert shop.rows("from doubled") == [(3, True)]

    shop.edit("models/made.py", "as n,", "as m,")
    assert shop.run().error.cause == "Unknown column 'n'."


def test_a_watermark_loses_and_repeats_no_row_and_commits_with_the_generation(shop):
    assert feed(shop) == "ab"
    tied_and_new = "id,day,value\n1,2026-01-02,c\n9,2026-01-02,b\n2,2026-01-03,d\n"
    shop.write("landing/events/2.csv", tied_and_new + "3,2026-01-03,poison\n")
    assert shop.run().outcome == "blocked"

    shop.write("landing/events/2.csv", tied_and_new + "4,2026-01-01,late\n8,2026-01-03,bad\n")
    result = shop.publish()
    assert feed(shop) == "abbcd"
    assert shop.rows("select count(*) from feed_quarantine") == [(2,)]
    [late] = [check for check in result.checks if check.name == "events_behind_watermark"]
    assert (late.severity, late.rows, late.failures[0].sample[0]["id"]) == ("warn", 1, 4)
    mark = shop.ledger.documents["watermarks"]["transforms"]["feed"]["events"]
    assert mark == {"cursor": "day", "value": "2026-01-03", "rows_read": 7, "rows_behind": 1}

    roll_back(shop.workspace, None, RunRequest(), Host())
    assert feed(shop) == "ab"
    shop.publish()
    assert shop.run(models=["feed", "feed_quarantine"], force=True).outcome == "unchanged"
    assert feed(shop) == "abbcd"


@pytest.mark.slow
def test_late_rows_can_be_read_and_another_watermark_needs_a_full_refresh(shop):
    shop.write("landing/events/2.csv", "id,day,value\n1,2025-12-31,z\n")
    assert "events_behind_watermark" in failed(shop.publish())
    shop.edit("transforms/feed.yaml", "tiebreaker: id", "tiebreaker: id, late_rows: read")
    assert "events_behind_watermark" not in failed(shop.publish())
    assert feed(shop) == "abz"

    shop.edit("transforms/feed.yaml", "tiebreaker: id", "tiebreaker: [id, value]")
    assert "weir transform run feed --full-refresh" in str(shop.run().error)
    shop.publish(models=["feed", "feed_quarantine"], full_refresh=True)
    assert (feed(shop), shop.rows("select count(*) from feed_quarantine")) == ("abz", [(1,)])


@pytest.mark.slow
def test_a_new_type_may_not_alter_the_history(tmp_path):
    spec = "inputs: {rows: rows}\nmaterialization: {strategy: append}"
    space = Space.of(tmp_path, {"models/rows.sql": "select 1 as n", "transforms/kept.yaml": spec})
    space.publish()
    space.write("models/rows.sql", "select 2.5::double as n")
    space.publish()
    assert space.rows("from kept order by n") == [(1,), (2.5,)]
    space.write("models/rows.sql", "select 3 as n")
    assert "is now INTEGER, and the table holds values that are not" in space.run().error.cause


@pytest.mark.slow
def test_jinja_in_a_spec_stays_text(tmp_path):
    text = "{{ 6 * 7 }} {% endtest %} {# {{{ '\"\\ \r\n"
    name = 'a "{{ 6 * 7 }}"'
    spec = {
        "description": text,
        "owner": text,
        "inputs": {"rows": "rows"},
        "mappings": {name: {"literal": text}},
        "model": {"fields": [{"name": name, "type": "string", "description": text}]},
        "quality": {
            "row_rules": [{"accepted_values": {"field": name, "values": [text], "name": text}}],
            "dataset_rules": [{"unique": name, "description": text}],
        },
    }
    files = {"models/rows.sql": "select 1 as id"}
    for strategy in ("append", "view"):
        files[f"transforms/as_{strategy}.yaml"] = json.dumps(
            spec | {"materialization": {"strategy": strategy}}
        )
    space = Space.of(tmp_path, files)
    assert failed(space.publish()) == {}
    assert records(space, "as_append") == records(space, "as_view") == [{name: text}]
    assert space.ledger.tables["as_view"].is_view
    assert space.session().project.nodes["as_view"].description.strip() == text.strip()


@needs_cases
@pytest.mark.slow
def test_conformance_cases_through_dbt(tmp_path):
    names = [
        "merge-idempotent",
        "merge-insert-update",
        "scd2-dimension",
        "dataset-unique",
        "transform-lookup",
    ]
    names += ["quarantine-attribution", "execution-order-aggregate-good-only", "transform-explode"]
    cases = {name.replace("-", "_"): Case(name) for name in names}
    space, tables = Space.of(tmp_path, {}), [{"name": "status_ref"}]
    space.write(
        "landing/status_ref/1.jsonl",
        (cases["transform_lookup"].folder / "references/status_ref.jsonl").read_text(),
    )
    for name, case in cases.items():
        space.write(f"transforms/{name}.yaml", case.contract.read_text() + f"\nname: {name}\n")
        space.write(f"landing/{name}/1.jsonl", (case.seeds or [case.input])[0].read_text())
        text = [
            field
            for field in yaml.safe_load(case.contract.read_text())["model"]["fields"]
            if field["name"] == "updated_at"
        ]
        tables.append(
            {"name": name, "columns": [{"name": field["name"], "data_type": "varchar"} for field in text]}
        )
    space.write("models/sources.yml", json.dumps({"sources": [{"name": "landing", "tables": tables}]}))
    space.publish(accept=["trip_unique"], reason="The case has a duplicate.")
    for name, case in cases.items():
        space.write(f"landing/{name}/1.jsonl", case.input.read_text())
    before = space.publish().ledger.tables
    result = space.run(force=True)
    assert (
        result.error,
        [name for name in cases if result.ledger.tables[name].checksum != before[name].checksum],
    ) == (None, [])
    for name, case in cases.items():
        for table in case.expected:
            assert (
                case.differences(table, records(space, name + "_quarantine" * (table == "quarantined"))) == []
            ), name
    assert {"trip_unique", "fare_nonneg", "pax_min", "amount_nonneg"} == set(failed(result))
