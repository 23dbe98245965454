"""Rewrites DuckDB's SQL as Trino's."""

import re

from orchestration.engines.translate.aggregates import Call
from orchestration.engines.translate.queries import select_list
from orchestration.engines.translate.target import Target
from orchestration.engines.translate.translation import TargetTranslation, lowered
from orchestration.engines.translate.values import NULL, SqlValue, filled
from orchestration.engines.translation import Unsupported
from orchestration.engines.trino.translate import json
from orchestration.engines.trino.translate.json_values import OPERATIONS
from orchestration.engines.trino.types import to_trino
from orchestration.sql import ident, literal, types
from orchestration.sql.nested_types import rebuilt
from orchestration.sql.trees import Schema

_OTHER_TYPES = {types.TEXT, types.ZONED, NULL, "JSON", "BOOLEAN", "DATE", "TIME", "TIMESTAMP", "BLOB", "UUID"}
_FORMATS = {"%M": "%i", "%S": "%s"}


class _Trino(Target):
    title = "Trino"
    json_operations = OPERATIONS
    longest_repeated = 80
    orders_nan = False

    def stored_type(self, type_: str) -> str:
        def checked(leaf: str) -> str:
            if leaf not in _OTHER_TYPES and not types.is_numeric(leaf):
                raise Unsupported(
                    f"the type {leaf}", "Use a type that Iceberg has, such as text or a number."
                )
            return leaf

        return to_trino(rebuilt(type_, checked).replace("map(", "MAP("))

    def string(self, text: str) -> str:
        """Quote text. A backslash before a quote is escaped, or dbt-trino would split the query at a later `;`."""
        plain = literal(text)
        return plain if "\\'" not in plain else "U&" + plain.replace("\\", r"\005C")

    def json_document(self, value: SqlValue) -> SqlValue:
        return json.document(value)

    def json_extracted(self, text: SqlValue, steps: list[str | int], *, every: bool) -> str:
        return json.extracted(text, steps, every=every)

    def time_text(self, moment: SqlValue, format_: str) -> SqlValue:
        own = re.sub(r"%.", lambda found: _FORMATS.get(found[0], found[0]), format_)
        return filled(types.TEXT, "date_format(date_trunc('second', @0), @1)", moment, self.string(own))

    def ordered_list(self, call: Call, value: SqlValue) -> str:
        return call("array_agg", value.sql, ordered=True)

    def unnested(self, items: SqlValue) -> str:
        # A struct is wrapped, or Trino would spread it out.
        wrapped = f"transform({items.sql}, _item -> row(_item))" if "(" in items.type else items.sql
        return f"unnest({wrapped})"


class TrinoTranslation(TargetTranslation):
    target = _Trino()
    manual = "docs/transforms-on-trino.md"
    list_contains = "contains"
    # Trino computes a CTE again wherever it is read, and by default allows a query 150 stages.
    max_scans = 24

    def select(self, columns: Schema, origin: str) -> str:
        # A view may have narrower types than Iceberg's, and real JSON.
        values = [
            (column, f"cast({ident(column)} as {self.target.stored_type(type_)})")
            if type_ != "JSON"
            else (column, f"if({ident(column)} is not null, format('%s', {ident(column)}))")
            for column, type_ in lowered(columns).items()
        ]
        return f"{select_list(values)}\nfrom {origin}"
