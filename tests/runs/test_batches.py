"""A model has the same rows and checksums whether it is built in batches or by one query."""

import json
from collections import Counter
from types import SimpleNamespace

import pytest

from orchestration.engines.database import BatchSize
from orchestration.engines.duckdb.database import DuckDatabase
from orchestration.engines.period_column import PeriodColumn, measure
from orchestration.project.manifest import Entry
from orchestration.runs import batches, build, evaluate
from orchestration.runs.same_rows import filtered_table
from orchestration.sql.row_order import may_break_ties, sorts_rows
from tests.support import Space, failed

SALES, BASE = "{{ source('landing', 'sales') }}", "{{ ref('base') }}"
TOTALS = f"select period, shop, sum(amount) as amount from {BASE} group by period, shop"
MONTH = "cast(substr({0}.period, 6, 2) as integer)"
CHANGES = (
    f"select a.period, a.shop, a.amount - b.amount as amount from {BASE} as a "
    f"join {BASE} as b on a.shop = b.shop and {MONTH.format('a')} = {MONTH.format('b')} + 1"
)
LOOKBACK = {"meta": {"weir": {"period": "period", "lookback": 1}}}
BATCHED = {
    "totals": (TOTALS, {}),
    "changes": (CHANGES, LOOKBACK),
    "braces": (TOTALS.replace("select", "select '{{ \"{{ 1 }} {% x\" }}' as said,"), {}),
    "null_at_first": (TOTALS.replace("sum(amount)", "max(if(period > '2026-03', amount / 8, null))"), {}),
}
WHOLE = {
    "base": (f"select * from {SALES}", {"materialized": "view"}),
    "kept": (f"select * from {BASE} where shop is not null", {}),
    "summed": (TOTALS, {"materialized": "view"}),
    "copy_of_sums": ("select * from {{ ref('summed') }}", {}),
    "filtered": (f"select * from {BASE} where amount > 11", {}),
    "sorted": (f"{TOTALS} order by shop desc, period desc", {}),
    "numbered_later": (TOTALS, {}),
    "drawn": (TOTALS.replace("sum(amount)", "max(random() < 2)"), {}),
    "tied": (
        f"select *, row_number() over (partition by period order by amount, shop) as n from {BASE}",
        LOOKBACK,
    ),
    "running": (f"select period, sum(amount) over (partition by shop order by period) as n from {BASE}", {}),
    "trusted": (CHANGES, {"meta": {"weir": {"period": "period", "trust_lookback": True}}}),
    "hooked": (TOTALS, {"post_hook": "delete from {{ this }} where shop = 'a'"}),
    "indexed": (TOTALS, {"indexes": [{"columns": ["shop"]}]}),
    "contracted": (f"select distinct shop, period from {BASE}", {"contract": {"enforced": True}}),
    "growing": (TOTALS, {"materialized": "incremental", "unique_key": ["period", "shop"]}),
    "unnamed": (
        f"select distinct period, exists (from {BASE} as b where b.period = a.period) from {BASE} as a",
        {},
    ),
}


def deliver(space, month, *more):
    rows = [f"2026-{month:02},{shop},{month * 10 + n}" for n, shop in enumerate("abc")]
    space.write(f"landing/sales/{month}.csv", "\n".join(["period,shop,amount", *rows, *more]) + "\n")


def project(root):
    by_period, models = {"meta": {"weir": {"period": "period"}}}, BATCHED | WHOLE
    described = {name: {"name": name, "config": by_period | config} for name, (_, config) in models.items()}
    described["contracted"]["columns"] = [
        {"name": name, "data_type": "varchar"} for name in ("period", "shop")
    ]
    unique = {"arguments": {"columns": ["shop", "period"]}, "config": {"severity": "warn"}}
    described["kept"]["data_tests"] = [{"key_unique": unique}]
    sources = [{"name": "landing", "tables": [{"name": "sales", "config": by_period}]}]
    files = {f"models/{name}.sql": sql for name, (sql, _) in models.items()}
    files["models/numbers.sql"] = (
        "select count(*) as n from (select row_number() over () from {{ ref('numbered_later') }})"
    )
    files["models/all.yml"] = json.dumps({"sources": sources, "models": list(described.values())})
    space = Space.of(root, files)
    for month in range(1, 7):
        deliver(space, month, *["2026-02,a,5"] * (month == 2))
    return space


def state(space, result):
    checksums = {name: table.checksum for name, table in space.ledger.tables.items()}
    checks = [(c.name, [(f.period, f.fingerprint) for f in c.failures]) for c in result.checks]
    return checksums, checks, space.rows("from sorted"), result.built


def history(space):
    states = [state(space, space.publish())]
    deliver(space, 3, "2026-03,d,1")
    deliver(space, 4, "2026-04,a,2")
    (space.root / "landing/sales/6.csv").unlink()
    result = space.publish()
    assert failed(result)["key_unique"] == ["2026-02", "2026-04"]
    return [*states, state(space, result)]


@pytest.mark.slow
def test_batches_and_inherited_checksums_change_nothing(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(build, "parents_measures", lambda *_: None)
        expected = history(project(tmp_path / "whole"))
    split, inherited, checks = Counter(), set(), []
    insert, inherit, rewrite = Entry.insert_afterwards, build.parents_measures, evaluate._in_batches

    def inserting(entry, queries):
        split[entry.name] += 1
        insert(entry, queries)

    def inheriting(candidate, names, node, work):
        found = inherit(candidate, names, node, work)
        inherited.update([(node.name, work.whole)] if found else [])
        return found

    monkeypatch.setattr(DuckDatabase, "batch_size", lambda _: BatchSize(1, 6))
    monkeypatch.setattr(DuckDatabase, "block_ranges", lambda *_: [])
    monkeypatch.setattr(Entry, "insert_afterwards", inserting)
    monkeypatch.setattr(build, "parents_measures", inheriting)
    monkeypatch.setattr(evaluate, "_in_batches", lambda *given: checks.append(rewrite(*given)) or checks[-1])
    assert history(project(tmp_path / "batched")) == expected
    assert split == dict.fromkeys(BATCHED, 2)
    assert [sql.count("union all") for sql in checks] == [5, 2]
    assert {name for name, whole in inherited if whole} == {"base", "kept"}


@pytest.mark.slow
def test_rows_that_a_hook_adds_under_a_view_reach_its_readers(tmp_path, monkeypatch):
    by_period = {"meta": {"weir": {"period": "period"}}}
    models = {
        "stored": (f"select period, shop, amount from {SALES}", by_period),
        "base": ("select * from {{ ref('stored') }}", by_period | {"materialized": "view"}),
        "adding": (f"from {BASE} limit 0", {"post_hook": "insert into stored values ('2026-12', 'a', 5)"}),
        "totals": ("-- depends_on: {{ ref('adding') }}\n" + TOTALS, by_period),
    }
    described = {
        "sources": [{"name": "landing", "tables": [{"name": "sales", "config": by_period}]}],
        "models": [{"name": name, "config": config} for name, (_, config) in models.items()],
    }
    files = {f"models/{name}.sql": sql for name, (sql, _) in models.items()}
    space = Space.of(tmp_path, files | {"models/all.yml": json.dumps(described)})
    for month in (1, 2):
        deliver(space, month)
    monkeypatch.setattr(DuckDatabase, "batch_size", lambda _: BatchSize(1, 6))
    monkeypatch.setattr(DuckDatabase, "block_ranges", lambda *_: [])
    space.publish()
    assert space.rows("select amount from totals where period = '2026-12'") == [(5,)]


@pytest.mark.parametrize(
    ("lookback", "size", "expected"),
    [
        (0, BatchSize(20, 99), [2, 2, 2, 2, 1]),
        (1, BatchSize(10, 99), [4, 4, 1]),
        (1, BatchSize(10, 30), [3, 2, 2, 2]),
        (0, BatchSize(99, 5), [1] * 9),
    ],
)
def test_a_batch_outweighs_its_lookback_unless_memory_is_short(lookback, size, expected):
    node = SimpleNamespace(lookback=lookback, grain="month")
    months = [f"2026-{month:02}" for month in range(1, 10)]
    found = list(batches._grouped(node, months, Counter(dict.fromkeys(months, 10)), lookback, size))
    assert [len(batch) for batch in found] == expected
    assert [month for batch in found for month in batch] == months


@pytest.mark.parametrize(("month", "is_scattered"), [("range // 250000", False), ("range % 4", True)])
def test_scattered_periods_would_have_each_batch_read_every_block(tmp_path, month, is_scattered):
    with DuckDatabase(tmp_path / "a.duckdb", read_only=False) as database:
        database.create("main", "t", f"select make_date(2026, {month} + 1, 9) as day from range(1000000)")
        overlap = batches._overlap(
            SimpleNamespace(database=database),
            SimpleNamespace(grain="month"),
            SimpleNamespace(relation="t"),
            PeriodColumn("day", "DATE", "month"),
            {f"2026-0{index + 1}": index for index in range(4)},
        )
    assert overlap == 3 if is_scattered else overlap < 0.5


def test_a_view_counts_as_one_block(tmp_path):
    with DuckDatabase(tmp_path / "a.duckdb", read_only=False) as database:
        database.execute("create view v as select unnest(['2026-01', '2026-03']) as period")
        assert database.block_ranges("v", "period") == [("2026-01", "2026-03")]


@pytest.mark.parametrize("collation", ["binary", "nocase", "de", "th"])
@pytest.mark.parametrize("grain", ["month", "day"])
def test_each_period_of_text_has_its_own_rows_under_any_collation(tmp_path, collation, grain):
    with DuckDatabase(tmp_path / "a.duckdb", read_only=False) as database:
        database.execute(f"set default_collation = '{collation}'")
        database.create(
            "main", "t", "select (timestamp '2025-12-01' + to_days(range::int))::varchar as p from range(400)"
        )
        column, columns = PeriodColumn("p", "VARCHAR", grain), [("p", "VARCHAR")]
        every = measure(database, "t", columns, column)
        for period in sorted(every)[:32]:
            assert measure(database, "t", columns, column, [period]) == {period: every[period]}


def test_a_period_holds_all_the_text_that_starts_with_it(tmp_path):
    with DuckDatabase(tmp_path / "a.duckdb", read_only=False) as database:
        rows, column = (
            "(select unnest(['2026-09', '2026-09é', '2026-09~~', '2026-10']) as p)",
            PeriodColumn("p", "VARCHAR", "month"),
        )
        assert measure(database, rows, [("p", "VARCHAR")], column, ["2026-09"])["2026-09"].rows == 3
        assert measure(database, rows, [("p", "VARCHAR")], column, ["unknown"]) == {}


@pytest.mark.parametrize(
    ("sql", "sorts", "has_ties"),
    [
        ("select a from t order by a", True, False),
        ("with s as (from t order by a) select distinct a from s", True, False),
        ("(select a from t) union all (select a from u) order by a", True, False),
        ("select sum(a) over (partition by b order by c) from t", False, False),
        ("select list(a order by a) from t", False, True),
        ("select distinct on (a) b from t", False, True),
    ],
)
def test_what_depends_on_order(sql, sorts, has_ties):
    assert (sorts_rows(sql), may_break_ties(sql)) == (sorts, has_ties)


@pytest.mark.parametrize(
    "sql",
    [
        "select b as a, a as b from t",
        "select a, a from t",
        "select s.a from t",
        "select * replace (a + 1 as a) from t",
        "select * from t as u (b, a)",
        "select * from t join u using (a)",
        "select * from t, u",
        "with t as (from u) select * from t",
        "select * from t union all select * from t",
        "select * from t unpivot (v for k in (a, b))",
        "select a from t group by rollup (a)",
        "select 1",
    ],
)
def test_only_a_plain_filter_is_taken_to_keep_rows(sql):
    assert filtered_table("select a, b from s.t where a in (from u)", "duckdb").name == "t"
    assert filtered_table(sql, "duckdb") is None
