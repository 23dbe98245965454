"""Rewrites DuckDB's SQL as Spark's. It holds under the settings of `engines/spark/settings.py`."""

import re
from collections.abc import Mapping
from dataclasses import replace

from orchestration.engines.spark.translate import json, nested
from orchestration.engines.spark.translate.respelling import respelt
from orchestration.engines.spark.translate.templates import TEMPLATES
from orchestration.engines.translate.aggregates import Call
from orchestration.engines.translate.casts import cast
from orchestration.engines.translate.queries import select_list
from orchestration.engines.translate.target import Target
from orchestration.engines.translate.times import INTERVAL
from orchestration.engines.translate.translation import TargetTranslation, lowered
from orchestration.engines.translate.values import NULL, SqlValue, fill, filled
from orchestration.engines.translation import Unsupported
from orchestration.sql import ident, literal, types
from orchestration.sql.nested_types import nesting
from orchestration.sql.trees import Schema
from orchestration.sql.type_names import decimal_digits, largest_of

_TYPES = {
    **{
        name: name.lower()
        for name in ("BOOLEAN", "TINYINT", "SMALLINT", "INTEGER", "BIGINT", "DOUBLE", "DATE")
    },
    **dict.fromkeys([types.TEXT, "JSON"], "varchar"),
    **dict.fromkeys(["HUGEINT", "UHUGEINT"], "decimal(38,0)"),
    "UTINYINT": "smallint",
    "USMALLINT": "integer",
    "UINTEGER": "bigint",
    "UBIGINT": "decimal(20,0)",
    "FLOAT": "real",
    "BLOB": "binary",
    "TIME": "time(6)",
    "TIMESTAMP": "timestamp_ntz",
    types.ZONED: "timestamp",
    NULL: "integer",
}
_FIELDS = {"%Y": "year(@0)", "%y": "year(@0) % 100", "%m": "month(@0)", "%d": "day(@0)", "%H": "hour(@0)"}
_FIELDS |= {"%M": "minute(@0)", "%S": "second(@0)", "%j": "day_of_year(@0)"}
_WIDTHS = {"%Y": 4, "%j": 3}


class _Spark(Target):
    title = "Spark"
    templates = TEMPLATES
    json_operations = json.OPERATIONS
    # A name is bound with a lambda, which is slower than the code that Spark generates for plain expressions.
    longest_repeated = 400
    orders_nan = True
    read_once = (*Target.read_once, "INTEGER", "BIGINT")

    def stored_type(self, type_: str) -> str:
        kind, parts = nesting(type_)
        if kind:
            inner = (f"{ident(name)}: " * (kind == "struct") + self.stored_type(part) for name, part in parts)
            return f"{kind}<{', '.join(inner)}>"
        if type_ not in _TYPES and not decimal_digits(type_):
            raise Unsupported(f"the type {type_}", "Use a type that Spark has, such as text or a number.")
        return _TYPES.get(type_) or type_.lower()

    def typed(self, value: SqlValue) -> SqlValue:
        """Spark's counts and parts of times are INT, and its functions of times give a time with a zone."""
        if value.kind == "integer" and value.type.startswith("U"):
            return cast(replace(value, type="HUGEINT"), value.type)  # which fails below zero, as in DuckDB
        if value.type in ("BIGINT", "DATE", "TIMESTAMP", types.ZONED):
            ending = f" as {_TYPES[value.type]})"
            is_cast = value.sql.startswith("cast(") and value.sql.endswith(ending)
            return value if is_cast else replace(value, sql=f"cast({value.sql}{ending}")
        return value

    def compared(self, value: SqlValue) -> SqlValue:
        return (
            super().compared(value) if value.type == INTERVAL else replace(value, sql=nested.in_order(value))
        )

    def struct(self, members: Mapping[str, SqlValue]) -> str:
        return nested.struct(members)

    def read_number(self, text: SqlValue, read: SqlValue) -> SqlValue:
        if len(text.sql) > self.longest_repeated or read.type.startswith("DECIMAL"):
            return read
        is_whole = read.kind == "integer"
        digits = min(len(str(int(largest_of(read.type)))) - 1, 18) if is_whole else 18
        plain = rf"\A-?[0-9]{{1,{digits}}}" + ("" if is_whole else r"(?:\.[0-9]+)?") + r"\z"
        quick = f"cast({text.sql} as {self.stored_type(read.type)})"
        return replace(read, sql=f"if(regexp_like({text.sql}, '{plain}'), {quick}, {read.sql})")

    def json_document(self, value: SqlValue) -> SqlValue:
        return json.document(value)

    def converted_struct(self, value: SqlValue, target: str) -> SqlValue:
        return nested.converted(value, target)

    def json_extracted(self, text: SqlValue, steps: list[str | int], *, every: bool) -> str:
        return json.extracted(text, steps, every=every)

    def time_text(self, moment: SqlValue, format_: str) -> SqlValue:
        fields = "".join(f", {_FIELDS[field]}" for field in re.findall("%.", format_))
        spelt = re.sub("%.", lambda field: f"%0{_WIDTHS.get(field[0], 2)}d", format_)
        return filled(types.TEXT, f"if(@0 is not null, format_string(@1{fields}))", moment, literal(spelt))

    def ordered_list(self, call: Call, value: SqlValue) -> str:
        """Spark's own has no order and drops NULL, so each value is collected in a row with its sort keys."""
        keys = call.keys[:1] if call.distinct else call.keys
        rows = call("array_agg", f"row({', '.join([value.sql, *(key for key, _ in keys)])})")
        tests = ""
        for number, (_, item) in enumerate(keys, 2):
            one, other = f"_a[{number}]", f"_b[{number}]"
            null, less = -1 if item.args.get("nulls_first") else 1, 1 if item.args.get("desc") else -1
            tests += (
                f"when {one} is distinct from {other} then case when {one} is null then {null} "
                f"when {other} is null then {-null} when {one} < {other} then {less} else {-less} end "
            )
        ordered = f"array_sort(@0, (_a, _b) -> case {tests}else 0 end)" if keys else "@0"
        return fill(f"if(cardinality(@0) > 0, transform({ordered}, _row -> _row[1]))", rows)

    def unnested(self, items: SqlValue) -> str:
        return f"lateral explode({items.sql})"


class SparkTranslation(TargetTranslation):
    """Only `with_ctes` gives Spark's spelling. The other methods give the translator's."""

    target = _Spark()
    manual = "docs/spark.md"
    list_contains = "array_contains"
    # Spark plans a CTE again wherever it is read.
    max_scans = 24

    def select(self, columns: Schema, origin: str) -> str:
        return self.result(lowered(columns), origin)

    def result(self, columns: Schema, origin: str) -> str:
        """It reads the columns by position, and keeps the capitals of their names."""
        values = [
            (name, f"cast(given.c{index} as {self.target.stored_type(type_)})")
            for index, (name, type_) in enumerate(columns.items())
        ]
        positions = ", ".join(f"c{index}" for index in range(len(columns)))
        return f"{select_list(values)}\nfrom {origin} as given({positions})"

    def with_ctes(self, ctes: Mapping[str, str], query: str, run_values: Mapping[str, str]) -> str:
        return respelt(super().with_ctes(ctes, query, run_values))
