"""The relations that a query starts from: parents, and the tables that it writes out or generates."""

from sqlglot import exp

from orchestration.sql import ident
from orchestration.sql.locality import syntax
from orchestration.sql.locality.expressions import Effects, Expressions
from orchestration.sql.locality.inputs import NotLocal, Parent
from orchestration.sql.locality.namespaces import Namespace
from orchestration.sql.locality.relations import Case, KnownRows, RowRead, RowVars
from orchestration.sql.locality.terms import ColumnValue, Opaque, RowCell, RowVar

_SERIES = ("range", "generate_series")


def stored(table: Parent, variables: RowVars) -> KnownRows:
    """Track a periodic table's period column, or every column of a table that is read whole."""
    row = variables.new(RowVar(0, table))
    columns: list[tuple[str, ColumnValue]] = []
    origins = []
    for name, type_ in dict(table.columns).items():
        null = f"(SELECT {ident(name)} FROM {table.relation} WHERE FALSE)"
        cell = RowCell(row, name, type_.upper() or null, null)
        if table.period and name.lower() != table.period.lower():
            columns.append((name.lower(), Opaque(f"the column {name} of {table.name}")))
            continue
        columns.append((name.lower(), cell))
        if table.period:
            origins.append(RowRead(cell))
    if table.period and (len(origins) != 1 or table.grain not in ("month", "day")):
        raise NotLocal(f"its parent {table.name} has no period column {table.period}")
    return KnownRows(tuple(columns), (Case(tuple(origins)),))


def generated(node: exp.Expr, before: Namespace, expressions: Expressions, variables: RowVars) -> KnownRows:
    """Follow `values`, `unnest` or a series, whose arguments may name the tables before it.

    Its columns are tracked if the arguments are constants.
    """
    names = node.alias_column_names
    if isinstance(node, exp.Table):
        syntax.allow_only(node, "this", "alias")
        if not isinstance(node.this, exp.Anonymous) or node.this.name.lower() not in _SERIES:
            raise NotLocal(f"it reads {expressions.quote(node.this)}, which is not a parent")
        expressions.functions.refuse_macros()
        arguments, width = node.this.expressions, 1
        names = names or [node.this.name.lower()]
    elif isinstance(node, exp.Values):
        syntax.allow_only(node, "expressions", "alias")
        arguments = [value for row in node.expressions for value in row.expressions]
        width = len(node.expressions[0].expressions)
    else:
        syntax.allow_only(node, "expressions", "alias", "offset")
        arguments, width = node.expressions, len(names) or 1
        if len(arguments) > 1 and not expressions.dialect.names_every_unnested_column:
            raise syntax.unsupported(expressions.quote(node))
        if isinstance(ordinal := node.args.get("offset"), exp.Identifier):
            names, width = [*names, ordinal.name], width + 1
    construct = expressions.quote(node)
    if len(names) != width or node.args.get("offset") is True:
        raise NotLocal(f"it does not name each column of {construct}")
    effects = Effects()
    for argument in arguments:
        expressions.inspect(argument, before, effects)
    if effects != Effects():
        raise syntax.unsupported(f"a subquery or an aggregate in {construct}")
    if node.find(exp.Column) or any(isinstance(expressions.value(a, before), Opaque) for a in arguments):
        return KnownRows(tuple((name.lower(), Opaque(construct)) for name in names))
    relation = syntax.write(node, expressions.dialect)
    return stored(Parent(construct, relation, dict.fromkeys(names, ""), None, None), variables)
