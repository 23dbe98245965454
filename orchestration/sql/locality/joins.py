"""Joins one more table to a from clause."""

from dataclasses import dataclass, replace

from sqlglot import exp

from orchestration.sql.dialect import Dialect
from orchestration.sql.locality import syntax
from orchestration.sql.locality.expressions import Effects, Expressions
from orchestration.sql.locality.inputs import NotLocal
from orchestration.sql.locality.namespaces import Namespace, named
from orchestration.sql.locality.relations import (
    Cases,
    KnownRows,
    NamedValues,
    RowVars,
    as_reads,
    product,
    reading,
    where,
)
from orchestration.sql.locality.terms import (
    EQUAL,
    HOLE,
    ColumnValue,
    Formula,
    Opaque,
    Term,
    coerce,
    null_like,
)
from orchestration.sql.locality.unions import union


@dataclass(frozen=True)
class Side:
    """The rows of a from clause or of one of its tables, and their names."""

    scope: Namespace
    cases: Cases

    @property
    def values(self) -> list[ColumnValue]:
        groups = [self.scope.star, *(columns for _, columns in self.scope.tables)]
        return [value for columns in groups for _, value in columns]

    def with_values(self, values: list[ColumnValue]) -> Namespace:
        """Return the same names for other values, which are in the order of `values`."""
        rest = iter(values)
        star = tuple((name, next(rest)) for name, _ in self.scope.star)
        tables = tuple(
            (alias, tuple((name, next(rest)) for name, _ in columns)) for alias, columns in self.scope.tables
        )
        return replace(self.scope, star=star, tables=tables)


def join(left: Side, right: Side, node: exp.Join, expressions: Expressions, variables: RowVars) -> Side:
    syntax.allow_only(node, "this", "on", "using", "side", "kind", "method")
    kind = node.kind.lower() if node.kind in ("SEMI", "ANTI") else node.side.lower() or "inner"
    is_plain = node.kind in ("", "INNER", "CROSS", "OUTER") or (kind in ("semi", "anti") and not node.side)
    if node.method not in ("", "NATURAL") or not is_plain:
        raise syntax.unsupported(f"{(node.method or node.side + ' ' + node.kind).strip().lower()} join")
    construct = (
        f"its {'' if kind == 'inner' else kind + ' '}join to {right.scope.tables[0][0] or 'a subquery'}"
    )
    shared = [name.name.lower() for name in node.args.get("using") or ()]
    if node.method:
        shared = [name for name, _ in left.scope.star if name and named(right.scope.star, name)]
    facts, effects = _equalities(left.scope, right.scope, shared), Effects()
    if on := node.args.get("on"):
        both = _merge(left.scope, right.scope, {}, expressions.dialect)
        expressions.inspect(on, both, effects)
        facts += expressions.facts(on, both)
    if effects.windows or effects.aggregates or (effects.reads and kind != "inner"):
        raise syntax.unsupported(f"a subquery or a window in the condition of {construct}")

    matched = reading(where(product(left.cases, right.cases, construct), facts), effects.reads)
    scopes, cases = (left.scope, right.scope), matched
    if kind != "inner":
        from_left = reading(left.cases, as_reads(right.cases, facts, construct))
        from_right = reading(right.cases, as_reads(left.cases, facts, construct))
        optional = Opaque(f"the optional side of {construct}")
        if kind in ("semi", "anti"):
            return Side(left.scope, from_left)
        if kind == "left":
            scopes, cases = (left.scope, right.with_values([optional] * len(right.values))), from_left
        elif kind == "right":
            scopes, cases = (left.with_values([optional] * len(left.values)), right.scope), from_right
        else:
            scopes, cases = _full(left, right, (matched, from_left, from_right), variables)
    keyed = scopes if kind == "full" else (left.scope, right.scope)
    merged = {
        name: _shared(_only(keyed[0].star, name), _only(keyed[1].star, name), kind, expressions.dialect)
        for name in shared
    }
    return Side(_merge(*scopes, merged, expressions.dialect), cases)


def _full(
    left: Side, right: Side, parts: tuple[Cases, Cases, Cases], variables: RowVars
) -> tuple[tuple[Namespace, Namespace], Cases]:
    """Treat a full join as the union of its matched rows and of each side's rows padded with NULL."""

    def nulls(side: Side) -> list[ColumnValue]:
        return [value if isinstance(value, Opaque) else null_like(value) for value in side.values]

    lists = (left.values + right.values, left.values + nulls(right), nulls(left) + right.values)
    branches = [
        KnownRows(tuple(("", value) for value in values), cases)
        for values, cases in zip(lists, parts, strict=True)
    ]
    stacked = union(branches, variables, same_types=True)
    values, split = [value for _, value in stacked.columns], len(left.values)
    return (left.with_values(values[:split]), right.with_values(values[split:])), stacked.cases


def _equalities(left: Namespace, right: Namespace, shared: list[str]) -> list[Term]:
    pairs = ((_only(left.star, name), _only(right.star, name)) for name in shared)
    return [
        Formula(EQUAL, (a, b)) for a, b in pairs if not isinstance(a, Opaque) and not isinstance(b, Opaque)
    ]


def _merge(left: Namespace, right: Namespace, merged: dict[str, ColumnValue], dialect: Dialect) -> Namespace:
    """Put both sides' names in one scope, with a single column for each name in `using`."""
    rest = [column for column in right.star if column[0] not in merged]
    if not dialect.has_standard_using:
        star = (*((name, merged.get(name, value)) for name, value in left.star), *rest)
        return replace(left, tables=left.tables + right.tables, star=star)
    star = (*merged.items(), *(column for column in left.star if column[0] not in merged), *rest)
    # A shared column belongs to neither table, so `a.*` leaves it out.
    tables = tuple(
        (alias, tuple(column for column in columns if column[0] not in merged))
        for alias, columns in left.tables + right.tables
    )
    return replace(left, tables=tables, star=star)


def _shared(left: ColumnValue, right: ColumnValue, kind: str, dialect: Dialect) -> ColumnValue:
    """Return the value of a column in `using`. It has one side's type, or by the standard a common one."""
    kept, other = (right, left) if kind == "right" else (left, right)
    if isinstance(kept, Opaque) or (not dialect.has_standard_using and kind != "full"):
        return kept
    if isinstance(other, Opaque):
        return other
    if kind == "full":
        return Formula(f"COALESCE({HOLE}, {HOLE})", (kept, other))
    return coerce(kept, [other])


def _only(columns: NamedValues, name: str) -> ColumnValue:
    found = named(columns, name)
    if len(found) != 1:
        raise NotLocal(f"it joins using {name}, which is not exactly one column of each side")
    return found[0]
