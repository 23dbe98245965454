"""Tries candidate checks on a missed fault or mutant. `weir suggest` and a drill's advice both ask it."""

import contextlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from orchestration.drills.suggest.generic_tests import TESTED
from orchestration.drills.suggest.model_checks import model_checks
from orchestration.drills.suggest.proposal import Missed, Proposal
from orchestration.drills.suggest.source_checks import SourceChecks
from orchestration.drills.suggest.subject import Subject
from orchestration.drills.suggest.tables import Tables
from orchestration.drills.suggest.unit_tests import propose_unit_tests, why_no_unit_test
from orchestration.drills.target import DrillTarget
from orchestration.engines.database import Database, DatabaseError
from orchestration.errors import WeirError
from orchestration.project.compiling import render
from orchestration.runs.candidate import Candidate

NOT_OWN = "It belongs to an installed package or a transform, whose files weir does not edit."


@dataclass
class WrongRules:
    """The defects that are missed in one model's SQL."""

    unique_id: str
    sql: str
    is_incremental: bool = False
    """The SQL is that of an incremental run."""
    missed: list[Missed] = field(default_factory=list)
    obstacle: str = (
        "No few rows were found that show it and do not depend on a tie, the date or a restricted value."
    )
    """Why any that stay missed do."""


class Advisor:
    """Every check that it proposes passes on the baseline, and fails on each fault that it `catches`."""

    def __init__(self, baseline: Candidate) -> None:
        self._baseline = baseline
        self._sound: dict[str, Proposal | None] = {}

    @cached_property
    def tables(self) -> Tables:
        return Tables(self._baseline)

    def for_fault(self, missed: Missed, drill: str, target: DrillTarget, faulty: Candidate) -> list[Proposal]:
        """A check that catches several faults is the same object each time."""
        found = []
        with self._baseline.in_project_folder():
            for candidate in _until_error(SourceChecks(self.tables, target).against(drill)):
                proposal = self._if_sound(candidate)
                if proposal and proposal not in found and self._fails(proposal, faulty.database):
                    proposal.catches.append(missed)
                    found.append(proposal)
        return found

    def for_rules(self, rules: WrongRules, names: set[str], *, unit_tests: bool = True) -> list[Proposal]:
        """Propose unit tests whose names are not among `names`, and the generic tests that could add to them."""
        if self.tables.properties.description(rules.unique_id) is None:
            rules.obstacle = NOT_OWN
            return []
        mutants = [missed.sql or "" for missed in rules.missed]
        with self._baseline.in_project_folder():
            try:
                subject = Subject(
                    self.tables, rules.unique_id, rules.sql, mutants, is_incremental=rules.is_incremental
                )
                rules.obstacle = why_no_unit_test(subject) or rules.obstacle
                found = list(propose_unit_tests(subject, rules.missed, names)) if unit_tests else []
            except DatabaseError:
                rules.obstacle = (
                    "Its SQL does not run on given rows in place of its inputs, as in a unit test."
                )
                return []
            covered = {missed for proposal in found for missed in proposal.catches}
            return [*self._generic_tests(subject, rules.missed, covered), *found]

    def _generic_tests(self, subject: Subject, mutants: list[Missed], covered: set[Missed]) -> list[Proposal]:
        database = self._baseline.database
        sound = list(filter(None, map(self._if_sound, _until_error(model_checks(subject)))))
        for missed in sorted((m for m in mutants if m.has_effect and sound), key=covered.__contains__):
            failing = []
            with contextlib.suppress(DatabaseError):
                rows = database.scratch(
                    "weir_suggest_mutant", f"select * from (\n{missed.sql}\n) as weir_model"
                )
                failing = [proposal for proposal in sound if self._fails(proposal, database, rows)]
            for proposal in failing:
                proposal.catches += [missed] * (missed not in proposal.catches)
            if not failing and missed in covered:
                break  # the unit test is needed in any case, and catches the rest too
        return [proposal for proposal in sound if proposal.catches]

    def _if_sound(self, proposal: Proposal) -> Proposal | None:
        key = json.dumps(proposal.documents)
        if key not in self._sound:
            self._sound[key] = None
            with contextlib.suppress(WeirError):
                if proposal.sql.startswith("{{"):
                    # weir's macros look at the node that their caller depends on.
                    node = self.tables.project.nodes[proposal.table]
                    call = f"{{% do {self.tables.properties.reference(node.unique_id).call} %}}{proposal.sql}"
                    proposal.sql = render(self._baseline.invocation([]).dbt, call, this=TESTED)
                self._sound[key] = None if self._fails(proposal, self._baseline.database) else proposal
        return self._sound[key]

    def _fails(self, proposal: Proposal, database: Database, rows: str | None = None) -> bool:
        """As in a run, a test that cannot be evaluated has failed."""
        tested = (
            f"with {TESTED} as (select * from {rows or self.tables.relation(proposal.table)} as weir_rows)"
        )
        try:
            return bool(
                database.fetch(f"{tested} select 1 from (\n{proposal.sql}\n) as weir_failures limit 1")
            )
        except DatabaseError:
            return True


def _until_error(proposals: Iterable[Proposal]) -> Iterator[Proposal]:
    """A column whose type has no order or no count ends the candidates for its table, and not the command."""
    with contextlib.suppress(DatabaseError):
        yield from proposals
