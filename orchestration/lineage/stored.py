"""The lineage that a generation holds, and what made each of its tables."""

from typing import Any

from orchestration.core.folder import WorkspaceFolder
from orchestration.core.ledger import Ledger
from orchestration.engines.choose import open_warehouse
from orchestration.engines.warehouse import Generation
from orchestration.errors import WeirError
from orchestration.lineage import impact
from orchestration.lineage.graph import DOCUMENT, FieldGraph


def generation_of(workspace: WorkspaceFolder, *, candidate: bool = False) -> Generation:
    warehouse = open_warehouse(workspace)
    return warehouse.require_blocked() if candidate else warehouse.require_published()


def graph_of(ledger: Ledger) -> FieldGraph:
    if DOCUMENT not in ledger.documents:
        raise WeirError("This generation holds no lineage.", fix="Run `weir run`.")
    return FieldGraph(ledger.documents[DOCUMENT])


def latest_graph(workspace: WorkspaceFolder) -> FieldGraph:
    """Of the last blocked candidate if there is one, else of the published generation."""
    warehouse = open_warehouse(workspace)
    return graph_of((warehouse.blocked() or warehouse.require_published()).ledger)


def impact_of(ledger: Ledger, field: str, *, upstream: bool, full_paths: bool = False) -> dict[str, Any]:
    graph = graph_of(ledger)
    search = impact.upstream if upstream else impact.downstream
    answer = search(graph, graph.field(field), None if full_paths else impact.PATH_STEPS)
    if upstream:
        answer["made_by"] = provenance(ledger, graph, answer.pop("tables"))
    return {"generation": ledger.generation, "run_id": ledger.run_id, **answer}


def provenance(ledger: Ledger, graph: FieldGraph, tables: list[str]) -> list[dict[str, Any]]:
    """For each table, the runs that wrote its rows, with their generation and rule version."""
    found = []
    for name in tables:
        if name not in ledger.tables:
            continue
        is_source = ledger.tables[name].kind == "source"
        periods: dict[tuple[int, str, str], list[str]] = {}
        for period, part in sorted(ledger.tables[name].slices.items()):
            if part.listed:
                periods.setdefault((part.generation, part.run_id, "" if is_source else part.rule), []).append(
                    period
                )
        files = sorted(ledger.files.get(name, ()))
        found += [
            {
                "table": graph.short_name(name),
                "run_id": run_id,
                "generation": generation,
                "rule_version": rule or None,
                "periods": [period for period in made if period],
                "files": files,
            }
            for (generation, run_id, rule), made in sorted(periods.items())
        ]
    return found
