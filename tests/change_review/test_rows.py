import json
import math
from collections import Counter
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestration.core.results import as_json
from orchestration.runs.change_review.results import RowChanges
from tests.change_review.pairs import changed_rows, column, compared, counts, rows

NAN, INFINITY = "cast('NaN' as double)", "cast('Infinity' as double)"


@pytest.mark.parametrize(
    ("keys", "before", "after", "key", "expected", "changed"),
    [
        ([], "('a', 1.0), ('b', 2.0)", "('a', 1.5), ('c', 2.0)", ["k"], (1, 1, 1), 1),
        ([], "('a', 1.0)", "('a', 1.0), ('a', 1.0)", None, (1, 0, 0), 0),
        ([], "('a', 1)", "('a', 2)", [], (0, 0, 1), 1),
        ([], "('a', 1), ('a', 2)", "('a', 3), ('a', 2)", None, (1, 1, 0), None),
        (["k"], "(null, 0.0), ('b', 1.0)", "(null, null), ('b', 1.0)", ["k"], (0, 0, 1), 1),
        (["k"], "('a', 1), ('b', 2)", "('a', 2), ('b', 1)", ["k"], (0, 0, 2), 2),
        (["k"], "('a', 1), ('b', 2)", "('a', 1), ('a', 1), ('b', 3)", ["k"], (1, 0, 1), 1),
        (["k"], "(null, 1), (null, 2), ('b', 1)", "(null, 3), (null, 4), ('b', 1)", ["k"], (2, 2, 0), None),
        (["k"], "('a', 1), ('b', 2)", "('a', 5), ('a', 5), ('b', 2)", ["k"], (1, 0, 1), 1),
        (["k"], "('a', 1), ('a', 1), ('b', 2)", "('a', 1), ('a', 1), ('c', 3)", ["k"], (1, 1, 0), 0),
        (["v", "k"], "('a', 1), ('b', 2)", "('a', 5), ('b', 6)", ["k"], (0, 0, 2), 2),
        (["gone"], "('a', 1), ('b', 2)", "('a', 5), ('b', 2)", ["k"], (0, 0, 1), 1),
    ],
)
def test_rows_are_paired_by_a_key_where_there_is_one(duck, keys, before, after, key, expected, changed):
    entry = compared(duck, rows("k, v", before), rows("k, v", after), keys=keys)
    assert (entry.key, counts(entry), column(entry, "v").changed_rows) == (key, expected, changed)
    assert len(entry.values) == sum(expected)


def test_a_guessed_key_leaves_out_the_column_that_changed(duck):
    entry = compared(
        duck, rows("cents, name", "(10, 'a'), (20, 'b')"), rows("cents, name", "(12, 'a'), (24, 'b')")
    )
    assert (entry.key, entry.key_source, counts(entry)) == (["name"], "guessed", (0, 0, 2))
    assert column(entry, "cents").relative_change == pytest.approx([0.2, 0.2])


def test_an_edited_integer_is_not_taken_into_a_guessed_key(duck):
    before, after = (rows("name, cents, kg", f"('a', {n}, 0.5), ('a', {2 * n}, 0.5)") for n in (10, 12))
    entry = compared(duck, before, after)
    assert (entry.key, changed_rows(entry)) == (None, {"name": 0, "cents": None, "kg": 0})


def test_under_a_repeated_key_only_the_columns_that_vary_are_unknown(duck):
    before, after = rows("k, name, v", "(1, 'a', 5)"), rows("k, name, v", "(1, 'a', 6), (1, 'a', 7)")
    assert changed_rows(compared(duck, before, after, keys=["k"])) == {"k": 0, "name": 0, "v": None}


def test_without_a_key_columns_that_trade_values_are_unknown(duck):
    entry = compared(duck, rows("a, b", "(1.0, 1.0), (2.0, 2.0)"), rows("a, b", "(1.0, 2.0), (2.0, 1.0)"))
    assert changed_rows(entry) == {"a": None, "b": None}
    entry = compared(duck, rows("a, b", "(1.0, 1.0), (2.0, 2.0)"), rows("a, b", "(1.0, 3.0), (2.0, 4.0)"))
    assert changed_rows(entry) == {"a": 0, "b": None}


def test_totals_are_of_the_whole_table_though_one_period_is_paired(duck):
    same = "('2026-01', 1, 100), (null, 4, null)"
    before = rows("month, id, n", f"{same}, ('2026-02', 2, 5), ('2026-02', 3, 5)")
    after = rows("month, id, n", f"{same}, ('2026-02', 2, 7), ('2026-03', 3, 5), ('2026-03', 5, null)")
    entry = compared(duck, before, after, keys=["id"], period="month")
    assert entry.periods == [RowChanges("2026-02", changed=1), RowChanges("2026-03", added=1, changed=1)]
    n = column(entry, "n")
    assert (n.changed_rows, n.sum_before, n.sum_after, n.distinct_before, n.distinct_after) == (
        1,
        110,
        112,
        2,
        3,
    )
    assert (n.null_share_before, n.null_share_after) == (0.25, 0.4)


def test_nan_equals_itself_and_the_other_values_are_summed_apart(duck):
    before = rows("k, v", f"(1, {NAN}), (2, 1e0), (3, 4e0), (4, 0e0)")
    after = rows("k, v", f"(1, {NAN}), (2, {INFINITY}), (3, 8e0), (4, 1e0)")
    v = column(entry := compared(duck, before, after, keys=["k"]), "v")
    assert (v.changed_rows, v.non_finite, v.relative_change) == (3, {"values": [1, 2], "sum": [5, 9]}, None)
    assert math.isnan(v.sum_after)
    json.dumps(as_json(entry), allow_nan=False)


@pytest.mark.parametrize(
    ("type_", "large", "step"),
    [("bigint", 2**63 - 2, 1), ("decimal(38, 2)", Decimal("9" * 36 + ".01"), Decimal("0.01"))],
)
def test_sums_are_exact_beyond_what_their_type_holds(duck, type_, large, step):
    def table(*values):
        return rows("k, v", ", ".join(f"({k}, cast('{v}' as {type_}))" for k, v in enumerate(values)))

    bigger = str(large)[:-1] + str(int(str(large)[-1]) + 1)
    v = column(compared(duck, table(large, large), table(large, bigger), keys=["k"]), "v")
    assert (v.changed_rows, v.sum_after - v.sum_before) == (1, step)
    assert str(v.sum_before).replace(".", "") == str(2 * int(str(large).replace(".", "")))
    assert as_json(v)["exact_sums"] == (None if type_ == "bigint" else [str(v.sum_before), str(v.sum_after)])


@pytest.mark.parametrize(("type_", "large"), [("hugeint", 2**127 - 2), ("uhugeint", 2**128 - 2)])
def test_the_largest_integers_are_summed_exactly(duck, type_, large):
    before, after = (rows("k, v", f"(1, '{large}'::{type_}), (2, '{large + n}'::{type_})") for n in (0, 1))
    v = column(compared(duck, before, after, keys=["k"]), "v")
    assert (v.changed_rows, v.sum_before, v.sum_after) == (1, 2 * large, 2 * large + 1)


@pytest.mark.parametrize(
    ("before", "after", "changed"),
    [
        ("1", "cast(1 as decimal(9, 2))", 0),
        ("cast(1.5 as decimal(9, 1))", "1.5e0", 0),
        ("cast(1.5 as decimal(9, 1))", "2", 1),
        ("9007199254740993", "cast(9007199254740993 as double)", 1),
        ("date '2026-07-01'", "timestamp '2026-07-01 00:00:00'", 0),
        ("date '2026-07-01'", "timestamp '2026-07-01 09:00:00'", 1),
        ("7", "'7'", 0),
        ("array[1, 2]", "array[cast(1 as bigint), 2]", 0),
    ],
)
def test_a_retyped_column_has_changed_only_where_its_value_has(duck, before, after, changed):
    entry = compared(duck, f"select 1 as k, {before} as v", f"select 1 as k, {after} as v", keys=["k"])
    assert (column(entry, "v").change, column(entry, "v").changed_rows) == ("retyped", changed)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("[]::int[]", "[null]::int[]"),
        ("{'a': 1, 'b': [null]}", "{'a': 1, 'b': [0]}"),
        ("map {'a': 1}", "map {'a': 2}"),
        ("interval 1 month", "interval 30 days"),
        ("'a' collate nocase", "'A' collate nocase"),
        ("'{\"a\": 1}'::json", "'{\"a\": 2}'::json"),
        ("'\\xAA'::blob", "'\\xAB'::blob"),
        ("timestamptz '2026-07-01 00:00:00+00'", "'infinity'::timestamptz"),
        ("'a'::enum('a', 'b')", "'b'::enum('a', 'b')"),
        ("union_value(n := 1)", "union_value(n := 2)"),
    ],
)
def test_values_of_any_type_are_compared(duck, before, after):
    old, new = (f"select 1 as k, {before} as v union all select 2, {value}" for value in (before, after))
    entry = compared(duck, old, new)
    assert (counts(entry), column(entry, "v").distinct_after) == ((0, 0, 1), 2)
    assert [value["columns"] for value in entry.values] == [["v"]]
    json.dumps(as_json(entry), allow_nan=False)


def test_a_renamed_key_still_pairs_rows_whatever_the_names(duck):
    before = rows('id, "a ""b""", p, gone', "(1, 10, 'x', true), (2, 20, 'y', false)")
    after = rows('"order id", "a ""b""", p, whole', "(1, 10, 'x', 0.5), (2, 25, 'y', 1.5)")
    entry = compared(duck, before, after, keys=["id"])
    assert (entry.key, column(entry, "order id").renamed_from) == (["order id"], "id")
    assert [(c.name, c.change, c.changed_rows, c.sum_before, c.sum_after) for c in entry.columns[1:]] == [
        ('a "b"', None, 1, 30, 35),
        ("p", None, 0, None, None),
        ("whole", "added", None, None, 2),
        ("gone", "removed", None, None, None),
    ]


def test_a_new_order_of_columns_is_a_change_of_schema_alone(duck):
    entry = compared(duck, "select 1 as a, 2 as b", "select 2 as b, 1 as a")
    assert ([change["column"] for change in entry.schema], entry.periods) == (["b", "a"], [])


def test_restricted_values_are_masked_in_keys_sums_and_periods(duck):
    before = rows("born, id, pay", "('1971-03', 7001, 5550), ('1984-11', 7002, 6660)")
    after = rows("born, id, salary", "('1971-03', 7001, 6660), ('1984-11', 7002, 5550), ('1999-09', 7003, 1)")
    entry = compared(duck, before, after, keys=["id"], hidden={"born", "id", "pay", "salary"}, period="born")
    shown = json.dumps(as_json(entry))
    assert (counts(entry), column(entry, "salary").sum_after) == ((1, 0, 0), "***")
    assert not [text for text in ("1999", "700", "555", "666", "1221", "1400", "2100") if text in shown]


def test_where_many_rows_differ_the_sample_has_the_largest_changes(duck):
    before = "select range as id, range * 10 as n from range(100)"
    entry = compared(duck, before, "select range as id, range * 12 as n from range(1, 101)", keys=["id"])
    assert entry.values == []
    assert [(row["change"], (row["after"] or row["before"])["id"]) for row in entry.sample] == [
        ("added", 100),
        ("changed", 99),
        ("changed", 98),
        ("removed", 0),
    ]
    assert compared(duck, before, f"{before} where id > 0", limit=0).sample == []


TABLES = st.lists(st.tuples(*[st.sampled_from([None, 0, 1, 2])] * 3), max_size=7)


@settings(max_examples=20)
@given(TABLES, TABLES)
def test_the_counts_equal_those_of_a_pairing_in_python(duck, before, after):
    def table(values):
        listed = ", ".join(str(row).replace("None", "null") for row in [(9, 9, 9), *values])
        return f"{rows('a, b, v', listed)} where a is distinct from 9"

    old, new = Counter(before) - Counter(after), Counter(after) - Counter(before)
    kinds = [Counter(row[:2] for row in side) for side in (old, new)]
    alike = [key for key in kinds[0] if kinds[0][key] == kinds[1][key] == 1]
    paired = sum(
        min(sum(n for row, n in side.items() if row[:2] == key) for side in (old, new)) for key in alike
    )
    entry = compared(duck, table(before), table(after), keys=["a,b"])
    assert counts(entry) == (new.total() - paired, old.total() - paired, paired)
    if entry.columns:
        present = [row[2] for row in after if row[2] is not None]
        v = column(entry, "v")
        assert (v.sum_after, v.distinct_after) == (sum(present) if present else None, len(set(present)))
