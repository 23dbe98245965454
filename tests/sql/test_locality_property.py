"""Whenever a random query is called local, building it by period equals building it whole."""

import random
from collections import Counter
from datetime import date, timedelta

import duckdb
import pytest

from orchestration.core import periods
from orchestration.core.periods import UNDATED
from orchestration.engines.choose import ENGINES
from orchestration.sql.locality import Parent, relations, why_not_local, windows
from tests.sql.test_locality_queries import RandomQueries

TABLES = {
    "a": ("day", "DATE", "day"),
    "b": ("day", "DATE", "day"),
    "monthly": ("day", "DATE", "month"),
    "events": ("ts", "TIMESTAMP", "day"),
    "texts": ("period", "VARCHAR", "month"),
}
DAYS = [date(2026, 12, 28) + timedelta(days) for days in (0, 1, 2, 3, 4, 5, 6, 8, 34, 35, 36, 64)]


class World:
    """Small random tables, with gaps, repeated rows, late rows and, in some, rows with no period."""

    def __init__(self, chance):
        self.connection = duckdb.connect(config={"threads": 1})
        # Planning is most of the cost of such small queries, and the oracle is plainer without it.
        self.connection.execute("pragma disable_optimizer")
        self.inputs, self.periods, self.functions = {}, set(), None
        for name, (column, type_, grain) in TABLES.items():
            days = chance.sample(DAYS, 9) + [None] * chance.choice([0, 1])
            rows = [
                (
                    chance.choice([1, 2, 3, None]),
                    self._value(day, type_, chance),
                    chance.randrange(5),
                    chance.choice(DAYS),
                )
                for day in days + chance.choices(days, k=5)
            ]
            columns = {"id": "INTEGER", column: type_, "x": "INTEGER", "other": "DATE"}
            self._create(Parent(name, name, columns, column, grain), rows + rows[:2])
            self.periods |= {UNDATED if day is None else periods.of(day, grain) for day in days}
        columns = {"id": "INTEGER", "day": "DATE", "x": "INTEGER", "other": "DATE"}
        rows = [
            (n % 3 + 1, day, n % 2, day.replace(day=1)) for n, day in enumerate([*DAYS, date(2027, 6, 1)])
        ]
        self._create(Parent("dim", "dim", columns, None, None), rows)

    @staticmethod
    def _value(day, type_, chance):
        forms = {
            "DATE": f"{day}",
            "TIMESTAMP": f"{day} {chance.choice(['00', '23'])}:00:00",
            "VARCHAR": f"{day}"[:7],
        }
        return day and forms[type_]

    def _create(self, table, rows):
        self.inputs[table.name] = table
        columns = ", ".join(f"{name} {type_}" for name, type_ in table.columns.items())
        values = ", ".join(
            f"({', '.join('null' if v is None else repr(str(v)) for v in row)})" for row in rows
        )
        self.connection.execute(
            f"create table {table.name} ({columns}); insert into {table.name} values {values}"
        )

    def fetch(self, sql):
        if "duckdb_functions" not in sql:
            return self.connection.execute(sql).fetchall()
        self.functions = self.functions or self.connection.execute(sql).fetchall()
        return self.functions

    def whole(self, query):
        return query.format(**{name: name for name in self.inputs})

    def build(self, sql, grain):
        """Return the rows of each period."""
        found = {}
        for row in self.fetch(f"select {key('day', grain)}, * from ({sql})"):
            found.setdefault(row[0], Counter())[row[1:]] += 1
        return found

    def sliced(self, query, wanted, grain, lookback):
        tables = {"dim": "dim"}
        for name, (column, _, own_grain) in TABLES.items():
            read = (
                [UNDATED]
                if wanted == UNDATED
                else periods.between(periods.shift(wanted, -lookback), wanted, own_grain)
            )
            tables[name] = f"(select * from {name} where {key(column, own_grain)} in {tuple(read)})"
        return query.format(**tables)

    def explained(self, grain, lookback):
        """List the periods in which weir looks for rows."""
        own = periods.regrain(self.periods, grain)
        return {periods.shift(p, n) for p in own for n in range(lookback + 1)} | (self.periods & {UNDATED})


def key(column, grain):
    return f"coalesce(substr(cast({column} as varchar), 1, {7 if grain == 'month' else 10}), '{UNDATED}')"


def check(seed, count, *, periods_tried=2):
    """Try `count` queries, assert that none is wrongly called local, and count the verdicts."""
    chance = random.Random(seed)
    world, queries, verdicts = World(chance), RandomQueries(chance), Counter()
    for _ in range(count):
        query, grain, lookback = queries.query(), chance.choice(["day", "month"]), chance.choice([0, 0, 1, 2])
        reason = why_not_local(
            world.whole(query),
            dialect=ENGINES["duckdb"].dialect,
            period="day",
            grain=grain,
            lookback=lookback,
            resolve=lambda _catalog, _schema, name: world.inputs.get(name),
            fetch=world.fetch,
        )
        assert "could not be" not in (reason or ""), (query, reason)
        verdicts["whole" if reason else "local"] += 1
        if reason:
            continue
        whole, case = world.build(world.whole(query), grain), (query, grain, lookback)
        assert set(whole) <= world.explained(grain, lookback), f"wrongly local: {case}"
        # A period with no rows matters too, since a slice can make rows that the whole does not have.
        candidates = sorted({*whole, UNDATED, *(periods.of(day, grain) for day in DAYS)})
        for wanted in chance.sample(candidates, min(periods_tried, len(candidates))):
            alone = world.build(world.sliced(query, wanted, grain, lookback), grain)
            assert alone.get(wanted) == whole.get(wanted), f"wrongly local in {wanted}: {case}"
    return verdicts


@pytest.mark.parametrize("seed", range(6))
def test_a_query_called_local_builds_the_same_by_period(seed):
    verdicts = check(seed, 250)
    assert min(verdicts["local"], verdicts["whole"]) > 250 / 5


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(100, 104))
def test_it_builds_the_same_in_every_period(seed):
    check(seed, 500, periods_tried=100)


@pytest.mark.parametrize(
    ("owner", "name", "unsound"),
    [
        (windows.Peers, "in_window", lambda *_: []),
        (relations.Case, "covers", lambda *_: True),
    ],
    ids=["windows read nothing", "subqueries and outer joins read nothing"],
)
def test_an_unsound_proof_is_caught(monkeypatch, owner, name, unsound):
    monkeypatch.setattr(owner, name, unsound)
    with pytest.raises(AssertionError, match="wrongly local"):
        check(0, 250)
