"""Functions that round a number or take its size."""

from orchestration.engines.translate.casts import cast
from orchestration.engines.translate.target import own
from orchestration.engines.translate.values import (
    SqlValue,
    filled,
    scale_of,
    stored_as,
    text_of,
    type_of,
)
from orchestration.engines.translation import Unsupported
from orchestration.sql.type_names import FLOATS

_TO_TENS = "(round(@0 / 1e{0}) * 1e{0})"
_HIGH_BITS = "(@0 * 134217729 - (@0 * 134217729 - @0))"
_PRODUCT_ERROR = f"({_HIGH_BITS} * 1e{{0}} - @0 * 1e{{0}} + (@0 - {_HIGH_BITS}) * 1e{{0}})"
_TO_PLACES = (
    "case when not is_finite(@0 * 1e{0}) then @0 "
    f"when abs(@0 * 1e{{0}} % 1) = 0.5 and {_PRODUCT_ERROR} * @0 < 0 then truncate(@0 * 1e{{0}}) / 1e{{0}} "
    "else round(@0 * 1e{0}) / 1e{0} end"
)
"""2.675 is slightly less as a float, so DuckDB rounds it down. Its product with 100 is a tie, which hides that."""


def of_own_type(name: str, template: str, number: SqlValue) -> SqlValue:
    type_ = type_of(f"{name}(@0)", number)
    given = cast(number, type_) if type_ in FLOATS else number
    template = own(f"{name}({'float' if given.type in FLOATS else 'exact'})", template)
    return filled(type_, f"cast({template} as {stored_as(type_)})", given)


def rounded(number: SqlValue, digits: SqlValue | None = None) -> SqlValue:
    places = int(text_of(cast(digits, "INTEGER"), "a number of digits")) if digits else 0
    type_ = type_of(f"round(@0, {places})", number)
    if type_ not in FLOATS:
        exact = f"cast(@0 as decimal(38,{scale_of(number.type)}))"
        return filled(type_, f"cast(round({exact}, {places}) as {stored_as(type_)})", number)
    if not -22 <= places <= 11:
        raise Unsupported(f"rounding a float to {places} digits", "Round it to 11 or fewer.", "round")
    template = (
        _TO_TENS.format(-places) if places < 0 else _TO_PLACES.format(places) if places else "round(@0)"
    )
    return cast(filled("DOUBLE", template, cast(number, "DOUBLE")), type_)
