"""Rewrites DuckDB's SQL for a `Target`."""

from collections import Counter
from collections.abc import Mapping

from sqlglot import exp

from orchestration.engines.translate.expressions import RUN_VALUE
from orchestration.engines.translate.queries import QueryTranslator, nested, renamed
from orchestration.engines.translate.scope import TypedTable
from orchestration.engines.translate.target import Target, writing_for
from orchestration.engines.translate.values import ask_duckdb
from orchestration.engines.translation import TranslatedQuery, Translation, Unsupported
from orchestration.sql import ident, literal
from orchestration.sql.trees import Expr, Schema, render

_OPERATORS = (exp.Binary, exp.Unary, exp.Between, exp.In, exp.AtTimeZone)


class TargetTranslation(Translation):
    target: Target

    def stored_columns(self, columns: Schema) -> Schema:
        return {name: self.target.stored_type(type_) for name, type_ in lowered(columns).items()}

    def translate(self, query: Expr, tables: Mapping[str, Schema], columns: Schema) -> TranslatedQuery:
        relations = {name.lower(): TypedTable(ident(name.lower()), lowered(c)) for name, c in tables.items()}
        with writing_for(self.target):
            rows, columns = QueryTranslator().relation(query, relations), lowered(columns)
        _require_plain_precedence(query)
        for (name, wanted), found in zip(columns.items(), rows.columns.values(), strict=True):
            if found != wanted:
                raise Unsupported(f"the column '{name}' as {wanted}", f"`cast` it to {found}.", name)
        with writing_for(self.target):
            sql = renamed(rows, list(columns)).sql
        return TranslatedQuery(sql, Counter({n: sql.count(f"{ident(n.lower())} as t") for n in tables}))

    def with_ctes(self, ctes: Mapping[str, str], query: str, run_values: Mapping[str, str]) -> str:
        listed = ", ".join(f"{ident(name.lower())} as {nested(body)}" for name, body in ctes.items())
        text = f"with {listed}\n{query}"
        for name, value in run_values.items():
            text = text.replace(RUN_VALUE.format(name), value)
        return text


def lowered(columns: Schema) -> Schema:
    found = {name.lower(): type_ for name, type_ in columns.items()}
    if len(found) < len(columns):
        names = [name.lower() for name in columns]
        twice = next(name for name in names if names.count(name) > 1)
        raise Unsupported(f"two columns that are both '{twice}' in lower case", "Rename one.")
    return found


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
