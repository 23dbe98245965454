"""The gate: weir's own check on rule versions, waivers, and the decision."""

import contextlib
import getpass
from collections.abc import Iterable
from dataclasses import replace

from orchestration.core import periods
from orchestration.core.checks import MOST_ABSENT_PERIODS, CheckResult, CheckSpec, Failure
from orchestration.core.ledger import Ledger, Table, Waiver
from orchestration.core.project import Check, Node, Project
from orchestration.core.request import RunRequest
from orchestration.core.storage import digest
from orchestration.errors import UsageError, did_you_mean

SINGLE_RULE = "single_rule_version"
NOT_SELECTED = "it was not selected"


def _can_mix_rules(node: Node) -> bool:
    return node.materialized == "incremental" or bool(node.period and node.materialized == "table")


def rule_check_specs(project: Project) -> list[CheckSpec]:
    description = "All of the table was built under one rule version."
    return [CheckSpec(SINGLE_RULE, node.name, description) for node in project.models if _can_mix_rules(node)]


def rule_checks(project: Project, ledger: Ledger) -> list[CheckResult]:
    built = (node for node in project.models if _can_mix_rules(node) and node.name in ledger.tables)
    return [_single_rule(node, ledger.tables[node.name]) for node in built]


def _single_rule(node: Node, table: Table) -> CheckResult:
    rules = table.rules
    result = CheckResult(SINGLE_RULE, node.name, "error", "rule", threshold="1 rule version")
    result.observed = "; ".join(f"{rule} {periods.describe(held)}".strip() for rule, held in rules.items())
    if len(rules) > 1:
        newest = max(
            (part for part in table.slices.values() if part.rows), key=lambda part: part.generation
        ).rule
        result.failures = [
            Failure(period, table.slices[period].rows, digest(rule, sorted(rules)), "under an earlier rule")
            for rule, held in rules.items()
            if rule != newest
            for period in held
        ]
    elif node.materialized == "incremental" and rules and table.first_rule not in rules:
        result.severity = "warn"
        detail = "its older rows were built under an earlier rule; `weir run --full-refresh` rebuilds them"
        result.failures = [Failure(periods.WHOLE, 0, digest(table.first_rule, sorted(rules)), detail)]
    return result


def check_acceptances(request: RunRequest, specs: Iterable[CheckSpec]) -> None:
    """Refuse a waiver with no reason, or for no check, before anything is built."""
    if bool(request.accept) != bool((request.reason or "").strip()):
        raise UsageError(
            "--accept and --reason go together: the ledger records why a failure was let through.",
            fix='Write, for example, --accept no_negative --reason "refunds are negative".',
        )
    known = {name for spec in specs for name in (spec.name, f"{spec.model}.{spec.name}")}
    for name, _ in map(_acceptance, request.accept):
        if name not in known:
            raise UsageError(f"There is no check '{name}'.", place="--accept", fix=did_you_mean(name, known))


def _acceptance(text: str) -> tuple[str, list[tuple[str, str]] | None]:
    """The check and the ranges of periods in `CHECK` or `CHECK@PERIOD`."""
    name, has_periods, ranges = text.partition("@")
    return name, periods.parse(ranges) if has_periods else None


def _covers(text: str, check: CheckResult, period: str) -> bool:
    name, ranges = _acceptance(text)
    if name not in (check.name, f"{check.model}.{check.name}") or ranges is None:
        return name in (check.name, f"{check.model}.{check.name}")
    return periods.is_period(period) and any(
        periods.first_day(first) <= periods.first_day(period)
        and periods.last_day(period) <= periods.last_day(last)
        for first, last in ranges
    )


def _accepting(request: RunRequest, check: CheckResult, period: str, fingerprint: str) -> set[str]:
    """Those of the request's acceptances that cover a failure."""
    key = (check.model, check.name, period, fingerprint)
    is_allowed = request.accept_only is None or key in request.accept_only
    return {text for text in request.accept if is_allowed and _covers(text, check, period)}


def is_waived(ledger: Ledger, request: RunRequest, check: CheckResult, period: str, fingerprint: str) -> bool:
    """Whether `apply_waivers` will cover this failure."""
    key = (check.model, check.name, period, fingerprint)
    is_standing = any((w.model, w.check, w.period, w.fingerprint) == key for w in ledger.waivers)
    return is_standing or bool(_accepting(request, check, period, fingerprint))


def waives_published(ledger: Ledger, request: RunRequest) -> bool:
    """Whether the request accepts a warning that stands in a published ledger."""
    return any(
        failure.waiver is None and _accepting(request, check, failure.period, failure.fingerprint)
        for check in ledger.checks
        for failure in check.to_waive
    )


def carry_over_waivers(ledger: Ledger, check: Check, before: CheckResult, now: CheckResult) -> None:
    """Keep a waiver of format 1 in force on the same data, where its failure is now fingerprinted otherwise.

    That format stored only the rows within a test's `limit`, and listed every absent period by itself.
    """
    is_told_otherwise = check.has_limit or len(before.failures) > MOST_ABSENT_PERIODS
    waivers = [w for w in ledger.waivers if (w.model, w.check) == (check.model, check.name)]
    if is_told_otherwise and before.waived and waivers and before.version == now.version:
        ledger.waivers += [
            replace(waivers[0], period=f.period, fingerprint=f.fingerprint) for f in now.failures
        ]


def apply_waivers(ledger: Ledger, request: RunRequest) -> list[str]:
    """Mark the failures that a waiver covers, keep only the waivers in use, and say which were not needed."""
    standing = {(w.model, w.check, w.period, w.fingerprint): w for w in ledger.waivers}
    unused = set(request.accept)
    waiting = {(check.model, check.name) for check in ledger.checks if check.unknown == NOT_SELECTED}
    ledger.waivers = [waiver for waiver in ledger.waivers if (waiver.model, waiver.check) in waiting]
    for check in ledger.checks:
        for failure in check.failures:
            failure.waiver = None
        for failure in check.to_waive:
            names = _accepting(request, check, failure.period, failure.fingerprint)
            waiver = standing.get((check.model, check.name, failure.period, failure.fingerprint))
            if names and waiver is None:
                about = (request.reason or "", request.run_id, ledger.created_at, current_user())
                waiver = Waiver(check.name, check.model, failure.period, failure.fingerprint, *about)
            if waiver:
                failure.waiver = waiver.reason
                ledger.waivers.append(waiver)
                unused -= names
    as_before = "" if request.accept_only is None else " as it did in that run"
    unwaivable = {n for c in ledger.checks if not c.waivable for n in (c.name, f"{c.model}.{c.name}")}
    return [
        f"{name} cannot be waived."
        if _acceptance(name)[0] in unwaivable
        else f"{name} did not block{as_before}, so no waiver was recorded."
        for name in sorted(unused)
    ]


def current_user() -> str:
    with contextlib.suppress(OSError, KeyError):
        return getpass.getuser()
    return "unknown"
