"""Resolves a name at a place in a query, in the engine's order of precedence."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from orchestration.engines.tracing import Tracing, Untraceable
from orchestration.lineage.extract.catalog import NameParts, SqlCatalog
from orchestration.lineage.extract.flow import CONSTANT, Flow, ResultColumn, ResultSet, combine, struct
from orchestration.lineage.extract.influences import Influence
from orchestration.lineage.extract.parser import Syntax

_KEYWORDS = frozenset(
    {"current_catalog", "current_date", "current_role", "current_schema", "current_time", "current_timestamp"}
    | {"current_user", "localtime", "localtimestamp", "session_user", "user", "rowid"}
)


@dataclass(frozen=True)
class QueryContext:
    """What a query inherits from the queries around it."""

    catalog: SqlCatalog
    trace: Callable[[Syntax, "QueryContext"], ResultSet]
    """Traces a nested query."""
    ctes: dict[str, ResultSet | Untraceable] = field(default_factory=dict)
    outer: "SelectScope | None" = None
    parameters: dict[str, Flow] = field(default_factory=dict)
    """Of the lambdas and macros that enclose this place."""
    macro_depth: int = 0
    influences: Mapping[str, Influence] = field(default_factory=dict)

    @property
    def tracing(self) -> Tracing:
        return self.catalog.tracing

    def with_parameters(self, bound: dict[str, Flow]) -> "QueryContext":
        return replace(self, parameters=self.parameters | bound)


class FromItem:
    """One table of a FROM clause."""

    def __init__(self, alias: str, columns: list[ResultColumn]) -> None:
        self.alias = alias.lower()
        self.columns = columns
        self.by_name = {column.name.lower(): column for column in columns}

    def find(self, name: str) -> ResultColumn | None:
        return self.by_name.get(name) or next((column for column in self.columns if column.many), None)


@dataclass
class FromClause:
    """A FROM clause."""

    bindings: list[FromItem] = field(default_factory=list)
    star: list[tuple[str, ResultColumn]] = field(default_factory=list)
    """What `*` gives, each with its table's alias. A USING column is there once."""
    rows: Flow = field(default_factory=Flow)

    @classmethod
    def of(cls, alias: str, relation: ResultSet) -> "FromClause":
        binding = FromItem(alias, relation.columns)
        return cls([binding], [(binding.alias, column) for column in relation.columns], relation.rows)

    def relation(self) -> ResultSet:
        return ResultSet([column for _, column in self.star], self.rows)

    def influenced(self, influence: Influence) -> "FromClause":
        """Add an input to each column of the tables from the influence's first on."""
        kept, later = self.bindings[: influence.first_source], self.bindings[influence.first_source :]
        spared = {id(column.value) for binding in kept for column in binding.columns}
        changed: dict[int, ResultColumn] = {}

        def on(column: ResultColumn) -> ResultColumn:
            return changed.setdefault(id(column), influence.on(column))

        bindings = [FromItem(binding.alias, list(map(on, binding.columns))) for binding in later]
        for binding, original in zip(bindings, later, strict=True):
            binding.by_name = {name: on(column) for name, column in original.by_name.items()}
        aliases = {binding.alias for binding in later}
        star = [(a, c if id(c.value) in spared and a not in aliases else on(c)) for a, c in self.star]
        return FromClause(kept + bindings, star, self.rows)


class SelectScope:
    """One SELECT, while its expressions are traced."""

    def __init__(self, source: FromClause, context: QueryContext) -> None:
        self.source = source
        self.context = context
        self.aliases: dict[str, Flow] = {}
        self.outputs: dict[str, Flow] = {}
        """Set in ORDER BY. Where aliases are read only there, an output's name wins outside an aggregate."""
        self.grouped_by: list[Flow] | None = None
        """Set in HAVING, where a column that is no key gives way to an alias of its name."""
        self.aggregates = False
        self.inside_aggregate = 0
        self.ungrouped: list[Flow] = []
        """The columns read outside any aggregate: the keys of GROUP BY ALL."""
        self.unnested: list[Flow] = []
        """The lists that multiply the rows."""
        self.each_column: Flow | None = None
        """What COLUMNS(...) stands for, while an expression is repeated for each of its columns."""
        self._columns: dict[str, list[ResultColumn]] = {}
        for _, column in source.star:
            self._columns.setdefault(column.name.lower(), []).append(column)

    def nested(self) -> QueryContext:
        """Give the context of a subquery at this place."""
        return replace(self.context, outer=self)

    def binding(self, path: NameParts) -> list[FromItem]:
        return [binding for binding in self.source.bindings if binding.alias == path[-1].lower()]

    def read(self, value: Flow) -> Flow:
        if not self.inside_aggregate:
            self.ungrouped.append(value)
        return value

    def resolve(self, path: Sequence[str]) -> Flow:
        found = self.find(path)
        if found is None:
            raise Untraceable(f"The SQL reads {'.'.join(path)}, which is not a known column.")
        return found

    def find(self, path: Sequence[str]) -> Flow | None:
        names = tuple(name.lower() for name in path)
        if names[0] in self.context.parameters:
            return _descend(self.context.parameters[names[0]], names[1:])
        found = self._find(names)
        return CONSTANT if found is None and len(names) == 1 and names[0] in _KEYWORDS else found

    def _find(self, names: NameParts) -> Flow | None:
        if not self.context.tracing.reads_aliases_anywhere:
            return self._find_without_aliases(names)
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

    def _find_without_aliases(self, names: NameParts) -> Flow | None:
        """Resolve a name as standard SQL does: with no whole rows, and with aliases only in ORDER BY."""
        output = None if self.inside_aggregate else self.outputs.get(names[0])
        if output and (len(names) == 1 or output.members):
            return _descend(output, names[1:])
        found = self._qualified(names) or (output and _descend(output, names[1:])) or self._unqualified(names)
        return found or (self.context.outer._find(names) if self.context.outer else None)

    def _gives_way(self, names: NameParts, column: Flow) -> bool:
        if self.grouped_by is None or self.inside_aggregate or len(names) > 1:
            return False
        return not any(column is key for key in self.grouped_by)

    def _qualified(self, names: NameParts) -> Flow | None:
        for length in range(min(3, len(names) - 1), 0, -1):
            if length > 1 and (names[0] in self._columns or self.binding(names[:1])):
                continue  # a struct's field that happens to be named like a table
            columns = [binding.find(names[length]) for binding in self.binding(names[:length])]
            values = [_descend(column.value, names[length + 1 :]) for column in columns if column]
            if values:
                return values[0] if len(values) == 1 else combine(values)
        return None

    def _unqualified(self, names: NameParts) -> Flow | None:
        columns = self._columns.get(names[0]) or [
            binding.by_name[names[0]] for binding in self.source.bindings if names[0] in binding.by_name
        ]
        if len(columns) > 1:
            raise Untraceable(f"The column name {names[0]} is ambiguous.")
        return _descend(columns[0].value, names[1:]) if columns else None

    def _whole_row(self, names: NameParts) -> Flow | None:
        bindings = self.binding(names) if len(names) <= 3 else []
        if not bindings:
            return None
        row = struct({column.name: column.value for column in bindings[0].columns})
        return row if len(bindings) == 1 else combine(c.value for b in bindings for c in b.columns)


def _descend(value: Flow, members: NameParts) -> Flow:
    for name in members:
        value = value.member(name)
    return value
