"""The proof against a database: its macros, large tables, and the sample's models."""

import re
from pathlib import Path

import duckdb
import jinja2
import yaml

from orchestration.engines.choose import ENGINES
from orchestration.sql.locality import Parent, why_not_local

SETUP = """
    create table sales as
        select (i % 3)::int as id, date '2025-12-20' + i::int as day, i::int as amount, date '2026-01-01' as shipped
        from range(80) r(i) where i % 11 != 5;
    create table orders as select id, day, amount from sales;
    create table refunds as select id, day + 40 as day, amount from sales;
    create table events as select id, day + interval 7 hour as ts, amount from sales;
    create table readings as select distinct id, strftime(day, '%Y-%m') as period, 1 as amount from sales;
    create table budgets as select distinct date_trunc('month', day)::date as month, 1 as target from sales;
    create table gappy as select id, day, amount from sales union all select 1, null, 1;
    create table odd as select '2026-1' as period union all select '2026-02';
    create table people as select i::int as id, 'p' || i as name, [1, 2] as tags from range(3) r(i);
    create table calendar as
        select d::date as day, date_trunc('month', d)::date as month, date_trunc('week', d)::date as week
        from range(date '2025-01-01', date '2027-01-01', interval 1 day) r(d);
    create table stranger as select 1 as id;
    create macro total() as (select sum(amount) from sales);
"""
PERIODS = {
    **dict.fromkeys(("sales", "orders", "refunds", "gappy"), ("day", "day")),
    **dict.fromkeys(("readings", "odd"), ("period", "month")),
    **dict.fromkeys(("people", "calendar"), (None, None)),
    "events": ("ts", "day"),
    "budgets": ("month", "month"),
}


class Warehouse:
    def __init__(self, setup=SETUP, periods=PERIODS):
        self.connection = duckdb.connect(config={"threads": 1})
        self.connection.execute(setup)
        self.periods, self.scans, self.functions = dict(periods), [], None

    def resolve(self, catalog, schema, name):
        if name not in self.periods:
            return None
        columns = {row[0]: row[1] for row in self.connection.execute(f"describe {name}").fetchall()}
        return Parent(name, f'"{name}"', columns, *self.periods[name])

    def fetch(self, sql):
        if "duckdb_functions" in sql:
            self.functions = self.functions or self.connection.execute(sql).fetchall()
            return self.functions
        self.scans.append(sql)
        return self.connection.execute(sql).fetchall()

    def why(self, sql, model="day day 0", dialect="duckdb", fetch=None):
        """`model` gives the period column, the grain and the lookback."""
        period, grain, lookback = model.split()
        self.scans.clear()
        options = {"period": period, "grain": grain, "lookback": int(lookback)}
        return why_not_local(
            sql, dialect=ENGINES[dialect].dialect, resolve=self.resolve, fetch=fetch or self.fetch, **options
        )


def test_a_macro_that_shadows_a_built_in_function_is_refused():
    shadowed = Warehouse(SETUP + "create macro floor(x) as total(); create macro abs(x) as total()")
    assert "defines abs()" in shadowed.why("select day, abs(id) from sales")
    assert "defines floor()" in shadowed.why("select day, floor(id) from sales")
    assert "it calls fdiv()" in shadowed.why("select day, fdiv(id, 2) from sales")
    assert shadowed.why("select day, round(id) from sales") is None


def test_many_timestamps_are_cut_to_days_or_refused():
    setup = (
        "create table events as select timestamp '2026-01-01' + to_minutes(i) as ts from range(50000) r(i)"
    )
    many, model = Warehouse(setup, {"events": ("ts", "day")}), "ts day 1"
    pairs = "select a.ts from events a join events b on "
    assert many.why(pairs + "a.ts::date = b.ts::date + 1 and a.ts > b.ts", model) is None
    assert "too many distinct values" in many.why(
        pairs + "b.ts between a.ts - interval 1 hour and a.ts", model
    )


def test_a_query_that_doubles_at_each_step_is_given_up():
    steps = "".join(f", t{n + 1} as (select day from t{n} a join t{n} b using (day))" for n in range(30))
    assert "too many" in Warehouse().why(f"with t0 as (from sales){steps} from t30")


def test_every_periodic_model_of_the_sample_is_local():
    project = Path(__file__).parents[2] / "dbt_project"
    setup = """
        create table readings as
            select 'a' as subscriber, period, 'east' as region, 'commercial' as type, 1 as index, 'm3' as unit,
                'a.csv' as _file, 1 as _row
            from unnest(['2026-11', '2026-12', '2027-01', '2027-03']) t(period);
        create table corrections as select subscriber, period, 2 as new_index, _file, _row from readings;
    """
    sample = Warehouse(setup, dict.fromkeys(("readings", "corrections"), ("period", "month")))
    names = {
        "ref": str,
        "source": lambda _, name: name,
        "var": lambda _: 1,
        "weir_number": lambda value, *_: value,
        "weir_on_trino": lambda: False,
    }
    macro = (project / "macros/month_number.sql").read_text()
    waiting = {path.stem: path for path in (project / "models/meters").glob("*.sql")}
    scans = {}
    while waiting:
        name = next(
            n
            for n, p in waiting.items()
            if not set(re.findall(r"ref\('(\w+)'", p.read_text())) & set(waiting)
        )
        path = waiting.pop(name)
        sql = jinja2.Template(macro + path.read_text()).render(names)
        [model] = yaml.safe_load(path.with_suffix(".yml").read_text())["models"]
        weir = model.get("config", {}).get("meta", {}).get("weir", {})
        if "period" in weir:
            assert sample.why(sql, f"period month {weir.get('lookback', 0)}") is None, name
            scans[name] = len(sample.scans)
        if weir.get("lookback"):
            assert "earlier months than its lookback of 0" in sample.why(sql, "period month 0")
        sample.connection.execute(f"create table {name} as {sql}")
        sample.periods[name] = (weir.get("period"), "month")
    assert len(scans) >= 8
    assert {name: count for name, count in scans.items() if count} == {"consumption": 1}
