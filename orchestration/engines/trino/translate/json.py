"""JSON, which is text on Trino because Iceberg has no such type."""

from orchestration.engines.translate.json import WITHOUT_STRINGS, checked, stop
from orchestration.engines.translate.to_text import double_text
from orchestration.engines.translate.values import SqlValue, fill, filled
from orchestration.engines.translation import Unsupported
from orchestration.sql import literal, types

_UNESCAPED = (
    r"regexp_replace(@0, '\\\\|\\u(D[89AB]..)\\u(D...)', _m -> "
    r"coalesce(chr((from_base(_m[1], 16) - 55296) * 1024 + from_base(_m[2], 16) + 9216), chr(92) || chr(92)))"
)
"""Trino writes a character such as an emoji as two escapes."""


def document(value: SqlValue) -> SqlValue:
    if types.kind(value.type.rstrip("[]")) not in ("text", "integer", "boolean"):
        raise Unsupported(f"{value.type} as JSON or text", "Take out the parts that you need first.")
    if value.type == types.TEXT:
        return checked(value, "try(json_parse(@0)) is not null")
    return filled("JSON", _UNESCAPED, fill("json_format(cast(@0 as json))", value))


def extracted(text: SqlValue, steps: list[str | int], *, every: bool) -> str:
    part = text.sql
    for step in steps:
        # Trino would take an index for a key, and a key of digits for an index.
        opening, path = ("[", f"$[{step}]") if isinstance(step, int) else ("{", f'$["{step}"]')
        part = fill(
            f"if(starts_with(ltrim(@0), '{opening}'), json_format(json_extract(@0, @1)))", part, literal(path)
        )
    if not every:
        return _as_text(part)
    item = _as_text("json_format(json_extract(_j, '$[' || cast(_n as varchar) || ']'))")
    places = "sequence(0, json_array_length(_j) - 1)"
    items = f"if(json_array_length(_j) > 0, transform({places}, _n -> {item}), array[])"
    return f"if({text.sql} is not null, transform(array[{part}], _j -> {items})[1])"


def _as_text(part: str) -> str:
    number = double_text(SqlValue("cast(@0 as double)", "DOUBLE"), in_json=True)
    odd = rf"regexp_like({WITHOUT_STRINGS}, '[0-9][eE]|-0\b(?!\.)') or strpos(@0, 'Infinity') > 0"
    template = (
        "case when @0 = 'null' then null when starts_with(@0, '\"') then json_extract_scalar(@0, '$') "
        f"when regexp_like(@0, '\\A-?[0-9]+[.eE]') then {number} "
        f"when {odd} then {stop('an exponent in an object that is taken whole')} else {_UNESCAPED} end"
    )
    return fill(template, fill("json_format(json_extract(@0, '$'))", part))
