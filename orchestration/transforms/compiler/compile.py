"""From a transform and the columns of its inputs to a plan.

The order is OLC's: pre steps, the model's types, pre rules, the split into good and quarantined rows,
post steps, mappings, the model's types again, post rules, masking, and the materialization.
"""

from collections.abc import Mapping
from contextlib import closing

from sqlglot import exp

from orchestration.sql.clock import CLOCK_CALLS, CLOCK_KEYWORDS
from orchestration.sql.native import NativeReader
from orchestration.sql.trees import Expr, Schema, column, find_name, render, select
from orchestration.transforms.compiler import (
    conforming,
    deletes,
    mappings,
    masking,
    provenance,
    quarantine,
    schema_rules,
)
from orchestration.transforms.compiler.binder import Binder, UnknownColumn
from orchestration.transforms.compiler.chain import Chain, Rejection
from orchestration.transforms.compiler.dataset_rules import dataset_rules
from orchestration.transforms.compiler.flattening import flatten
from orchestration.transforms.compiler.input_steps import read_input
from orchestration.transforms.compiler.materialization import history_step
from orchestration.transforms.compiler.notes import spec_notes
from orchestration.transforms.compiler.plan import OUTPUT, Plan, Rule
from orchestration.transforms.compiler.row_rules import RowRequirement, requirements
from orchestration.transforms.compiler.schema_policy import police_unknown_fields, policy_phase
from orchestration.transforms.compiler.step_graph import StepGraph
from orchestration.transforms.compiler.steps import apply_pattern
from orchestration.transforms.library.step import Setting, Step
from orchestration.transforms.spec.load import Transform


def compile_transform(
    transform: Transform,
    schemas: Mapping[str, Schema],
    pipeline: str = "apply",
    origin: str | None = None,
    native: NativeReader | None = None,
) -> Plan:
    """Compile a transform into a plan.

    `schemas` has the columns of each of `transform.reads`. `pipeline` is the context's `pipeline.id`.
    `origin` is the table or file behind the first input.
    With `native`, the SQL that the spec has for that engine is used.
    """
    with closing(Binder()) as binder:
        try:
            return _Compilation(transform, binder, schemas, native).plan(pipeline, origin)
        except RecursionError:
            raise transform.place.error(
                "The SQL of this spec is nested too deeply.", "Simplify it."
            ) from None


class _Compilation:
    def __init__(
        self, transform: Transform, binder: Binder, schemas: Mapping[str, Schema], native: NativeReader | None
    ) -> None:
        self.transform, self.place = transform, transform.place
        self.graph = StepGraph(binder)
        self.history = history_step(transform)
        spec = transform.spec
        self.generated = [
            *getattr(self.history and self.history.params, "generated", []),
            *spec.materialization.soft_delete_columns,
            *spec.lineage.columns.values(),
            *spec.lineage.preserved.values(),
        ]
        self.fields = [item for item in transform.fields if not find_name(item.field.name, self.generated)]
        self.requirements = [*requirements(transform, self.fields), *masking.hash_warnings(self.fields)]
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
            transform=transform,
            generated=self.generated,
            masked={item.field.name.lower() for item in transform.fields if item.field.mask},
            native=native,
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

    def plan(self, pipeline: str, origin: str | None) -> Plan:
        notes = flatten(self.chain, self.setting, self.transform)
        later = self._pre_phase()
        notes += self._post_phase(later, pipeline)
        masked = self._finish_rows(origin)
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
            dataset_rules=self._dataset_rules(target, masked),
            watermarks=self.watermarks,
            history=self.setting.history,
            reads_date=self.setting.reads_date or self._reads_clock(),
            notes=notes + masked.notes + spec_notes(self.transform, new_rows_only=self.setting.new_rows_only),
            vault=masked.vault,
            restricted=masked.restricted,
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
        if policy_phase(transform) == "pre":
            police_unknown_fields(step, transform, self._carried)
        later = []
        for requirement in self.requirements:
            if rejection := self._in_pre_phase(requirement):
                step.rejections.append(rejection)
            else:
                later.append(requirement)
        chain.check("pre", step.rejections, self.place / "quality")
        conforming.settle_structs(chain, self.setting, transform)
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
        step = Step(chain, setting, self.place)
        if policy_phase(transform) == "post":
            police_unknown_fields(step, transform, self._carried)
        chain.check("post", [*step.rejections, *map(self._rejection, due)], self.place / "quality")
        conforming.settle_structs(chain, setting, transform)
        if transform.spec.policy.unknown_fields != "allow" and self.fields:
            carried = filter(None, (find_name(name, chain.columns) for name in self._carried))
            kept = [*(item.field.name for item in self.fields), *carried]
            chain.add("modelled", select(kept), transform.policy_place)
        return notes

    @property
    def _carried(self) -> list[str]:
        """The columns that are needed after the rules, whether or not the model has them."""
        spec, source = self.transform.spec, self.transform.spec.source
        ordering = source.cursor if source and spec.is_incremental and spec.strategy == "merge" else None
        of_source = filter(None, (ordering, source.cdc_op_field if source else None))
        return [*of_source, *spec.materialization.soft_delete_columns, *spec.lineage.preserve_upstream]

    def _finish_rows(self, origin: str | None) -> masking.Masked:
        """Mask the accepted rows, and add the columns that weir fills."""
        chain, setting, transform = self.chain, self.setting, self.transform
        masked = masking.mask_fields(chain, setting, transform, self.history)
        deletes.mark_deletes(chain, setting, transform)
        origin = origin or (transform.reads[transform.main].table if transform.main else None)
        provenance.add_provenance(chain, setting, transform, origin)
        return masked

    def _materialize(self) -> tuple[str, str]:
        chain, spec = self.chain, self.transform.spec
        Step(chain, self.setting, self.place / "primary_key").names(spec.primary_key)
        self.history = history = history_step(self.transform, chain.columns)
        appends = history is not None and history.pattern.id == "append"
        provenance.keep_created_at(chain, self.setting, self.transform, history)
        if self.setting.stamps and spec.strategy != "view" and not appends:
            mappings.keep_stamps(chain, self.setting, self.transform)
        accepted = (
            apply_pattern(chain, self.setting, history, history.pattern.id) if history else chain.current
        )
        deletes.remove_deleted(chain, self.setting, self.transform)
        assert accepted and chain.current
        return accepted, chain.current

    def _dataset_rules(self, target: str, masked: masking.Masked) -> list[Rule]:
        """Add the dataset rules. They judge the table as materialized, or its current versions if it has versions."""
        chain = self.chain
        chain.current = self.graph.give(OUTPUT, self.graph.columns(target))
        if flag := getattr(self.history and self.history.params, "current_flag_field", None):
            chain.add("current_versions", select(chain.columns).where(column(flag)), self.place)
        merges = self.history is not None and self.history.pattern.id != "append"
        return dataset_rules(chain, self.setting, self.transform, masked, unique_key=not merges)

    def _reads_clock(self) -> bool:
        bodies = [step.body for step in self.graph.steps.values() if isinstance(step.body, Expr)]
        calls = (call for body in bodies for call in body.find_all(exp.Func))
        names = {
            (call.name if isinstance(call, exp.Anonymous) else call.sql_name()).lower() for call in calls
        }
        return bool(names & (CLOCK_KEYWORDS | CLOCK_CALLS))
