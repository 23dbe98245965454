"""What `apply` does on every engine: it stores each table, continues a history, and judges the rules."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Protocol

from orchestration.errors import WeirError
from orchestration.runs.applying.result import Applied, Verdict
from orchestration.sql.trees import Schema
from orchestration.transforms.compiler.plan import LATE, OUTPUT, PREVIOUS, VAULT, Plan, given_watermark
from orchestration.transforms.evolution import require_allowed_change, require_same_masks
from orchestration.transforms.spec.load import Transform

FAILED_FIX = "Correct the data or the spec, and run it again. Nothing was written."


@dataclass(frozen=True)
class Earlier:
    """What an earlier run left. Each table is a query in the engine's SQL."""

    target: str
    vault: str | None
    watermark: str | None
    masks: dict[str, Any]
    place: str
    """Where the target is, for messages."""
    reset: str
    """How to start again, as in `delete out/target.parquet`."""


class Steps(Protocol):
    """A plan's steps on one engine, as `Execution` has them on DuckDB."""

    def give(self, name: str, query: str) -> None: ...

    def replace(self, step: str, query: str) -> None: ...

    def query(self, step: str) -> str: ...


class PlanRun(ABC):
    """A subclass says how its engine answers a query, and where tables are stored."""

    def __init__(self, transform: Transform, plan: Plan, steps: Steps) -> None:
        self.transform, self.plan, self._steps = transform, plan, steps

    @abstractmethod
    def store(self, name: str, query: str) -> tuple[int, str]:
        """Keep a query's rows as the table `name`. Returns their number, and a query that reads them back."""

    @abstractmethod
    def earlier(self) -> Earlier | None:
        """Find the tables of an earlier run."""

    @abstractmethod
    def fetch(self, query: str) -> list[tuple]:
        """Return the few rows of a summary."""

    @abstractmethod
    def columns(self, query: str) -> Schema:
        """Return a query's columns, with DuckDB's types."""

    @abstractmethod
    def as_stored(self, columns: Schema) -> Schema:
        """Return the types that these columns have once they are stored."""

    @abstractmethod
    def quarantined(self) -> str:
        """Write a query of the quarantined rows, with the lines of the input that were not rows."""

    @abstractmethod
    def failed_rules(self, query: str) -> str:
        """Write a query with a row for each rule that each of these rows failed, in the column `rule`."""

    @abstractmethod
    def rows_input(self) -> int:
        """Count the main input's rows, with its lines that were not rows."""

    def run(self, notes: list[str]) -> Applied:
        """Store each table, and judge the rules. The caller discards the tables of a blocked run."""
        plan, steps, transform, spec = self.plan, self._steps, self.transform, self.transform.spec
        result = Applied(notes=notes + plan.notes)
        is_stated = spec.materialization.strategy or any(use.pattern.history for use in transform.steps)
        keeps_target = plan.target != plan.accepted and (is_stated or spec.is_incremental)
        if keeps_target and (earlier := self.earlier()):
            self._resume(earlier)
        result.rows_accepted, accepted = self.store("accepted", steps.query(plan.accepted))
        result.rows_quarantined, quarantined = self.store("quarantined", self.quarantined())
        result.failed_rules = self._by_rule(quarantined) if result.rows_quarantined else {}
        if plan.warned:
            result.warned_rules = self._by_rule(steps.query(plan.warned))
        if transform.main:
            result.rows_input = self.rows_input()
        if keeps_target:
            steps.replace(plan.accepted, accepted)
            result.rows_target, accepted = self.store("target", steps.query(plan.target))
        result.notes += self._store_state()
        if plan.dataset_rules:
            steps.give(OUTPUT, accepted)
        for rule in plan.dataset_rules:
            [(passed, observed)] = self.fetch(steps.query(rule.step or ""))
            result.dataset_rules.append(Verdict(rule.name, rule.severity, passed, observed))
        failed = [verdict for verdict in result.dataset_rules if not verdict.passed]
        result.dataset_rules_failed = [verdict.name for verdict in failed]
        fatal = spec.quality.fail_pipeline_on_dataset_error and any(v.severity == "error" for v in failed)
        if fatal or (result.rows_quarantined and spec.quarantine.is_fatal):
            result.outcome = "blocked"
        return result

    def count(self, relation: str) -> int:
        return int(self.fetch(f"select count(*) from {relation}")[0][0])

    def _resume(self, earlier: Earlier) -> None:
        """Check the stored target against the schema policy, and take up its vault and watermark."""
        plan, transform, reset = self.plan, self.transform, earlier.reset
        self._steps.give(PREVIOUS, earlier.target)
        stored, new = self.columns(earlier.target), self.as_stored(plan.steps[plan.target].columns)
        require_same_masks(
            earlier.masks, transform.masks, stored, new, place=transform.place.file, reset=reset
        )
        require_allowed_change(
            transform.spec.policy.evolution,
            stored,
            new,
            transform.required_fields,
            place=str(transform.policy_place),
            reset=reset,
        )
        if earlier.vault:
            self._steps.give(VAULT, earlier.vault)
        if self._watermark:
            table = given_watermark(transform.main or "")
            if earlier.watermark and list(self.columns(earlier.watermark)) == list(plan.given[table]):
                self._steps.give(table, earlier.watermark)
            elif transform.spec.strategy == "append":
                raise WeirError(
                    "The target was written under another watermark, or none, so rows would be repeated.",
                    place=earlier.place,
                    fix=f"To start again, {reset}.",
                )

    @property
    def _watermark(self) -> str | None:
        """The step with the next watermark of a contract's source."""
        is_incremental = self.transform.spec.is_incremental
        return self.plan.watermarks.get(self.transform.main or "") if is_incremental else None

    def _store_state(self) -> list[str]:
        """Store the vault and the watermark, where there are any. Returns notes."""
        if self.plan.vault:
            self.store("vault", self._steps.query(self.plan.vault))
        if self._watermark:
            _, marks = self.store("watermark", self._steps.query(self._watermark))
            if late := self.count(f"({marks}) where {LATE}"):
                return [
                    f"Rows that arrived behind the watermark, and were not read: {late:,}. `lookback` reads them."
                ]
        return []

    def _by_rule(self, query: str) -> dict[str, int]:
        return dict(sorted(self.fetch(f"select rule, count(*) from ({self.failed_rules(query)}) group by 1")))
