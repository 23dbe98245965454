"""What flows where: the values and relations that stand in for data while a query is traced."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from orchestration.lineage.edges import DIRECT, IDENTITY, ROWS, TRANSFORMATION, Edge

Node = dict[str, Any]
"""A node of the tree that `json_serialize_sql` gives."""

_STRENGTH = {subtype: rank for rank, subtype in enumerate(DIRECT)}


class Opaque(Exception):
    """Something outside what is understood. The message is the reason that users see."""


@dataclass(slots=True)
class Value:
    """The inputs of an expression. Never changed once made."""

    edges: frozenset[Edge] = frozenset()
    unknown: str | None = None
    members: dict[str, "Value"] | None = None
    """A struct's fields, where they are known."""
    element: "Value | None" = None
    """A list's element, where it is known."""

    def through(self, step: str, *, masking: bool = False) -> "Value":
        """This value after one more step. Feeding a filter makes a filter of whatever came before."""
        strength = _STRENGTH.get(step)
        edges = []
        for edge in self.edges:
            table, column, subtype, masked = edge
            if subtype == ROWS:
                edges.append(edge)
            elif strength is None:
                edges.append(Edge(table, column, step))
            elif subtype in _STRENGTH:
                edges.append(
                    Edge(table, column, DIRECT[max(strength, _STRENGTH[subtype])], masked or masking)
                )
            else:
                edges.append(edge)
        return Value(frozenset(edges), self.unknown)

    def throughout(self, step: str) -> "Value":
        """As `through`, for a step that keeps the shape."""
        changed = self.through(step)
        changed.members = self.members and {key: v.throughout(step) for key, v in self.members.items()}
        changed.element = self.element and self.element.throughout(step)
        return changed

    def member(self, name: str) -> "Value":
        for key, value in (self.members or {}).items():
            if key.lower() == name.lower():
                return value
        return self.through(TRANSFORMATION)

    def item(self) -> "Value":
        return self.element or self.through(TRANSFORMATION)


CONSTANT = Value()
NULL: Node = {"class": "CONSTANT", "type": "VALUE_CONSTANT", "literal": {"kind": "NULL_LITERAL"}}


def combine(values: Iterable[Value], step: str = IDENTITY) -> Value:
    """A value worked out from all of these."""
    edges: set[Edge] = set()
    unknown = None
    for value in values:
        edges.update(value.edges)
        unknown = unknown or value.unknown
    combined = Value(frozenset(edges), unknown)
    return combined if step == IDENTITY else combined.through(step)


def either(values: list[Value]) -> Value:
    """A value that is one of these. It keeps the shape that they share."""
    merged = combine(values)
    values = [value for value in values if value is not CONSTANT] or values  # NULL fits any shape
    shapes = [value.members for value in values if value.members]
    if len(shapes) == len(values) and all(list(shape) == list(shapes[0]) for shape in shapes):
        merged.members = {key: either([shape[key] for shape in shapes]) for key in shapes[0]}
    elif all(value.element for value in values):
        merged.element = either([value.item() for value in values])
    return merged


def depending(value: Value, on: Value) -> Value:
    """The same value, with further inputs that decide which one is taken."""
    return replace(
        combine((value, on)),
        members=value.members and {key: depending(member, on) for key, member in value.members.items()},
        element=value.element and depending(value.element, on),
    )


def struct(members: dict[str, Value]) -> Value:
    return replace(combine(members.values(), TRANSFORMATION), members=members)


@dataclass(slots=True)
class Column:
    name: str
    value: Value
    guessed: bool = False
    """DuckDB makes up this name, and may not make up the same one."""
    many: bool = False
    """Stands for any number of columns that are named by the data, as after a PIVOT with no IN list."""


@dataclass(slots=True)
class Relation:
    columns: list[Column]
    rows: Value = field(default_factory=Value)

    def fixed(self, construct: str) -> list[Column]:
        """The columns, for a construct that needs to know them all."""
        if any(column.many for column in self.columns):
            raise Opaque(f"{construct} is applied to a PIVOT whose columns are named by the data.")
        return self.columns

    def renamed(self, aliases: list[str], *, numbered: bool = True) -> "Relation":
        """As a FROM clause sees it: under its column aliases, and with repeated names numbered."""
        columns = list(self.fixed("A column alias list") if aliases else self.columns)
        for position, alias in enumerate(aliases[: len(columns)]):
            columns[position] = Column(alias, columns[position].value)
        if not numbered:
            return Relation(columns, self.rows)
        names = distinct_names([column.name for column in columns])
        return Relation(
            [c if c.name == name else replace(c, name=name) for c, name in zip(columns, names, strict=True)],
            self.rows,
        )


def distinct_names(names: list[str]) -> list[str]:
    """`id, id` as `id, id_1`, which is what DuckDB calls them in a table or a subquery."""
    taken: set[str] = set()
    distinct = []
    for name in names:
        candidate, number = name, 0
        while candidate.lower() in taken:
            number += 1
            candidate = f"{name}_{number}"
        taken.add(candidate.lower())
        distinct.append(candidate)
    return distinct


def understood(node: Node, keys: frozenset[str]) -> None:
    """Refuse a node with any part that the caller does not handle."""
    if not keys.issuperset(node):
        parts = ", ".join(sorted(node.keys() - keys))
        raise Opaque(f"The SQL has a construct that is not understood ({node.get('type')} with {parts}).")


def parts(names: str) -> frozenset[str]:
    """The keys that a kind of node may have: these, and the ones that any node may."""
    return frozenset(f"{names} class type alias query_location query_location_length".split())
