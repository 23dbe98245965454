"""JSON, which is text on Trino because Iceberg has no such type."""

import re

from orchestration.engines.translation import Unsupported
from orchestration.engines.trino.translate.to_text import double_text
from orchestration.engines.trino.translate.values import SqlValue, fill, filled
from orchestration.sql import literal, types

_STEP = re.compile(r'\.(\w+)|\."([^"\\]+)"|\[(\d+)\]')
_EVERY = "[*]"
_WITHOUT_STRINGS = r"""regexp_replace(@0, '"(?:[^"\\]|\\.)*+"', '""')"""
_LENIENT = r"'\A\s*(?:[\[{](?s:.*)(?:,\s*[\]}]|(?i:nan|inf))|-?(?i:nan|inf|infinity)\s*\z)'"
"""DuckDB also takes a comma after the last item, NaN and Infinity."""
_UNESCAPED = (
    r"regexp_replace(@0, '\\\\|\\u(D[89AB]..)\\u(D...)', _m -> "
    r"coalesce(chr((from_base(_m[1], 16) - 55296) * 1024 + from_base(_m[2], 16) + 9216), chr(92) || chr(92)))"
)
"""Trino writes a character such as an emoji as two escapes."""
_TYPES = {"[": "ARRAY", "{": "OBJECT", '"': "VARCHAR", "n": "NULL", "t": "BOOLEAN", "f": "BOOLEAN"}


def _stop(what: str) -> str:
    return f"fail('On Trino, weir does not read JSON with {what}. Rewrite it in an earlier step.')"


def document(value: SqlValue) -> SqlValue:
    """Translate `try_cast(value as json)`."""
    if value.type == types.TEXT:
        template = (
            f"case when try(json_parse(@0)) is not null then @0 when regexp_like({_WITHOUT_STRINGS}, {_LENIENT}) "
            f"then {_stop('a trailing comma, NaN or Infinity')} end"
        )
        return filled("JSON", template, value)
    item = SqlValue("_item", value.type.rstrip("[]"))
    if item.kind not in ("text", "integer", "boolean"):
        raise Unsupported(f"{value.type} as JSON or text", "Take out the parts that you need first.")
    return filled("JSON", _UNESCAPED, fill("json_format(cast(@0 as json))", value))


def type_name(text: SqlValue) -> SqlValue:
    """Translate `json_type`."""
    names = " ".join(f"when {literal(first)} then '{name}'" for first, name in _TYPES.items())
    number = (
        "case when regexp_like(@0, '[.eE]') then 'DOUBLE' "
        "when try_cast(trim(@0) as decimal(38,0)) between 0 and decimal '18446744073709551615' "
        "and strpos(@0, '-') = 0 then 'UBIGINT' "
        "when try_cast(trim(@0) as bigint) is not null then 'BIGINT' when @0 is not null then 'DOUBLE' end"
    )
    return filled(types.TEXT, f"case substr(ltrim(@0), 1, 1) {names} else {number} end", text)


def extracted(text: SqlValue, path: str) -> SqlValue:
    """Translate `json_extract_string`."""
    steps = path.removeprefix("$").removesuffix(_EVERY)
    if not path.startswith("$") or _STEP.sub("", steps):
        raise Unsupported(f"the JSON path '{path}'", "Write it as `$.address.city` or `$.items[0]`.", path)
    part = text.sql
    for key, quoted, index in _STEP.findall(steps):
        # Trino would take an index for a key, and a key of digits for an index.
        opening, step = ("[", f"$[{index}]") if index else ("{", f'$["{key or quoted}"]')
        part = fill(
            f"if(starts_with(ltrim(@0), '{opening}'), json_format(json_extract(@0, @1)))", part, literal(step)
        )
    if not path.endswith(_EVERY):
        return SqlValue(_as_text(part), types.TEXT)
    item = _as_text("json_format(json_extract(_j, '$[' || cast(_n as varchar) || ']'))")
    places = "sequence(0, json_array_length(_j) - 1)"
    items = f"if(json_array_length(_j) > 0, transform({places}, _n -> {item}), array[])"
    return SqlValue(f"if({text.sql} is not null, transform(array[{part}], _j -> {items})[1])", "VARCHAR[]")


def _as_text(part: str) -> str:
    number = double_text(SqlValue("cast(@0 as double)", "DOUBLE"), in_json=True)
    odd = rf"regexp_like({_WITHOUT_STRINGS}, '[0-9][eE]|-0\b(?!\.)') or strpos(@0, 'Infinity') > 0"
    template = (
        "case when @0 = 'null' then null when starts_with(@0, '\"') then json_extract_scalar(@0, '$') "
        f"when regexp_like(@0, '\\A-?[0-9]+[.eE]') then {number} "
        f"when {odd} then {_stop('an exponent in an object that is taken whole')} else {_UNESCAPED} end"
    )
    return fill(template, fill("json_format(json_extract(@0, '$'))", part))
