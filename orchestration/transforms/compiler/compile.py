"""From a transform and the columns of its inputs to a plan.

The order is OLC's: pre steps, the model's types, pre rules, the split into good and quarantined rows,
post steps, mappings, the model's types again, post rules, and the materialization.
"""

from collections.abc import Mapping
from contextlib import closing

from sqlglot import exp

from orchestration.sql.clock import CLOCK_CALLS, CLOCK_KEYWORDS
from orchestration.sql.trees import Expr, Schema, column, find_name, render, select
from orchestration.transforms.compiler import conforming, mappings, quarantine, schema_rules
from orchestration.transforms.compiler.binder import Binder, UnknownColumn
from orchestration.transforms.compiler.chain import Chain, Rejection
from orchestration.transforms.compiler.dataset_rules import dataset_rules
from orchestration.transforms.compiler.input_steps import read_input
from orchestration.transforms.compiler.materialization import history_step
from orchestration.transforms.compiler.plan import OUTPUT, Plan, Rule
from orchestration.transforms.compiler.row_rules import RowRequirement, requirements
from orchestration.transforms.compiler.step_graph import StepGraph
from orchestration.transforms.compiler.steps import apply_pattern
from orchestration.transforms.library.step import Setting, Step
from orchestration.transforms.spec.load import Transform


def compile_transform(transform: Transform, schemas: Mapping[str, Schema], pipeline: str = "apply") -> Plan:
    """Compile a transform into a plan.

    `schemas` has the columns of each of `transform.reads`. `pipeline` is the context's `pipeline.id`.
    """
    with closing(Binder()) as binder:
        try:
            return _Compilation(transform, binder, schemas).plan(pipeline)
        except RecursionError:
            raise transform.place.error(
                "The SQL of this spec is nested too deeply.", "Simplify it."
            ) from None


class _Compilation:
    def __init__(self, transform: Transform, binder: Binder, schemas: Mapping[str, Schema]) -> None:
        self.transform, self.place = transform, transform.place
        self.graph = StepGraph(binder)
        self.history = history_step(transform)
        generated = {name.lower() for name in getattr(self.history and self.history.params, "generated", [])}
        self.fields = [item for item in transform.fields if item.field.name.lower() not in generated]
        self.requirements = requirements(transform, self.fields)
        self.setting = Setting(
            transform.catalog,
            transform.folder,
            transform.spec.creates_table,
            required={
                r.not_null.lower(): r.name for r in self.requirements if r.not_null and r.severity == "error"
            },
            declared={
                item.field.name: conforming.ANY
                if item.field.type == "any"
                else binder.type_named(item.field.type, item.place / "type")
                for item in transform.fields
            },
        )
        self.watermarks: dict[str, str] = {}
        self.chain = self._read(schemas)

    def _read(self, schemas: Mapping[str, Schema]) -> Chain:
        transform, tables = self.transform, {}
        for alias, read in transform.reads.items():
            tables[alias], advanced = read_input(self.graph, self.setting, alias, read, schemas[alias])
            if advanced:
                self.watermarks[alias] = advanced
        self.setting.new_rows_only = transform.main in self.watermarks
        chain = Chain(self.graph, tables, [name for name in (transform.spec.dataset, transform.name) if name])
        chain.current = tables[transform.main] if transform.main else None
        return chain

    def plan(self, pipeline: str) -> Plan:
        later = self._pre_phase()
        notes = self._post_phase(later, pipeline)
        accepted, target = self._materialize()
        chain, output = self.chain, self.graph.columns(accepted)
        return Plan(
            steps=self.graph.steps,
            given=self.graph.given,
            accepted=accepted,
            target=target,
            quarantined=quarantine.gather(chain, "quarantined", "error", output, self.place),
            warned=quarantine.gather(chain, "warned", "warn", output, self.place),
            row_rules=list(chain.rules.values()),
            dataset_rules=self._dataset_rules(target),
            watermarks=self.watermarks,
            reads_date=self.setting.reads_date or self._reads_clock(),
            notes=notes + self._notes(),
        )

    def _run_steps(self, phase: str) -> None:
        for number, use in enumerate(self.transform.steps, start=1):
            if use.phase == phase and not use.pattern.history:
                apply_pattern(self.chain, self.setting, use, f"step_{number}_{use.pattern.id}")

    def _pre_phase(self) -> list[RowRequirement]:
        """Add the pre steps and their rules, and return the rules that must wait for the post steps."""
        chain, transform = self.chain, self.transform
        self._run_steps("pre")
        if chain.current is None:
            return self.requirements
        conforming.apply_types(chain, self.setting, transform, "pre")
        step = Step(chain, self.setting, self.place)
        conforming.police_unknown_fields(step, transform)
        later = []
        for requirement in self.requirements:
            if rejection := self._in_pre_phase(requirement):
                step.rejections.append(rejection)
            else:
                later.append(requirement)
        chain.check("pre", step.rejections, self.place / "quality")
        chain.rewritten.clear()
        return later

    def _in_pre_phase(self, requirement: RowRequirement) -> Rejection | None:
        if requirement.phase:
            return self._rejection(requirement) if requirement.phase == "pre" else None
        try:
            rejection = self._rejection(requirement)
        except UnknownColumn:
            return None
        read = (found.name for found in rejection.when.find_all(exp.Column))
        return None if any(find_name(name, self.transform.spec.mappings) for name in read) else rejection

    def _rejection(self, requirement: RowRequirement) -> Rejection:
        step = Step(self.chain, self.setting, requirement.place)
        condition = requirement.condition(step)
        step.type_of(condition)
        about = (
            f"{requirement.not_null} is not NULL."
            if requirement.not_null
            else render(condition, pretty=False)
        )
        step.reject(requirement.name, condition, requirement.description or about, requirement.severity)
        return step.rejections[0]

    def _post_phase(self, later: list[RowRequirement], pipeline: str) -> list[str]:
        chain, setting, transform = self.chain, self.setting, self.transform
        self._run_steps("post")
        if transform.spec.mappings:
            mappings.map_fields(chain, setting, transform, pipeline)
        conforming.apply_types(chain, setting, transform, "post")
        notes = schema_rules.flag_invalid_rows(chain, setting, transform)
        notes += conforming.add_missing_fields(chain, setting, transform, self.fields)
        due = [
            item
            for item in self.requirements
            if item in later or (item.of_output and find_name(item.not_null or "", chain.rewritten))
        ]
        chain.check("post", [self._rejection(item) for item in due], self.place / "quality")
        if transform.spec.policy.unknown_fields != "allow" and self.fields:
            chain.add(
                "modelled", select([item.field.name for item in self.fields]), self.place / "schema_policy"
            )
        return notes

    def _materialize(self) -> tuple[str, str]:
        chain, spec = self.chain, self.transform.spec
        Step(chain, self.setting, self.place / "primary_key").names(spec.primary_key)
        self.history = history = history_step(self.transform, chain.columns)
        appends = history is not None and history.pattern.id == "append"
        if self.setting.stamps and spec.strategy != "view" and not appends:
            mappings.keep_stamps(chain, self.setting, self.transform)
        accepted = (
            apply_pattern(chain, self.setting, history, history.pattern.id) if history else chain.current
        )
        assert accepted and chain.current
        return accepted, chain.current

    def _dataset_rules(self, target: str) -> list[Rule]:
        """Add the dataset rules. They judge the table as materialized, or its current versions if it has versions."""
        chain = self.chain
        chain.current = self.graph.give(OUTPUT, self.graph.columns(target))
        if flag := getattr(self.history and self.history.params, "current_flag_field", None):
            chain.add("current_versions", select(chain.columns).where(column(flag)), self.place)
        merges = self.history is not None and self.history.pattern.id != "append"
        return dataset_rules(chain, self.setting, self.transform, unique_key=not merges)

    def _reads_clock(self) -> bool:
        bodies = [step.body for step in self.graph.steps.values() if isinstance(step.body, Expr)]
        calls = (call for body in bodies for call in body.find_all(exp.Func))
        names = {
            (call.name if isinstance(call, exp.Anonymous) else call.sql_name()).lower() for call in calls
        }
        return bool(names & (CLOCK_KEYWORDS | CLOCK_CALLS))

    def _notes(self) -> list[str]:
        transform = self.transform
        notes = [
            f"{item.place}: this foreign key is not checked: '{key.contract}' is no input or link."
            for item in transform.fields
            if (key := item.field.foreign_key) and not find_name(key.contract, transform.reads)
        ]
        if transform.spec.service_levels:
            notes.append(
                f"{self.place / 'service_levels'}: service levels are not checked. Use dataset rules."
            )
        if self.setting.new_rows_only:
            notes += [
                f"{use.place}: `{use.pattern.id}` sees only each run's new rows, not the whole input."
                for use in transform.steps
                if use.pattern.output.rows == "any" and not use.pattern.history
            ]
        return notes
