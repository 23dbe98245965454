"""A plan, and its dbt models, in the SQL of an engine that does not run DuckDB's."""

import copy
import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import ClassVar, Self

from orchestration.core.folder import WorkspaceFolder
from orchestration.engines.translation import TranslatedQuery, Translating, Unsupported
from orchestration.errors import WeirError
from orchestration.sql import ident
from orchestration.sql.run_values import ENVIRONMENT_VARIABLES
from orchestration.sql.trees import Schema
from orchestration.transforms.compiler.changes import Changes
from orchestration.transforms.compiler.materialization import history_step
from orchestration.transforms.compiler.plan import (
    PREVIOUS,
    Plan,
    PlanStep,
    PythonCall,
    given_input,
    given_watermark,
)
from orchestration.transforms.hydration.jinja import Slot, as_value, with_slots
from orchestration.transforms.hydration.models import Models, hook_name
from orchestration.transforms.spec.load import Transform


def require_patterns_run(transform: Transform, engine: Translating) -> None:
    """Refuse a transform that uses a pattern which is not for this engine."""
    uses = filter(None, (*transform.steps, history_step(transform)))
    for use in (use for use in uses if engine.name not in use.pattern.engines):
        raise use.place.error(
            f"The pattern `{use.pattern.id}` does not run on {engine.title}.",
            "Use another pattern, or another target. `weir patterns` lists each one's engines.",
        )


class TranslatedPlan:
    """Translates every step at once, so that a plan which can't run is refused whole."""

    def __init__(self, plan: Plan, engine: Translating) -> None:
        translation = engine.translation()
        assert translation is not None
        self.plan, self.translation, self._engine = plan, translation, engine
        self._tables = plan.given
        self._queries: dict[str, TranslatedQuery] = {}
        self._translate(plan.steps)

    def with_steps(self, steps: dict[str, PlanStep]) -> Self:
        """A copy in which these steps follow the plan's own."""
        longer = copy.copy(self)
        longer.plan, longer._queries = replace(self.plan, steps=self.plan.steps | steps), dict(self._queries)
        longer._translate(steps)
        return longer

    def _translate(self, steps: dict[str, PlanStep]) -> None:
        engine, translation = self._engine, self.translation
        self._tables = self._tables | {name: step.columns for name, step in steps.items()}
        for step in steps.values():
            try:
                for name in (step.name, *step.reads):
                    translation.stored_columns(self._tables[name])  # refuses a type that the engine lacks
                if not isinstance(step.body, PythonCall):
                    read = {name: self._tables[name] for name in step.reads}
                    self._queries[step.name] = translation.translate(step.body, read, step.columns)
            except Unsupported as error:
                place = step.place.near(error.word) if error.word else step.place
                fix = f"Write it with the SQL that {translation.manual} lists, or in a dbt model."
                cause = f"On {engine.title}, weir can't run {error.what}, in {step.origin}."
                raise place.error(cause, error.fix or fix) from None

    def query(
        self, name: str, stored: Collection[str], table: Callable[[str], str], run_values: Mapping[str, str]
    ) -> str:
        """One query for a step. `table` gives what follows FROM for a given table or a stored step."""
        select = self.translation.select
        ctes = {
            needed: self._queries[needed].sql
            if needed in self._queries and needed not in stored
            else select(self._tables[needed], table(needed))
            for needed in self.plan.needs([name], stored)
        }
        result = self.translation.result(self._tables[name], ident(name))
        return self.translation.with_ctes(ctes, result, run_values)

    def steps_to_store(self, stored: list[str]) -> list[str]:
        """`stored`, and enough other steps that no query passes the engine's limit on table scans.

        Each guard and each exit to quarantine reads its step once more, so scans multiply along a plan.
        """
        for name in self.plan.steps:
            while (now := self._scans(name, stored)) > self.translation.max_scans:
                earlier = filter(self._can_store, reversed(self.plan.needs([name], stored)[:-1]))
                left = {step: self._scans(name, [*stored, step]) for step in earlier}
                if min(left.values(), default=now) == now:
                    break
                stored = [*stored, min(left, key=left.__getitem__)]
        return stored

    def fits(self, name: str, stored: list[str]) -> bool:
        """Whether a step's query keeps to the engine's limit on table scans."""
        return self._scans(name, stored) <= self.translation.max_scans

    def _scans(self, name: str, stored: list[str]) -> int:
        counts = dict.fromkeys([*self.plan.given, *stored], 1)
        for step in self.plan.needs([name], stored):
            if step not in counts:
                counts[step] = sum(counts[read] * times for read, times in self._queries[step].scans.items())
        return counts[name]

    def _can_store(self, name: str) -> bool:
        """Whether a step reads inputs alone. Only the transform's own tables have earlier rows and watermarks."""
        given = (table for table in self.plan.needs([name]) if table in self.plan.given)
        return all(table.startswith(given_input("")) for table in given)


class TranslatedModels(Models):
    """The engine's macros find the earlier tables and watermarks, which a build leaves where they are."""

    hooks: ClassVar = {"post_hook": "after"}
    is_translated = True

    def __init__(
        self, workspace: WorkspaceFolder, transform: Transform, plan: TranslatedPlan, reads: dict[str, str]
    ) -> None:
        self._translated, self.list_contains = plan, plan.translation.list_contains
        super().__init__(workspace, transform, plan.plan, reads)

    def _staged(self) -> list[str]:
        return self._translated.steps_to_store(super()._staged())

    def _query(self, step: str, stored: list[str], tables: dict[str, str], *, adds: bool = False) -> str:
        def write(slot: Slot) -> str:
            values = {
                name: slot(f"env_var('{variable}')") for name, variable in ENVIRONMENT_VARIABLES.items()
            }
            query = self._translated.query(step, stored, lambda name: slot(tables[name]), values)
            if adds:
                return f"select * from {slot(tables[PREVIOUS])}\nunion all\nselect * from (\n{query}\n)"
            return query

        return with_slots(write)

    def _with_changes(self, changes: Changes) -> Self | None:
        try:
            longer = self._translated.with_steps(changes.steps)
        except WeirError:
            return None
        if not longer.fits(changes.staged[0], list(self._stages)):
            return None
        models = copy.copy(self)
        models.plan, models._translated = longer.plan, longer
        return models

    def _listed(self, columns: Schema) -> str:
        return super()._listed(self._translated.translation.stored_columns(columns))

    def _watermark_hooks(self, model: str, alias: str) -> str:
        named, table = as_value(alias), given_watermark(alias)
        columns = self._listed(self.plan.given[table])
        is_valid = f"weir_transform_resumes({named}, {columns})"
        rows = f"weir_transform_rows(weir_transform_watermark({named}), {columns}, {is_valid})"
        return (
            f"{{% macro {hook_name(model, alias, 'after')}() %}}\n"
            f"create or replace table {{{{ weir_transform_next_watermark({named}) }}}} as\n"
            f"{self.template(self.plan.watermarks[alias], {table: rows})}\n{{% endmacro %}}\n"
        )

    def _python(self, call: PythonCall, more: str = "") -> str:
        schemas = {alias: self.plan.steps[step].columns for alias, step in call.inputs.items()}
        return super()._python(call, f", {as_value(json.dumps(schemas))}")
