"""Random queries for the property test of locality, and a test that they are valid SQL."""

import random

import duckdb

TABLES = [
    *["select id, day, x from {a} t", "select id, day, x from {b} t"] * 7,
    "select id, day, x from {monthly} t",
    "select id, ts::date as day, x from {events} t",
    "select id, (period || '-01')::date as day, x from {texts} t",
    "select id, day, x from {dim} t",
    "select id, other as day, x from {a} t",
]
DAYS = [
    *["@day"] * 12,
    *("@day + 1", "@day - 1", "@day + 2", "(@day + interval 1 month)::date", "@day + @x", "last_day(@day)"),
    *("date_trunc('month', @day)::date", "date_trunc('week', @day)::date"),
    *("coalesce(@day, date '2027-01-01')", "nullif(@day, date '2026-12-30')"),
    "case when day(@day) > 30 then @day + 1 else @day end",
]
KEYS = [
    *["day"] * 4,
    "id, day",
    "id",
    "year(day)",
    "date_trunc('month', day)",
    "week(day)",
    "day is null",
    "case when day(day) > 29 then day end",
    "day + x",
]
LINKS = [
    *["l.day = r.day"] * 6,
    *("l.day = r.day and l.id = r.id", "l.day is not distinct from r.day", "l.id = r.id"),
    *("l.day = r.day + 1", "l.day + 1 = r.day", "r.day between l.day - 2 and l.day", "r.day <= l.day"),
    *("l.day = r.day or l.id = r.id", "not (l.day <> r.day)", "l.day = r.day and r.day > date '2027-01-01'"),
    *("date_trunc('month', l.day) = date_trunc('month', r.day)", "month(l.day) = month(r.day) + 1"),
    *("l.day - r.day in (0, 1) and l.x > r.x", "coalesce(l.day = r.day, true)"),
]
FILTERS = ["x > 1", "day > date '2026-12-30'", "day is null", "day is not null", "year(day) = 2027 or id = 1"]
FRAMES = [
    *("", "", "order by day", "order by day desc", "order by day nulls first"),
    "order by day, id, x rows 1 preceding",
    "order by day range interval 1 day preceding",
    "order by day desc range interval 1 day preceding",
    "order by day range between interval 2 days preceding and interval 1 day preceding",
    "order by day nulls first range between interval 1 day preceding and current row",
    "order by day range between current row and interval 1 day following",
]


class RandomQueries:
    """Every query has the columns id, day and x, gives the same rows each time, and names tables in braces."""

    def __init__(self, chance):
        self.pick = chance.choice

    def query(self, depth=None):
        depth = self.pick([1, 1, 2, 2, 3]) if depth is None else depth
        if depth == 0:
            return self.pick(TABLES)
        inner, other = self.query(depth - 1), self.query(self.pick([0, 0, depth - 1]))
        sides = self.pick([(inner, other), (other, inner)])
        if self.pick([True, False]):
            return self.pick([self._project, self._group, self._window])(f"({inner}) l")
        return self.pick([self._join, self._join, self._subquery, self._subquery, self._set])(*sides)

    def _day(self, table="l"):
        return self.pick(DAYS).replace("@", f"{table}.")

    def _project(self, rows):
        return self.pick(
            [
                f"select id, {self._day()} as day, x from {rows}",
                f"select id, {self._day()} as day, x from {rows} where {self.pick(FILTERS)}",
                f"select * replace ({self._day()} as day) from {rows} where {self.pick(FILTERS)}",
                f"select distinct id, {self._day()} as day, 1 as x from {rows}",
                f"select distinct on ({self.pick(KEYS)}) * from {rows} order by x, id, day",
                f"select id, day + k::int as day, x from {rows}, range({self.pick([1, 2, 3])}) s(k)",
                f"select l.id, d.{self.pick(['day', 'other'])} as day, l.x from {rows} join {{dim}} d using (day)",
                f"select * from {rows} order by x, id, day limit 5",
            ]
        )

    def _group(self, rows):
        day = self._day()
        return self.pick(
            [
                f"select id, {day} as day, sum(x)::int as x from {rows} group by {self.pick(['1, 2', 'all'])}",
                f"select min(id) as id, {day} as day, count(*)::int as x from {rows} group by {day} having sum(x) > 2",
                f"select 1 as id, {day} as day, sum(x)::int as x from {rows} group by day",
                f"select id, max(day) as day, sum(x)::int as x from {rows} group by id",
                f"select 1 as id, date '2027-01-01' as day, count(*)::int as x from {rows} group by all",
                f"select id, day, sum(x)::int as x from {rows} group by rollup (id, day)",
            ]
        )

    def _window(self, rows):
        partition = self.pick([f"partition by {self.pick(KEYS)}"] * 3 + [""])
        frame, in_order = f"{partition} {self.pick(FRAMES)}", f"{partition} order by day, id, x"
        return self.pick(
            [
                f"select id, day, (sum(x) over ({frame}))::int as x from {rows}",
                f"select id, {self._day()} as day, (count(*) over w)::int as x from {rows} window w as ({frame})",
                f"select id, day, {self.pick(['lag', 'lead'])}(x) over ({in_order}) as x from {rows}",
                f"select * from {rows} qualify row_number() over ({in_order}) = 1",
                f"select id, day, (sum((select count(*) from {{b}} r where {self.pick(LINKS)})) over ({frame}))::int as x from {rows}",
            ]
        )

    def _join(self, left, right):
        kind, link = self.pick(["inner", "inner", "left", "left", "right", "full"]), self.pick(LINKS)
        day = self.pick(
            ["l.day", "l.day", "r.day", "coalesce(l.day, r.day)", "greatest(l.day, r.day)", self._day()]
        )
        x = "coalesce(l.x, 7) + coalesce(r.x, 9) as x"
        return self.pick(
            [
                *[f"select l.id, {day} as day, {x} from ({left}) l {kind} join ({right}) r on {link}"] * 3,
                f"select l.id, day, {x} from ({left}) l {kind} join ({right}) r using (day)",
                f"select l.* from ({left}) l {self.pick(['semi', 'anti'])} join ({right}) r on {link}",
                f"with c as ({left}) select l.id, {day} as day, {x} from c l, c r where {link}",
            ]
        )

    def _subquery(self, left, right):
        link, negation = self.pick(LINKS), self.pick(["", "not"])
        return self.pick(
            [
                f"select * from ({left}) l where {negation} exists (select 1 from ({right}) r where {link})",
                f"select * from ({left}) l where day {negation} in (select {self._day('r')} from ({right}) r)",
                f"select * from ({left}) l where id {negation} in (select id from ({right}) r where l.day = r.day)",
                f"select * from ({left}) l where (id, day) {negation} in (select id, day from ({right}) r)",
                f"select id, day, (day in (select day from ({right}) r))::int as x from ({left}) l",
                f"select id, day, (select count(*) from ({right}) r where {link})::int as x from ({left}) l",
            ]
        )

    def _set(self, left, right):
        return f"({left}) {self.pick(['union all', 'union all', 'union', 'except', 'intersect'])} ({right})"


def test_the_random_queries_are_valid_sql():
    connection = duckdb.connect()
    connection.execute("create table t (id int, day date, x int, other date, ts timestamp, period text)")
    tables = dict.fromkeys(("a", "b", "monthly", "events", "texts", "dim"), "t")
    queries = RandomQueries(random.Random(0))
    for _ in range(100):
        assert connection.sql(queries.query().format(**tables)).columns == ["id", "day", "x"]
