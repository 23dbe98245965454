"""Follows a query's structure: CTEs, set operations, from clauses and limits."""

from dataclasses import dataclass, field, replace

from sqlglot import exp

from orchestration.sql.dialect import Dialect
from orchestration.sql.locality import syntax, tables
from orchestration.sql.locality.expressions import Expressions
from orchestration.sql.locality.functions import Functions
from orchestration.sql.locality.inputs import NotLocal, Resolve
from orchestration.sql.locality.joins import Side, join
from orchestration.sql.locality.namespaces import Namespace, with_unique_names
from orchestration.sql.locality.relations import Case, KnownRows, RowVars, collapse
from orchestration.sql.locality.selects import SelectWalk
from orchestration.sql.locality.unions import by_name, union
from orchestration.sql.trees import cte_of

_ANY_QUERY = ("with_", "order", "limit", "offset")
_SELECT = ("expressions", "from_", "joins", "where", "group", "having", "qualify", "windows", "distinct")


@dataclass(frozen=True)
class QueryWalk:
    """Follows the queries of one proof."""

    dialect: Dialect
    resolve: Resolve
    functions: Functions
    variables: RowVars = field(default_factory=RowVars)

    @property
    def _expressions(self) -> Expressions:
        return Expressions(self.dialect, self.functions, self.relation)

    def relation(self, node: exp.Expr, outer: Namespace | None = None) -> KnownRows:
        """Follow a query, which may name the columns of `outer`."""
        if ctes := node.args.get("with_"):
            syntax.allow_only(ctes, "expressions")
            for cte in ctes.expressions:
                syntax.allow_only(cte, "this", "alias", "materialized")
        relation = self._unlimited(node, outer)
        for clause in ("order", "limit", "offset"):
            found = node.args.get(clause)
            is_followed = clause == "order" and isinstance(node, exp.Select)
            if found and not is_followed and found.find(exp.Anonymous, exp.Window, *syntax.QUERIES):
                raise syntax.unsupported(syntax.quote(found, self.dialect))
        if limit := node.args.get("limit") or node.args.get("offset"):
            return collapse(relation, f"its {syntax.quote(limit, self.dialect)}")
        return relation

    def _unlimited(self, node: exp.Expr, outer: Namespace | None) -> KnownRows:
        if isinstance(node, exp.Select):
            syntax.allow_only(node, *_ANY_QUERY, *_SELECT)
            select = SelectWalk(node, self._expressions, self.variables, self.variables.count)
            return select.relation(self._from(node, outer))
        if isinstance(node, exp.Subquery):
            syntax.allow_only(node, *_ANY_QUERY, "this", "alias")
            return self.relation(node.this, outer)
        if isinstance(node, (exp.Union, exp.Intersect, exp.Except)):
            syntax.allow_only(node, *_ANY_QUERY, "this", "expression", "distinct", "by_name")
            branches = [self.relation(branch, outer) for branch in (node.this, node.expression)]
            return union(by_name(branches) if node.args.get("by_name") else branches, self.variables)
        raise syntax.unsupported(syntax.quote(node, self.dialect))

    def _from(self, node: exp.Select, outer: Namespace | None) -> Side:
        empty = Namespace(outer=outer)
        if not (clause := node.args.get("from_")):
            return Side(empty, (Case(),))
        side, has_comma = self._table(clause.this, empty), False
        for joined in node.args.get("joins") or ():
            is_comma = not any(value for name, value in joined.args.items() if name != "this")
            # A comma binds more loosely than `join`, and sqlglot's flat list does not show that.
            needs_left = joined.side in ("RIGHT", "FULL") or joined.method or joined.args.get("using")
            if has_comma and not is_comma and (needs_left or outer):
                raise syntax.unsupported("a comma before another kind of join")
            has_comma |= is_comma
            before = empty if joined.side in ("RIGHT", "FULL") else side.scope
            side = join(side, self._table(joined.this, before), joined, self._expressions, self.variables)
        return side

    def _table(self, node: exp.Expr, before: Namespace) -> Side:
        """Follow one table of a from clause. A subquery sees no other names, so a lateral one is refused."""
        alias = node.alias
        if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
            syntax.allow_only(node, "this", "db", "catalog", "alias")
            relation, alias = self._named(node), alias or node.name
        elif isinstance(node, (exp.Table, exp.Values, exp.Unnest)):
            relation = tables.generated(node, before, self._expressions, self.variables)
            return self._side(alias, relation, [], before)
        elif isinstance(node, exp.Subquery):
            relation = self.relation(node)
        else:
            raise syntax.unsupported(syntax.quote(node, self.dialect))
        return self._side(alias, relation, node.alias_column_names, before)

    def _side(self, alias: str, relation: KnownRows, names: list[str], before: Namespace) -> Side:
        columns = with_unique_names(relation.columns, names)
        return Side(Namespace(((alias.lower(), columns),), columns, before.outer), relation.cases)

    def _named(self, table: exp.Table) -> KnownRows:
        if cte := cte_of(table):
            # Following it again at each mention gives each one variables of its own.
            relation = self.relation(cte.this)
            return replace(relation, columns=with_unique_names(relation.columns, cte.alias_column_names))
        if (parent := self.resolve(table.catalog, table.db, table.name)) is None:
            raise NotLocal(f"it reads {'.'.join(part.name for part in table.parts)}, which is not a parent")
        return tables.stored(parent, self.variables)
