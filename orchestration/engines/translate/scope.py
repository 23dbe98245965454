"""What the names in one SELECT stand for."""

from collections.abc import Callable
from dataclasses import dataclass, field

from sqlglot import exp

from orchestration.engines.translate.values import SqlValue
from orchestration.engines.translation import Unsupported
from orchestration.sql.trees import Expr, Schema, render


@dataclass(frozen=True)
class TypedTable:
    """A table or a query in the translated SQL, with DuckDB's types for its columns."""

    sql: str
    columns: Schema
    """By name in lower case."""


@dataclass
class TypedFromItem:
    """An item of FROM."""

    sql: str
    name: str
    """What the query calls it."""
    alias: str
    """What the translated SQL calls it."""
    columns: dict[str, SqlValue]
    derived: dict[str, str] | None = None
    """Values to compute once for each of its rows, with their names. None where that can't be done."""

    def derive(self, value: SqlValue) -> SqlValue:
        if self.derived is None:
            return value
        name = self.derived.setdefault(value.sql, f"_weir_read_{len(self.derived) + 1}")
        return SqlValue(f"{self.alias}.{name}", value.type)


@dataclass
class TypedScope:
    subquery: Callable[[Expr, "TypedScope"], TypedTable]
    outer: "TypedScope | None" = None
    sources: list[TypedFromItem] = field(default_factory=list)
    merged: dict[str, SqlValue] = field(default_factory=dict)
    """The columns of USING."""
    variables: dict[str, SqlValue] = field(default_factory=dict)
    """The parameters of the lambdas around the expression."""
    aliases: dict[str, Expr] = field(default_factory=dict)
    """The SELECT's own columns, which DuckDB lets its other parts read."""
    aliases_compete: bool = False
    """In HAVING and QUALIFY, which of an alias and a column of one name is meant depends on the rest."""
    ranks: dict[str, str] | None = None
    """Window functions that must be computed before the SELECT's own, with their names."""

    def source_of(self, value: SqlValue) -> TypedFromItem | None:
        return next((source for source in self.sources if value in source.columns.values()), None)

    def own(self, name: str, table: str = "") -> SqlValue | None:
        if not table and (found := self.variables.get(name) or self.merged.get(name)):
            return found
        matches = (s.columns[name] for s in self.sources if name in s.columns and table in ("", s.name))
        return next(matches, None)

    def inherited(self, name: str, table: str) -> SqlValue | None:
        return (self.outer.own(name, table) or self.outer.inherited(name, table)) if self.outer else None


def require_only(node: Expr, *known: str) -> None:
    """Refuse any other part that the node has, which would otherwise be left out."""
    for key, part in node.args.items():
        if key not in known and part not in (None, False, []):
            shown = part[0] if isinstance(part, list) else part
            is_clause = isinstance(shown, Expr) and not isinstance(shown, exp.Identifier)
            raise refusal(shown if is_clause else node, key.strip("_").replace("_", " "))


def refusal(node: Expr, word: str | None = None) -> Unsupported:
    text = render(node, pretty=False).strip()
    shown = text if len(text) <= 60 else f"{text[:57]}..."
    fix = "Use the `pivot` or `unpivot` pattern." if isinstance(node, exp.Pivot) else None
    return Unsupported(f"`{shown}`" + (f" ({word.upper()})" if word else ""), fix, word)
