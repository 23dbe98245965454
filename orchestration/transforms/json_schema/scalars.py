"""The keywords that judge one value by itself: its type, its options, and the limits of text and numbers."""

import json
from collections.abc import Callable
from typing import Any

from orchestration.sql.trees import Expr, constant, sql
from orchestration.transforms.json_schema.drafts import kind_of
from orchestration.transforms.json_schema.formats import FORMATS, LONGEST
from orchestration.transforms.json_schema.problems import Condition, Problem, both, either, negated, when
from orchestration.transforms.json_schema.values import Json, Value, canonical

_SHOWN_OPTIONS = 8
_BOUNDS = {
    "minimum": ("$x < $bound", "is less than"),
    "maximum": ("$x > $bound", "is more than"),
    "exclusiveMinimum": ("$x <= $bound", "is not more than"),
    "exclusiveMaximum": ("$x >= $bound", "is not less than"),
}
_ROUNDING = 1e-15
"""How far from a whole number the quotient of two floats may be, as a share of it: 19.99 / 0.01 is not 1999."""


def _number(value: float) -> Expr:
    return constant(float(value) if abs(value) >= 2**63 else value)


def counted(count: float, noun: str) -> str:
    return f"{int(count)} {noun if count == 1 else noun.replace('y', 'ie') + 's'}"


def wrong_type(value: Value, names: list[str]) -> Expr:
    shown = (name if name == "null" else f"{'an' if name[0] in 'aio' else 'a'} {name}" for name in names)
    return value.fault(f"is not {' or '.join(shown)}")


def of_type(names: list[str], value: Value, kind: str) -> Problem:
    if kind in names:
        return None
    if kind == "number" and "integer" in names:
        return when(not value.is_whole and sql("$x % 1 <> 0", x=value.number), wrong_type(value, names))
    return wrong_type(value, names)


def none_of(value: Value, options: list[Any]) -> Expr:
    shown = [json.dumps(option, ensure_ascii=False) for option in options[:_SHOWN_OPTIONS]]
    more = f" and {len(options) - len(shown)} more" if len(options) > len(shown) else ""
    return value.fault(f"is not {'one of ' * (len(options) != 1)}{', '.join(shown) or 'no values'}{more}")


def among(options: list[Any], value: Value, kind: str) -> Problem:
    alike = [option for option in options if kind_of(option).replace("integer", "number") == kind]
    is_listed: Condition
    if not alike or kind == "null":
        is_listed = bool(alike)
    elif kind == "boolean":
        is_listed = either(*(value.truth if option else negated(value.truth) for option in alike))
    elif kind == "string":
        is_listed = sql("$x in ($options)", x=value.text, options=alike)
    elif kind == "number":
        is_listed = sql("$x in ($options)", x=value.number, options=[*map(_number, alike)])
    elif isinstance(value, Json):
        written = [canonical(constant(json.dumps(option))) for option in alike]
        is_listed = sql("$x in ($options)", x=value.canonical, options=written)
    else:
        raise NotImplementedError("`enum` or `const` on a whole row")
    return when(negated(is_listed), none_of(value, options))


def has_format(text: Expr, name: str) -> Condition:
    fits = name not in LONGEST or sql("length($x) <= $limit", x=text, limit=LONGEST[name])
    return both(fits, sql("regexp_full_match($x, $pattern)", x=text, pattern=FORMATS[name]))


def _format(name: str, value: Value) -> Problem:
    if name not in FORMATS or name == value.format:
        return None
    return when(negated(has_format(value.text, name)), value.fault(f"is not a valid {name}"))


def _min_length(limit: int, value: Value) -> Problem:
    is_short = limit > 0 and sql("length($x) < $limit", x=value.text, limit=_number(limit))
    return when(is_short, value.fault(f"is shorter than {counted(limit, 'character')}"))


def _max_length(limit: int, value: Value) -> Problem:
    is_long = sql("length($x) > $limit", x=value.text, limit=_number(limit))
    return when(is_long, value.fault(f"is longer than {counted(limit, 'character')}"))


def _bound(keyword: str) -> Callable[[float, Value], Problem]:
    test, what = _BOUNDS[keyword]
    return lambda bound, value: when(
        sql(test, x=value.number, bound=_number(bound)), value.fault(f"{what} {bound}")
    )


def _multiple_of(step: float, value: Value) -> Problem:
    if step % 1 == 0:
        is_off = sql("$x % $step <> 0", x=value.number, step=_number(int(step)))
    else:
        quotient = sql("cast($x as double) / cast($step as double)", x=value.number, step=step)
        is_off = sql("abs($q - floor($q + 0.5)) > abs($q) * $share", q=quotient, share=_ROUNDING)
        is_off = sql("$off or not isfinite($q)", off=is_off, q=quotient)
    return when(is_off, value.fault(f"is not a multiple of {step}"))


LIMITS: dict[str, dict[str, Callable[[Any, Value], Problem]]] = {
    "string": {"minLength": _min_length, "maxLength": _max_length, "format": _format},
    "number": {**{keyword: _bound(keyword) for keyword in _BOUNDS}, "multipleOf": _multiple_of},
}
"""By the kind of value that it applies to, what each keyword's argument makes of a value."""
