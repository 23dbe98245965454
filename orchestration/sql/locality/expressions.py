"""Turns a query's expressions into tracked values, and finds what they read beyond their own row."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from sqlglot import exp

from orchestration.sql.dialect import Dialect
from orchestration.sql.locality import functions, syntax
from orchestration.sql.locality.functions import CallKind, Functions
from orchestration.sql.locality.inputs import NotLocal
from orchestration.sql.locality.namespaces import Namespace
from orchestration.sql.locality.relations import KnownRows, RowRead, as_reads
from orchestration.sql.locality.terms import EQUAL, HOLE, SAME, ColumnValue, Formula, Opaque, Term

_NEVER_DIFFERENT = f"COALESCE({EQUAL}, TRUE)"
_CALLS = (exp.Extract, exp.Substring, exp.Floor, exp.Ceil, exp.Trim, exp.StrPosition, exp.Chr, exp.JSONObject)


@dataclass
class Effects:
    """What some expressions do besides computing a value from their own row."""

    reads: list[RowRead] = field(default_factory=list)
    windows: list[tuple[exp.Window, Namespace]] = field(default_factory=list)
    aggregates: list[exp.Expr] = field(default_factory=list)


@dataclass(frozen=True)
class Expressions:
    dialect: Dialect
    functions: Functions
    subquery: Callable[[exp.Expr, Namespace], KnownRows]

    def quote(self, node: exp.Expr) -> str:
        return syntax.quote(node, self.dialect)

    def value(self, node: exp.Expr, scope: Namespace) -> ColumnValue:
        """Return the expression's value, which is opaque unless all of its parts are tracked."""
        node = syntax.unwrap(node)
        if isinstance(node, exp.Column):
            return scope.value(node)
        if all(
            self._is_tracked(part, scope) for part in node.walk(prune=lambda n: isinstance(n, exp.Column))
        ):
            return self._term(node, scope)
        return Opaque(self.quote(node))

    def facts(self, condition: exp.Expr, scope: Namespace) -> list[Term]:
        """List the tracked conditions that hold wherever this one does."""
        values = (self.value(part, scope) for part in syntax.conjuncts(condition))
        return [value for value in values if not isinstance(value, Opaque)]

    def inspect(self, node: exp.Expr, scope: Namespace, effects: Effects) -> None:
        """Add the expression's effects, and give up if any part of it is unknown."""
        if isinstance(node, exp.Column) and not node.is_star:
            scope.value(node)
            return
        if isinstance(node, syntax.QUERIES):
            effects.reads += self._reads(node, scope)
            return
        if isinstance(node, exp.Window):
            effects.windows.append((node, scope))
        elif self._is_aggregate(node):
            if not _is_windowed(node):
                self._refuse_outer_aggregate(node, scope)
                effects.aggregates.append(node)
        elif not (type(node) in syntax.ROW_WISE or isinstance(node, exp.Anonymous) or _is_counted_star(node)):
            raise syntax.unsupported(self.quote(node))
        for child in node.iter_expressions():
            self.inspect(child, scope, effects)

    def _is_aggregate(self, node: exp.Expr) -> bool:
        if isinstance(node, (exp.Anonymous, exp.AggFunc, *_CALLS)):
            self.functions.refuse_macros()
        if isinstance(node, exp.Anonymous):
            return self.functions.kind(node.name.lower()) is CallKind.AGGREGATE
        return type(node) in syntax.AGGREGATES

    def _refuse_outer_aggregate(self, node: exp.Expr, scope: Namespace) -> None:
        """Give up on an aggregate of an outer query's columns, which aggregates that query's rows."""
        if scope.outer is None:
            return
        names = [[part.name.lower() for part in column.parts] for column in node.find_all(exp.Column)]
        if node.find(exp.Dot, *syntax.QUERIES) or any(
            scope.with_aliases({}, compete=False).own_value(parts) is None for parts in names
        ):
            raise NotLocal(f"its subquery's {self.quote(node)} may aggregate the rows of the outer query")

    def _reads(self, query: exp.Expr, scope: Namespace) -> list[RowRead]:
        relation = self.subquery(query, scope)
        facts = []
        if isinstance(test := query.parent, exp.In) and query.arg_key == "query":
            syntax.allow_only(test, "this", "query")
            tested = test.this.expressions if isinstance(test.this, exp.Tuple) else [test.this]
            # Where NULL and false differ, the answer also depends on the rows that compare as NULL.
            if len(tested) == 1:
                template = EQUAL if _is_filter(test) else _NEVER_DIFFERENT
            else:
                template = SAME if _is_filter(test) else ""
            if template and len(tested) == len(relation.columns) and not syntax.may_be_misparsed(test):
                for node, (_, found) in zip(tested, relation.columns, strict=True):
                    sought = self.value(node, scope)
                    if not isinstance(sought, Opaque) and not isinstance(found, Opaque):
                        facts.append(Formula(template, (sought, found)))
        return as_reads(relation.cases, facts, f"its subquery ({self.quote(query.unnest())})")

    def _is_tracked(self, node: exp.Expr, scope: Namespace) -> bool:
        if isinstance(node, exp.Column):
            return not node.is_star and not isinstance(scope.value(node), Opaque)
        if isinstance(node, exp.Anonymous):
            return node.name.lower() in functions.TRACKED
        return type(node) in syntax.TRACKED and not syntax.may_be_misparsed(node)

    def _term(self, node: exp.Expr, scope: Namespace) -> Term:
        node = syntax.unwrap(node)
        if isinstance(node, exp.Column):
            value = scope.value(node)
            assert not isinstance(value, Opaque)
            return value
        written = self.quote(node)
        if isinstance(node, (exp.EQ, exp.NullSafeEQ)):
            both = (self._term(node.this, scope), self._term(node.expression, scope))
            return Formula(EQUAL if isinstance(node, exp.EQ) else SAME, both, written)
        # The generator may write operands in another order than the tree's, so each hole is numbered.
        template, arguments = node.copy(), []
        for number, operand in enumerate(list(_operands(template))):
            arguments.append(self._term(operand, scope))
            operand.replace(exp.Paren(this=exp.Var(this=f"{HOLE}{number}{HOLE}")))
        pieces = syntax.write(template, self.dialect).split(HOLE)
        return Formula(HOLE.join(pieces[::2]), tuple(arguments[int(n)] for n in pieces[1::2]), written)


def _operands(node: exp.Expr) -> Iterator[exp.Expr]:
    """Yield the operands that name a column. A branch of `case` is no expression, so its parts are given."""
    for child in node.iter_expressions():
        if isinstance(child, exp.If) and isinstance(node, exp.Case) and child.arg_key == "ifs":
            yield from _operands(child)
        elif child.find(exp.Column):
            yield child


def _is_windowed(call: exp.Expr) -> bool:
    wrappers = (exp.Filter, exp.IgnoreNulls, exp.RespectNulls, exp.WithinGroup)
    while isinstance(call.parent, wrappers) and call.arg_key == "this":
        call = call.parent
    return isinstance(call.parent, exp.Window) and call.arg_key == "this"


def _is_counted_star(node: exp.Expr) -> bool:
    is_counted = isinstance(node.parent, exp.Anonymous) and node.parent.name.lower() == "count"
    return is_counted and isinstance(node, exp.Star) and not any(node.args.values())


def _is_filter(test: exp.Expr) -> bool:
    """Tell whether a row is dropped unless the test is true."""
    while isinstance(test.parent, (exp.And, exp.Paren)):
        test = test.parent
    return isinstance(test.parent, (exp.Where, exp.Having, exp.Join))
