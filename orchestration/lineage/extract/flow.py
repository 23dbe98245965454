"""The flows, columns and result sets that stand in for data while a query is traced."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from orchestration.engines.tracing import Untraceable
from orchestration.lineage.edges import DIRECT, IDENTITY, ROWS, TRANSFORMATION, Edge

_STRENGTH = {subtype: rank for rank, subtype in enumerate(DIRECT)}


@dataclass(slots=True)
class Flow:
    """The source columns that flow into an expression, and how. It is never changed once made."""

    edges: frozenset[Edge] = frozenset()
    unknown: str | None = None
    members: dict[str, "Flow"] | None = None
    """A struct's fields, where they are known."""
    element: "Flow | None" = None
    """A list's element, where it is known."""
    is_collected: bool = False
    """The list has an element for each row, so no part of the elements decides where each stands."""

    def through(self, step: str, *, masking: bool = False) -> "Flow":
        """Pass the flow through one more step. An indirect step, such as a filter, replaces every subtype."""
        strength = _STRENGTH.get(step)
        edges = []
        for edge in self.edges:
            table, column, subtype, masked = edge
            if strength is None and subtype != ROWS:
                edge = Edge(table, column, step)
            elif strength is not None and subtype in _STRENGTH:
                edge = Edge(table, column, DIRECT[max(strength, _STRENGTH[subtype])], masked or masking)
            edges.append(edge)
        return Flow(frozenset(edges), self.unknown)

    def throughout(self, step: str) -> "Flow":
        """Pass the flow through a step that keeps its struct fields and list elements apart."""
        changed = self.through(step)
        changed.members = self.members and {key: v.throughout(step) for key, v in self.members.items()}
        changed.element = self.element and self.element.throughout(step)
        changed.is_collected = self.is_collected
        return changed

    def member(self, name: str) -> "Flow":
        for key, value in (self.members or {}).items():
            if key.lower() == name.lower():
                return value
        return self.through(TRANSFORMATION)

    def item(self) -> "Flow":
        return self.element or self.through(TRANSFORMATION)


CONSTANT = Flow()


def combine(values: Iterable[Flow], step: str = IDENTITY) -> Flow:
    """Give the flow of a value that is computed from all of these."""
    edges: set[Edge] = set()
    unknown = None
    for value in values:
        edges.update(value.edges)
        unknown = unknown or value.unknown
    combined = Flow(frozenset(edges), unknown)
    return combined if step == IDENTITY else combined.through(step)


def either(values: list[Flow]) -> Flow:
    """Give the flow of a value that is one of these. It keeps the shape that they share."""
    merged = combine(values)
    values = [value for value in values if value is not CONSTANT] or values  # NULL fits any shape
    shapes = [value.members for value in values if value.members]
    if len(shapes) == len(values) and all(list(shape) == list(shapes[0]) for shape in shapes):
        merged.members = {key: either([shape[key] for shape in shapes]) for key in shapes[0]}
    elif all(value.element for value in values):
        merged.element = either([value.item() for value in values])
    return merged


def depending(value: Flow, on: Flow) -> Flow:
    """Add inputs that decide which value is taken, to the value and to each of its parts."""
    return replace(
        combine((value, on)),
        members=value.members and {key: depending(member, on) for key, member in value.members.items()},
        element=value.element and depending(value.element, on),
        is_collected=value.is_collected,
    )


def struct(members: dict[str, Flow]) -> Flow:
    return replace(combine(members.values(), TRANSFORMATION), members=members)


@dataclass(slots=True)
class ResultColumn:
    name: str
    value: Flow
    guessed: bool = False
    """DuckDB makes up this name, and may not make up the same one."""
    many: bool = False
    """Stands for any number of columns that are named by the data, as after a PIVOT with no IN list."""


@dataclass(slots=True)
class ResultSet:
    columns: list[ResultColumn]
    rows: Flow = field(default_factory=Flow)

    def fixed(self, construct: str) -> list[ResultColumn]:
        """Give the columns to a construct that must know them all, and refuse if the data names some."""
        if any(column.many for column in self.columns):
            raise Untraceable(f"{construct} is applied to a PIVOT whose columns are named by the data.")
        return self.columns

    def renamed(self, aliases: list[str], *, numbered: bool = True) -> "ResultSet":
        """Apply a FROM clause's column aliases, and number the names that repeat."""
        columns = list(self.fixed("A column alias list") if aliases else self.columns)
        for position, alias in enumerate(aliases[: len(columns)]):
            columns[position] = ResultColumn(alias, columns[position].value)
        if numbered:
            names = zip(columns, distinct_names([column.name for column in columns]), strict=True)
            columns = [c if c.name == name else replace(c, name=name) for c, name in names]
        return ResultSet(columns, self.rows)


def distinct_names(names: list[str]) -> list[str]:
    """Number repeated names as DuckDB does in a table or a subquery: `id, id` becomes `id, id_1`."""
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
