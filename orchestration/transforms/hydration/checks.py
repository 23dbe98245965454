"""A plan's rules as dbt tests, and so as asset checks that pass the gate like any other."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from orchestration.core.checks import Severity
from orchestration.sql import literal
from orchestration.transforms.compiler.plan import FAILED_RULES, LATE, OUTPUT
from orchestration.transforms.hydration.jinja import as_text, reference
from orchestration.transforms.hydration.models import Models
from orchestration.transforms.hydration.store import WATERMARK_SCHEMA
from orchestration.transforms.spec.model import Spec


@dataclass(frozen=True)
class RuleCheck:
    name: str
    kind: str
    severity: Severity
    description: str
    failing_rows: str
    """A Jinja template of the query, in which `model` is the transform's table."""


def rule_checks(models: Models, spec: Spec, reads: dict[str, str]) -> list[RuleCheck]:
    """A check for each rule and watermark, under a name that is unique and valid in dbt."""
    checks: dict[str, RuleCheck] = {}
    for check in (*_row_rules(models, spec), *_dataset_rules(models, spec), *_watermarks(models, reads)):
        name = re.sub(r"[^A-Za-z0-9_]", "_", check.name)
        while name.lower() in checks:
            name += "_"
        checks[name.lower()] = replace(check, name=name)
    return list(checks.values())


def _row_rules(models: Models, spec: Spec) -> Iterator[RuleCheck]:
    """A check of the rows that failed each rule. They are in quarantine, so it blocks only if the spec says so."""
    for rule in models.plan.row_rules:
        holder = models.quarantine if rule.severity == "error" else models.warnings
        failed = as_text(f"{models.list_contains}({FAILED_RULES}, {literal(rule.name)})")
        query = f"select * from {{{{ {reference(holder or '')} }}}} where {failed}"
        blocks = rule.severity == "error" and spec.quarantine.is_fatal
        yield RuleCheck(rule.name, "row", "error" if blocks else "warn", rule.description, query)


def _dataset_rules(models: Models, spec: Spec) -> Iterator[RuleCheck]:
    for rule in models.plan.dataset_rules:
        verdict = models.template(rule.step or "", {OUTPUT: "model"})
        query = f"select observed as weir_observed from (\n{verdict}\n) as verdict where not passed"
        severity = "warn" if spec.quality.fail_pipeline_on_dataset_error is False else rule.severity
        yield RuleCheck(rule.name, "dataset", severity, rule.description, query)


def _watermarks(models: Models, reads: dict[str, str]) -> Iterator[RuleCheck]:
    for alias in models.plan.watermarks:
        query = (
            f"-- depends_on: {{{{ {reference(reads[alias])} }}}}\n"
            f"select * from {WATERMARK_SCHEMA}.{models.name}__{alias.lower()} where {LATE}"
        )
        about = f"No row of {reads[alias]} arrived behind the watermark, and so went unread."
        yield RuleCheck(f"{alias}_behind_watermark", "watermark", "warn", about, query)
