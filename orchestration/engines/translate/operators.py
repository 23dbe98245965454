"""Arithmetic and comparison."""

from orchestration.engines.translate import times
from orchestration.engines.translate.casts import alike, cast
from orchestration.engines.translate.target import current, own
from orchestration.engines.translate.values import (
    NULL,
    SqlValue,
    fill,
    filled,
    null,
    stored_as,
    type_of,
)
from orchestration.engines.translation import Unsupported
from orchestration.sql import types
from orchestration.sql.type_names import FLOATS

_SWAPPED = {"<": ">", "<=": ">="}
_WITH_NAN = {
    "=": "(to_ieee754_64(@0 + 0e0) = to_ieee754_64(@1 + 0e0))",
    "<>": "(to_ieee754_64(@0 + 0e0) <> to_ieee754_64(@1 + 0e0))",
    ">": "(@0 > @1 or is_nan(@0) and not is_nan(@1))",
    ">=": "(@0 >= @1 or is_nan(@0) and @1 is not null)",
}
"""In DuckDB, NaN equals itself and is greater than any other number."""
_ANY_VALUE = {"text": "''", "boolean": "false", "integer": "0", "date": "date '2000-01-01'"}
_ANY_VALUE["timestamp"] = _ANY_VALUE["date"]


def arithmetic(operator: str, left: SqlValue, right: SqlValue) -> SqlValue:
    if not all(types.is_numeric(side.type) or side.type == NULL for side in (left, right)):
        return times.arithmetic(operator, left, right)
    type_ = type_of(f"@0 {operator} @1", left, right)
    if NULL in (left.type, right.type):
        return null(type_)
    if type_ in FLOATS:
        # `//` raises on a zero, where `/` gives infinity.
        divided = "if(@1 = 0, fail('Division by zero'), @0 / @1)" if operator == "//" else None
        template = own(f"{type_} {operator}", divided or f"(@0 {operator} @1)")
        return filled(type_, template, cast(left, type_), cast(right, type_))
    stored = stored_as(type_)
    if operator == "//":
        return filled(type_, own(f"{stored} //", f"cast((@0 - @0 % @1) / @1 as {stored})"), left, right)
    if stored in ("integer", "bigint"):
        return filled(type_, f"(@0 {operator} @1)", cast(left, type_), cast(right, type_))
    wide = cast(left, "HUGEINT") if left.kind == right.kind == "integer" else left
    return filled(type_, f"cast(@0 {operator} @1 as {stored})", wide, right)


def comparable(values: list[SqlValue]) -> list[SqlValue]:
    """Cast values to a common type, unless all are integers or decimals, which both engines compare exactly."""
    exact = all(types.is_numeric(value.type) and value.type not in FLOATS for value in values)
    values = values if exact else alike(values)
    return [current().compared(value) if value.type == times.INTERVAL else value for value in values]


def compare(operator: str, left: SqlValue, right: SqlValue) -> SqlValue:
    left, right = comparable([left, right])
    if left.kind in ("list", "nested"):
        raise Unsupported(f"`{operator}` on {left.type}", "Use `is distinct from`, or compare the parts.")
    if operator in _SWAPPED:
        operator, left, right = _SWAPPED[operator], right, left
    is_plain = (
        current().orders_nan
        or left.type not in FLOATS
        or (operator in ("=", "<>") and (_is_number(left) or _is_number(right)))
    )
    return filled("BOOLEAN", f"(@0 {operator} @1)" if is_plain else _WITH_NAN[operator], left, right)


def same(left: SqlValue, right: SqlValue, *, joins: bool = False) -> SqlValue:
    """`is not distinct from`. Trino would test it on every pair of rows, so a join gets equalities too."""
    left, right = comparable([left, right])
    text = fill("@0 is not distinct from @1", left, right)
    if joins and (stand_in := _ANY_VALUE.get(left.kind)):
        text += f" and coalesce({left.sql}, {stand_in}) = coalesce({right.sql}, {stand_in})"
    return SqlValue(f"({text})", "BOOLEAN")


def _is_number(value: SqlValue) -> bool:
    return value.constant is not None and "nan" not in value.sql
