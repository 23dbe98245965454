"""Blocking, waivers and mixed rules."""

import pytest

from orchestration.core.request import RunRequest
from orchestration.runs.check import check_published
from orchestration.runs.diff import diff
from orchestration.runs.host import Host
from orchestration.runs.status import status
from tests.support import MONTHS, SERVING_UNCORRECTED, Space, failed

FACTOR = {"commercial_factor": 1.05}


def test_a_waiver_covers_that_failure_on_that_data_and_no_other(meters):
    def spike(by):
        meters.write("landing/corrections/spike.csv", f"subscriber,period,new_index\nA001,2026-12,{by}\n")

    spike(60000)
    assert meters.run(accept=["no_negative"], reason="the wrong check").outcome == "blocked"
    result = meters.publish(accept=["consumption.ceiling"], reason="a burst pipe; it's real")
    assert [check.name for check in result.checks if check.waived] == ["ceiling"]
    assert meters.rows("select period, reason from weir_ledger.waivers") == [
        ("2026-12", "a burst pipe; it's real")
    ]
    assert check_published(meters.workspace, RunRequest(), Host()).exit_status == 0

    meters.change_indexes("2026-03", lambda index: index + 1)
    assert failed(meters.publish())["ceiling"] == ["2026-12"]
    spike(60001)
    assert meters.run().outcome == "blocked"

    (meters.root / "landing/corrections/spike.csv").unlink()
    assert meters.publish().ledger.waivers == []
    spike(60000)
    assert meters.run().outcome == "blocked"


def test_a_new_rule_for_all_periods(meters):
    assert meters.publish(variables=FACTOR).built["consumption"] == MONTHS
    assert meters.serving() == {
        "east": 902.13,
        "west": 859.22,
        "north": 1235.57,
        "south": 1095.81,
        "central": 1357.32,
    }
    changes = {
        entry.model: entry for entry in diff(meters.warehouse, *meters.warehouse.kept().values(), limit=20)
    }
    assert {(entry.cause, *entry.rules) for entry in changes.values()} == {("rule", "consumption")}
    assert "deduplicated" not in changes


@pytest.mark.slow
def test_a_new_rule_for_some_periods_needs_a_waiver(meters):
    backfill = {"period": "2026-10..2026-12", "force": True, "variables": FACTOR}
    assert failed(meters.run(**backfill)) == {"single_rule_version": MONTHS[1:9]}
    assert meters.serving() == SERVING_UNCORRECTED

    meters.publish(**backfill, accept=["single_rule_version"], reason="the tariff starts in October")
    assert meters.serving() == {
        "east": 887.21,
        "west": 840.43,
        "north": 1219.68,
        "south": 1074.15,
        "central": 1331.22,
    }
    shown = meters.weir("status", "--json").json
    assert shown["mixed_rules"] == ["consumption"]
    assert list(shown["rules"]["consumption"].values()) == [MONTHS[1:9], MONTHS[9:]]

    assert meters.publish(variables=FACTOR).built["consumption"] == MONTHS[:9]
    assert status(meters.session(variables=FACTOR)).ledger.mixed_rules == {}


def test_new_columns_cannot_be_given_to_some_periods_only(meters):
    meters.edit("dbt_project/models/meters/type_period.sql", "select type,", "select 1 as added, type,")
    assert "cannot be under two rules" in str(meters.run(period="2026-05", force=True).error)
    meters.publish()
    [entry] = diff(meters.warehouse, *meters.warehouse.kept().values(), limit=20)
    assert entry.schema == [{"column": "added", "before": None, "after": "INTEGER"}]


def test_a_tightened_check_is_evaluated_though_nothing_is_stale(meters):
    meters.edit("dbt_project/models/meters/consumption.yml", "max_value: 200", "max_value: 48")
    for result in (meters.run(), check_published(meters.workspace, RunRequest(), Host())):
        assert (result.exit_status, result.built, list(failed(result))) == (1, {}, ["ceiling"])


def test_a_table_that_empties_blocks_and_one_that_starts_empty_warns(tmp_path):
    files = {
        "models/m.sql": "select 1 as id where false",
        "models/m.yml": "models: [{name: m, columns: [{name: id, data_tests: [not_null]}]}]",
    }
    space = Space.of(tmp_path, files)
    assert list(failed(space.publish())) == ["not_null_m_id"]
    space.write("models/m.sql", "select 1 as id")
    assert failed(space.publish()) == {}
    space.write("models/m.sql", files["models/m.sql"])
    assert space.run().outcome == "blocked"


def test_a_check_that_cannot_be_evaluated_blocks(tmp_path):
    test = "{{ config(severity='warn') }} select nope from {{ ref('m') }}"
    [check] = Space.of(tmp_path, {"models/m.sql": "select 1 as id", "tests/t.sql": test}).run().checks
    assert check.blocking
    assert "nope" in check.unknown


def test_a_waiver_of_a_summary_ends_with_the_data_that_it_summed_up(tmp_path):
    test = "select 'totals differ' as problem from {{ ref('m') }} having sum(x) != 19"
    space = Space.of(tmp_path, {"models/m.sql": "select 20 as x", "tests/books.sql": test})
    space.publish(accept=["books"], reason="off by 1")
    space.write("models/m.sql", "select 99999 as x")
    assert space.run().outcome == "blocked"
