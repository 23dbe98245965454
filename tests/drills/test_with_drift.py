"""Drills in a project with no check written, where only drift can notice a fault."""

import duckdb
import pytest

from orchestration.drills.drift_findings import caused_by_fault
from orchestration.engines.duckdb.database import DuckDatabase
from tests.drift.feed import Feed, sales
from tests.support import Space

SOURCES = """
sources:
  - name: own
    schema: main
    tables:
      - {name: daily, config: {meta: {weir: {period: day, grain: day}}}}
      - {name: strict, config: {meta: {weir: {period: day, grain: day, drift: error}}}}
      - {name: young, config: {meta: {weir: {period: day, grain: day}}}}
      - {name: timeless}
  - name: files
    tables: [{name: outside, config: {event_time: day, external_location: outside.parquet}}]
"""
DAYS = {"own.daily": 20, "own.strict": 20, "own.young": 10, "own.timeless": 3, "files.outside": 20}


@pytest.fixture(scope="module")
def space(tmp_path_factory):
    root, total = tmp_path_factory.mktemp("drift"), "select sum(amount) as total from {{{{ source{} }}}}"
    files = {f"models/of_{n.split('.')[1]}.sql": total.format(tuple(n.split("."))) for n in DAYS}
    profile = "shop: {target: dev, outputs: {dev: {type: duckdb, path: shop.duckdb}}}"
    space = Space.of(root, files | {"models/sources.yml": SOURCES, "profiles.yml": profile})
    with duckdb.connect(root / "shop.duckdb") as database:
        for name, days in DAYS.items():
            database.execute(f"create table {name.split('.')[1]} as {sales(days)}")
        database.execute(f"copy outside to '{root / 'outside.parquet'}'; drop table outside")
    return space


def test_drift_warns_or_blocks_on_any_kind_of_source_and_catches_nothing_while_it_learns(space):
    run = space.workspace.drill("unit_changed")
    assert {d.source: (d.verdict, d.input_checks, d.drift_learning) for d in run.drills} == {
        "own.daily": ("warned", ["drift"], False),
        "own.strict": ("blocked", ["drift"], False),
        "files.outside": ("warned", ["drift"], False),
        "own.young": ("BLIND SPOT", [], True),
        "own.timeless": ("BLIND SPOT", [], True),
    }
    assert "--source own.young --period 2026-03-11" in run.notices[0]
    assert run.notices[1].endswith("catches nothing yet, in: own.timeless.")


@pytest.mark.slow
def test_the_period_that_the_notice_names_shows_what_drift_catches(space):
    (drill,) = space.workspace.drill("unit_changed", source="own.young", period="2026-03-11").drills
    assert (drill.verdict, drill.drift_learning) == ("warned", False)


@pytest.fixture
def feed(tmp_path):
    with DuckDatabase(tmp_path / "feed.duckdb", read_only=False) as database:
        yield Feed(database)


def new_periods(feed, query):
    baseline = feed.ledger.copy()
    return [failure.period for failure in caused_by_fault(baseline, feed.ledger, feed.check(query))]


def test_a_period_that_is_flagged_already_counts_only_if_the_fault_adds_a_finding(feed):
    last = "day = '2026-03-21'"
    flagged = f"select * replace (if({last}, amount * 100, amount) as amount) from ({sales(20)})"
    feed.ledger.checks = [feed.check(flagged)]
    assert feed.ledger.checks[0].periods == ["2026-03-21"]
    one_more = (
        f"{flagged} union all (select * replace (-1 as order_id) from ({flagged}) where {last} limit 1)"
    )
    assert new_periods(feed, one_more) == []
    assert new_periods(feed, f"from ({flagged}) where not {last} or order_id % 5 = 0") == ["2026-03-21"]


@pytest.mark.parametrize(("generations", "found"), [(5, []), (6, [""])])
def test_the_faulty_generation_does_not_complete_the_history_that_judges_it(feed, generations, found):
    feed.period = feed.grain = None
    for number in range(generations):
        feed.ledger.checks = [feed.check(f"select * exclude (day) from ({sales(1, 200 + number)})")]
    assert new_periods(feed, "select * replace (amount * 100 as amount) from sales") == found
