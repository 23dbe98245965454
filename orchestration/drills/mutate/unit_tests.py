"""Evaluates unit tests on a mutant as dbt would, from the SQL that dbt compiled with their fixtures and overrides.

A unit test that passes expects the very rows that the sound SQL gives. So a mutant fails it if it gives others.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from orchestration.core.ledger import Columns
from orchestration.core.project import Check, Node
from orchestration.drills.mutate import ephemerals
from orchestration.drills.mutate.checks import Catch
from orchestration.drills.mutate.defects.rendering import Rendering
from orchestration.drills.mutate.defects.tokens import Tokens
from orchestration.drills.mutate.mutants import Mutant
from orchestration.drills.mutate.replay import Abandoned, Change, Replay, time_allowed
from orchestration.drills.mutate.results import LeftOut
from orchestration.engines.database import DatabaseError, TooCostlyError
from orchestration.project.model_files import ModelFile
from orchestration.runs.candidate import Candidate
from orchestration.sql import ident

_TYPED_FIXTURE = "-- Fixture for "
"""dbt starts with this a fixture whose values it casts to the types of the real table."""

Rows = Counter[tuple[str | None, ...]]


@dataclass
class _UnitTest:
    check: Check
    rendering: Rendering
    columns: Columns
    """Those that it compares."""
    expected: Rows


class UnitTests:
    def __init__(
        self, baseline: Candidate, replay: Replay, checks: list[Check], files: list[ModelFile]
    ) -> None:
        self._replay, self._database, self._nodes = replay, replay.database, baseline.project.nodes
        self._tests: dict[str, list[_UnitTest]] = {}
        """By the name of the model."""
        self.not_counted: list[LeftOut] = []
        passing = {(result.model, result.name) for result in baseline.ledger.checks if result.passed}
        tested = {unique_id: file for file in files for unique_id in file.unit_tests}
        for check in (check for check in checks if check.unique_id in tested):
            file, sql = tested[check.unique_id], baseline.check_sql.get(check.unique_id)
            if not sql or (check.model, check.name) not in passing:
                self.not_counted.append(LeftOut(check.key, "it already fails without a defect"))
                continue
            try:
                test = self._prepared(check, sql, file.unit_tests[check.unique_id])
                self._tests.setdefault(file.name, []).append(test)
            except DatabaseError:
                self.not_counted.append(LeftOut(check.key, "its SQL does not run outside dbt's own session"))

    def _prepared(self, check: Check, sql: str, compared: list[str]) -> _UnitTest:
        names, dialect = {name.lower() for name in compared}, self._database.dialect.name
        columns = [
            column for column in self._replay.columns_of(sql) if not names or column[0].lower() in names
        ]
        rendering = Rendering(Tokens(ephemerals.own_sql(sql, dialect), dialect), sql)
        return _UnitTest(check, rendering, columns, self._rows(sql, [ident(name) for name, _ in columns]))

    def of_mutant(self, mutant: Mutant) -> Iterator[Catch]:
        for test in self._tests.get(mutant.model.name, ()):
            defect = test.rendering.counterpart(mutant.defect, mutant.rendering)
            if defect and self._fails(test, test.rendering.with_defect(defect)):
                yield Catch(test.check.name, mutant.model.name)

    def of_reader(self, node: Node, changes: Mapping[str, Change]) -> Iterator[Catch]:
        """A reader's unit test sees only its fixtures, but those take the types that the parents now have."""
        retyped = {
            name: changes[name].retyped for name in node.parents if name in changes and changes[name].retyped
        }
        for test in self._tests.get(node.name, ()) if retyped else ():
            sql = test.rendering.whole_sql
            for name, types in retyped.items():
                sql = self._with_fixture_types(sql, self._nodes[name], types)
            if self._fails(test, sql):
                yield Catch(test.check.name, node.name)

    def _with_fixture_types(self, sql: str, parent: Node, types: Mapping[str, str]) -> str:
        cte = ephemerals.find(sql, self._database.dialect.name, ephemerals.PREFIX + parent.identifier)
        if cte is None or _TYPED_FIXTURE not in (body := sql[cte.body_start : cte.body_end]):
            return sql
        names = [name for name, _ in self._replay.sound[parent.name].columns]
        cells = (f"{self._cast(name, types.get(name))} as {ident(name)}" for name in names)
        return ephemerals.with_body(sql, cte, f"select {', '.join(cells)} from ({body}) as fixture")

    def _fails(self, test: _UnitTest, sql: str) -> bool:
        names = [name for name, _ in test.columns]
        try:
            with self._database.time_limit(time_allowed(0)):
                types, expected = dict(self._replay.columns_of(sql)), test.expected
                if retyped := {name: types.get(name) for name, old in test.columns if types.get(name) != old}:
                    # dbt casts the expected values to the types that the query gives.
                    expected = self._rows(
                        test.rendering.whole_sql, [self._cast(n, retyped.get(n)) for n in names]
                    )
                return self._rows(sql, list(map(ident, names)), expected.total() + 1) != expected
        except TooCostlyError as error:
            raise Abandoned(test.check.model, f"{test.check.key} {error}") from None
        except DatabaseError:
            return True

    def _cast(self, name: str, type_: str | None) -> str:
        return f"cast({ident(name)} as {self._database.type(type_)})" if type_ else ident(name)

    def _rows(self, sql: str, cells: list[str], most: int | None = None) -> Rows:
        """dbt compares the values as text, in any order."""
        limit = "" if most is None else f" limit {most}"
        with self._replay.copy.in_project_folder():
            rows = self._database.fetch(f"select {', '.join(cells)} from (\n{sql}\n) as actual{limit}")
        return Counter(tuple(None if value is None else str(value) for value in row) for row in rows)
