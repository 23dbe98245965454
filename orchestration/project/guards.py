"""Refusals of a graph that would build in the wrong order."""

from collections.abc import Mapping

from orchestration.core import graph
from orchestration.core.project import Node, Profile
from orchestration.errors import WeirError
from orchestration.sql.statements import TableRead


def in_build_order(nodes: Mapping[str, Node]) -> dict[str, Node]:
    """The nodes, parents first. A cycle is refused."""
    parents = {name: node.parents for name, node in nodes.items()}
    ordered, cycle = graph.order(parents)
    if not cycle:
        return {name: nodes[name] for name in ordered}
    stuck = sorted(set(nodes) - set(ordered))
    upstream = graph.reach(parents, stuck)
    before = [name for name in ordered if name in upstream and not nodes[name].is_source]
    raise WeirError(
        f"The models form a cycle: {' -> '.join(cycle)}.\n"
        f"  {len(before)} ordered before it: {', '.join(before) or 'none'}\n"
        f"  {len(stuck)} cannot be ordered: {', '.join(stuck)}",
        place=", ".join(nodes[name].path for name in cycle[:-1]),
        fix="Remove one ref() on that path.",
    )


def _place_of(node: Node) -> str:
    return node.relation.lower() if node.origin == "stored" else node.location or ""


class TableNames:
    """Finds the node that a table name in SQL means."""

    def __init__(self, nodes: Mapping[str, Node], profile: Profile) -> None:
        self._nodes = nodes
        self._catalog, self._schema = profile.catalog.lower(), profile.schema.lower()
        self._elsewhere: dict[tuple[str, ...], Node] = {}
        self._by_table: dict[str, dict[str, Node]] = {}
        self._by_place: dict[str, list[Node]] = {}
        for node in nodes.values():
            if place := _place_of(node):
                self._by_place.setdefault(place, []).append(node)
            if node.has_table and node.catalog.lower() not in ("", self._catalog):
                self._elsewhere[node.catalog.lower(), node.schema.lower(), node.identifier.lower()] = node
            elif node.has_table:
                self._by_table.setdefault(node.identifier.lower(), {})[node.schema.lower()] = node

    def schema_of(self, read: TableRead) -> str | None:
        """The schema that it names in the warehouse, or None if it is in another catalog."""
        if read.catalog:
            return read.schema if read.catalog.lower() == self._catalog else None
        known = self._by_table.get(read.name.lower(), {})
        if read.schema and (read.schema.lower() in known or read.schema.lower() != self._catalog):
            return read.schema
        return self._schema if self._schema in known or not known else next(iter(known))

    def find(self, read: TableRead) -> Node | None:
        schema = self.schema_of(read)
        if schema is None:
            return self._elsewhere.get((read.catalog.lower(), read.schema.lower(), read.name.lower()))
        return self._by_table.get(read.name.lower(), {}).get(schema.lower())

    def declarations(self, node: Node) -> list[Node]:
        """The node, and any other source that declares the same table or the same files."""
        return self._by_place.get(_place_of(node), [node])

    def is_ready_for(self, reader: Node, table: Node) -> bool:
        """Whether the table is sure to be built before the reader, however the reader names it."""
        if table.is_source or table.kind == "seed" or table.name in reader.parents:
            return True
        return table.name in graph.reach(
            {name: node.parents for name, node in self._nodes.items()}, reader.parents
        )

    def refuse_hidden_read(self, reader: Node, read: TableRead) -> None:
        """Refuse a read of another model's table to which the graph has no path."""
        parent = self.find(read)
        if (
            parent is None
            or parent.name in (reader.name, *reader.reads_earlier)
            or self.is_ready_for(reader, parent)
        ):
            return
        children = graph.invert({name: node.parents for name, node in self._nodes.items()})
        affected = sorted(graph.reach(children, [reader.name]))
        raise WeirError(
            f"{reader.name} reads {parent.name} by name, so the edge {parent.name} -> {reader.name} is missing "
            f"and it could be built from old rows.\n  affected: {', '.join(affected)}",
            place=reader.path,
            fix=f"Write {{{{ ref({parent.name!r}) }}}} in place of the table's name.",
        )
