"""Classifies each column by its inputs, and finds the reviews that restricted columns call for.

A classification flows along every edge into a column, whatever the subtype and through any hash or count. It
does not flow along edges into a table's rows, or one join on a customer's key would restrict every column after it.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from orchestration.core.storage import digest
from orchestration.lineage.edges import IDENTITY, ROWS, Field
from orchestration.lineage.field_graph import FieldGraph
from orchestration.lineage.settings import Review, TableSettings
from orchestration.lineage.tables import TableLineage
from orchestration.lineage.traversal import FieldSearch

PUBLIC, INTERNAL, RESTRICTED = LEVELS = ("public", "internal", "restricted")


@dataclass
class NeededReview:
    """A review that is needed, and the one that was given."""

    kind: str
    subject: str
    model: str
    covers: str
    """A hash of what the reviewer must have seen. A review of anything else does not count."""
    rule_version: str
    restricted: list[str]
    """The restricted fields at stake."""
    owner: str | None = None
    outputs: list[str] = field(default_factory=list)
    review: dict[str, Any] | None = None
    outdated: bool = False
    """There is a review, of another version."""

    def find_among(self, reviews: Iterable[Review]) -> None:
        """Find this review among those given. Only its owner's review counts for an unknown output."""
        given = [r for r in reviews if r.kind == self.kind and r.subject.lower() == self.subject.lower()]
        if self.kind == "unknown":
            given = [review for review in given if self.owner and review.by.lower() == self.owner.lower()]
        valid = next((review for review in given if review.covers == self.covers), None)
        shown = {"by", "on", "reason", "clears"}
        self.review = valid.model_dump(mode="json", by_alias=True, include=shown) if valid else None
        self.outdated = bool(given) and valid is None


def strictest(levels: Iterable[str]) -> str:
    return max(levels, key=LEVELS.index, default=PUBLIC)


def level_of(graph: FieldGraph, field: Field) -> str:
    return graph.table(field[0]).classes.get(field[1], PUBLIC)


def classify(
    graph: FieldGraph,
    settings: Mapping[str, TableSettings],
    reviews: list[Review],
    previous: FieldGraph | None,
) -> list[NeededReview]:
    """Set the `classes` of every table. Returns the reviews that unknown outputs need."""
    required = []
    for table in graph:
        own = settings.get(table.name, TableSettings())
        declared = {name.lower(): level for name, level in own.columns.items()}
        classes: dict[str, str] = {
            name: declared.get(name.lower(), own.classification) for name in table.columns
        }
        table.classes = {}
        if table.traced.unknown:
            if need := _unknown_review(graph, table):
                need.find_among(reviews)
                required.append(need)
            cleared = {name.lower() for name in need.review["clears"]} if need and need.review else set()
            readable = {level for name in table.inputs for level in graph.table(name).classes.values()}
            for name in table.traced.unknown.keys() & classes.keys():
                may_hold = readable - {RESTRICTED} if name.lower() in cleared else readable
                classes[name] = strictest([classes[name], *may_hold])
        table.classes = classes
        while _raise_to_inputs(graph, table, previous):  # more than once only if it reads itself
            pass
        table.classes = {name: level for name, level in classes.items() if level != PUBLIC}
        graph.document["tables"][table.name]["classes"] = table.classes
    return required


def _raise_to_inputs(graph: FieldGraph, table: TableLineage, previous: FieldGraph | None) -> bool:
    """Raise each column's class to its strictest input's. Returns whether another pass could raise more."""
    before = dict(table.classes)
    for name, edge in table.traced.inputs():
        if name in table.classes and edge.column != ROWS:
            level = level_of(graph, edge.source)
            if previous and edge.column not in graph.table(edge.table).columns:
                # The input has gone, but what was made from it has not been rebuilt.
                level = level_of(previous, (table.name, name))
            if level != PUBLIC:
                table.classes[name] = strictest([table.classes[name], level])
    return table.classes != before and table.name in table.inputs


def _unknown_review(graph: FieldGraph, table: TableLineage) -> NeededReview | None:
    """Give the review that a table's unknown outputs need, if a restricted field could reach them."""
    inputs = [graph.table(name) for name in sorted(table.inputs - {table.name})]
    readable = ((each.name, column) for each in inputs for column in (*each.columns, ROWS))
    reached = FieldSearch(graph.backward, readable).via
    restricted = [field for field in reached if level_of(graph, field) == RESTRICTED]
    if not restricted:
        return None
    outputs = sorted(table.traced.unknown)
    covers = digest(table.code, outputs, _definitions(graph, restricted))
    labels = sorted(map(graph.label, restricted))
    return NeededReview("unknown", table.name, table.name, covers, table.rule, labels, table.owner, outputs)


def masking_review(graph: FieldGraph, field: Field, audiences: list[str]) -> NeededReview:
    """Give the review that a released, restricted column needs. It covers its rules, inputs and audiences."""
    table = graph.table(field[0])

    def restricted_inputs(output: Field) -> list[tuple[Field, str]]:
        return [step for step in graph.backward(output) if level_of(graph, step[0]) == RESTRICTED]

    restricted = FieldSearch(restricted_inputs, [field]).via
    covers = digest(table.rule, sorted(table.earlier), _definitions(graph, restricted), sorted(audiences))
    origins = sorted(graph.label(f) for f in restricted if not restricted_inputs(f)) or [graph.label(field)]
    return NeededReview("masking", graph.label(field), table.name, covers, table.rule, origins, table.owner)


def _definitions(graph: FieldGraph, fields: Iterable[Field]) -> list[Any]:
    """Describe how each field is made. One that is only passed on is unchanged by other edits to its model."""
    described = []
    for name, column in sorted(fields):
        table = graph.table(name)
        edges = table.traced.fields.get(column)
        if table.is_source:
            how: Any = table.columns[column]
        elif edges is not None and all(edge.subtype == IDENTITY for edge in edges):
            how = [edge.source for edge in edges]
        else:
            how = table.code
        described.append([name, column, how])
    return described
