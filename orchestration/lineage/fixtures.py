"""Checks impact fixtures: reviewed answers of `weir impact` that must go on holding."""

from orchestration.lineage.field_graph import FieldGraph
from orchestration.lineage.impact import downstream
from orchestration.lineage.settings import Fixture


def broken_expectations(graph: FieldGraph, fixture: Fixture) -> list[str]:
    """Describe each expectation of the fixture that fails. Only the edges of today's rules count."""
    graph = FieldGraph(graph.document, latest_only=True)
    start = graph.find_field(fixture.field)
    if start is None:
        return [f"{fixture.field} is gone, so it does not reach {target}" for target in fixture.reaches]
    answer = downstream(graph, start)
    reached = {entry["field"]: entry["via"] for entry in answer["fields"]}
    possible = [entry["field"] for entry in answer["unknown"]]
    broken = []
    for target, expected in fixture.reaches.items():
        field = graph.find_field(target)
        via = reached.get(graph.label(field)) if field else None
        if via is None:
            by = f" by {', '.join(expected)}" if expected else ""
            broken.append(
                f"{fixture.field} no longer reaches {target}{by}" + ("" if field else ", which is gone")
            )
        elif lost := [subtype for subtype in expected if subtype not in via]:
            broken.append(
                f"{fixture.field} reaches {target} by {', '.join(via)}, no longer by {', '.join(lost)}"
            )
    for target in fixture.does_not_reach:
        labels = _labels(graph, target)
        if hit := [label for label in reached if label in labels]:
            broken.append(f"{fixture.field} now reaches {', '.join(hit)}")
        elif hit := [label for label in possible if label in labels]:
            broken.append(f"{fixture.field} may now reach {', '.join(hit)}, through an unknown output")
    return broken


def _labels(graph: FieldGraph, target: str) -> set[str]:
    """Return the label of a field, or the labels of all of a table's fields."""
    if table := graph.find_table(target):
        return {graph.label((table, column)) for column in graph.table(table).columns}
    return {graph.label(field)} if (field := graph.find_field(target)) else set()
