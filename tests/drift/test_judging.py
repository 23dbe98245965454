"""What the drift check notices in a table's rows, and what it allows for."""

import base64
import json
import re
import zlib
from types import SimpleNamespace

import pytest

from benchmarks import drift as benchmark
from benchmarks import feeds
from orchestration.drift import profiling
from orchestration.drift.policy import Policy, policies
from orchestration.drift.profiles import read_history
from orchestration.drift.timeline import LostTimeError
from orchestration.errors import WeirError
from orchestration.sql import literal
from tests.drift.feed import sales
from tests.support import shared

LAST = "2026-03-31"
ROLES = feeds.Roles(["amount"], ["region"], "region", [("quantity", "amount")])
SAYS = {
    "70% of rows lost": r"the number of rows is \d\d, and was 2\d\d to 2\d\d over the last 29 days",
    "sent twice": "the mean number of copies of a row is 2, and was 1 over",
    "an earlier day sent again": r"its 2\d\d rows are those of 2026-03-09, under a new date",
    "a large group missing": r"region: the share of '\w+' is 0%, and was \d\d% to \d\d%",
    "a unit changed": r"amount: the median is 1,2\d\d, and was 1\d.\d+ to 1\d.\d+ over the last 29 days",
    "a unit changed in a fifth": r"amount: the 92nd percentile is 1,\d\d\d",
    "signs flipped": "amount: the share of negative values is 100%, and was 0%",
    "zeros in a third": r"amount: the share of zeros is \d\d%, and was 0%",
    "NULLs in a third": r"amount: the share of NULLs is \d\d%, and was 0%",
    "letter case changed": "region: the share in upper case is 100%",
    "padded": "region: the share with spaces around it is 100%",
    "two columns swapped": "quantity: the share of rows in which it is above amount is 100%.*may be swapped",
    "a column lost": "amount: it is missing or empty",
    "a new column": "added: it is new",
}


def with_last_day(query, clean=None):
    return f"from ({clean or sales()}) where day < '{LAST}' union all by name ({query})"


def faults(clean=None):
    rows, earlier = (f"(from ({clean or sales()}) where day = '{day}')" for day in (LAST, "2026-03-09"))
    return dict(feeds.faults(ROLES, 0, rows, earlier))


def scaled(where, days=30, by=100):
    return f"select * replace (if({where}, amount * {by}, amount) as amount) from ({sales(days)})"


@pytest.mark.parametrize("fault", faults())
def test_a_fault_is_found_in_its_period_and_named(feed, fault):
    found = feed.details(with_last_day(faults()[fault]))
    assert list(found) == [LAST]
    assert re.search(SAYS[fault], found[LAST]), found[LAST]


def test_large_periods_are_sampled_and_the_same_faults_are_found(feed, monkeypatch):
    monkeypatch.setattr(profiling, "SAMPLE_ROWS", 512)
    clean = sales(rows=900)
    assert feed.check(clean).passed
    assert 300 < read_history(feed.ledger, feed.node.name).entries[LAST].profile.sampled < 600
    for fault in ("sent twice", "an earlier day sent again", "a unit changed in a fifth"):
        assert list(feed.details(with_last_day(faults(clean)[fault], clean))) == [LAST], fault


def test_a_sample_is_not_skewed_by_rows_that_are_equal(feed, monkeypatch):
    monkeypatch.setattr(profiling, "SAMPLE_ROWS", 64)
    assert feed.check(f"select day, region from ({sales()})").passed
    profile = read_history(feed.ledger, feed.node.name).entries[LAST].profile
    assert profile.sampled == profile.rows and len(profile.columns["region"].groups) == 3


ORDINARY = {
    "quiet weekends": sales(60, "if(d % 7 > 4, 8 + hash(d) % 8, 300 + hash(d) % 60)"),
    "growth": sales(60, "60 * 1.045 ^ d"),
    "a cumulative measure": f"select *, sum(amount) over (partition by region order by day) as total from ({sales(60)})",
    "a total that starts again each month": "select *, sum(amount) over (partition by month(day) order by day) as so_far "
    f"from (select * replace (day - 1 as day) from ({sales(70)}))",
    "columns of the calendar": "select *, month(day) as m, day(day) as d, week(day) as w, monthname(day) as mois, "
    f"dayname(day) as jour, strftime(day, '%d/%m/%Y') as written, day::varchar || '.csv' as batch from ({sales(70)})",
    "a heavy tail": f"select * replace (1 / (0.00001 + hash(order_id) % 10000 / 10000) ^ 2 as amount) from ({sales(60)})",
    "a few rows a day": sales(90, "1 + hash(d) % 5"),
    "one row a day": f"select day, sum(amount) as revenue, count(*) as orders from ({sales(90)}) group by day",
    "the same rows each day": f"select d.day, s.* exclude (day) from ({sales(1)}) s, (select distinct day from ({sales()})) d",
    "a shop that closes on Sundays": f"from ({sales(60)}) where region != 'east' or dayofweek(day) != 0",
    "odd types and values": "select *, [amount] as list, {'a': 1} as struct, 'nan'::double as nan, 1e308 as huge, "
    '5e-324 as tiny, \'\\x00\'::blob as bytes, uuid() as uid, amount > 9 as flag, null as nothing, \'\' as "it\'s ""empty""", '
    f"'1e999' as overflow, interval 1 day as span, 'a'::enum('a') as choice from ({sales()})",
}


@pytest.mark.parametrize("kind", ORDINARY)
def test_ordinary_change_is_allowed(feed, kind):
    result = feed.check(ORDINARY[kind])
    assert not result.learning and result.passed, [(f.period, f.detail) for f in result.failures]


def test_a_weekday_is_compared_with_its_like(feed):
    weekend_sized_tuesday = sales(30, "if(d % 7 > 4 or d = 29, 100, 300) + hash(d) % 20")
    assert re.fullmatch(
        r"the number of rows is 1\d\d, and was 3.* 4 Tuesdays.", feed.details(weekend_sized_tuesday)[LAST]
    )


def test_a_table_that_always_has_the_same_rows_misses_a_few(feed):
    assert list(feed.details(sales(30, "if(d = 29, 160, 200)"))) == [LAST]


def test_it_says_that_it_is_learning_and_does_not_warn(feed):
    result = feed.check(scaled("day = '2026-03-06'", days=5))
    assert result.passed and result.learning
    assert result.detail == "still learning: it has 4 of the 7 earlier days that it needs"


def test_a_flagged_period_is_the_norm_only_once_it_lasts(feed):
    assert sorted(feed.details(scaled("day >= '2026-03-20'", 50))) == [f"2026-03-2{n}" for n in range(5)]
    feed.ledger.profiles.clear()
    assert len(feed.details(scaled("day >= '2026-03-12' and day(day) % 2 = 0"))) == 10


def test_another_mix_of_the_usual_texts_is_no_change_of_length(feed):
    def sold(home, abroad):
        is_home = f"order_id % 10 < if(day = '{LAST}', 4, 9)"
        return f"select *, if({is_home}, {home}, {abroad}) as country from ({sales()})"

    assert feed.check(sold("'United Kingdom'", "'Peru'")).passed
    cut = sold(f"if(day = '{LAST}', 'Unit', 'United Kingdom')", "'Peru'")
    feed.check(cut)
    found = read_history(feed.ledger, feed.node.name).entries[LAST].findings
    assert ("length", "country") in {(finding.kind, finding.column) for finding in found}


def test_an_accepted_period_is_the_norm(feed):
    assert len(feed.details(scaled("day >= '2026-03-29'"))) == 3
    feed.accepted = {"2026-03-29"}
    assert list(feed.details()) == ["2026-03-29"]


def test_only_changed_periods_are_profiled_and_a_repair_clears_its_finding(feed, monkeypatch):
    assert list(feed.details(scaled("day = '2026-03-20'"))) == ["2026-03-20"]
    asked, real = [], profiling.profile_periods
    spy = lambda database, subject, rows: asked.append(list(rows)) or real(database, subject, rows)  # noqa: E731
    monkeypatch.setattr("orchestration.drift.check.profile_periods", spy)
    assert feed.check(sales(31)).passed
    assert asked == [["2026-03-20", "2026-04-01"]]


def test_periods_that_have_aged_out_are_still_its_history(feed):
    feed.check(sales(29))
    assert "over the last 29 days" in feed.details(f"from ({scaled('true')}) where day = '{LAST}'")[LAST]


@pytest.mark.parametrize(
    ("reloaded", "says"),
    [
        (scaled("true"), "amount: the median is 1,2.* as they were before this run"),
        (f"select * exclude (quantity) from ({sales()})", "quantity: it is missing or empty"),
        (f"select *, 1 as added from ({sales()})", "added: it is new"),
        (
            f"select * replace (amount::varchar as amount) from ({sales()})",
            "amount: its type is text, and was number",
        ),
    ],
)
def test_a_change_to_every_period_at_once_is_found_and_its_repair_is_not(feed, reloaded, says):
    assert feed.check(sales()).passed
    assert re.search(says, feed.details(reloaded)[LAST])
    assert list(feed.details()) == [LAST]
    assert feed.check(sales()).passed


def test_a_table_without_periods_is_cut_by_its_event_time(feed):
    feed.period, feed.node.event_time = None, "day + interval 9 hour"
    assert list(feed.details(scaled(f"day = '{LAST}'"))) == [LAST]


def test_sparse_events_are_compared_by_month(feed):
    feed.period, feed.node.event_time = None, "day"
    sparse = f"select * replace (if(day >= '2026-10-01', -amount, amount) as amount) from ({sales(240, 'hash(d) % 6')})"
    assert list(feed.details(sparse)) == ["2026-10"]


def test_rows_that_are_loaded_again_are_not_missed_from_their_first_day(feed):
    feed.period, feed.node.loaded_at = None, "day"
    assert feed.check(sales(29)).passed
    moved = f"from ({sales()}) where day != '2026-03-20' or order_id % 10 = 0"
    assert feed.check(moved).passed


@pytest.mark.parametrize(
    "kept, says",
    [
        ("day != '2026-03-20'", r"no row is left of 2026-03-20, which had 2\d\d"),
        ("day < '2026-03-30'", r"no row is left of 2026-03-30..2026-03-31, which had 4\d\d"),
        (
            "day > '2026-03-28'",
            r"the table has 6\d\d rows, and had 6,\d+: none is left of 2026-03-02..2026-03-28",
        ),
        ("false", "the table has 0 rows"),
    ],
)
def test_periods_that_leave_a_source_are_missed_until_they_return_or_that_is_accepted(feed, kept, says):
    feed.period, feed.node.event_time, fewer = None, "day", f"from ({sales()}) where {kept}"
    assert feed.check(sales()).passed
    assert re.match(says, feed.details(fewer)[""]) and re.match(says, feed.details()[""])
    assert feed.check(sales()).passed
    feed.accepted = {""}
    assert list(feed.details(fewer)) == [""]
    feed.accepted = set()
    result = feed.check()
    assert result.passed and not result.learning


def test_old_periods_may_age_out_and_a_flagged_one_may_be_deleted(feed):
    assert list(feed.details(scaled("day = '2026-03-20'"))) == ["2026-03-20"]
    assert feed.check(f"from ({sales(32)}) where day > '2026-03-08' and day != '2026-03-20'").passed


def test_a_table_that_holds_only_its_last_load_is_missed_only_when_empty(feed):
    feed.period, feed.node.loaded_at = None, "day"
    for day in range(2, 12):
        assert feed.check(f"from ({sales(10)}) where day(day) = {day}").passed
    assert feed.details(sales(0))[""].startswith("the table has 0 rows")


@pytest.mark.parametrize("spoilt", ["null", "strftime(day, '%d/%m/%Y')"])
def test_rows_that_arrive_without_a_time_are_found(feed, spoilt):
    def timed(days, where):
        return f"select * replace (if({where}, {spoilt}, day::varchar) as day) from ({sales(days)})"

    feed.period, feed.node.event_time, few = None, "day", "order_id % 1000 = 0"
    assert feed.check(timed(28, few)).passed and feed.check(timed(29, few)).passed
    found = feed.details(timed(30, f"{few} or day = '{LAST}'"))
    assert re.match(r"day: it is NULL or no date in 2\d\d rows, and was in 29", found[""])
    assert feed.check(timed(30, few)).passed


def test_a_time_that_the_table_lacks_is_skipped_unless_it_was_there_before(feed):
    feed.period, feed.node.event_time, feed.node.loaded_at = None, "sold_at", "_synced::timestamp"
    assert feed.check(sales()).threshold == "like the last 24 generations"
    feed.node.loaded_at = "day"
    assert list(feed.details(scaled(f"day = '{LAST}'"))) == [LAST]
    with pytest.raises(LostTimeError, match="day gave each row its time"):
        feed.check(f"select * rename (day as loaded) from ({sales()})")


@pytest.mark.parametrize(
    "project, table, column, severities",
    [
        (None, "ignore", {"severity": "error"}, (None, "error")),
        (None, "ignore", {}, (None, "warn")),
        (None, "ignore", {"tolerance": 2}, None),
        ("ignore", None, {"tolerance": 2}, (None, "warn")),
        ("ignore", None, {"severity": "ignore"}, None),
        ("ignore", "error", {"severity": "ignore"}, ("error", None)),
        ("error", None, {}, ("error", "error")),
    ],
)
def test_a_column_overrules_its_table_and_the_project(feed, project, table, column, severities):
    node = feed.node
    node.origin, node.drift, node.column_drift = "landing", table and {"severity": table}, {"amount": column}
    settings = {"drift": project and {"severity": project}}
    feed.policy = policies(SimpleNamespace(nodes={node.name: node}, checks=[], settings=settings)).get(
        node.name
    )
    assert (feed.policy and (feed.policy.severity_of(""), feed.policy.severity_of("amount"))) == severities
    if severities and severities[1]:
        result = feed.check(scaled(f"day = '{LAST}'"))
        assert (result.severity, result.periods) == (severities[1], [LAST])


def test_today_may_be_short_until_it_is_over(feed):
    feed.today, short = LAST, sales(30, "if(d = 29, 30, 200 + hash(d) % 40)")
    result = feed.check(short)
    assert result.passed and result.expires.startswith("2026-04-01")
    feed.today = "2026-04-01"
    assert list(feed.details()) == [LAST]


@pytest.mark.parametrize(
    "hour, periods", [("2", [LAST]), (f"if(day = '{LAST}', 2, 2 + order_id % 2 * 12)", [])]
)
def test_a_short_load_is_found_on_its_day_unless_another_usually_follows(feed, hour, periods):
    feed.period, feed.node.loaded_at, feed.today = None, "loaded", LAST
    short = sales(30, "if(d = 29, 30, 200 + hash(d) % 40)")
    assert (
        feed.check(f"select * exclude day, day + to_hours({hour}) as loaded from ({short})").periods
        == periods
    )


def test_a_table_with_no_time_is_compared_with_its_earlier_generations(feed):
    feed.period = None
    results = [feed.check(sales(days)) for days in (10, 11, 11, 12, 13, 14, 15)]
    assert [result.learning for result in results] == [True] * 6 + [False]
    assert re.match(
        "amount: the median is 1,2.* over the last 6 generations", feed.details(scaled("true", 16))[""]
    )
    assert feed.details(sales(0))[""].startswith("the number of rows is 0")
    assert feed.check(sales(17)).passed


def test_settings_by_column_and_tolerance(feed):
    doubled = scaled(f"day = '{LAST}'", by=2)
    feed.policy = Policy(columns={"amount": {"severity": "error"}})
    assert [failure.period for failure in feed.check(doubled).blocking] == [LAST]
    assert not feed.check(with_last_day(faults()["padded"])).blocking
    for policy in (
        Policy(columns={"amount": {"severity": "ignore"}}),
        Policy(tolerance=4),
        Policy(min_history=40),
    ):
        feed.policy = policy
        assert feed.check(doubled).passed, policy


def test_a_restricted_column_shows_and_stores_no_value(feed):
    feed.hidden = {"amount", "region"}
    detail = feed.details(f"""from ({scaled(f"day = '{LAST}'")}) where day < '{LAST}' or region != 'east'""")[
        LAST
    ]
    assert "amount: the median is far above that of the last 29 days" in detail
    assert "east" not in detail and "region: the share of " in detail
    assert b"east" not in zlib.decompress(base64.b64decode(feed.ledger.profiles[feed.node.name]))


def test_damaged_profiles_are_learnt_again_and_newer_ones_are_refused(feed):
    feed.ledger.profiles[feed.node.name] = "damaged"
    assert list(feed.details(scaled(f"day = '{LAST}'"))) == [LAST]
    feed.ledger.profiles[feed.node.name] = base64.b64encode(
        zlib.compress(json.dumps({"format": 2}).encode())
    ).decode()
    with pytest.raises(WeirError, match="newer weir"):
        feed.check()


@pytest.mark.slow
def test_real_flights(feed):
    feed.database.execute(
        f"create table feed as from read_parquet({literal(shared('real/flights.parquet'))})"
    )
    score = benchmark.score(feed.database, feeds.FLIGHTS, turns=8)
    assert score.missed.total() <= 0.04 * score.tried.total()
    assert "2013-02-08" in score.false_alarms  # a blizzard
    assert len(score.false_alarms) <= 0.03 * score.days
