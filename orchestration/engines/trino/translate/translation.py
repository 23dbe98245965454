"""Rewrites DuckDB's SQL as Trino's."""

from collections import Counter
from collections.abc import Mapping

from sqlglot import exp

from orchestration.engines.translation import TranslatedQuery, Translation, Unsupported
from orchestration.engines.trino.translate.expressions import RUN_VALUE
from orchestration.engines.trino.translate.queries import QueryTranslator, nested, renamed, select_list
from orchestration.engines.trino.translate.scope import TypedTable
from orchestration.engines.trino.translate.values import ask_duckdb, stored_as
from orchestration.sql import ident, literal
from orchestration.sql.trees import Expr, Schema, render

_OPERATORS = (exp.Binary, exp.Unary, exp.Between, exp.In, exp.AtTimeZone)


class TrinoTranslation(Translation):
    list_contains = "contains"
    # Trino computes a CTE again wherever it is read, and by default allows a query 150 stages.
    max_scans = 24

    def stored_columns(self, columns: Schema) -> Schema:
        return {name: stored_as(type_) for name, type_ in _lowered(columns).items()}

    def translate(self, query: Expr, tables: Mapping[str, Schema], columns: Schema) -> TranslatedQuery:
        relations = {name.lower(): TypedTable(ident(name.lower()), _lowered(c)) for name, c in tables.items()}
        rows, columns = QueryTranslator().relation(query, relations), _lowered(columns)
        _require_plain_precedence(query)
        for (name, wanted), found in zip(columns.items(), rows.columns.values(), strict=True):
            if found != wanted:
                raise Unsupported(f"the column '{name}' as {wanted}", f"`cast` it to {found}.", name)
        sql = renamed(rows, list(columns)).sql
        return TranslatedQuery(sql, Counter({n: sql.count(f"{ident(n.lower())} as t") for n in tables}))

    def select(self, columns: Schema, origin: str) -> str:
        # A view may have narrower types than Iceberg's, and real JSON.
        values = [
            (column, f"cast({ident(column)} as {stored_as(type_)})")
            if type_ != "JSON"
            else (column, f"if({ident(column)} is not null, format('%s', {ident(column)}))")
            for column, type_ in _lowered(columns).items()
        ]
        return f"{select_list(values)}\nfrom {origin}"

    def with_ctes(self, ctes: Mapping[str, str], query: str, run_values: Mapping[str, str]) -> str:
        listed = ", ".join(f"{ident(name.lower())} as {nested(body)}" for name, body in ctes.items())
        text = f"with {listed}\n{query}"
        for name, value in run_values.items():
            text = text.replace(RUN_VALUE.format(name), value)
        return text


def _lowered(columns: Schema) -> Schema:
    return {name.lower(): type_ for name, type_ in columns.items()}


def _require_plain_precedence(query: Expr) -> None:
    """The translation follows sqlglot's tree, and DuckDB reads some mixed operators in another order."""
    bracketed = query.copy()
    for node in list(bracketed.find_all(*_OPERATORS)):
        parent = node.parent
        is_operand = isinstance(parent, _OPERATORS) and not isinstance(parent, exp.Paren)
        if is_operand and not isinstance(node, exp.Paren | exp.Dot) and type(node) is not type(parent):
            node.replace(wrapped := exp.Paren())
            wrapped.set("this", node)
    readings = (f"json_deserialize_sql(json_serialize_sql({literal(render(q))}))" for q in (query, bracketed))
    if not ask_duckdb(f"select {' = '.join(readings)}")[0]:
        raise Unsupported("this mix of operators", "Add parentheses, to say which applies first.")
