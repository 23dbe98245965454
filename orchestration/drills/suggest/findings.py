"""Runs the drills and the mutants on one baseline, and gathers what they miss and what would catch it."""

from collections.abc import Callable
from dataclasses import replace

from orchestration.drills.advice import missed_in, rules_of
from orchestration.drills.catalog import RULE_DRILLS, NotApplicable
from orchestration.drills.mutate.harness import Harness
from orchestration.drills.mutate.results import MutantResult, score
from orchestration.drills.plan import DrillPlan, Subject
from orchestration.drills.run import Drilling
from orchestration.drills.suggest.advisor import NOT_OWN, Advisor, WrongRules
from orchestration.drills.suggest.proposal import UNIT_TEST, Missed, Proposal
from orchestration.drills.trial import Trial
from orchestration.runs.candidate import Candidate
from orchestration.runs.session import Session

_LOST_ROWS = (
    "No table refers to these rows, and their number is not steady from period to period. Only a pinned count "
    "would notice, so compare the table with a total that its producer sends."
)
_OBSTACLES = {
    "late_arrival": _LOST_ROWS,
    "missing_partition": _LOST_ROWS,
    "duplicated": "No columns are unique by more than chance. If the table has a key, test it with `unique`.",
    "unit_changed": "No limit leaves room for larger values and tells nothing of a restricted one. Set one by hand.",
}


class Findings:
    def __init__(self, baseline: Candidate, progress: Callable[[str], None]) -> None:
        self._baseline, self._progress, self.advisor = baseline, progress, Advisor(baseline)
        self.missed: list[Missed] = []
        self._obstacles: dict[Missed, str] = {}
        self._for_faults: list[Proposal] = []
        self._rules: dict[tuple[str, bool], WrongRules] = {}
        self._for_rules: dict[tuple[str, bool], list[Proposal]] = {}
        self._mutants: list[tuple[MutantResult, Missed | None]] = []

    def drill(self, session: Session, candidate: Candidate, plan: DrillPlan) -> list[str]:
        """Note the blind spots, and return the drills' notices."""
        return Drilling(session, candidate, plan, self._progress).run(self._note_blind_spot).notices

    def drill_other_rules(self, session: Session, edited: Candidate, plan: DrillPlan) -> None:
        """A rule drill takes the most checked model, which may be another once checks are added."""

        def drilled(candidate: Candidate, name: str, subject: Subject) -> str | None:
            try:
                return Drilling(session, candidate, plan).mutation(name, subject).model.name
            except NotApplicable:
                return None

        with self._baseline.in_project_folder():
            subjects = [
                replace(subject, drills=[name])
                for subject in plan.subjects
                for name in RULE_DRILLS
                if drilled(edited, name, subject) != drilled(self._baseline, name, subject)
            ]
        if subjects:
            self.drill(session, edited, replace(plan, subjects=subjects))

    def _note_blind_spot(self, trial: Trial) -> None:
        if (missed := missed_in(trial)) in self.missed:
            return
        self.missed.append(missed)
        if rules := rules_of(trial):
            self._add(rules, missed)
        elif trial.target:
            found = self.advisor.for_fault(missed, trial.drill.name, trial.target, trial.faulty)
            self._for_faults += [p for p in found if p.is_lasting and p not in self._for_faults]
            is_own = self.advisor.tables.properties.description(trial.target.node.unique_id)
            self._obstacles[missed] = _OBSTACLES.get(trial.drill.name, "") if is_own else NOT_OWN

    def mutate(self, harness: Harness) -> None:
        judged = harness.judge_all()
        for number, mutant in enumerate(harness.mutants):
            if not number or mutant.model is not harness.mutants[number - 1].model:
                self._progress(f"Mutating {mutant.model.name}")
            result, missed = next(judged), None
            if result.result in ("survived", "no_effect"):
                what = result.defect + (f" (line {result.line})" if result.line else "")
                missed = Missed(result.model, what, True, mutant.sql, has_effect=result.result == "survived")
                self.missed.append(missed)
                self._add(
                    WrongRules(mutant.model.unique_id, mutant.original_sql, mutant.is_incremental), missed
                )
            self._mutants.append((result, missed))

    def _add(self, rules: WrongRules, missed: Missed) -> None:
        key = rules.unique_id, rules.is_incremental
        self._rules.setdefault(key, rules).missed.append(missed)
        self._for_rules.pop(key, None)

    def proposals(self) -> list[Proposal]:
        """List all that catch something, searching for those of any model whose defects are new."""
        names = self.advisor.tables.properties.unit_test_names
        names |= {p.label for found in self._for_rules.values() for p in found if p.test == UNIT_TEST}
        for key, rules in self._rules.items():
            if key not in self._for_rules and any(missed.has_effect for missed in rules.missed):
                self._progress(f"Looking for checks of {rules.missed[0].table}")
                self._for_rules[key] = self.advisor.for_rules(rules, names)
        return [*self._for_faults, *(proposal for found in self._for_rules.values() for proposal in found)]

    def reject(self, proposal: Proposal, why: str) -> None:
        """Note why a check cannot be added. Generic tests may yet catch a part of what a unit test did."""
        test = "A unit test" if proposal.test == UNIT_TEST else f"The test `{proposal.test}`"
        self._obstacles |= dict.fromkeys(proposal.catches, f"{test} would catch it, but {why}.")
        for key, found in self._for_rules.items():
            if proposal.test == UNIT_TEST and proposal in found:
                generic = self.advisor.for_rules(self._rules[key], set(), unit_tests=False)
                found += [other for other in generic if other not in found]

    def obstacle(self, missed: Missed) -> str:
        in_rules = next((rules.obstacle for rules in self._rules.values() if missed in rules.missed), None)
        return self._obstacles.get(missed) or in_rules or "No check passes on today's rows and notices it."

    def score(self, caught: set[Missed]) -> float:
        return score([replace(r, result="caught") if missed in caught else r for r, missed in self._mutants])
