"""Follows one select from its where clause on."""

from dataclasses import dataclass

from sqlglot import exp

from orchestration.sql.locality import syntax
from orchestration.sql.locality.expressions import Effects, Expressions
from orchestration.sql.locality.inputs import NotLocal
from orchestration.sql.locality.joins import Side
from orchestration.sql.locality.namespaces import Namespace, named
from orchestration.sql.locality.relations import (
    Cases,
    KnownRows,
    NamedValues,
    RowVars,
    collapse,
    reading,
    where,
)
from orchestration.sql.locality.terms import ColumnValue, Formula, Opaque, rows
from orchestration.sql.locality.windows import Peers


@dataclass(frozen=True)
class SelectWalk:
    node: exp.Select
    expressions: Expressions
    variables: RowVars
    after: int
    """The count of variables before the from clause was followed."""

    def relation(self, source: Side) -> KnownRows:
        node, effects = self.node, Effects()
        columns, aliases = self._columns(source.scope, effects)
        cases = self._filter(source, aliases)
        late = source.scope.with_aliases(aliases, compete=True)
        for clause in self._late_expressions():
            self.expressions.inspect(clause, late, effects)

        # A window reads what its peers' subqueries read, but not what their other windows do.
        cases = reading(cases, effects.reads)
        peers, definitions = self._peers(cases), node.args.get("windows") or []
        for window, scope in effects.windows:
            # A named window is written outside the select list, so its names may mean aliases.
            cases = reading(cases, peers.in_window(window, late if window.alias else scope, definitions))
        if keys := self._distinct_on():
            values = [
                columns[int(k.name) - 1][1] if k.is_int else self.expressions.value(k, late) for k in keys
            ]
            construct = f"its distinct on ({', '.join(map(self.expressions.quote, keys))})"
            cases = reading(cases, self._peers(cases).sharing(values, construct))
        return self._aggregate(KnownRows(columns, cases), effects)

    def _peers(self, cases: Cases) -> Peers:
        return Peers(cases, self.expressions, self.variables, self.after)

    def _filter(self, source: Side, aliases: dict[str, ColumnValue]) -> Cases:
        if not (clause := self.node.args.get("where")):
            return source.cases
        scope, effects = source.scope.with_aliases(aliases, compete=False), Effects()
        self.expressions.inspect(clause.this, scope, effects)
        if effects.windows or effects.aggregates:
            raise syntax.unsupported("a window or an aggregate in a where clause")
        return reading(where(source.cases, self.expressions.facts(clause.this, scope)), effects.reads)

    def _columns(self, scope: Namespace, effects: Effects) -> tuple[NamedValues, dict[str, ColumnValue]]:
        """Return the output columns and the aliases. In DuckDB an item can use the aliases before it."""
        items = self.node.expressions
        aliases: dict[str, ColumnValue] = {}
        written = [item.alias.lower() for item in items if isinstance(item, exp.Alias)]
        for item in (item for item in items if isinstance(item, exp.Alias)):
            name, inner = item.alias.lower(), syntax.unwrap(item.this)
            found = None
            if isinstance(inner, exp.Column) and not inner.is_star and written.count(name) == 1:
                found = scope.own_value([part.name.lower() for part in inner.parts])
            aliases[name] = found or Opaque(f"the name {name}, which has two meanings")
        columns: list[tuple[str, ColumnValue]] = []
        for item in items:
            own = item.alias.lower() if isinstance(item, exp.Alias) else ""
            others = {name: value for name, value in aliases.items() if name != own}
            seen = scope.with_aliases(others, compete=bool(self.node.args.get("group")))
            if isinstance(item, exp.Star) or (isinstance(item, exp.Column) and item.is_star):
                columns += self._star(item, seen, effects)
                continue
            columns.append((own or _implicit_name(item), self._output(item.unalias(), seen, effects)))
            if written.count(own) == 1:
                aliases[own] = columns[-1][1]
        return tuple(columns), aliases

    def _output(self, node: exp.Expr, scope: Namespace, effects: Effects) -> ColumnValue:
        self.expressions.inspect(node, scope, effects)
        node = syntax.unwrap(node)
        # A bare NULL or string takes its type from where it is used, until it is made a column.
        if isinstance(node, exp.Null):
            return Opaque("null")
        if node.is_string:
            text = syntax.write(node, self.expressions.dialect)
            return Formula(f"CAST({text} AS VARCHAR)", written=text)
        return self.expressions.value(node, scope)

    def _star(self, item: exp.Expr, scope: Namespace, effects: Effects) -> list[tuple[str, ColumnValue]]:
        star, columns = item, scope.star
        if isinstance(item, exp.Column):
            syntax.allow_only(item, "this", "table")
            if (found := scope.table(item.table.lower())) is None:
                raise NotLocal(f"it names {item.table}.*, which could not be traced to a table")
            star, columns = item.this, found
            # DuckDB gives a column that a join shares the value of both sides here.
            if any(join.args.get("using") or join.method for join in self.node.args.get("joins") or ()):
                columns = tuple((name, _if_unshared(name, value, scope)) for name, value in columns)
        syntax.allow_only(star, "except_", "replace")
        excluded = star.args.get("except_") or []
        replaced = {
            new.alias.lower(): self._output(new.unalias(), scope, effects)
            for new in star.args.get("replace") or ()
        }
        is_qualified = any(not isinstance(column, exp.Column) or column.table for column in excluded)
        if is_qualified or any(len(named(columns, name)) != 1 for name in replaced):
            raise syntax.unsupported(self.expressions.quote(item))
        names = {column.name.lower() for column in excluded}
        return [(name, replaced.get(name, value)) for name, value in columns if name not in names]

    def _distinct_on(self) -> list[exp.Expr]:
        distinct = self.node.args.get("distinct")
        keys = distinct.args.get("on") if distinct else None
        return [] if keys is None else keys.expressions if isinstance(keys, exp.Tuple) else [keys]

    def _late_expressions(self) -> list[exp.Expr]:
        """List the expressions of the clauses that may prefer an alias to a column."""
        args, found = self.node.args, list(self._distinct_on())
        if group := args.get("group"):
            sets = (exp.Rollup, exp.Cube, exp.GroupingSets, exp.Tuple)
            if any(isinstance(syntax.unwrap(key), sets) for key in group.expressions):
                raise syntax.unsupported("rollup, cube or grouping sets")
            syntax.allow_only(group, "expressions", "all")
            found += group.expressions
        found += [args[clause].this for clause in ("having", "qualify") if args.get(clause)]
        found += [part for window in args.get("windows") or () for part in window.iter_expressions()]
        return found + (args["order"].expressions if args.get("order") else [])

    def _aggregate(self, relation: KnownRows, effects: Effects) -> KnownRows:
        """Collapse an aggregate that has no groups, since it gives a row even when it reads none.

        Groups need nothing more: the engine refuses an output that is neither an aggregate, which is
        opaque, nor computed from the keys.
        """
        group = self.node.args.get("group")
        if not (group or effects.aggregates or self.node.args.get("having")):
            return relation
        tracked = [value for _, value in relation.columns if not isinstance(value, Opaque)]
        has_key = any(row.number > self.after for row in rows(*tracked))
        if group and has_key:
            return relation
        if effects.reads and not (group and group.expressions):
            raise syntax.unsupported("a subquery beside an aggregate with no groups")
        name = self.expressions.quote(group or (effects.aggregates or [self.node.args["having"]])[0])
        collapsed = collapse(relation, f"its {name}")
        # A column that was opaque already keeps the more exact account of its origin.
        pairs = zip(relation.columns, collapsed.columns, strict=True)
        return KnownRows(tuple(a if isinstance(a[1], Opaque) else b for a, b in pairs), collapsed.cases)


def _implicit_name(item: exp.Expr) -> str:
    item = syntax.unwrap(item)
    is_field = isinstance(item, exp.Dot) and isinstance(item.expression, exp.Identifier)
    return item.name.lower() if is_field or isinstance(item, exp.Column) else ""


def _if_unshared(name: str, value: ColumnValue, scope: Namespace) -> ColumnValue:
    return value if value in named(scope.star, name) else Opaque(f"the column {name}, which a join shares")
