"""Evaluates data tests and contracts on a mutant's tables as dbt would, from the SQL that dbt compiled."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from orchestration.core.project import Check, Node
from orchestration.drills.mutate.mutants import Mutant
from orchestration.drills.mutate.replay import Abandoned, Change, Replay, time_allowed
from orchestration.drills.mutate.results import LeftOut
from orchestration.engines.database import DatabaseError, TooCostlyError
from orchestration.project.meta import nested
from orchestration.runs.candidate import Candidate
from orchestration.runs.previews.outside_writes import OutsideWrites
from orchestration.sql import ident

Status = Literal["pass", "warn", "fail"]
"""A test that cannot be evaluated fails, as it stops `dbt build` too."""
_WORSE = {"pass": 0, "warn": 1, "fail": 2}
_FAIL_ON_SOME_ROWS = ("unique", "not_null", "accepted_values", "key_unique", "no_negative", "ceiling")


class Catch(NamedTuple):
    """A check that noticed a mutant."""

    name: str
    table: str
    blocks: bool = True


@dataclass
class DataTest:
    check: Check
    sql: str | None
    """None if only dbt can evaluate it."""
    usual: Status = "pass"
    seconds: float = 0.0

    @property
    def holds_for_more_rows(self) -> bool:
        """Whether a failure on some of its table's rows is a failure on all of them."""
        check = self.check
        is_plain = check.test in _FAIL_ON_SOME_ROWS and check.config.keys() <= {"where", "limit"}
        return is_plain and check.parents == [check.model]


class DataTests:
    def __init__(self, baseline: Candidate, replay: Replay, checks: list[Check]) -> None:
        """Evaluate each with no defect. One on which the replay and dbt disagree is left to dbt."""
        self._replay = replay
        results = {(result.model, result.name): result for result in baseline.ledger.checks}
        tests = [DataTest(check, baseline.check_sql.get(check.unique_id)) for check in checks]
        for test in tests:
            result, started = results.get((test.check.model, test.check.name)), time.monotonic()
            try:
                test.usual = self._evaluate(test.check, test.sql) if test.sql else "fail"
            except DatabaseError:
                test.sql = None
            test.seconds = time.monotonic() - started
            agrees = result is None or bool(result.failures) == (test.usual != "pass")
            test.sql = test.sql if test.sql and agrees and not replay.names_bare_table(test.sql) else None
        for test, status in self._through_dbt([test for test in tests if test.sql is None]):
            test.usual = status
        self.tests = [test for test in tests if test.usual != "fail" and not _only_ever_warns(test)]
        self.not_counted = [
            LeftOut(test.check.key, f"it already {test.usual}s without a defect")
            for test in tests
            if test not in self.tests
        ]

    def replayed(self, test: DataTest, mutant: Mutant) -> Catch | None:
        try:
            with self._replay.database.time_limit(time_allowed(test.seconds)):
                status = self._evaluate(test.check, mutant.within(test.sql or ""))
        except TooCostlyError as error:
            raise Abandoned(test.check.model, f"{test.check.key} {error}") from None
        except DatabaseError:
            status = "fail"
        return _catch(test, status)

    def through_dbt(self, tests: list[DataTest]) -> list[Catch]:
        return [catch for test, status in self._through_dbt(tests) if (catch := _catch(test, status))]

    def _evaluate(self, check: Check, sql: str) -> Status:
        """As dbt's `test` materialization. A `where` is in the compiled SQL already."""
        config = check.config
        failures, limit = config.get("fail_calc", "count(*)"), config.get("limit")
        verdicts = ", ".join(f"{failures} {config.get(key, '!= 0')}" for key in ("warn_if", "error_if"))
        rows = f"{sql}\n{'' if limit is None else f'limit {limit}'}"
        with self._replay.copy.in_project_folder():
            found = self._replay.database.fetch(
                f"select {failures}, {verdicts} from (\n{rows}\n) dbt_internal_test"
            )
        if len(found) != 1 or found[0][0] is None:
            return "fail"
        _, warns, errs = found[0]
        return "fail" if errs and check.severity == "error" else "warn" if warns else "pass"

    def _through_dbt(self, tests: list[DataTest]) -> list[tuple[DataTest, Status]]:
        if not tests:
            return []
        copy = self._replay.copy
        with (
            copy.invocation(test.check.unique_id for test in tests) as invocation,
            OutsideWrites(copy).left_out(),
        ):
            invocation.defer_end_hooks([])
            outcomes = copy.builder.run_dbt(invocation, "test", lambda _: None)
        statuses: dict[str, Status] = {"pass": "pass", "warn": "warn"}
        found = (outcomes.get(test.check.unique_id) for test in tests)
        return [(t, statuses.get(o.status if o else "", "fail")) for t, o in zip(tests, found, strict=True)]


def _only_ever_warns(test: DataTest) -> bool:
    return test.usual == "warn" and test.check.severity == "warn"


def _catch(test: DataTest, status: Status) -> Catch | None:
    is_new = _WORSE[status] > _WORSE[test.usual]
    return Catch(test.check.name, test.check.model, status == "fail") if is_new else None


def broken_contract(replay: Replay, node: Node, changes: Mapping[str, Change]) -> Iterator[Catch]:
    """Yield what dbt, or the engine, would refuse of a table that has an enforced contract."""
    if not nested(node.config, "contract", "enforced"):
        return
    if node.name in changes and changes[node.name].retyped:
        yield Catch("contract", node.name)
        return
    database = replay.database
    for constraint in node.constraints if node.materialized != "view" else ():
        kind, columns = constraint["type"], [ident(name.strip('"')) for name in constraint["columns"]]
        nulls = " or ".join(f"{column} is null" for column in columns) or "false"
        repeats = f"where not ({nulls}) group by {', '.join(columns)} having count(*) > 1"
        conditions = {
            "not_null": [f"where {nulls}"],
            "unique": [repeats],
            "primary_key": [f"where {nulls}", repeats],
            "check": [f"where not ({constraint['expression']})"] if constraint["expression"] else [],
        }
        for condition in conditions.get(kind, ()) if kind in database.dialect.enforced_constraints else ():
            if database.fetch(f"select 1 from {node.relation} {condition} limit 1"):
                yield Catch(
                    f"{kind} constraint ({', '.join(constraint['columns'])})".removesuffix(" ()"), node.name
                )
                break
