"""`cast` and `try_cast`, and the conversions that DuckDB makes unasked."""

from collections.abc import Sequence

from orchestration.engines.translate import from_text
from orchestration.engines.translate.target import current, own
from orchestration.engines.translate.to_text import in_utc, written
from orchestration.engines.translate.values import (
    NULL,
    SqlValue,
    constant,
    fill,
    filled,
    null,
    scale_of,
    stored_as,
    type_of,
)
from orchestration.engines.translation import Unsupported
from orchestration.sql import literal, types
from orchestration.sql.type_names import FLOATS, decimal_digits

_BITS = {"TINYINT": 8, "SMALLINT": 16, "INTEGER": 32, "BIGINT": 64}
_TIMES = ("date", "timestamp")
_HALF_TO_EVEN = "if(abs(@0 % 1) = 0.5e0, 2 * round(@0 / 2), round(@0))"
_SPLIT = 2**62
_EXACTLY = (
    f"(cast(try_cast(truncate(@0 / {_SPLIT}e0) as bigint) as decimal(19,0)) * decimal '{_SPLIT}' "
    f"+ try_cast(@0 % {_SPLIT}e0 as bigint))"
)
"""A whole DOUBLE as a DECIMAL. The engines' own casts keep 17 digits."""


def cast(value: SqlValue, target: str) -> SqlValue:
    if value.type == target or value.type == NULL or value.constant:
        return _direct(value, target, "cast")
    tried = try_cast(value, target)
    if not _may_lose(value.type, target):
        return tried
    return required(tried, value, f"A value can't be converted to {target}.")


def required(tried: SqlValue, value: SqlValue, problem: str) -> SqlValue:
    """Give `tried`, but fail with `problem` where it is NULL and `value` is not."""
    failure = f"if({value.sql} is not null, fail({literal(problem)}))"
    return SqlValue(f"coalesce({tried.sql}, {failure})", tried.type)


def try_cast(value: SqlValue, target: str) -> SqlValue:
    source, stored = value.type, stored_as(target)
    if source in (target, NULL) or value.constant:
        return _direct(value, target, "try_cast")
    have, want = value.kind, types.kind(target)
    if want == "text":
        return written(value)
    if want == "json":
        return current().json_document(value)
    if have == "text":
        return _from_text(value, target)
    if have in _TIMES and want in _TIMES:
        plain = in_utc(value) if source == types.ZONED else value
        template = "with_timezone(cast(@0 as timestamp(6)), 'UTC')" if target == types.ZONED else None
        return filled(target, template or f"cast(@0 as {stored})", plain)
    if types.is_numeric(source) and want == "boolean":
        return filled(target, "(@0 <> 0)", value)
    if (types.is_numeric(source) or have == "boolean") and types.is_numeric(target):
        return SqlValue(_number(value, target), target)
    if have == want == "list" and target.endswith("[]"):
        item = try_cast(SqlValue("_item", value.item_type), target[:-2])
        return SqlValue(f"transform({value.sql}, _item -> {item.sql})", target)
    if source.startswith("STRUCT(") and target.startswith("STRUCT(") and have == want == "nested":
        return current().converted_struct(value, target)
    raise Unsupported(f"a conversion from {source} to {target}")


def as_text(value: SqlValue) -> SqlValue:
    if value.kind == "list" or value.type == "BLOB":
        raise Unsupported(f"joining {value.type} values", "Use `array_to_string`.")
    return cast(value, types.TEXT)


def alike(values: Sequence[SqlValue]) -> list[SqlValue]:
    """Cast the values to the common type that DuckDB would give them."""
    kinds = {value.type for value in values}
    if len(kinds) == 1:
        return list(values)
    try:
        type_ = type_of(f"coalesce({', '.join(f'@{n}' for n in range(len(values)))})", *values)
    except Unsupported:
        raise Unsupported(f"a mix of {' and '.join(sorted(kinds))}", "`cast` them to one type.") from None
    return [cast(value, type_) for value in values]


def _direct(value: SqlValue, target: str, function: str) -> SqlValue:
    if value.type == NULL and not value.constant and "fail(" in value.sql:
        # `error()` has the type of NULL, and must still be called.
        return SqlValue(f"cast({value.sql} as {stored_as(target)})", target)
    if value.type == NULL:
        return null(target)
    return value if value.type == target else constant(f"{function}({value.constant} as {target})")


def _may_lose(source: str, target: str) -> bool:
    if types.kind(source) == types.kind(target) == "list":
        if _may_lose(source.rpartition("[")[0], target.rpartition("[")[0]):
            raise Unsupported(f"a `cast` from {source} to {target}", "Use `try_cast`, or the `cast` pattern.")
        return False
    if types.kind(source) == types.kind(target) == "nested" and source != target:
        raise Unsupported(f"a `cast` from {source} to {target}", "Use `try_cast`, or the `cast` pattern.")
    if target == "JSON":
        return source == types.TEXT
    widens = source in _BITS and target == "FLOAT"
    return types.can_fail(source, target) and not widens and not _holds(target, source)


def _holds(target: str, source: str) -> bool:
    def whole_digits(type_: str) -> int | None:
        if digits := decimal_digits(type_):
            return digits[0] - digits[1]
        return len(str(2 ** (_BITS[type_] - 1))) if type_ in _BITS else None

    room, needed = whole_digits(target), whole_digits(source)
    fits = room is not None and needed is not None and room >= needed
    return fits and target.startswith("DECIMAL") and scale_of(target) >= scale_of(source)


def _from_text(text: SqlValue, target: str) -> SqlValue:
    if target == "BOOLEAN":
        return from_text.read_boolean(text)
    if types.kind(target) in _TIMES:
        return from_text.read_time(text, target)
    if types.is_numeric(target) and not target.startswith("U"):
        return current().read_number(text, try_cast(from_text.read_number(text, target), target))
    raise Unsupported(f"reading text as {target}", "Use a signed type for a number, and `split` for a list.")


def _number(value: SqlValue, target: str) -> str:
    source, stored = value.type, stored_as(target)
    if (source, target) == ("DOUBLE", "FLOAT"):
        return fill("if(is_finite(cast(@0 as real)) = is_finite(@0), cast(@0 as real))", value)
    if target in FLOATS or not _may_lose(source, target):
        return fill(f"cast(@0 as {stored})", value)
    if source in FLOATS:
        return _from_float(fill("cast(@0 as double)", value), target)
    if scale_of(source) and types.kind(target) == "integer":
        value = filled(source, own("decimal before a cast to an integer", "@0"), value)
    if (bits := _BITS.get(target.removeprefix("U"))) and target not in ("INTEGER", "BIGINT"):
        low, high = (0, 2**bits - 1) if target[0] == "U" else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
        within = f"if(@0 between decimal '{low}' and decimal '{high}', @0)"
        return fill(within, fill(f"try_cast(@0 as {stored})", value))
    return fill(f"try_cast(@0 as {stored})", value)


def _from_float(number: str, target: str) -> str:
    """Convert a float as DuckDB does: a half rounds to even for an integer, and away from 0 for a DECIMAL."""
    scale = scale_of(target)
    whole = fill(_HALF_TO_EVEN if types.kind(target) == "integer" else f"round(@0 * 1e{scale})", number)
    exact = fill(f"if(is_finite(@0), {_EXACTLY})", whole)
    if scale:
        exact = f"({exact} * decimal '0.{'1'.zfill(scale)}')"
    return _number(SqlValue(exact, f"DECIMAL(38,{scale})"), target)
