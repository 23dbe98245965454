"""What a name means at a place in a query, in DuckDB's order of precedence."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from orchestration.lineage.extract.catalog import Catalog, Path
from orchestration.lineage.extract.flow import (
    CONSTANT,
    Column,
    Node,
    Opaque,
    Relation,
    Value,
    combine,
    struct,
)

_KEYWORDS = frozenset(
    {"current_catalog", "current_date", "current_role", "current_schema", "current_time", "current_timestamp"}
    | {"current_user", "localtime", "localtimestamp", "session_user", "user", "rowid"}
)


@dataclass(frozen=True)
class Context:
    """What a query inherits from the queries around it."""

    catalog: Catalog
    trace: Callable[[Node, "Context"], Relation]
    """Traces a nested query."""
    ctes: dict[str, Relation | Opaque] = field(default_factory=dict)
    outer: "Scope | None" = None
    parameters: dict[str, Value] = field(default_factory=dict)
    """Of the lambdas and macros that enclose this place."""
    macro_depth: int = 0

    @property
    def on_trino(self) -> bool:
        return self.catalog.dialect == "trino"


class Binding:
    """One table of a FROM clause."""

    def __init__(self, alias: str, columns: list[Column]) -> None:
        self.alias = alias.lower()
        self.columns = columns
        self.by_name = {column.name.lower(): column for column in columns}

    def find(self, name: str) -> Column | None:
        return self.by_name.get(name) or next((column for column in self.columns if column.many), None)


@dataclass
class Source:
    """A FROM clause."""

    bindings: list[Binding] = field(default_factory=list)
    star: list[tuple[str, Column]] = field(default_factory=list)
    """What `*` gives, each with its table's alias. A USING column is there once."""
    rows: Value = field(default_factory=Value)

    @classmethod
    def of(cls, alias: str, relation: Relation) -> "Source":
        binding = Binding(alias, relation.columns)
        return cls([binding], [(binding.alias, column) for column in relation.columns], relation.rows)

    def relation(self) -> Relation:
        return Relation([column for _, column in self.star], self.rows)


class Scope:
    """One SELECT, while its expressions are traced."""

    def __init__(self, source: Source, context: Context) -> None:
        self.source = source
        self.context = context
        self.aliases: dict[str, Value] = {}
        self.outputs: dict[str, Value] = {}
        """Set in Trino's ORDER BY, where outside an aggregate an output's name wins even within an expression."""
        self.grouped_by: list[Value] | None = None
        """Set in HAVING, where a column that is no key gives way to an alias of its name."""
        self.aggregates = False
        self.inside_aggregate = 0
        self.ungrouped: list[Value] = []
        """The columns read outside any aggregate: the keys of GROUP BY ALL."""
        self.unnested: list[Value] = []
        """The lists that multiply the rows."""
        self.each_column: Value | None = None
        """What COLUMNS(...) stands for, while an expression is repeated for each of its columns."""
        self._columns: dict[str, list[Column]] = {}
        for _, column in source.star:
            self._columns.setdefault(column.name.lower(), []).append(column)

    def nested(self) -> Context:
        """The context of a subquery at this place."""
        return replace(self.context, outer=self)

    def binding(self, path: Path) -> list[Binding]:
        return [binding for binding in self.source.bindings if binding.alias == path[-1].lower()]

    def read(self, value: Value) -> Value:
        if not self.inside_aggregate:
            self.ungrouped.append(value)
        return value

    def resolve(self, path: Sequence[str]) -> Value:
        found = self.find(path)
        if found is None:
            raise Opaque(f"The SQL reads {'.'.join(path)}, which is not a known column.")
        return found

    def find(self, path: Sequence[str]) -> Value | None:
        names = tuple(name.lower() for name in path)
        if names[0] in self.context.parameters:
            return _descend(self.context.parameters[names[0]], names[1:])
        found = self._find(names)
        return CONSTANT if found is None and len(names) == 1 and names[0] in _KEYWORDS else found

    def _find(self, names: Path) -> Value | None:
        if self.context.on_trino:
            return self._find_as_trino(names)
        column = self._qualified(names) or self._unqualified(names) or self._whole_row(names)
        if names[0] == "alias" and len(names) > 1 and column is None:
            names = names[1:]
        alias = self.aliases.get(names[0])
        if column is not None and (alias is None or not self._gives_way(names, column)):
            return self.read(column)
        outer = self.context.outer._find(names) if self.context.outer else None
        # Between an alias and an outer column, DuckDB's choice depends on the clause: both are taken.
        found = [value for value in (alias and _descend(alias, names[1:]), outer) if value is not None]
        if column is None and len(names) == 1:
            found += [self.read(c.value) for _, c in self.source.star if c.many]
        if len(found) > 1:
            return combine(found)
        return found[0] if found else None

    def _find_as_trino(self, names: Path) -> Value | None:
        """It has no whole rows, and no aliases but in ORDER BY."""
        output = None if self.inside_aggregate else self.outputs.get(names[0])
        if output and (len(names) == 1 or output.members):
            return _descend(output, names[1:])
        found = self._qualified(names) or (output and _descend(output, names[1:])) or self._unqualified(names)
        return found or (self.context.outer._find(names) if self.context.outer else None)

    def _gives_way(self, names: Path, column: Value) -> bool:
        if self.grouped_by is None or self.inside_aggregate or len(names) > 1:
            return False
        return not any(column is key for key in self.grouped_by)

    def _qualified(self, names: Path) -> Value | None:
        for length in range(min(3, len(names) - 1), 0, -1):
            if length > 1 and (names[0] in self._columns or self.binding(names[:1])):
                continue  # a struct's field that happens to be named like a table
            columns = [binding.find(names[length]) for binding in self.binding(names[:length])]
            values = [_descend(column.value, names[length + 1 :]) for column in columns if column]
            if values:
                return values[0] if len(values) == 1 else combine(values)
        return None

    def _unqualified(self, names: Path) -> Value | None:
        columns = self._columns.get(names[0]) or [
            binding.by_name[names[0]] for binding in self.source.bindings if names[0] in binding.by_name
        ]
        if len(columns) > 1:
            raise Opaque(f"The column name {names[0]} is ambiguous.")
        return _descend(columns[0].value, names[1:]) if columns else None

    def _whole_row(self, names: Path) -> Value | None:
        bindings = self.binding(names) if len(names) <= 3 else []
        if not bindings:
            return None
        row = struct({column.name: column.value for column in bindings[0].columns})
        return row if len(bindings) == 1 else combine(c.value for b in bindings for c in b.columns)


def _descend(value: Value, members: Path) -> Value:
    for name in members:
        value = value.member(name)
    return value
