"""A plan as dbt models: the transform's table, its quarantine, warnings and vault, and the stages of Python steps."""

import copy
import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import ClassVar, Self

from sqlglot import exp

from orchestration.core.folder import WorkspaceFolder
from orchestration.sql.trees import Schema, select, union_all
from orchestration.transforms.compiler.changes import Changes, find_changes
from orchestration.transforms.compiler.materialization import history_step
from orchestration.transforms.compiler.plan import (
    PREVIOUS,
    VAULT,
    Plan,
    PythonCall,
    given_input,
    given_watermark,
)
from orchestration.transforms.hydration.change_macro import change_macro
from orchestration.transforms.hydration.jinja import as_text, as_value, reference, template
from orchestration.transforms.hydration.store import change_macro_file, portable
from orchestration.transforms.spec.load import Transform

_PYTHON_MODEL = """\
{header}
def model(dbt, session):
    from orchestration.transforms.hydration.python import run_in_dbt

    inputs = dict()
{inputs}
    return run_in_dbt(session, {call}, inputs{more})
"""


def stored_call(workspace: WorkspaceFolder, call: PythonCall) -> dict:
    """A call as an artifact stores it, with paths that survive a move of the workspace."""
    file, *files = (portable(workspace, Path(path)) for path in (call.file, *call.files))
    stored = asdict(replace(call, file=file, files=files))
    if call.container is None:
        # The call is part of its model's text, and so of the rule version that waivers and reviews are tied to.
        del stored["container"]
    return stored


class Models:
    """Writes a plan's models, in DuckDB's SQL. `reads` has the project's node for each alias."""

    list_contains = "list_contains"
    is_translated = False
    hooks: ClassVar = {"pre_hook": "before", "post_hook": "after"}

    def __init__(
        self, workspace: WorkspaceFolder, transform: Transform, plan: Plan, reads: dict[str, str]
    ) -> None:
        name, history = transform.name, history_step(transform)
        self.name, self.plan, self._workspace = name, plan, workspace
        self._appends = history is not None and history.pattern.id == "append"
        self._header = f"Hydrated by weir from {' '.join(transform.place.file.split())}. Edit that file."
        self._stages = {step: f"{name}__{step}" for step in self._staged()}
        sources = {given_input(alias): table for alias, table in reads.items()} | self._stages
        self._tables = {table: reference(node) for table, node in sources.items()}
        self.quarantine = f"{name}_quarantine" if plan.quarantined else None
        self.warnings = f"{name}_warnings" if plan.warned else None
        self.vault = f"{name}_vault" if plan.vault else None
        self.steps = {model: step for step, model in self._stages.items()}
        """The step behind each model."""
        own = {
            self.quarantine: plan.quarantined,
            self.warnings: plan.warned,
            self.vault: plan.vault,
            name: plan.target,
        }
        for model, step in own.items():
            if model and step:
                self.steps[model] = step

    def _staged(self) -> list[str]:
        """The steps that are models of their own."""
        calls = {name: s.body for name, s in self.plan.steps.items() if isinstance(s.body, PythonCall)}
        return [step for made, call in calls.items() for step in (*call.inputs.values(), made)]

    def columns(self) -> dict[str, Schema]:
        return {model: self.plan.steps[step].columns for model, step in self.steps.items()}

    def python_inputs(self, model: str) -> dict[str, str] | None:
        """For the model of a Python step, the model behind each of its inputs."""
        body = self.plan.steps[self.steps[model]].body
        if not isinstance(body, PythonCall) or model == self.name:
            return None
        return {alias: self._stages[step] for alias, step in body.inputs.items()}

    def files(self) -> dict[str, str]:
        files = {}
        for model, step in self.steps.items():
            body = self.plan.steps[step].body
            if isinstance(body, PythonCall) and model != self.name:
                files[f"models/{model}.py"] = self._python(body)
                continue
            files[f"models/{model}.sql"] = self._sql(model, step)
            for alias in self._watermarks(step):
                files[f"macros/{model}__{alias.lower()}_watermark.sql"] = self._watermark_hooks(model, alias)
        return files | self._change_macro()

    def _change_macro(self) -> dict[str, str]:
        changes = find_changes(self.plan, translated=self.is_translated)
        if changes is None or (models := self._with_changes(changes)) is None:
            return {}
        tables = self._tables | {step: step for step in changes.staged}
        tables[PREVIOUS] = f"weir_transform_rows(this, {self._listed(self.plan.given[PREVIOUS])}, true)"
        for alias, arguments in self._watermarks(self.plan.target).items():
            tables[given_watermark(alias)] = f"weir_transform_seen({arguments}, {self._appends})"
        queries = [
            models._query(step, [*self._stages, *changes.staged[:number]], tables)
            for number, step in enumerate(changes.staged)
        ]
        columns = list(self.plan.steps[self.plan.target].columns)
        return {change_macro_file(self.name): change_macro(self.name, changes, queries, columns)}

    def _with_changes(self, changes: Changes) -> Self | None:
        """A copy that can also write the queries of those steps, or None if the engine can't run them."""
        models = copy.copy(self)
        models.plan = replace(self.plan, steps=self.plan.steps | changes.steps)
        return models

    def template(self, step: str, given: dict[str, str]) -> str:
        """A step as Jinja, with these expressions for given tables other than the inputs."""
        return self._query(step, list(self._stages), self._tables | given)

    def _query(self, step: str, stored: list[str], tables: dict[str, str], *, adds: bool = False) -> str:
        """With `adds`, the step's rows follow those of the given table `PREVIOUS`."""
        query: exp.Query = self.plan.query(step, stored)
        if adds:
            columns = self.plan.steps[step].columns
            query = union_all([select(columns, PREVIOUS), select(columns, query)])
        return template(query, tables)

    def _listed(self, columns: Schema) -> str:
        return as_value(list(columns.items()))

    def _watermarks(self, step: str) -> dict[str, str]:
        """For each input that the step reads by delta, the arguments that name its watermark."""
        needed = self.plan.needs([step])
        return {
            alias: f"{as_value(alias)}, {self._listed(self.plan.given[given_watermark(alias)])}"
            for alias in self.plan.watermarks
            if given_watermark(alias) in needed
        }

    def _sql(self, model: str, step: str) -> str:
        plan, is_main = self.plan, model == self.name
        stored = [other for other, stage in self._stages.items() if stage != model]
        watermarks, previous = self._watermarks(step), plan.given.get(PREVIOUS, {})
        continues, lines = "weir_transform_continues()", [f"-- {as_text(self._header)}"]
        keeps_failed = bool(watermarks) and model not in (self.name, self.vault)
        if is_main:
            # So that the rules are checked whenever the table is selected.
            others = filter(None, (self.quarantine, self.warnings, self.vault))
            lines += [f"-- depends_on: {{{{ {reference(other)} }}}}" for other in others]
        elif keeps_failed:
            # No row is read twice, so the rows that failed in earlier runs are kept.
            previous = plan.steps[step].columns
            continues = " and ".join(
                f"weir_transform_resumes({arguments})" for arguments in watermarks.values()
            )
        given = {PREVIOUS: f"weir_transform_rows(this, {self._listed(previous)}, {continues})"}
        if model == self.vault and VAULT in plan.given:
            given[VAULT] = f"weir_transform_rows(this, {self._listed(plan.given[VAULT])}, {continues})"
        for alias, arguments in watermarks.items():
            given[given_watermark(alias)] = f"weir_transform_seen({arguments}, {is_main and self._appends})"
            hooks = (
                f"{key}='{{{{ {hook_name(model, alias, when)}() }}}}'" for key, when in self.hooks.items()
            )
            lines.append(f"{{{{ config({', '.join(hooks)}) }}}}")
        query = self._query(step, stored, self._tables | given, adds=keeps_failed)
        return "\n".join([*lines, query, ""])

    def _watermark_hooks(self, model: str, alias: str) -> str:
        """The hooks that move a watermark on, in the same candidate as the rows that were read."""
        columns = self._listed(self.plan.given[given_watermark(alias)])
        watermark = f"weir_transform_watermark({as_value(alias)})"
        given = {given_watermark(alias): f"weir_transform_rows({watermark}, {columns}, true)"}
        return (
            f"{{% macro {hook_name(model, alias, 'before')}() %}}\n"
            f"{{{{ weir_transform_forget({as_value(alias)}, {columns}) }}}}\n{{% endmacro %}}\n\n"
            f"{{% macro {hook_name(model, alias, 'after')}() %}}\n"
            f"create or replace table {{{{ {watermark} }}}} as\n"
            f"{self.template(self.plan.watermarks[alias], given)}\n{{% endmacro %}}\n"
        )

    def _python(self, call: PythonCall, more: str = "") -> str:
        inputs = (
            f"    inputs[{alias!r}] = dbt.{reference(self._stages[step])}"
            for alias, step in call.inputs.items()
        )
        return _PYTHON_MODEL.format(
            header=f"# {self._header.replace('{', '(')}",
            call=as_value(json.dumps(stored_call(self._workspace, call))),
            inputs="\n".join(inputs),
            more=more,
        )


def hook_name(model: str, alias: str, when: str) -> str:
    return f"weir_{when}_{model}__{alias.lower()}"
