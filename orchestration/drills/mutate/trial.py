"""Takes one mutant through the steps of `dbt build`: each table that it changes, and then that table's checks."""

from collections.abc import Iterator

from orchestration.core import graph
from orchestration.core.project import Node
from orchestration.drills.mutate.checks import Catch, DataTest, DataTests, broken_contract
from orchestration.drills.mutate.mutants import Mutant
from orchestration.drills.mutate.replay import Change, Replay, TooManyRows, questions
from orchestration.drills.mutate.unit_tests import UnitTests
from orchestration.runs.candidate import Candidate


class Trial:
    def __init__(self, baseline: Candidate, replay: Replay, mutant: Mutant) -> None:
        self._baseline, self._replay, self._mutant = baseline, replay, mutant
        self._project = baseline.project
        self.changes: dict[str, Change] = {}
        """Of each table that has come out with other values or types."""
        self._order = self._in_order()

    @property
    def changed(self) -> list[str]:
        return [name for name in self._project.nodes if name in self.changes and self.changes[name].values]

    def _in_order(self) -> list[Node]:
        """The tables that it can change. Those that need dbt come last, as a check may catch it before them."""
        reached = graph.reach(self._project.children, self._mutant.model.tables)
        nodes = [node for node in self._replay.nodes if node.name in reached]
        names = [node.identifier for node in nodes]
        slow = [
            n.name for n in nodes if n.name in self._replay.needs_dbt or self._has_queried(n.unique_id, names)
        ]
        late = graph.reach(self._project.children, slow)
        return sorted(nodes, key=lambda node: node.name in late)

    def plant(self) -> None:
        """Build every table that it changes, and check none."""
        for node in self._order:
            self._build(node)

    def catches(self, data_tests: DataTests, unit_tests: UnitTests) -> Iterator[list[Catch]]:
        """Yield what noticed it at each step. dbt would stop after the first at which something blocks."""
        yield list(unit_tests.of_mutant(self._mutant))
        places = {node.name: place for place, node in enumerate(self._order)}
        after: dict[int, list[DataTest]] = {}
        for test in data_tests.tests:
            last = max((places.get(name, -1) for name in test.check.parents), default=-1)
            after.setdefault(last, []).append(test)
        for_dbt: list[DataTest] = []

        def evaluated(tests: list[DataTest]) -> list[Catch]:
            due = [test for test in tests if self._is_due(test)]
            for_dbt.extend(
                test for test in due if not test.sql or self._needs_compiling(test.check.unique_id)
            )
            return [
                c for test in due if test not in for_dbt and (c := data_tests.replayed(test, self._mutant))
            ]

        yield evaluated(after.get(-1, []))
        for place, node in enumerate(self._order):
            yield list(unit_tests.of_reader(node, self.changes))
            try:
                self._build(node)
            except TooManyRows:
                self.changes[node.name] = Change(True, {})
                yield evaluated([test for test in after.get(place, []) if test.holds_for_more_rows])
                raise
            if node.name in self.changes:
                yield list(broken_contract(self._replay, node, self.changes))
            yield evaluated(after.get(place, []))
        yield data_tests.through_dbt(for_dbt)

    def _is_due(self, test: DataTest) -> bool:
        check = test.check
        return check.unique_id in self._mutant.model.tests or not self.changes.keys().isdisjoint(
            check.parents
        )

    def _build(self, node: Node) -> None:
        mutant, replay = self._mutant, self._replay
        is_mutated = node.name in mutant.model.tables
        if not is_mutated and self.changes.keys().isdisjoint(node.parents):
            return
        sql = mutant.sql if node is mutant.node else mutant.within(replay.sql.get(node.name, ""))
        if mutant.next_run and is_mutated:
            change = replay.build(node, mutant.next_run.table_after(sql), reads_itself=True)
        elif node.name not in replay.needs_dbt and not self._needs_compiling(node.unique_id):
            change = replay.build(node, sql)
        else:
            if node is mutant.node:
                replay.build(node, sql)  # dbt's own run has no limits
            change = replay.build_with_dbt(node)
        if change:
            self.changes[node.name] = change

    def _needs_compiling(self, unique_id: str) -> bool:
        """Whether its Jinja asked something to which the answer may now be another."""
        nodes, model = self._project.nodes, self._mutant.model
        names = [nodes[name].identifier for name in self.changes] + [model.identifier] * model.is_ephemeral
        retyped = {nodes[name].identifier for name, change in self.changes.items() if change.retyped}
        listed = {question.table for question in questions(self._baseline, unique_id) if not question.sql}
        return self._has_queried(unique_id, names) or bool(retyped and listed & {"", *retyped})

    def _has_queried(self, unique_id: str, tables: list[str]) -> bool:
        asked = [question.sql.lower() for question in questions(self._baseline, unique_id)]
        return any(table.lower() in sql for sql in asked for table in tables)
