"""Writes a checked candidate's `manifest.json` and `run_results.json`, as one `dbt build` would have."""

import json
import os
from datetime import UTC, datetime
from typing import Any

from orchestration.core.checks import CheckResult
from orchestration.core.masking import MASK
from orchestration.core.project import Check, Node
from orchestration.core.request import RunRequest
from orchestration.engines import artifact_files
from orchestration.engines.artifact_files import MANIFEST, RUN_RESULTS
from orchestration.project.profile import profile_locations
from orchestration.project.reports import Report
from orchestration.project.written_manifest import Document
from orchestration.runs.candidate import Candidate
from orchestration.runs.findings import NOT_EVALUATED
from orchestration.runs.gate import NOT_SELECTED
from orchestration.runs.session import Session

_RUN_RESULTS_SCHEMA = "https://schemas.getdbt.com/dbt/run-results/v6.json"
_SECRET = "DBT_ENV_SECRET_"
_NOT_RUN = "Not run, as nothing that it depends on has changed."
_UNBUILT = "not_built_as_written"
"""dbt compares `unrendered_config`, so this key there keeps a node `state:modified` until it is built."""


def write_artifacts(session: Session, candidate: Candidate, request: RunRequest) -> None:
    manifest, now = session.loader.written_manifest(), datetime.now(UTC)
    describer = _Describer(session, candidate, manifest)
    project = candidate.project
    results = [*map(describer.model, project.models), *map(describer.test, project.checks)]
    run = {
        "generated_at": _time(now),
        "invocation_id": session.run_id,
        "invocation_started_at": _time(session.started_at),
        "env": _custom_environment(),
    }
    metadata = manifest["metadata"]
    metadata |= run | {"run_started_at": session.started_at.isoformat()}
    run_results = {
        "metadata": {
            "dbt_schema_version": _RUN_RESULTS_SCHEMA,
            "dbt_version": metadata["dbt_version"],
            **run,
        },
        "results": results,
        "elapsed_time": (now - session.started_at).total_seconds(),
        "args": _arguments(session, request),
    }
    texts = {MANIFEST: json.dumps(manifest), RUN_RESULTS: json.dumps(run_results, default=str)}
    artifact_files.write(candidate.database.folder, texts)


class _Describer:
    """Gives each node's result, and enters its compiled code in the manifest."""

    def __init__(self, session: Session, candidate: Candidate, manifest: Document) -> None:
        self._candidate, self._reports = candidate, session.loader.reports
        # dbt disables a test whose model is missing, and lists it here or there as its parse was partial or not.
        disabled = {
            unique_id: entries[0] for unique_id, entries in (manifest["disabled"] or {}).items() if entries
        }
        self._entries = disabled | manifest["nodes"] | manifest["functions"] | manifest["unit_tests"]
        self._checks = {(result.model, result.name): result for result in candidate.ledger.checks}
        self._earlier = _earlier_results(session)

    def model(self, node: Node) -> Document:
        candidate = self._candidate
        earlier = self._earlier.get(node.unique_id, {}).get("compiled_code")
        # The SQL of a model that keeps history depends on its table, and `node.sql` was compiled without one.
        code = candidate.compiled.get(node.name) or (earlier if node.keeps_history else node.sql or earlier)
        is_left_out = node.name not in candidate.scope.selected or candidate.scope.periods is not None
        if is_left_out and not self._is_built_as_written(node):
            self._entries[node.unique_id]["unrendered_config"][_UNBUILT] = True
        if node.name in candidate.planner.changes.built:
            report = self._reports.get(node.unique_id, Report())
            return self._result(node.unique_id, "success", report.message, code, report)
        if node.name not in candidate.scope.selected and candidate.planner.is_stale(node):
            return self._result(node.unique_id, "skipped", "It is stale, and was not selected.", node.sql)
        return self._result(node.unique_id, "success", _NOT_RUN, code)

    def test(self, check: Check) -> Document:
        result, report = self._checks.get((check.model, check.name)), self._reports.get(check.unique_id)
        if result is None:
            return self._result(
                check.unique_id, "skipped", "What it tests is not built, or has no rows.", None
            )
        status, earlier = _status(check, result), self._earlier.get(check.unique_id, {})
        code = earlier.get("compiled_code")
        if report and report.where == self._entries[check.unique_id]["config"].get("where"):
            code = self._candidate.check_sql.get(check.unique_id)
        failures = report.failures if report else earlier.get("failures", result.rows)
        if status in ("error", "skipped"):
            failures = None
        said = [result.unknown, (result.detail or result.observed) if result.failures else None]
        said += [f"Waived: {failure.waiver}" for failure in result.failures if failure.waiver is not None]
        said += [] if report or status == "skipped" else [_NOT_RUN]
        message = "\n".join(dict.fromkeys(filter(None, said))) or None
        return self._result(check.unique_id, status, message, code, report) | {"failures": failures}

    def _is_built_as_written(self, node: Node) -> bool:
        ledger = self._candidate.ledger
        table, seen = ledger.tables.get(node.name), ledger.seen.get(node.name)
        return (
            table is not None
            and table.rules.keys() <= {node.rule}
            and (seen is None or seen.definition == node.definition.version)
        )

    def _result(
        self, unique_id: str, status: str, message: str | None, code: str | None, report: Report | None = None
    ) -> Document:
        entry, report = self._entries[unique_id], report or Report()
        is_compilable = entry["resource_type"] not in ("seed", "unit_test")
        code = code if is_compilable else None
        if code is not None:
            entry |= {"compiled": True, "compiled_code": code, "extra_ctes_injected": True, "extra_ctes": []}
        return {
            "unique_id": unique_id,
            "status": status,
            "timing": report.timing,
            "thread_id": report.thread_id,
            "execution_time": report.execution_time,
            "adapter_response": report.adapter_response,
            "message": message,
            "failures": None,
            "compiled": code is not None if is_compilable else None,
            "compiled_code": code,
            "relation_name": entry.get("relation_name"),
            "batch_results": None,
        }


def _status(check: Check, result: CheckResult) -> str:
    """Say what dbt calls the result. One that weir calls unknown is never a pass."""
    if result.unknown == NOT_SELECTED or (check.unresolved and not result.failures):
        return "skipped"
    if (result.unknown or "").startswith(NOT_EVALUATED):
        return "error"
    if any((failure.severity or result.severity) == "error" for failure in result.failures):
        return "fail"
    return "pass" if result.passed else "warn"


def _earlier_results(session: Session) -> dict[str, Document]:
    folder = session.published.artifacts() if session.published else None
    try:
        results = json.loads((folder / RUN_RESULTS).read_bytes())["results"] if folder else []
        return {result["unique_id"]: result for result in results}
    except (OSError, ValueError, KeyError, TypeError):
        # They only add detail, and this run replaces them.
        return {}


def _arguments(session: Session, request: RunRequest) -> Document:
    workspace, selection = session.workspace, request.selection
    profiles = next((path.parent for path in profile_locations(workspace) if path.is_file()), None)
    return {
        "which": "build",
        "target": session.project.profile.target,
        "project_dir": str(workspace.project_dir),
        "profiles_dir": str((profiles or workspace.project_dir).absolute()),
        "select": list(selection.select or request.models or []),
        "exclude": list(selection.exclude),
        "selector": selection.selector,
        "full_refresh": request.full_refresh,
        "vars": _without_secrets(session.variables),
    }


def _without_secrets(value: Any) -> Any:
    """Mask the variables that dbt takes for secrets, and the environment's secrets within any other."""
    if isinstance(value, dict):
        return {k: MASK if str(k).startswith(_SECRET) else _without_secrets(v) for k, v in value.items()}
    if isinstance(value, list):
        return [_without_secrets(item) for item in value]
    secrets = (text for name, text in os.environ.items() if name.startswith(_SECRET) and text.strip())
    return MASK if any(secret in str(value) for secret in secrets) else value


def _custom_environment() -> dict[str, str]:
    prefix = "DBT_ENV_CUSTOM_ENV_"
    return {name.removeprefix(prefix): text for name, text in os.environ.items() if name.startswith(prefix)}


def _time(moment: datetime) -> str:
    return moment.strftime("%Y-%m-%dT%H:%M:%S.%fZ")
