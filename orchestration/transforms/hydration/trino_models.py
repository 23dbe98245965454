"""A plan as dbt models for Trino."""

import json
from functools import cached_property
from typing import ClassVar

from orchestration.engines.trino.translate.values import stored_as
from orchestration.sql.trees import Schema
from orchestration.transforms.compiler.plan import PREVIOUS, PythonCall, given_watermark
from orchestration.transforms.hydration.jinja import RUN_VARIABLES, Slot, as_value, with_slots
from orchestration.transforms.hydration.models import Models, hook_name
from orchestration.transforms.hydration.stages import worth_storing
from orchestration.transforms.hydration.translated_plan import TrinoPlan, lowered


class TrinoModels(Models):
    contains = "contains"
    hooks: ClassVar = {"post_hook": "after"}

    @cached_property
    def _translated(self) -> TrinoPlan:
        return TrinoPlan(self.plan)

    def _staged(self) -> list[str]:
        return worth_storing(self.plan, self._translated.reads, super()._staged())

    def _query(self, step: str, stored: list[str], tables: dict[str, str], *, adds: bool = False) -> str:
        def write(slot: Slot) -> str:
            values = {name: slot(f"env_var('{variable}')") for name, variable in RUN_VARIABLES.items()}
            query = self._translated.query(step, stored, lambda name: slot(tables[name]), values)
            return (
                f"select * from {slot(tables[PREVIOUS])}\nunion all\nselect * from (\n{query}\n)"
                if adds
                else query
            )

        return with_slots(write)

    def _listed(self, columns: Schema) -> str:
        return super()._listed({name: stored_as(type_) for name, type_ in lowered(columns).items()})

    def _advance(self, model: str, alias: str) -> str:
        """The hook reads the earlier watermark where it is, so one that does not hold need not be dropped."""
        named, columns = as_value(alias), self._listed(self.plan.given[given_watermark(alias)])
        holds = f"weir_transform_resumes({named}, {columns})"
        given = {
            given_watermark(
                alias
            ): f"weir_transform_rows(weir_transform_watermark({named}), {columns}, {holds})"
        }
        return (
            f"{{% macro {hook_name(model, alias, 'after')}() %}}\n"
            f"create or replace table {{{{ weir_transform_next_watermark({named}) }}}} as\n"
            f"{self.template(self.plan.watermarks[alias], given)}\n{{% endmacro %}}\n"
        )

    def _python(self, call: PythonCall, more: str = "") -> str:
        schemas = {alias: self.plan.steps[step].columns for alias, step in call.inputs.items()}
        return super()._python(call, f", {as_value(json.dumps(schemas))}")
