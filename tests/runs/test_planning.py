"""What a run rebuilds, and what it leaves."""

import pytest

from orchestration.core.request import RunRequest
from orchestration.runs.forecast import forecast
from orchestration.runs.status import status
from tests.support import MONTHS, SERVING_UNCORRECTED, Space, failed, meters_workspace

MODELS = "dbt_project/models/meters"
JULY, SUMMER = ["2026-07"], ["2026-07", "2026-08"]
AFTER_JULY = {
    **dict.fromkeys(("raw_reading", "screened", "deduplicated", "correction"), JULY),
    **dict.fromkeys(("consumption", "region_period", "type_period", "region_type"), SUMMER),
    **{name: [] for name in ("subscriber_yearly", "region_serving", "freshness")},
}


def total(space, month):
    return space.rows(f"select sum(total_m3) from region_period where period = '{month}'")[0][0]


def test_redelivering_july_rebuilds_july_and_august_and_nothing_else(meters):
    before = [total(meters, month) for month in SUMMER]
    meters.change_indexes("2026-07", lambda index: index + 1)
    assert status(meters.session()).stale == AFTER_JULY
    result = meters.publish()
    assert result.built == AFTER_JULY
    assert [total(meters, month) for month in SUMMER] == [before[0] + 200, before[1] - 200]
    assert result.skipped == {
        "correction": JULY,
        "subscriber_yearly": [],
        "region_serving": [],
        "freshness": [],
    }
    made_in = meters.rows(
        "select period from weir_ledger.periods where model = 'consumption' and generation = 2"
    )
    assert made_in == [("2026-07",), ("2026-08",)]
    assert status(meters.session()).stale == {}


def test_equal_output_stops_the_rebuild(meters):
    july = meters.root / "landing/readings/2026-07.csv"
    july.write_bytes(july.read_bytes().replace(b"\n", b"\r\n"))
    result = meters.run()
    assert (result.outcome, result.generation, result.built) == ("unchanged", 1, {})
    assert status(meters.session()).changed_files == []

    july.write_bytes(july.read_bytes() + july.read_bytes().splitlines(keepends=True)[1])
    result = meters.publish()
    assert result.skipped["deduplicated"] == JULY
    assert "consumption" not in result.built

    result = meters.run(force=True)
    assert (result.outcome, result.generation) == ("unchanged", 2)
    assert result.skipped == result.built
    assert result.built["consumption"] == MONTHS


def test_comments_are_no_new_rule_and_a_macro_is(meters):
    meters.edit(f"{MODELS}/consumption.sql", "with corrected as", "-- why\n{# how #}\nWITH   corrected AS")
    assert meters.run().built == {}
    meters.edit("dbt_project/macros/month_number.sql", "* 12", "* 12 + 0")
    result = meters.publish()
    assert result.built == result.skipped == {"consumption": MONTHS}


def test_a_period_that_becomes_empty_is_emptied(meters):
    (meters.root / "landing/readings/2026-12.csv").unlink()
    assert meters.publish().built["consumption"] == ["2026-12"]
    for model in ("deduplicated", "consumption", "region_type"):
        assert meters.rows(f"select max(period) from {model}") == [("2026-11",)]
    assert meters.ledger.tables["region_type"].periods == MONTHS[:-1]


def test_building_only_upstream_leaves_readers_stale(meters):
    meters.change_indexes("2026-07", lambda index: index + 1)
    assert set(meters.publish(select="+deduplicated").built) == {"raw_reading", "screened", "deduplicated"}
    stale = status(meters.session()).stale
    assert (stale["consumption"], "deduplicated" in stale) == (SUMMER, False)
    assert meters.publish().built["consumption"] == SUMMER


def test_august_on_an_empty_warehouse_lands_july_too(tmp_path, published_meters):
    space = meters_workspace(tmp_path)
    result = space.publish(period="2026-08")
    assert (result.built["deduplicated"], result.built["consumption"]) == (SUMMER, ["2026-08"])
    assert total(space, "2026-08") == total(published_meters, "2026-08")
    space.publish()
    assert space.serving() == SERVING_UNCORRECTED


def test_a_bad_period_stays_as_published_while_others_go_through(meters):
    before = {month: total(meters, month) for month in MONTHS}
    meters.change_indexes("2026-07", lambda index: index * 1000)
    meters.change_indexes("2026-11", lambda index: index + 1)
    blocked = meters.run()
    assert "Publish the unaffected periods now: weir run --period 2026-11" in blocked.advice

    meters.publish(period="2026-11")
    after = before | {"2026-11": before["2026-11"] + 200, "2026-12": before["2026-12"] - 200}
    assert {month: total(meters, month) for month in MONTHS} == after
    assert meters.rows("select max(index) < 100000 from raw_reading") == [(True,)]
    assert status(meters.session()).stale["consumption"] == SUMMER
    assert meters.run(period="2026-08").outcome == meters.run().outcome == "blocked"
    assert meters.ledger.generation == 2


def test_periods_are_held_back_within_one_file_too(meters):
    folder = meters.root / "landing/readings"

    def merge():
        texts = [path.read_text().split("\n", 1) for path in sorted(meters.root.glob("months/*.csv"))]
        (folder / "all.csv").write_text(texts[0][0] + "\n" + "".join(body for _, body in texts))

    meters.change_indexes("2026-07", lambda index: index * 1000)
    meters.change_indexes("2026-03", lambda index: index + 1)
    folder.rename(meters.root / "months")
    folder.mkdir()
    merge()
    meters.publish(period="2026-03")
    assert meters.rows("select count(*), max(index) < 100000 from raw_reading") == [(2400, True)]
    assert failed(meters.run())["ceiling"] == JULY


def test_a_backfill_plan_is_what_it_builds(meters):
    request = RunRequest(periods=[("2026-07", "2026-07")], force=True)
    assert forecast(meters.session(), request) == AFTER_JULY
    result = meters.run(period="2026-07", force=True)
    assert (result.outcome, result.built) == ("unchanged", AFTER_JULY)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["backfill", "2026-09..2026-03"], "reversed"),
        (["backfill", "2026-1..2026-03"], "is not a period"),
        (["backfill", "2026-10..2027-03"], "2027-03 is out of range: the data runs from 2026-01 to 2026-12"),
        (["run", "--period", "1999-01"], "out of range"),
        (["run", "--period", "2026-07-14"], "built by month"),
        (["run", "--accept", "ceiling"], "--reason"),
        (["run", "--accept", "celing", "--reason", "x"], "Did you mean 'ceiling'"),
        (["run", "--vars", "commercial_factor:2"], "not a YAML mapping"),
    ],
)
def test_bad_usage_is_one_clear_message(published_meters, arguments, message):
    assert message in published_meters.weir(*arguments, status=2).err


def daily(tmp_path, lookback):
    files = {
        "models/s.yml": """
            sources:
              - name: landing
                tables:
                  - name: sales
                    config: {meta: {weir: {period: day, grain: day}}}
                    columns: [{name: day, data_type: date}, {name: n, data_type: integer}]
        """,
        "models/rolling.sql": f"""
            {{{{ config(meta={{'weir': {{'period': 'day', 'grain': 'day', 'lookback': {lookback}}}}}) }}}}
            select day + shift::int as day, sum(n) as n from {{{{ source('landing', 'sales') }}}}, range(3) r(shift) group by 1
        """,
        "models/monthly.sql": """
            {{ config(meta={'weir': {'period': 'month'}}) }}
            select date_trunc('month', day) as month, sum(n) as n from {{ ref('rolling') }} group by 1
        """,
    }
    days = ["2026-12-27", "2026-12-28", "2026-12-29", "2026-12-30", "2026-12-31"]
    return Space.of(tmp_path, files | {f"landing/sales/{day}.csv": f"day,n\n{day},1\n" for day in days})


def test_a_daily_lookback_crosses_the_year(tmp_path):
    space = daily(tmp_path, lookback=2)
    assert space.publish().notices == []
    space.write("landing/sales/2026-12-31.csv", "day,n\n2026-12-31,100\n,7\n")
    assert space.publish().built == {
        "rolling": ["2026-12-31", "2027-01-01", "2027-01-02", "undated"],
        "monthly": ["2026-12", "2027-01", "undated"],
    }
    assert space.rows("select n from monthly order by month") == [(111,), (201,), (21,)]
    space.write("landing/sales/2026-12-27.csv", "day,n\n2026-12-27,2\n")
    assert space.publish().built == {
        "rolling": ["2026-12-27", "2026-12-28", "2026-12-29"],
        "monthly": ["2026-12"],
    }


def test_too_short_a_lookback_costs_time_and_not_correctness(tmp_path):
    space = daily(tmp_path, lookback=0)
    assert "rolling is rebuilt whole" in space.publish().notices[0]
    space.write("landing/sales/2026-12-28.csv", "day,n\n2026-12-28,10\n")
    space.publish()
    assert space.rows("select n from rolling order by day") == [(1,), (11,), (12,), (12,), (3,), (2,), (1,)]


def test_a_lookback_is_not_trusted_for_having_covered_a_short_table(tmp_path):
    files = {
        "models/s.yml": "sources: [{name: landing, tables: [{name: t, config: {meta: {weir: {period: p}}}}]}]",
        "models/m.sql": """
            {{ config(meta={'weir': {'period': 'p', 'lookback': 1}}) }}
            select p, sum(x) over (order by p) as so_far from {{ source('landing', 't') }}
        """,
        "landing/t/a.csv": "p,x\n2026-01,1\n2026-02,10\n",
    }
    space = Space.of(tmp_path, files)
    space.publish()
    space.write("landing/t/b.csv", "p,x\n2026-03,100\n")
    space.publish()
    assert space.rows("select max(so_far) from m") == [(111,)]
