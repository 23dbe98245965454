"""Reads the lineage that a generation holds, and answers questions of impact from it."""

from functools import partial
from typing import Any

from orchestration.core.folder import WorkspaceFolder
from orchestration.core.ledger import Ledger
from orchestration.engines.choose import open_warehouse
from orchestration.engines.warehouse import Generation
from orchestration.errors import WeirError
from orchestration.lineage import impact
from orchestration.lineage.field_graph import FieldGraph


def generation_of(workspace: WorkspaceFolder, *, candidate: bool = False) -> Generation:
    warehouse = open_warehouse(workspace)
    return warehouse.require_blocked() if candidate else warehouse.require_published()


def graph_of(ledger: Ledger) -> FieldGraph:
    if (graph := FieldGraph.stored_in(ledger)) is None:
        raise WeirError("This generation holds no lineage.", fix="Run `weir run`.")
    return graph


def latest_graph(workspace: WorkspaceFolder) -> FieldGraph:
    """Read the graph of the last blocked candidate if there is one, else of the published generation."""
    warehouse = open_warehouse(workspace)
    return graph_of((warehouse.blocked() or warehouse.require_published()).ledger)


def impact_of(ledger: Ledger, field: str, *, upstream: bool, full_paths: bool = False) -> dict[str, Any]:
    """Answer `weir impact` for a field that is written as `TABLE.COLUMN`."""
    graph = graph_of(ledger)
    search = partial(impact.upstream, ledger=ledger) if upstream else impact.downstream
    answer = search(graph, graph.field(field), path_steps=None if full_paths else impact.PATH_STEPS)
    return {"generation": ledger.generation, "run_id": ledger.run_id, **answer}
