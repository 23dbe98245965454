"""The planner over thousands of generated graphs and histories, with a toy engine in place of dbt.

A toy table is a number for each period. The numbers are small, so that a rebuilt period often comes out equal.
"""

import random
import zlib

import pytest

from orchestration.core import periods, planner
from orchestration.core.ledger import Ledger, Measure
from orchestration.core.periods import WHOLE
from orchestration.core.planner import Planner, Work
from orchestration.core.project import Node, Profile, Project
from orchestration.core.request import RunRequest
from orchestration.core.scope import RunScope, periods_read

PERIODS = {
    "month": periods.between("2026-01", "2026-06", "month"),
    "day": ["2026-01-30", "2026-01-31", "2026-02-01", "2026-02-03", "2026-03-31", "2026-04-01"],
}
COLUMNS = [("period", "VARCHAR"), ("value", "INTEGER")]


class World:
    def __init__(self, seed):
        self.random = draw = random.Random(seed)
        self.nodes, self.outside, self.reads_everything = {}, {}, set()
        self.delivered, self.tables, self.ledger = {}, {}, Ledger()
        for number in range(draw.randint(1, 2)):
            node = self._add(f"s{number}", "source", [])
            self.delivered[node.name] = {}
            for _ in range(4):
                self.deliver(node)
        for number in range(draw.randint(2, 5)):
            parents = draw.sample(sorted(self.nodes), min(len(self.nodes), draw.randint(1, 2)))
            node = self._add(f"m{number}", "model", parents)
            node.lookback = draw.choice([0, 0, 1, 2]) if node.period else 0
        self.project = Project("toy", "", Profile("dev", "duckdb", "toy"), self.nodes, [])

    def _add(self, name, kind, parents):
        may_have_periods = not parents or any(self.nodes[parent].period for parent in parents)
        node = self.nodes[name] = Node(name, name, kind, "main", name, "", [name], parents=parents, rule="0")
        node.materialized = "table" if parents else ""
        if may_have_periods and self.random.random() < 0.8:
            node.period = "period"
            has_days = all(self.nodes[p].grain == "day" for p in parents if self.nodes[p].period)
            node.grain = "day" if has_days and self.random.random() < 0.4 else "month"
        return node

    def deliver(self, source):
        period = self.random.choice(PERIODS[source.grain]) if source.period else WHOLE
        self.delivered[source.name][period] = self.random.randrange(3)
        if source.period and self.random.random() < 0.25:
            del self.delivered[source.name][period]

    def change_something(self):
        node = self.random.choice(list(self.nodes.values()))
        if node.is_source:
            self.deliver(node)
        elif self.random.random() < 0.4:
            node.rule = str(self.random.randrange(3)) + node.rule[1:]
        elif self.random.random() < 0.6:
            self.outside[node.name] = str(self.random.randrange(3))
        else:
            # Its SQL now reads, or ceases to read, every period, which only its next build finds out.
            self.reads_everything ^= {node.name}
            node.rule = node.rule[0] + " over all" * (node.name in self.reads_everything)

    def evaluate(self, node, tables):
        """The model's rows over whole parents."""

        def value(period):
            read = [
                (name, p, v)
                for name in node.parents
                for p, v in sorted(tables[name].items())
                if not (node.period and self.nodes[name].period)
                or node.name in self.reads_everything
                or p in periods_read(node, period, self.nodes[name].grain)
            ]
            return zlib.crc32(repr([node.rule, self.outside.get(node.name), read]).encode()) % 4

        if not node.period:
            return {WHOLE: value(WHOLE)}
        held = [p for name in node.parents if self.nodes[name].period for p in tables[name]]
        return {period: v for period in periods.regrain(held, node.grain) if (v := value(period))}

    def run(self, request=None, chosen=None):
        base, self.ledger = self.ledger, self.ledger.copy()
        scope = RunScope.of(self.project, request or RunRequest(), chosen)
        planner = Planner(self.project, base, self.ledger, scope, lambda n: self.outside.get(n.name, ""))
        for node in self.project.sources:
            self.tables[node.name] = dict(self.delivered[node.name])
            planner.record(node, Work(set(), whole=True), COLUMNS, self._measured(self.tables[node.name]))
        forecast, built = planner.forecast(), {}
        for node in self.project.models:
            if (work := planner.decide(node)) is None:
                continue
            is_local = node.name not in self.reads_everything
            work.whole |= not is_local
            rows = self.evaluate(node, self.tables)
            if not work.whole:
                rows = {p: v for p, v in rows.items() if p in work.periods}
            kept = {} if work.whole else self.tables.get(node.name, {})
            self.tables[node.name] = {p: v for p, v in kept.items() if p not in work.periods} | rows
            table = planner.record(node, work, COLUMNS, self._measured(rows))
            table.whole_because = None if is_local else "it reads every period"
            built[node.name] = work
        return built, forecast

    @staticmethod
    def _measured(rows):
        return {period: Measure(1, str(value)) for period, value in rows.items()}

    def run_part(self):
        period = self.random.choice(PERIODS["month"])
        limit = self.random.choice([None, [(period, period)]])
        request = RunRequest(periods=limit, lenient_periods=True, force=self.random.random() < 0.3)
        self.run(request, self.random.choice([None, [self.random.choice(sorted(self.nodes))]]))

    def from_nothing(self):
        tables = dict(self.delivered)
        for node in self.project.models:
            tables[node.name] = self.evaluate(node, tables)
        return tables


def play(seed):
    """Returns how many of its builds were of some periods only."""
    world, partial = World(seed), 0
    for _ in range(3):
        for _ in range(world.random.randint(1, 3)):
            world.change_something()
            if world.random.random() < 0.4:
                world.run_part()
        built, forecast = world.run()
        assert world.tables == world.from_nothing(), f"seed {seed}: a full run left a stale period"
        assert built.keys() <= forecast.keys(), f"seed {seed}: the forecast missed a model"
        assert world.run() == ({}, {}), f"seed {seed}: a second run had work to do"
        partial += sum(not work.whole for work in built.values())
    return partial


@pytest.mark.parametrize("seeds", [range(400), pytest.param(range(400, 2000), marks=pytest.mark.slow)])
def test_any_history_ends_as_a_build_from_nothing_and_then_rests(seeds):
    assert sum(map(play, seeds)) > len(seeds) / 10


def test_a_planner_that_forgets_the_lookback_is_caught(monkeypatch):
    monkeypatch.setattr(
        planner, "periods_read", lambda node, period, grain: periods.between(period, period, grain)
    )
    with pytest.raises(AssertionError, match="stale period"):
        sum(map(play, range(2000)))
