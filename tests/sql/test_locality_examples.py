"""Each construct is proved local, or refused with a reason that names it."""

import pytest
import sqlglot

from tests.sql.test_locality_warehouse import Warehouse


@pytest.fixture(scope="module")
def warehouse():
    return Warehouse()


DAILY, MONTHLY = "day day 0", "day month 0"

# fmt: off
PROVED_WITHOUT_A_SCAN = [
    (DAILY, "select * from sales where amount > 0 order by id"),
    (DAILY, "from memory.main.sales;"),
    (DAILY, 'select "DAY", s.Amount from sales as S -- a comment'),
    (DAILY, "select * exclude (id) replace (amount * 2 as amount) from sales"),
    (DAILY, "select day, amount + 1 as more, more * 2 as most from sales where more > 1"),
    (DAILY, "select d as day from sales s(i, d)"),
    (DAILY, "with sales as (select * from sales where id = 1), unused as (from stranger) select * from sales"),
    (DAILY, "select day, list_transform([id], lambda x: x + 1), split_part('a b', ' ', id), {'a': id}.a, hash(id), nullif(id, 0), trim('a'), current_date, id::text like '1%' from sales"),
    (DAILY, "select s.day, p.name from sales s join people p on p.id = s.id"),
    (DAILY, "select * from sales left join people using (id)"),
    (DAILY, "select day, name from people right join sales using (id)"),
    (DAILY, "select day, tag from sales join people using (id) cross join unnest(tags) as t(tag)"),
    (DAILY, "select day, amount / (select count(*) from people) from sales"),
    (DAILY, "select day from sales where id in (select id from people order by name limit 2)"),
    (DAILY, "select day from sales anti join people using (id)"),
    (DAILY, "select day, id, sum(amount), geomean(amount + 1), count(*) filter (where id = 1), string_agg(id, ',' order by id), quantile_cont(id, 0.5) from sales group by 1, id having min(id) > 0"),
    (DAILY, "select day, sum(amount) from sales group by all"),
    (DAILY, "select distinct day, id from sales"),
    (DAILY, "select distinct on (id, day) * from sales order by amount"),
    (DAILY, "select * from sales qualify row_number() over (partition by id, day order by amount) = 1"),
    (DAILY, "select day, lag(amount) over w from sales window w as (partition by day order by id)"),
    (DAILY, "select day, sum(sum(amount)) over (partition by day) from sales group by day, id"),
    (DAILY, "select day from sales union all select day from orders union select day from refunds"),
    (DAILY, "select id, day from sales except select id, day from refunds"),
    (DAILY, "select id, day from sales union all by name select day, amount from refunds"),
    (DAILY, "select s.day from sales s, orders o, refunds r where s.day = o.day and o.day = r.day"),
    (DAILY, "select * from sales natural join orders"),
    (DAILY, "select s.*, r.amount from sales s left join refunds r on r.id = s.id and r.day = s.day"),
    (DAILY, "select day from sales s where not exists (select 1 from refunds r where r.day = s.day)"),
    (DAILY, "select day from sales where (id, day) in (select id, day from refunds)"),
    (DAILY, "select day, (select max(amount) from refunds r where r.day = s.day) from sales s"),
    (DAILY, "select day, (select id from refunds r where r.day = s.day order by id limit 1) from sales s"),
    (DAILY, "select ts::date as day, count(*) from events group by 1"),
    (MONTHLY, "select date_trunc('month', day) as day, sum(amount) from sales group by 1"),
    (MONTHLY, "select day, sum(amount) from sales group by day"),
]

PROVED_BY_EVALUATION = [
    ("day day 2", "select day + shift::int as day, sum(amount) from sales, range(3) r(shift) group by 1"),
    ("day day 2", "select day + k as day from sales cross join (values (0), (2)) v(k)"),
    ("day day 1", "select day from sales union all select day + interval 1 day from orders"),
    ("day day 1", "select a.day from sales a left join sales b on b.day = a.day - 1"),
    ("day day 6", "select a.day, sum(b.amount) from sales a join sales b on b.day between a.day - 6 and a.day group by 1"),
    ("day day 6", "select day, sum(amount) over (order by day range between interval 6 days preceding and current row) from gappy"),
    ("day day 30", "select day, sum(amount) over (partition by date_trunc('month', day) order by day) from sales"),
    ("day day 6", "select date_trunc('week', day)::date + 6 as day, sum(amount) from sales group by 1"),
    ("day month 11", "select day, sum(amount) over (partition by year(day) order by day) from sales"),
    ("period month 0", "select strftime(day, '%Y-%m') as period, sum(amount) from sales group by period"),
    (MONTHLY, "select day, amount / sum(amount) over (partition by year(day), extract(month from day)) from sales"),
    (MONTHLY, "select c.month as day, sum(amount) from sales s join calendar c on c.day = s.day group by 1"),
    (DAILY, "select day, target from sales join budgets on month = date_trunc('month', day)"),
    (DAILY, "select day, amount from readings join calendar on strftime(day, '%Y-%m') = period"),
    (DAILY, "select coalesce(s.day, r.day) as day from sales s full join refunds r on s.day = r.day"),
    (DAILY, "select day from gappy full join refunds using (day, id)"),
    (DAILY, "select day from sales where day not in (select day from refunds)"),
    (DAILY, "select day from sales join events on ts::date = day and ts > day"),
]

REFUSED = [
    (MONTHLY, "select day, sum(amount) over (partition by year(day)) from sales", "its window sum(amount) over (partition by year(day)) reads earlier months than its lookback of 0 covers"),
    ("day month 1", "select day, sum(amount) over (partition by year(day) order by day) from refunds", "reads earlier months than its lookback of 1 covers"),
    ("day day 1", "select day, lag(amount) over (partition by id order by day) from sales", "its window lag(amount) over (partition by id order by day) reads every period of sales"),
    ("day day 2", "select day, sum(amount) over (order by day rows 2 preceding) from sales", "reads earlier days"),
    ("day day 5", "select day, sum(amount) over (order by day range interval 6 days preceding) from sales", "reads earlier days"),
    ("day day 6", "select day, sum(amount) over (order by day desc range interval 6 days preceding) from sales", "reads every period"),
    ("day day 6", "select day, rank() over (order by day range interval 6 days preceding) from sales", "reads every period"),
    (DAILY, "select id, day, amount from orders qualify row_number() over (partition by id order by day desc) = 1", "its window row_number() over (partition by id order by day desc) reads every period of orders"),
    (DAILY, "select day, count(*) over (partition by case when day(day) > 29 then day end) from sales", "reads earlier days"),
    ("day month 11", "select day, lead(amount) over (partition by year(day) order by day) from sales", "can read later months"),
    (DAILY, "select distinct on (id) * from orders order by day desc", "its distinct on (id) reads every period"),
    (DAILY, "select id, max(day) as day from orders group by id", "its period comes from max(day)"),
    ("week day 7", "select date_trunc('week', day)::date as week, sum(amount) as amount from sales group by 1", "its period cast(date_trunc('week', day) as date) can read later days"),
    ("week month 1", "select date_trunc('week', day) as week, sum(amount) from sales group by 1", "can read later months"),
    ("week month 1", "select week, sum(amount) from sales join calendar using (day) group by 1", "can read later months"),
    ("day day 1", "select day + shift::int as day from sales, range(3) r(shift)", "reads earlier days than its lookback of 1 covers"),
    (DAILY, "select o.day, r.amount from orders o left join refunds r using (id)", "its left join to r reads every period of refunds"),
    ("day day 99", "select o.day from orders o join refunds r on r.id = o.id and r.day >= o.day", "its join to r can read later days"),
    (DAILY, "select o.day from orders o join refunds r on r.day = o.day or r.id = o.id", "reads every period of refunds"),
    (DAILY, "select o.day from orders o join refunds r on r.day = o.day is not true", "its join to r"),
    (DAILY, "select shipped as day from sales", "its period comes from the column shipped of sales"),
    (DAILY, "select * replace (shipped as day) from sales", "the column shipped"),
    (DAILY, "select day from sales s(i, d, a, day)", "the column shipped"),
    (DAILY, "select day from sales union all select shipped from sales", "the column shipped"),
    (DAILY, "select date '2026-01-01' as day from sales", "reads every period"),
    (DAILY, "select day - interval 1 day + '2 days' as day from sales", "its period comes from"),
    (DAILY, "select day, (select max(day) from orders) - day from orders", "its max(day) reads every period of orders"),
    (DAILY, "select day, total from sales, (select sum(amount) as total from sales)", "its sum(amount) reads every period"),
    (DAILY, "select day, g from sales, (select geomean(amount) as g from sales where day = '2020-01-01')", "its geomean(amount) reads every period"),
    (DAILY, "select day from sales where id not in (select id from refunds)", "its subquery"),
    (DAILY, "select day from sales where day not in (select day from gappy)", "mixes rows that have a period with rows that have none"),
    (DAILY, "select day from sales s where exists (select 1 from refunds where day = day)", "its subquery"),
    (DAILY, "select day from sales s where amount > all (select amount from refunds)", "its subquery"),
    (DAILY, "select day from sales s semi join refunds r on r.id = s.id", "its semi join to r"),
    (DAILY, "select day, (select sum(s.amount)) from sales s group by day", "may aggregate the rows of the outer query"),
    (DAILY, "select coalesce(day, date '2026-01-01') as day from gappy", "mixes rows"),
    (DAILY, "select c.day, amount from calendar c left join sales s on s.day = c.day", "rows that come from no row of a parent with periods"),
    (DAILY, "select day from calendar full join sales using (day)", "rows that come from no row"),
    (DAILY, "select day from sales union all select date '2030-01-01'", "rows that come from no row"),
    (DAILY, "select s.day from people p left join sales s using (id)", "the optional side of its left join to s"),
    (DAILY, "select day, amount from sales order by amount limit 3", "its limit 3"),
    (DAILY, "select day from (select * from sales offset 3)", "its offset 3"),
    (DAILY, "select day from sales union all select day from orders limit 3", "its limit 3"),
    (DAILY, "select day from sales using sample 3", "sampling"),
    (DAILY, "select day from sales tablesample 10%", "sampling"),
    (DAILY, "select day, sum(amount) from sales group by rollup (day)", "rollup"),
    (DAILY, "select day, sum(amount) from sales group by grouping sets ((day), ())", "grouping sets"),
    (DAILY, "select * from (pivot sales on id using sum(amount))", "pivot"),
    (DAILY, "select s.day from sales s asof join orders o on s.day >= o.day", "asof join"),
    (DAILY, "select s.day from sales s positional join people", "positional join"),
    (DAILY, "select s.day from people, sales s right join orders o on s.day = o.day", "a comma before"),
    (DAILY, "select day from sales s, lateral (select max(amount) from orders o where o.id = s.id)", "lateral"),
    (DAILY, "select day from sales s, (select max(amount) from orders o where o.id = s.id)", "s.id, which could not be traced"),
    (DAILY, "with recursive r as (select day from sales union select day from r) from r", "a recursive CTE"),
    (DAILY, "select columns('d.*') from sales", "columns()"),
    (DAILY, "select * rename (shipped as day, day as sold) from sales", "a star with rename"),
    (DAILY, "select day, unnest([1, 2]) from sales", "unnest"),
    (DAILY, "select day, rowid from sales", "rowid"),
    (DAILY, "select shipped as day from (select day, shipped from sales) qualify count(*) over (partition by day) = 1", "the column shipped"),
    ("d day 0", "select day as d, id as day from sales qualify count(*) over (partition by day) = 1", "reads every period"),
    (DAILY, "select day, total() from sales", "the database defines total()"),
    (DAILY, "select day, nvl(id, 0) from sales", "it calls nvl()"),
    (DAILY, "select day, nextval('s') from sales", "it calls nextval()"),
    (DAILY, "select day, pg_get_viewdef(id) from sales", "it calls pg_get_viewdef()"),
    (DAILY, "select day from sales join stranger using (id)", "it reads stranger, which is not a parent"),
    (DAILY, "select * from query_table('sales')", "query_table('sales'), which is not a parent"),
    ("period day 0", "select period from readings", "meets a value that is not a day"),
    ("period month 0", "select period || '' as period from odd", "meets a value that is not a month"),
    ("day month 0", "select period::date as day from readings", "its periods could not be checked (Conversion Error"),
    (DAILY, "select id from sales", "it has no column day"),
    (DAILY, "select day from sales; select 1", "could not be parsed"),
    (DAILY, "select (", "could not be parsed"),
    (DAILY, "", "could not be parsed"),
    (DAILY, "drop table sales", "it uses drop table sales"),
]

ON_TRINO = [
    (DAILY, "select * from sales left join people using (id)", None),
    (DAILY, "select day, approx_distinct(id), max(cardinality(array[id])) from sales group by 1", None),
    ("day day 2", "select date_add('day', k, day) as day from sales cross join unnest(array[0, 2]) as t(k)", None),
    ("day day 0", "select date_add('day', 1, day) as day from sales", "reads earlier days"),
    (DAILY, "select day from (select * from sales join orders using (day)) t(day, a, b, c, d, e)", None),
    (DAILY, "select day, n from sales, (select approx_distinct(id) as n from sales)", "reads every period"),
    (DAILY, "select if(decimal '1.5' < 2, day + interval '1' day, day) as day from sales", "its period comes from"),
    (DAILY, "select day, mystery(id) from sales", "it calls mystery()"),
    (DAILY, "select day from sales fetch first 3 rows only", "its period comes from"),
]
# fmt: on


@pytest.mark.parametrize(("model", "sql"), PROVED_WITHOUT_A_SCAN)
def test_a_period_that_passes_through_is_proved_without_a_scan(warehouse, model, sql):
    warehouse.connection.execute(sql)
    assert warehouse.why(sql, model) is None
    assert warehouse.scans == []


@pytest.mark.parametrize(("model", "sql"), PROVED_BY_EVALUATION)
def test_a_computed_period_is_proved_over_the_values_present(warehouse, model, sql):
    warehouse.connection.execute(sql)
    assert warehouse.why(sql, model) is None
    assert 1 <= len(warehouse.scans) <= 3


@pytest.mark.parametrize(("model", "sql", "reason"), REFUSED)
def test_a_refusal_names_the_construct(warehouse, model, sql, reason):
    assert reason in (warehouse.why(sql, model) or "it was proved")


@pytest.mark.parametrize(("model", "sql", "reason"), ON_TRINO)
def test_trino_sql_is_followed_by_its_own_rules(warehouse, model, sql, reason):
    def fetch(query):
        if query == "show functions":
            return [
                ("approx_distinct", "", "", "aggregate", True, ""),
                ("cardinality", "", "", "scalar", True, ""),
            ]
        return warehouse.fetch(sqlglot.transpile(query, read="trino", write="duckdb")[0])

    found = warehouse.why(sql, model, "trino", fetch)
    assert found is None if reason is None else reason in found
