"""JSON, which is held as text."""

import re

from orchestration.engines.translate.target import current
from orchestration.engines.translate.values import SqlValue, filled
from orchestration.engines.translation import Unsupported
from orchestration.sql import literal, types

_STEP = re.compile(r'\.(\w+)|\."([^"\\]+)"|\[(\d+)\]')
_EVERY = "[*]"
WITHOUT_STRINGS = r"""regexp_replace(@0, '"(?:[^"\\]|\\.)*+"', '""')"""
_LENIENT = r"'\A\s*(?:[\[{](?s:.*)(?:,\s*[\]}]|(?i:nan|inf))|-?(?i:nan|inf|infinity)\s*\z)'"
"""DuckDB also takes a comma after the last item, NaN and Infinity."""
_TYPES = {"[": "ARRAY", "{": "OBJECT", '"': "VARCHAR", "n": "NULL", "t": "BOOLEAN", "f": "BOOLEAN"}


def stop(what: str) -> str:
    return (
        f"fail('On {current().title}, weir does not read JSON with {what}. Rewrite it in an earlier step.')"
    )


def checked(text: SqlValue, is_valid: str) -> SqlValue:
    """Give text that meets the template `is_valid` as JSON, and stop on other text that DuckDB might take."""
    template = (
        f"case when {is_valid} then @0 when regexp_like({WITHOUT_STRINGS}, {_LENIENT}) "
        f"then {stop('a trailing comma, NaN or Infinity')} end"
    )
    return filled("JSON", template, text)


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
    found: list[str | int] = [
        int(index) if index else key or quoted for key, quoted, index in _STEP.findall(steps)
    ]
    every = path.endswith(_EVERY)
    return SqlValue(current().json_extracted(text, found, every=every), "VARCHAR[]" if every else types.TEXT)
