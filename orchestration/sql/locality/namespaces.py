"""Resolves column names. A name that the engine could read in two ways has an opaque value."""

from dataclasses import dataclass, field, replace

from sqlglot import exp

from orchestration.sql.locality.inputs import NotLocal
from orchestration.sql.locality.relations import NamedValues
from orchestration.sql.locality.terms import ColumnValue, Opaque


@dataclass(frozen=True)
class Namespace:
    """The names that an expression can see."""

    tables: tuple[tuple[str, NamedValues], ...] = ()
    """Each table of the from clause, by its alias."""
    star: NamedValues = ()
    """The columns that need no qualifier, in the order of `select *`."""
    outer: "Namespace | None" = None
    """The scope of the query that this one is a subquery of."""
    aliases: dict[str, ColumnValue] = field(default_factory=dict)
    """The select list's aliases."""
    aliases_compete: bool = False
    """Whether this clause may prefer an alias to a column of the same name."""

    def with_aliases(self, aliases: dict[str, ColumnValue], *, compete: bool) -> "Namespace":
        return replace(self, aliases=aliases, aliases_compete=compete)

    def table(self, alias: str) -> NamedValues | None:
        found = [columns for name, columns in self.tables if name == alias]
        if len(found) > 1:
            raise NotLocal(f"it has two tables named {alias}")
        return found[0] if found else None

    def value(self, column: exp.Column) -> ColumnValue:
        parts = [part.name.lower() for part in column.parts]
        scope: Namespace | None = self
        while scope is not None:
            if (found := scope.own_value(parts)) is not None:
                # The engines rank this query's aliases and an outer query's columns differently.
                is_alias = len(parts) == 1 and not named(scope.star, parts[0])
                if is_alias and (scope is not self or (self.outer and self.outer.sees(parts[0]))):
                    return _ambiguous(parts[0])
                return found
            scope = scope.outer
        raise NotLocal(f"it names {'.'.join(parts)}, which could not be traced to a column")

    def sees(self, name: str) -> bool:
        return self.own_value([name]) is not None or (self.outer is not None and self.outer.sees(name))

    def own_value(self, parts: list[str]) -> ColumnValue | None:
        """Look a dotted name up in this query alone."""
        first = parts[0]
        if len(parts) > 1:
            if found := named(self.table(first) or (), parts[1]):
                return found[0] if len(parts) == 2 else Opaque(f"the field {'.'.join(parts)}")
            return Opaque(f"the field {'.'.join(parts)}") if self.own_value([first]) is not None else None
        found = named(self.star, first)
        if first in self.aliases and (self.aliases_compete or not found):
            found.append(self.aliases[first])
        if not found:
            return None if self.table(first) is None else Opaque(f"the whole row {first}")
        return found[0] if len(set(found)) == 1 else _ambiguous(first)


def named(columns: NamedValues, name: str) -> list[ColumnValue]:
    return [value for found, value in columns if found == name]


def with_unique_names(columns: NamedValues, aliases: list[str]) -> NamedValues:
    """Name a subquery's columns as its readers see them. DuckDB calls a second `day` `day_1`."""
    names = [alias.lower() for alias in aliases] + [name for name, _ in columns[len(aliases) :]]
    unique: list[str] = []
    for name in names:
        renamed = f"{name}_1" if name and name in unique else name
        if renamed != name and (renamed in names or renamed in unique):
            raise NotLocal(f"it has several columns named {name}")
        unique.append(renamed)
    if len(unique) > len(columns):
        raise NotLocal("it names more columns of a table than the table has")
    return tuple(zip(unique, (value for _, value in columns), strict=True))


def _ambiguous(name: str) -> Opaque:
    return Opaque(f"the name {name}, which has two meanings")
