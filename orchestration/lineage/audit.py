"""Gathers the audit trail of a generation, as one JSON document."""

from typing import Any

from orchestration.core.checks import CheckResult
from orchestration.core.folder import WorkspaceFolder
from orchestration.core.ledger import Ledger
from orchestration.engines.choose import open_warehouse
from orchestration.engines.journal import JournalEntry
from orchestration.lineage import gate, small_groups
from orchestration.lineage.coverage import coverage
from orchestration.lineage.field_graph import FieldGraph
from orchestration.lineage.generations import graph_of
from orchestration.lineage.impact import downstream, upstream
from orchestration.lineage.read_settings import read_governance
from orchestration.lineage.settings import Fixture, Governance

_DECIDED_IN_THE_RUN = (gate.UNKNOWN_REVIEWED, gate.RESTRICTED_RELEASE, small_groups.CHECK)


def audit_trail(
    workspace: WorkspaceFolder, ledger: Ledger, min_coverage: float | None = None
) -> dict[str, Any]:
    """Answer `weir lineage`. Its `gate` judges fixtures and coverage by the project's files as they are now."""
    graph, governance = graph_of(ledger), read_governance(workspace)
    minimum = governance.policy.min_coverage if min_coverage is None else min_coverage
    judged, covered = _gate(graph, ledger, governance, minimum), coverage(graph)
    counts = {name: getattr(covered, name) for name in ("resolved", "outputs", "share", "declared")}
    return {
        "passed": not any(check.blocking for check in judged),
        "generation": ledger.generation,
        "run_id": ledger.run_id,
        "coverage": counts | {"minimum": minimum, "summary": str(covered)},
        "unknown": covered.unknown,
        "tables": [
            {
                "name": graph.short_name(table.name),
                "source": table.is_source,
                "owner": table.owner,
                "rule_version": table.rule or None,
                "reads": sorted(graph.short_name(name) for name in table.inputs),
                "columns": {name: table.classes.get(name, "public") for name in table.columns},
            }
            for table in graph
        ],
        "edges": _edges(graph),
        "impact": _reviewed_impact(graph, ledger, list(governance.fixtures.values())),
        "gate": [_check(check) for check in judged],
        "checks": [_check(check) for check in ledger.checks],
        "reviews": graph.document["reviews"],
        "access": graph.document["decisions"],
        "runs": [_run(entry, ledger) for entry in open_warehouse(workspace).history()],
    }


def _gate(
    graph: FieldGraph, ledger: Ledger, governance: Governance, minimum: float | None
) -> list[CheckResult]:
    """Evaluate the fixtures and the coverage again, and add the checks that only a run can evaluate."""
    stored = [check for check in ledger.checks if check.kind == "rule"]
    placed = {check.name: check.model for check in stored}
    last = next(reversed(graph.document["tables"]), "")
    judged = [
        gate.fixture_result(graph, name, placed.get(name, last), fixture)
        for name, fixture in governance.fixtures.items()
        if name not in graph.document["waiting_fixtures"]
    ]
    if minimum is not None:
        judged.append(gate.coverage_result(graph, placed.get(gate.COVERAGE, last), minimum))
    return judged + [check for check in stored if check.name in _DECIDED_IN_THE_RUN]


def _edges(graph: FieldGraph) -> list[dict[str, Any]]:
    return [
        {
            "input": graph.label(edge.source),
            "output": graph.label((table.name, name)),
            "type": edge.type,
            "subtype": edge.subtype or "ROWS",
            "masking": edge.masking,
            "declared": table.is_declared(name),
        }
        for table in graph
        for name, edge in table.traced.inputs()
    ]


def _reviewed_impact(graph: FieldGraph, ledger: Ledger, fixtures: list[Fixture]) -> list[dict[str, Any]]:
    """Search forward from each field that has a fixture, and backward from each column that is released."""
    starts = dict.fromkeys(filter(None, (graph.find_field(fixture.field) for fixture in fixtures)))
    answers = [downstream(graph, start) for start in starts]
    for model in graph.document["releases"]:
        answers += [upstream(graph, (model, column), ledger) for column in graph.table(model).columns]
    return sorted(answers, key=lambda answer: (answer["direction"], answer["field"]))


def _check(check: CheckResult) -> dict[str, Any]:
    """Give a check's JSON form. Where it has no failure to describe, its `detail` is what it observed."""
    stored = check.to_json()
    return stored | {"detail": stored["detail"] or check.observed}


def _run(entry: JournalEntry, ledger: Ledger) -> dict[str, Any]:
    return {
        "run_id": entry.run_id,
        "at": entry.at,
        "outcome": entry.outcome,
        "generation": entry.generation if entry.outcome in ("published", "rolled_back", "restored") else None,
        "current": entry.outcome == "published" and entry.run_id == ledger.run_id,
        "blocked_by": [
            f"{check['model']}.{check['name']}" for check in entry.failed_checks if check.get("blocking")
        ],
    }
