"""Compiling a transform into its artifact."""

from typing import Any

import yaml

from orchestration.config.cron import check_cron
from orchestration.core.folder import WorkspaceFolder
from orchestration.engines.engine import Engine
from orchestration.landing.spec import BOOKKEEPING
from orchestration.project.meta import merged_meta
from orchestration.sql.trees import Schema, find_name
from orchestration.transforms.compiler.compile import compile_transform
from orchestration.transforms.compiler.log_only import compile_log_only
from orchestration.transforms.compiler.materialization import history_step
from orchestration.transforms.compiler.plan import Plan, PythonCall, given_watermark
from orchestration.transforms.hydration.checks import RuleCheck, rule_checks
from orchestration.transforms.hydration.jinja import as_text
from orchestration.transforms.hydration.models import Models, stored_call
from orchestration.transforms.hydration.store import Artifact
from orchestration.transforms.hydration.translated_plan import (
    TranslatedModels,
    TranslatedPlan,
    require_patterns_run,
)
from orchestration.transforms.spec.inputs import Increment
from orchestration.transforms.spec.load import Transform

_RESTRICTED = {"weir": {"classification": "restricted"}}


def make_artifact(
    workspace: WorkspaceFolder,
    engine: Engine,
    transform: Transform,
    reads: dict[str, str],
    schemas: dict[str, Schema],
    pipeline: str,
) -> Artifact:
    """Compile a transform. `reads` has the project's node for each alias, and `schemas` its columns."""
    spec, history = transform.spec, history_step(transform)
    uses = [use for use in (*transform.steps, history) if use]
    require_patterns_run(transform, engine)
    artifact = Artifact(
        name=transform.name,
        description=spec.description or spec.info.description or spec.info.title or "",
        tags=spec.tags,
        owner=spec.owner or spec.info.owner,
        tenant=spec.tenant,
        schedule=check_cron(spec.schedule, transform.place / "schedule") if spec.schedule else None,
        strategy=spec.materialization.strategy or (history.pattern.id if history else spec.strategy),
        reads=reads,
        schemas=schemas,
        patterns={use.pattern.id: use.pattern.version for use in uses},
        masks=transform.masks,
        evolution=spec.policy.evolution,
        required_fields=transform.required_fields,
    )
    by_alias = {
        alias: _data_columns(transform, alias, table, schemas[table]) for alias, table in reads.items()
    }
    if not spec.creates_table:
        artifact.strategy = "none"
        artifact.log_only = stored_call(workspace, compile_log_only(transform, by_alias))
        return artifact
    plan = compile_transform(transform, by_alias, pipeline, reads.get(transform.main or ""))
    _require_valid_deltas(transform, plan)
    if engine.translation() is None:
        models = Models(workspace, transform, plan, reads)
    else:
        models = TranslatedModels(workspace, transform, TranslatedPlan(plan, engine), reads)
    checks = rule_checks(models, spec, reads)
    artifact.engines, artifact.models, artifact.notes = [engine.name], models.columns(), plan.notes
    artifact.watermarks = {alias: next(iter(plan.given[given_watermark(alias)])) for alias in plan.watermarks}
    artifact.rules = [
        {key: getattr(c, key) for key in ("name", "kind", "severity", "description")} for c in checks
    ]
    artifact.files = models.files() | {
        f"models/{transform.name}.yml": _properties(transform, artifact, models, checks)
    }
    if checks:
        tests = (
            f"{{% test {_test(transform, c)}(model) %}}\n{c.failing_rows}\n{{% endtest %}}\n" for c in checks
        )
        artifact.files[f"macros/{transform.name}__rules.sql"] = "\n".join(tests)
    return artifact


def _data_columns(transform: Transform, alias: str, table: str, columns: Schema) -> Schema:
    """A table's columns, without landing's `_file` and `_row` unless the spec names them or reads by file."""
    if not table.startswith("landing.") or isinstance(transform.reads[alias].watermark, Increment):
        return columns
    return {
        name: type_
        for name, type_ in columns.items()
        if name not in BOOKKEEPING or transform.spec.names(name)
    }


def _require_valid_deltas(transform: Transform, plan: Plan) -> None:
    needed = plan.needs([plan.target])
    for alias in plan.watermarks:
        place = transform.reads[alias].place
        if any(isinstance(step.body, PythonCall) for step in plan.steps.values()):
            raise place.error(
                "A transform with a Python step reads its inputs in full.",
                "Read the delta in one transform, and run the Python step in a second that reads it.",
            )
        if given_watermark(alias) not in needed:
            raise place.error(f"No step reads the input '{alias}'.", "Use it, or remove it.")
        if any(given_watermark(alias) in plan.needs([rule.step or ""]) for rule in plan.dataset_rules):
            raise place.error(
                f"A dataset rule can't read '{alias}', a delta.", "Add it again, as a full input."
            )


def _test(transform: Transform, check: RuleCheck) -> str:
    return f"weir_rule_{transform.name}__{check.name}"


def _properties(transform: Transform, artifact: Artifact, models: Models, checks: list[RuleCheck]) -> str:
    """The YAML that describes the models to dbt. Its text is escaped, as dbt renders it as Jinja too."""
    name, entries = transform.name, []
    about = {
        name: artifact.description,
        models.quarantine: f"The rows that {name} rejected, each with the rules that it failed.",
        models.warnings: f"The rows that failed a rule of {name} that only warns.",
        models.vault: f"Each token of {name}, with the value that it stands for.",
    }
    for model, columns in artifact.models.items():
        settings = {"transform": name, "owner": artifact.owner, "tenant": artifact.tenant}
        config: dict[str, Any] = {"materialized": "table", "tags": artifact.tags}
        if models.plan.reads_date:
            settings["refresh"] = "daily"
        if model == name and artifact.strategy == "view":
            config["materialized"] = "view"
        has_history = models.plan.target != models.plan.accepted
        keeps_history = has_history if model in (name, models.vault) else bool(artifact.watermarks)
        own = transform.spec.meta if model == name else {}
        weir = {key: value for key, value in (settings | {"keeps_history": keeps_history}).items() if value}
        config["meta"] = {"dagster": {"group": "transforms"}} | own | {"weir": weir | own.get("weir", {})}
        if (inputs := models.python_inputs(model)) is not None:
            config["meta"]["weir_runner"] = {"transform": name, "inputs": inputs}
        entry: dict[str, Any] = {
            "name": model,
            "description": about.get(model, f"A stage of {name}."),
            "config": config,
        }
        is_vault = model == models.vault
        entry["columns"] = (
            _restricted(["token", "value"]) if is_vault else _columns(transform, models.plan, columns)
        )
        if model == name:
            entry["data_tests"] = [{_test(transform, check): _test_properties(check)} for check in checks]
        entries.append(entry)
    return yaml.safe_dump(_escaped({"version": 2, "models": entries}), sort_keys=False, allow_unicode=True)


def _test_properties(check: RuleCheck) -> dict[str, Any]:
    return {"name": check.name, "description": check.description, "config": {"severity": check.severity}}


def _restricted(names: list[str]) -> list[dict[str, Any]]:
    return [{"name": name, "config": {"meta": _RESTRICTED}} for name in names]


def _columns(transform: Transform, plan: Plan, columns: Schema) -> list[dict[str, Any]]:
    described = []
    for field in (item.field for item in transform.fields):
        meta = _RESTRICTED if field.is_restricted or field.name.lower() in plan.restricted else {}
        if (name := find_name(field.name, columns)) and (field.description or field.meta or meta):
            config = {"meta": merged_meta(meta, field.meta)}
            described.append({"name": name, "description": field.description or "", "config": config})
    declared = [item.field.name for item in transform.fields]
    others = [name for name in columns if name.lower() in plan.restricted and not find_name(name, declared)]
    return described + _restricted(others)


def _escaped(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _escaped(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_escaped(item) for item in value]
    return as_text(value) if isinstance(value, str) else value
