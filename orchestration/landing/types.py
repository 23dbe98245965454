"""DuckDB types: their families, and the one type that holds the values of several."""

import re
from collections.abc import Iterable

ZONED = "TIMESTAMP WITH TIME ZONE"


def is_integer(kind: str) -> bool:
    return re.fullmatch(r"U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)", kind) is not None


def family(kind: str) -> str:
    """What a person would call a type. Within a family, a change of type is not drift."""
    if is_integer(kind) or re.fullmatch(r"FLOAT|DOUBLE|DECIMAL\(\d+, ?\d+\)", kind):
        return "number"
    if re.fullmatch(r"DATE|TIMESTAMP[A-Z_ ]*", kind):
        return "date"
    if kind.endswith("]") or kind.startswith(("STRUCT", "MAP", "JSON")):
        return "nested"
    return {"VARCHAR": "text", "UUID": "text"}.get(kind, kind.lower())


def common(kinds: Iterable[str]) -> str:
    """The type for a column that files deliver as each of these. It does not depend on their order."""
    distinct = set(kinds)
    if len(distinct) == 1:
        return distinct.pop()
    families = {family(kind) for kind in distinct}
    if families == {"number"}:
        if all(map(is_integer, distinct)):
            return "HUGEINT" if distinct & {"UBIGINT", "HUGEINT", "UHUGEINT"} else "BIGINT"
        if distinct & {"FLOAT", "DOUBLE"}:
            return "DOUBLE"
        return f"DECIMAL(38,{max(int(s) for kind in distinct for s in re.findall(r'([0-9]+)[)]', kind))})"
    if families == {"date"}:
        return ZONED if ZONED in distinct else "TIMESTAMP"
    return "JSON" if families == {"nested"} else "VARCHAR"
