"""The sample and the expectations give on Trino what they give on DuckDB."""

import duckdb
import pytest
import yaml

from orchestration.sql import ident
from tests.project.test_expectations import CASES
from tests.support import SERVING, SERVING_UNCORRECTED, Space, failed, meters_workspace

pytestmark = pytest.mark.trino

# Those that reach what the macros write differently for Trino: medians, division, calendars, days, odd names.
_COMPARED = [
    "all_cells",
    "growing",
    "on_the_limit",
    "short_newest",
    "absent_months",
    "absent_newest",
    "absent_day",
    "closed_group",
    "missing_newest_period",
    "swing_on_the_limit",
    "swing",
    "swing_from_zero",
    "repeated",
    "odd_name",
]


def test_every_table_of_the_sample_has_duckdbs_rows(trino_sample, published_sample):
    assert trino_sample.serving() == SERVING
    assert failed(trino_sample.ledger) == {"volatility": ["2026-12"]}
    assert [table.whole_because for table in trino_sample.ledger.tables.values() if table.whole_because] == []
    for name, table in published_sample.ledger.tables.items():
        names = ", ".join(f'"{column}"' for column, _ in table.columns)
        ours, theirs = (
            sorted(space.rows(f"select {names} from {space.ledger.tables[name].relation}"), key=str)
            for space in (trino_sample, published_sample)
        )
        assert ours == theirs, name


def test_a_corrupt_july_is_blocked_and_the_published_views_are_unchanged(cluster, tmp_path, monkeypatch):
    monkeypatch.setenv("GATEWAY_KEY", "correct-horse-battery")
    meters = meters_workspace(tmp_path)
    with cluster.tidied():
        schema = cluster.adopt(meters)
        header = """      http_headers: {X-Key: "{{ env_var('GATEWAY_KEY') }}"}\n      type: trino"""
        meters.edit("dbt_project/profiles.yml", "      type: trino", header)
        meters.publish()
        views = f"select table_name, view_definition from information_schema.views where table_schema = '{schema}'"
        before = sorted(cluster.rows(views))

        meters.change_indexes("2026-07", lambda index: index * 1000)
        blocked = meters.weir("run", "--target", "trino", "--json", status=1).json
        failing = {check["name"]: check["periods"] for check in blocked["checks"] if check["blocking"]}
        assert (blocked["outcome"], failing) == (
            "blocked",
            {"ceiling": ["2026-07"], "no_negative": ["2026-08"]},
        )
        assert blocked["built"]["consumption"] == ["2026-07", "2026-08"]
        assert (len(before), sorted(cluster.rows(views))) == (11, before)
        served = cluster.rows(f"select region, cast(avg_m3 as double) from {schema}.region_serving")
        assert dict(served) == SERVING_UNCORRECTED
        count = "select count(*) as n from weir_failures.consumption__ceiling"
        assert meters.weir("query", count, "--candidate", "--json").json == [{"n": 200}]

        stored = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
        assert not any(b"correct-horse" in content for content in [*stored, str(meters.ledger).encode()])


@pytest.mark.extended
def test_the_expectations_fail_the_same_periods(cluster, tmp_path):
    space, models = Space.of(tmp_path, {"landing/cases/.keep": ""}), []
    for name in _COMPARED:
        sql, test, _ = CASES[name]
        [(check, arguments)] = test.items()
        rows = duckdb.sql(sql).select(f"* replace (period::varchar as period), '{name}' as name")
        rows.write_parquet(str(tmp_path / f"landing/cases/{name}.parquet"))
        meta = {"weir": {"period": "period", "grain": arguments.get("grain", "month")}}
        models.append(
            {"name": name, "config": {"meta": meta}, "data_tests": [{check: {"arguments": arguments}}]}
        )
        columns = ", ".join(map(ident, rows.columns))
        view = f"select {columns} from {{{{ source('landing', 'cases') }}}} where name = '{name}'"
        space.write(f"models/{name}.sql", "{{ config(materialized='view') }}" + view)
    sources = [{"name": "landing", "tables": [{"name": "cases"}]}]
    space.write("models/all.yml", yaml.safe_dump({"sources": sources, "models": models}))
    with cluster.tidied():
        cluster.adopt(space)
        result = space.run()
    found = {check.model: (check.unknown, check.periods) for check in result.checks if check.kind == "output"}
    assert found == {name: (None, CASES[name][2]) for name in _COMPARED}, result.error
