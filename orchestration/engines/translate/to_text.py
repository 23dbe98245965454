"""Values written as text, as DuckDB writes them."""

from orchestration.engines.translate.target import own
from orchestration.engines.translate.values import SqlValue, fill, filled, scale_of
from orchestration.engines.translation import Unsupported
from orchestration.sql import types

_WITHOUT_IDLE_ZEROS = r"regexp_replace(cast(@0 as varchar), '\.?0*\z')"
_FROM_DIGITS = (
    r"case when @1 not between {} then regexp_replace(@0, '\A(.)(?=.)', '$1.') || format('e{}', @1) "
    "when @1 < 0 then rpad('0.', 1 - @1, '0') || @0 "
    "when length(@0) <= @1 + 1 then rpad(@0, @1 + 1, '0') || '.0' "
    "else substr(@0, 1, @1 + 1) || '.' || substr(@0, @1 + 2) end"
)
_SHORTEST = (
    "filter(array[format('%.0e', abs(@0)), format('%.14e', abs(@0)), format('%.15e', abs(@0)), "
    "regexp_replace(format('%.16e', abs(@0)), '.e', 'e'), format('%.16e', abs(@0))], "
    "_t -> cast(_t as double) = abs(@0))[1]"
)
"""The fewest digits that read back as the same number. Java 17 sometimes gives more."""


def written(value: SqlValue) -> SqlValue:
    return SqlValue(_text(value), types.TEXT)


def in_utc(moment: SqlValue) -> SqlValue:
    """A TIMESTAMP WITH TIME ZONE as a TIMESTAMP."""
    return filled("TIMESTAMP", "cast(at_timezone(@0, 'UTC') as timestamp(6))", moment)


def _text(value: SqlValue) -> str:
    type_ = value.type
    if type_ in (types.TEXT, "JSON"):
        return value.sql
    if type_ == "DOUBLE":
        return double_text(value)
    if type_ == "FLOAT":
        raise Unsupported("FLOAT as text", "`cast` the column to double first.")
    if type_ == types.ZONED:
        return fill("(@0 || '+00')", written(in_utc(value)))
    if type_ in ("TIMESTAMP", "TIME"):
        return fill(own(f"{type_} as text", _WITHOUT_IDLE_ZEROS), value)
    if type_ == f"DECIMAL({scale_of(type_)},{scale_of(type_)})":
        return fill("replace(cast(@0 as varchar), '0.', '.')", value)
    if types.is_numeric(type_) or type_ in ("BOOLEAN", "DATE", "UUID"):
        return fill(own(f"{type_} as text", "cast(@0 as varchar)"), value)
    raise Unsupported(f"{type_} as text", "Take out the parts that you need, or drop the column first.")


def double_text(value: SqlValue, *, in_json: bool = False) -> str:
    style = ("-6 and 20", "%d") if in_json else ("-4 and 15", "%+03d")
    parts = r"row(regexp_replace(_s, '\.|0*e.*'), cast(split_part(_s, 'e', 2) as integer))"
    spelt = fill(_FROM_DIGITS.format(*style), "_p[1]", "_p[2]")
    shortest = own("shortest digits", "{}").format(_SHORTEST)
    unsigned = f"transform(transform(array[{shortest}], _s -> {parts}), _p -> {spelt})[1]"
    size = (
        f"case when @0 = 0 then '0.0' when is_finite(@0) then {unsigned} when is_infinite(@0) then 'inf' end"
    )
    is_negative = own("has a minus sign", "1 / @0 < 0 or @0 < 0")
    return fill(f"if(is_nan(@0), 'nan', if({is_negative}, '-', '') || {size})", value)
