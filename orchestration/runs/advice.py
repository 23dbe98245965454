"""What to do after a run, as commands that can be pasted."""

import shlex
from collections.abc import Collection

from orchestration.config.yaml import dbt_yaml_line
from orchestration.core import periods
from orchestration.core.checks import CheckResult
from orchestration.core.project import Node, Project
from orchestration.core.request import RunRequest
from orchestration.core.scope import RunScope
from orchestration.runs.candidate import Candidate
from orchestration.runs.findings import NOT_EVALUATED
from orchestration.runs.gate import SINGLE_RULE


def after_block(candidate: Candidate, request: RunRequest, blocking: list[CheckResult]) -> list[str]:
    """Suggest what to do about a blocked run, each line as a label, a colon and a command."""
    shared = [*request.selection.arguments, *_flags({"--target": request.target})]
    shared += _flags({"--vars": dbt_yaml_line(request.variables) if request.variables else None})
    refresh = ["--full-refresh"] if request.full_refresh else []
    is_broken = all((check.unknown or "").startswith(NOT_EVALUATED) for check in blocking)
    advice = []
    if rows := next((check.rows_table for check in blocking if check.rows_table), None):
        advice.append(_command("See the failing rows", "query", "--candidate", f"select * from {rows}"))
    if candidate.base.generation:
        advice.append(_command("See what would have changed", "diff", "--candidate"))
    if any(check.name == SINGLE_RULE for check in blocking):
        advice.append(_command("Put every period under the new rule", "run", *shared))
    else:
        culprit = "the check" if is_broken else "the files or the models"
        advice.append(
            _command(f"Correct {culprit}, then", "run", *([] if request.periods else refresh), *shared)
        )
        if unaffected := _unaffected(candidate, blocking):
            chosen = periods.describe(unaffected, ",")
            advice.append(_command("Publish the unaffected periods now", "run", "--period", chosen, *shared))
    if all(check.waivable for check in blocking):
        asked = ",".join(a if a == b else f"{a}..{b}" for a, b in request.periods or [])
        again = ["backfill", asked] if asked and request.force else ["run", *_flags({"--period": asked})]
        again += refresh or (["--full"] if request.force and not asked else [])
        names = sorted({check.name for check in blocking} | set(request.accept))
        accepts = [word for name in names for word in ("--accept", name)]
        label = "To publish without that check" if is_broken else "If the data is right as it is"
        advice.append(_command(label, *again, *shared, *accepts, "--reason", "WHY"))
    return advice


def after_publishing(project: Project, built: Collection[str]) -> list[str]:
    """Point at a model that is marked as served, or else at the last one that was built."""
    tables = [node for node in reversed(project.models) if node.name in built and node.has_table]
    served = [node for node in tables if node.settings.get("serving")]
    return [
        _command("Read it", "query", f"select * from {_short_name(node, project.profile.schema)} limit 10")
        for node in (served or tables)[:1]
    ]


def _short_name(node: Node, default_schema: str) -> str:
    name = node.identifier if node.schema == default_schema else f"{node.schema}.{node.identifier}"
    return name if name.replace(".", "_").isidentifier() else node.relation


def _flags(values: dict[str, str | None]) -> list[str]:
    return [word for flag, value in values.items() if value for word in (flag, value)]


def _command(label: str, *words: str) -> str:
    return f"{label}: weir {shlex.join(words)}"


def _unaffected(candidate: Candidate, blocking: list[CheckResult]) -> set[str]:
    """Find the changed periods that neither fail nor need a changed period that does."""
    project, changes = candidate.project, candidate.planner.changes
    failing = {failure.period for check in blocking for failure in check.blocking}
    if not all(map(periods.is_period, failing)):
        return set()
    changed = {name: found - changes.equal[name] for name, found in changes.built.items()}
    delivered = {
        name: changed[name]
        for name in changed
        if project.nodes[name].is_source and project.nodes[name].period
    }
    published = {period for table in candidate.base.tables.values() for period in table.periods}
    # Holding back a period that was never published would leave a gap before any later one.
    gap = min((periods.first_day(period) for period in failing - published), default=None)
    bad = {name: periods.regrain(failing, project.nodes[name].grain) for name in delivered}
    unaffected = set()
    for period in filter(periods.is_period, set().union(*delivered.values())):
        needs = (
            RunScope.of(project, RunRequest(periods=[(period, period)]), candidate.scope.selected).periods
            or {}
        )
        is_clear = not any(needs[name] & bad[name] & (delivered[name] | {period}) for name in delivered)
        if is_clear and (gap is None or periods.last_day(period) < gap):
            unaffected.add(period)
    return unaffected
