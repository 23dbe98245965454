import random

import duckdb
import pandas as pd
import pytest

from orchestration.errors import WeirError
from tests.transforms.support import steps, values

TARIFFS = [{"k": 1, "y": 1, "price": 5}, {"k": 1, "y": 2, "price": 6}]


def test_select_rename_may_take_the_name_of_a_column_that_it_drops():
    outcome = steps([{"select_rename": {"columns": ["B"], "rename": {"b": "a"}}}], [{"a": 1, "b": 2}])
    assert outcome.rows == [{"a": 2}]


@pytest.mark.parametrize(
    ("join", "expected"),
    [("left_join", [(1, 5), (1, 6), (2, None), (None, None)]), ("inner_join", [(1, 5), (1, 6)])],
)
def test_joins_give_a_row_for_each_match(join, expected):
    outcome = steps([{join: {"reference": "t", "on": "k"}}], [{"k": 1}, {"k": 2}, {"k": None}], t=TARIFFS)
    assert values(outcome.rows, "k", "price") == expected


def test_a_lookup_join_stops_rather_than_repeat_a_row():
    with pytest.raises(duckdb.Error, match="more than one row with k = 1"):
        steps([{"lookup_join": {"reference": "t", "on": "k"}}], [{"k": 1}], t=TARIFFS)


@pytest.mark.parametrize("which", ["first", "latest"])
def test_a_tie_between_duplicates_does_not_depend_on_their_order(which):
    rows = [{"id": 1, "at": 1, "v": "b"}, {"id": 1, "at": 1, "v": "a"}, {"id": None, "at": 1, "v": "c"}]
    for given in (rows, rows[::-1]):
        outcome = steps([{f"deduplicate_{which}": {"on": "id", "order_by": "at"}}], given)
        assert (values(outcome.rows, "v"), values(outcome.quarantined, "v")) == (["a"], ["c"])


@pytest.mark.parametrize(
    ("every", "start"),
    [
        ("30s", "2026-08-16T13:47:30"),
        ("6h", "2026-08-16T12:00:00"),
        ("1d", "2026-08-16"),
        ("1w", "2026-08-10"),
        ("1mo", "2026-08-01"),
        ("1q", "2026-07-01"),
        ("1y", "2026-01-01"),
    ],
)
def test_periods_follow_the_calendar_in_utc(every, start):
    rows = [{"at": "2026-08-16 15:47:59+02:00"}, {"at": "never"}]
    outcome = steps([{"group_by": {"period": {"field": "at", "every": every}}}], rows)
    assert (outcome.rows, outcome.failed_rules) == ([{"period_start": start}], {"at_type": 1})


def test_group_by_keeps_the_null_group():
    rows = [{"g": None, "x": 1, "at": "2026-01-02"}, {"g": None, "x": 2, "at": "2026-01-30"}]
    params = {
        "by": "g",
        "period": {"field": "at", "every": "1mo", "output": "at"},
        "aggregations": {"x": "sum(x)"},
    }
    assert steps([{"group_by": params}], rows).rows == [{"g": None, "at": "2026-01-01", "x": 3}]


def test_windows_agree_with_pandas():
    draw = random.Random(1)
    rows = [{"g": draw.choice("abc"), "t": t, "x": draw.randrange(50)} for t in draw.sample(range(60), 60)]
    by = {"partition_by": "g", "order_by": "t"}
    running = {"total": "sum(x)", "rise": "x - lag(x)", "n": "row_number()", "final": "last_value(x)"}
    ops = [
        {"window": by | {"columns": running | {"evens": "count(*) filter (where x % 2 = 0)"}}},
        {"window": by | {"preceding": 2, "columns": {"moving": "avg(x)"}}},
        {"window": {"partition_by": "g", "columns": {"share": "x / sum(x)"}}},
        {"window": {"order_by": "x", "order": "desc", "columns": {"place": "rank()"}}},
    ]
    found = pd.DataFrame(steps(ops, rows).rows).sort_values("t", ignore_index=True)
    x = found.groupby("g").x
    expected = {
        "total": x.cumsum(),
        "rise": x.diff(),
        "n": x.cumcount() + 1,
        "final": x.transform("last"),
        "evens": x.transform(lambda part: (part % 2 == 0).cumsum()),
        "moving": x.transform(lambda part: part.rolling(3, min_periods=1).mean()),
        "share": found.x / x.transform("sum"),
        "place": found.x.rank(method="min", ascending=False),
    }
    pd.testing.assert_frame_equal(found[list(expected)], pd.DataFrame(expected), check_dtype=False)


def test_a_tie_in_a_window_does_not_depend_on_the_input_order():
    rows = [{"t": 1, "v": "b"}, {"t": 1, "v": "a"}]
    columns = {"n": "row_number()", "place": "rank()", "seen": "string_agg(v, '')"}
    for given in (rows, rows[::-1]):
        outcome = steps([{"window": {"order_by": "t", "columns": columns}}], given)
        assert values(outcome.rows, "v", "n", "place", "seen") == [("a", 1, 1, "a"), ("b", 2, 1, "ab")]


@pytest.mark.parametrize(
    ("op", "message"),
    [
        ({"select_rename": {"columns": ["x", "t"], "rename": {"t": "x"}}}, "two columns named 'x'"),
        ({"select_rename": {}}, "keeps no column"),
        ({"group_by": {"by": "t", "aggregations": {"y": "x"}}}, "GROUP BY"),
        ({"group_by": {"by": "t", "having": "total > 1"}}, "Unknown column 'total'"),
        ({"group_by": {"by": "t", "having": "t"}}, "true or false"),
        ({"group_by": {"period": {"field": "t", "every": "7m"}}}, "do not follow the calendar"),
        ({"window": {"columns": {"y": "lag(x)"}}}, "depends on the order"),
        ({"window": {"columns": {"y": "x + 1"}}}, "no aggregate"),
        ({"window": {"columns": {"y": "sum(x) over ()"}}}, "adds the `over` clause"),
        (
            {"window": {"order_by": "t", "preceding": "6d", "columns": {"y": "sum(x)"}}},
            "one date or timestamp",
        ),
        ({"window": {"order_by": "t", "preceding": -1, "columns": {"y": "sum(x)"}}}, "-1"),
        ({"window": {"order_by": "tt", "columns": {"y": "sum(x)"}}}, "Did you mean 't'"),
    ],
)
def test_a_mistake_is_refused_when_compiled(op, message):
    with pytest.raises(WeirError, match=message):
        steps([op], [{"t": 1, "x": 1}])
