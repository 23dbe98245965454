"""Inputs on which a runtime for contracts easily gives a wrong result."""

import itertools
from datetime import UTC, datetime, timedelta

import duckdb
import pytest

from tests.transforms.support import refusal, run, steps, values

COUNTRIES = [{"code": "NL", "name": "Netherlands"}]
LOOKUP = {"field": "made", "reference": "countries", "on": "country", "key": "code", "value": "name"}
ROWS = [
    {"country": "NL", "amount": 5, "start": "2026-01-01", "end": "2026-01-03"},
    {"country": "XX", "amount": 50, "start": "2026-01-01", "end": "2026-01-09"},
]


@pytest.mark.parametrize(
    ("op", "rule"),
    [
        ({"lookup": LOOKUP}, "made = 'Netherlands'"),
        (
            {"join": {"reference": "countries", "on": "country", "key": "code", "fields": ["name"]}},
            "name > ''",
        ),
        (
            {"bucket": {"field": "made", "source": "amount", "bins": [{"lt": 10, "label": "low"}]}},
            "made = 'low'",
        ),
        ({"date_diff": {"field": "made", "from_col": "start", "to_col": "end"}}, "made = 2"),
        ({"rollup": {"group_by": ["country"], "aggregations": {"made": "sum(amount)"}}}, "made = 5"),
        (
            {
                "pivot": {
                    "id_vars": ["country"],
                    "pivot_col": "end",
                    "value_col": "amount",
                    "values": ["2026-01-03"],
                }
            },
            '"amount_2026-01-03" = 5',
        ),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_any_op_in_the_pre_phase_runs_before_the_rules(op, rule):
    spec = {
        "links": [{"name": "countries", "table": "countries"}],
        "transformations": [{"phase": "pre", **op}],
        "quality": {"row_rules": [{"name": "r", "sql": rule, "phase": "pre"}]},
    }
    outcome = run(spec, ROWS, countries=COUNTRIES)
    assert (values(outcome.rows, "country"), values(outcome.quarantined, "country")) == (["NL"], ["XX"])


def test_post_ops_run_in_the_order_written():
    ops = [
        {"derive": {"field": "label", "sql": "name || '-' || note"}},
        {"drop": {"columns": ["note"]}},
        {"upper": {"fields": ["label"]}},
        {"derive": {"field": "n", "sql": "1"}},
        {"derive": {"field": "n", "sql": "n + 10"}},
    ]
    assert steps(ops, [{"name": "a", "note": "b"}]).rows == [{"name": "a", "label": "A-B", "n": 11}]


@pytest.mark.parametrize(
    "text", ["open source", "it's", "{{ ref('x') }}", "a\\b\n-- c", "$x", "'); drop table t; --"]
)
def test_values_and_names_stay_text(text):
    name = f'say "{text}"'
    quoted = "'" + text.replace("'", "''") + "'"
    ops = [
        {"rename": {"from": "a", "to": name}},
        {"map_values": {"field": name, "mapping": {"x": text}}},
        {"derive": {"field": "b", "sql": quoted}},
        {"sql": f"select *, {quoted} as c from source"},
    ]
    assert steps(ops, [{"a": "x"}]).rows == [{name: text, "b": text, "c": text}]


def test_a_lookup_uses_its_default_where_nothing_matches():
    outcome = steps([{"lookup": LOOKUP | {"default_value": "Nowhere"}}], ROWS, countries=COUNTRIES)
    assert values(outcome.rows, "made") == ["Netherlands", "Nowhere"]


@pytest.mark.parametrize("key", ["NL", "ZZ"], ids=["matched", "unmatched"])
def test_duplicate_keys_in_a_lookups_reference_are_an_error_that_names_the_key(key):
    twice = [{"code": key, "name": "one"}, {"code": key, "name": "two"}]
    with pytest.raises(duckdb.Error, match=f"'countries' has more than one row with code = {key}"):
        steps([{"lookup": LOOKUP}], ROWS, countries=twice)


def test_a_lookup_matches_text_with_numbers_by_value():
    reference = [{"code": "07", "name": "seven"}, {"code": "n/a", "name": "none"}]
    assert values(steps([{"lookup": LOOKUP}], [{"country": 7}], countries=reference).rows, "made") == [
        "seven"
    ]


@pytest.mark.parametrize(
    ("sql", "cause", "fix"),
    [
        ("amont * 2", "Unknown column 'amont'", "'amount'"),
        ("uper(name)", "uper does not exist", "upper"),
        ("name - 1", "No function matches", "cast"),
    ],
)
def test_a_derive_that_does_not_bind_is_an_error(sql, cause, fix):
    error = refusal(f"transformations:\n  - lower: name\n  - derive:\n      field: x\n      sql: {sql}")
    assert cause in error.cause
    assert fix in error.fix
    assert error.place == ("spec.yaml:5" if "column" in cause else "spec.yaml:3")


@pytest.mark.parametrize(
    ("type_", "start", "end", "hours"),
    [
        ("TIMESTAMP", "2026-07-14 01:00:00", "2026-07-14 06:00:00", 5),
        ("VARCHAR", "2026-07-14T01:00", "2026-07-14 06:00:00", 5),
        ("VARCHAR", "2026-07-14T03:00:00+02:00", "2026-07-14T06:00:00Z", 5),
        ("TIMESTAMPTZ", "2026-07-14 03:00:00+02", "2026-07-14 06:00:00+00", 5),
        ("DATE", "2026-07-14", "2026-07-15", 24),
        ("BIGINT", 20260714, 20260715, 24),
    ],
)
def test_date_diff_in_hours(type_, start, end, hours):
    op = {"date_diff": {"field": "n", "from_col": "a", "to_col": "b", "unit": "hours"}}
    assert values(steps([op], [{"a": start, "b": end}], {"a": type_, "b": type_}).rows, "n") == [hours]


def spread(interval, start, end):
    op = {"date_range_explode": {"output": "at", "start_col": "a", "end_col": "b", "interval": interval}}
    return values(steps([op], [{"a": start, "b": end}]).rows, "at")


@pytest.mark.parametrize(
    ("interval", "end", "expected"),
    [
        ("12h", "2024-01-02", ["2024-01-01T00:00:00", "2024-01-01T12:00:00", "2024-01-02T00:00:00"]),
        ("1w", "2024-01-20", ["2024-01-01", "2024-01-08", "2024-01-15"]),
        ("1mo", "2024-03-01", ["2024-01-01", "2024-02-01", "2024-03-01"]),
        ("1y", "2025-12-31", ["2024-01-01", "2025-01-01"]),
    ],
)
def test_intervals_mean_what_they_say(interval, end, expected):
    assert spread(interval, "2024-01-01", end) == expected


@pytest.mark.parametrize("interval", ["1fortnight", "0d", "1M", "d"])
def test_an_unknown_interval_is_an_error(interval):
    op = {"date_range_explode": {"output": "at", "start_col": "name", "interval": interval}}
    assert refusal({"transformations": [op]}).cause == f"Unknown interval '{interval}'."


def test_a_range_with_no_end_runs_to_the_day_of_the_run():
    before = datetime.now(UTC).date()
    days = spread("1d", str(before - timedelta(days=2)), None)
    assert days[0] == str(before - timedelta(days=2))
    assert days[-1] in (str(before), str(datetime.now(UTC).date()))


def test_cast_to_a_decimal_gives_that_type():
    outcome = steps([{"cast": {"columns": {"price": "decimal(10,2)"}}}], [{"price": 1.239}])
    assert outcome.plan.steps[outcome.plan.accepted].columns == {"price": "DECIMAL(10,2)"}
    assert outcome.rows == [{"price": 1.24}]


def test_pivot_with_the_median():
    rows = [{"id": 1, "k": "a", "v": v} for v in (1, 2, 4, 100)]
    op = {"pivot": {"id_vars": ["id"], "pivot_col": "k", "value_col": "v", "values": ["a"], "agg": "median"}}
    assert steps([op], rows).rows == [{"id": 1, "v_a": 3}]


def test_pivot_does_not_pick_a_first_value_at_random():
    op = {"pivot": {"id_vars": ["id"], "pivot_col": "k", "value_col": "v", "values": ["a"]}}
    with pytest.raises(duckdb.Error, match="several values of 'v' for id = 1, k = a"):
        steps([op], [{"id": 1, "k": "a", "v": v} for v in (1, 2)])


@pytest.mark.parametrize("phase", ["pre", "post"])
def test_split_then_explode_gives_a_row_for_each_part(phase):
    spec = {
        "model": {"fields": [{"name": "tags", "type": "string"}]},
        "transformations": [{"phase": phase, op: {"field": "tags"}} for op in ("split", "explode")],
    }
    assert values(run(spec, [{"tags": "a,b,c"}]).rows, "tags") == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("step", "line", "cause", "fix"),
    [
        ("- trim:\n    fields: [name]\n    sid: left", 4, "Unknown key 'sid'", "'side'"),
        ("- trim: {feilds: [name]}", 2, "Unknown key 'feilds'", "'fields'"),
        ("- trimm: {fields: [name]}", 2, "Unknown op 'trimm'", "'trim'"),
        ("- trim: {fields: [name]}\n  phaze: pre", 3, "Unknown op 'phaze'", "'phase'"),
        ("- trim: {fields: [name]}\n  phase: pree", 3, "Unknown phase 'pree'", "'pre'"),
        ("- trim:\n    fields: [name]\n    side: lft", 4, "Unknown side 'lft'", "'left'"),
        ("- deduplicate: {on: id, sort_by: name,\n    order: dsc}", 3, "Unknown order 'dsc'", "'desc'"),
        ("- phase: pre", 2, "has no op", "derive"),
        ("- lower: [name]\n  upper: [name]", 3, "has 2 ops", "- upper:"),
        ("- select:\n    columns:\n      - id\n      - nme", 5, "Unknown column 'nme'", "'name'"),
        ("- drop: [name]\n- upper: [name]", 3, "Unknown column 'name'", "amount"),
        ("- cast: {columns: {id: intger}}", 2, "Unknown type 'intger'", "'integer'"),
        ("- sql: |\n    select id,\n      amont\n    from source", 4, "Unknown column 'amont'", "'amount'"),
        ("- sql: select * from sorce", 2, "Unknown table 'sorce'", "'source'"),
        ("- bucket: {field: b, source: id, bins: [{label: x, lts: 1}]}", 2, "Unknown key 'lts'", "'lt"),
    ],
)
def test_a_mistake_in_a_step_gives_its_line_and_the_nearest_spelling(step, line, cause, fix):
    error = refusal(f"transformations:\n{step}")
    assert (error.place, cause in error.cause, fix in error.fix) == (f"spec.yaml:{line}", True, True), str(
        error
    )


@pytest.mark.parametrize(
    ("op", "cause"),
    [
        ({"derive": {"field": "x", "sql": "1; select 2"}}, "one"),
        ({"derive": {"field": "x", "sql": "id as y, name"}}, "not one valid SQL expression"),
        ({"derive": {"field": "x", "sql": "id from source"}}, "not one valid SQL expression"),
        ({"derive": {"field": "x", "sql": "unnest([1, 2])"}}, "gives several"),
        ({"derive": {"field": "x", "sql": "*"}}, "gives several"),
        ({"derive": {"field": "x", "sql": ""}}, "not one valid SQL expression"),
        ({"filter": "true) or (true"}, "not one valid SQL expression"),
        ({"filter": "amount"}, "true or false"),
        ({"sql": "select 1; select 2"}, "one query"),
        ({"sql": "drop table source"}, "one query"),
        ({"sql": "copy source to 'out.csv'"}, "one query"),
        ({"sql": "select * from read_csv('orders.csv')"}, "can't call read_csv"),
        ({"sql": "select * from 'orders.csv'"}, "Unknown table"),
        ({"sql": "select id, id from source"}, "two columns named 'id'"),
        ({"sql": "pivot source on name using sum(amount)"}, "depend on the data"),
        ({"rollup": {"aggregations": {"total": "amount"}}}, "GROUP BY"),
    ],
)
def test_an_expression_is_one_expression_and_a_query_one_query(op, cause):
    assert cause in refusal({"transformations": [op]}).cause


@pytest.mark.parametrize(
    "query",
    [
        "with source as (select * from source) select source.id from source;",
        "select source.id from source -- {{ a comment }}",
        "from source select id where id in (select * from range(5)) order by id limit 1",
        "select id from source union select id from source",
    ],
)
def test_queries_as_people_write_them(query):
    assert steps([{"sql": query}], [{"id": 1}]).rows == [{"id": 1}]


def test_tied_duplicates_have_one_survivor_whatever_the_order():
    rows = [{"id": 1, "at": 5, "v": v} for v in ("b", None, "a")]
    op = {"deduplicate": {"on": ["id"], "sort_by": ["at"]}}
    assert {steps([op], list(order)).rows[0]["v"] for order in itertools.permutations(rows)} == {"a"}
