"""One side of a comparison: a generation, with what its ledger says of the project that built it."""

from functools import cached_property

from orchestration.engines.warehouse import Generation
from orchestration.lineage.edges import IDENTITY, Field, Traced
from orchestration.lineage.field_graph import FieldGraph
from orchestration.lineage.masking import restricted_columns
from orchestration.runs.outline import Outline, outline_of


class ProjectVersion:
    def __init__(self, generation: Generation) -> None:
        self.generation, self.ledger = generation, generation.ledger
        self.tables = self.ledger.tables

    @cached_property
    def outline(self) -> Outline:
        return outline_of(self.ledger)

    @cached_property
    def graph(self) -> FieldGraph:
        return FieldGraph.stored_in(self.ledger) or FieldGraph.of([])

    def checksum(self, name: str) -> str | None:
        return self.tables[name].checksum if name in self.tables else None

    def marks(self, name: str) -> dict[str, str]:
        """What a model was seen to read besides its parents."""
        return self.ledger.seen[name].marks if name in self.ledger.seen else {}

    def restricted(self, name: str) -> set[str]:
        """Name, in lower case, the columns of a table whose values must not be shown."""
        return {column.lower() for column in restricted_columns(self.graph, name)}


def copied(traced: Traced, column: str) -> Field | None:
    """Give the field of which a column is a plain copy, if it is one."""
    edges = traced.fields.get(column, [])
    return edges[0].source if [edge.subtype for edge in edges] == [IDENTITY] else None


def by_target(before: ProjectVersion, after: ProjectVersion) -> dict[str, bool]:
    """Name the tables that two targets make differently, each with whether it is otherwise as it was."""
    return after.outline.by_target.get(before.ledger.run_id, {})


def was_refreshed(before: ProjectVersion, after: ProjectVersion, name: str) -> bool:
    """Whether a table that keeps its earlier rows was built from nothing between the two."""
    was, now = before.tables.get(name), after.tables.get(name)
    if not (was and now and now.keeps_history) or now.kind == "snapshot":
        return False
    old, new = (side.outline.refreshed.get(name) for side in (before, after))
    return old != new or was.first_rule != now.first_rule


def rule_changed(before: ProjectVersion, after: ProjectVersion, name: str) -> bool:
    """Whether a table was built by other logic, as one that was added or removed was."""
    was, now = before.tables.get(name), after.tables.get(name)
    if was is None or now is None:
        return True
    if by_target(before, after).get(name):
        return False
    shared = was.slices.keys() & now.slices.keys()
    return any(was.slices[p].rule != now.slices[p].rule for p in shared) or not (
        was.rules.keys() & now.rules.keys() or not was.rules or not now.rules
    )
