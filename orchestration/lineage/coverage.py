"""Measures how much of the project's lineage is known."""

from dataclasses import dataclass
from typing import Any

from orchestration.lineage.edges import ROWS
from orchestration.lineage.field_graph import FieldGraph
from orchestration.lineage.impact import describe_unknown, unknown_fields
from orchestration.lineage.traversal import FieldSearch


@dataclass
class Coverage:
    outputs: int
    """The columns of every model."""
    declared: int
    """How many of the resolved ones rest on their owner's word."""
    unknown: list[dict[str, Any]]

    @property
    def resolved(self) -> int:
        return self.outputs - len(self.unknown)

    @property
    def share(self) -> float | None:
        return self.resolved / self.outputs if self.outputs else None

    def __str__(self) -> str:
        # Rounded down, so that 100.0% means all.
        share = f" ({self.resolved * 1000 // self.outputs / 10}%)" if self.outputs else ""
        declared = f", {self.declared} of them declared" if self.declared else ""
        return f"{self.resolved} of {self.outputs} outputs resolved{share}{declared}"


def coverage(graph: FieldGraph) -> Coverage:
    """Count the outputs. One is unknown if it could not be traced, or is made from one that could not."""
    models = [table for table in graph if not table.is_source]
    untraced = (field for table in models for field in unknown_fields(graph, table.name))
    search = FieldSearch(
        lambda field: [step for step in graph.forward(field) if step[0][1] != ROWS], untraced
    )
    outputs = [(table.name, column) for table in models for column in table.columns]
    return Coverage(
        outputs=len(outputs),
        declared=sum(graph.table(f[0]).is_declared(f[1]) for f in outputs if f not in search.via),
        unknown=[describe_unknown(graph, f, search.origin[f]) for f in outputs if f in search.via],
    )
