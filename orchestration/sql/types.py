"""Conversions between types that give NULL rather than a wrong value. Patterns import this as `types`."""

from functools import cache

from sqlglot import exp

from orchestration.sql.trees import Expr, sql
from orchestration.sql.type_names import FLOATS, SIGNED, TEXT, ZONED, Kind, family, is_numeric, kind

__all__ = ["NAMES", "TEXT", "ZONED", "Kind", "can_fail", "cast", "convert", "is_numeric", "kind", "null"]

NAMES = {
    **dict.fromkeys(["string", "str", "text", "utf8", "varchar"], TEXT),
    **dict.fromkeys(["int", "integer", "int32"], "INTEGER"),
    **dict.fromkeys(["long", "bigint", "int64"], "BIGINT"),
    **dict.fromkeys(["short", "smallint", "int16"], "SMALLINT"),
    **dict.fromkeys(["float", "double", "float64", "number", "decimal", "numeric"], "DOUBLE"),
    **dict.fromkeys(["float32", "real"], "FLOAT"),
    **dict.fromkeys(["boolean", "bool"], "BOOLEAN"),
    **dict.fromkeys(["timestamp", "datetime", "timestamp_ntz"], "TIMESTAMP"),
    **dict.fromkeys(["timestamptz", "timestamp_tz"], ZONED),
    **dict.fromkeys(["json", "object", "struct", "map"], "JSON"),
    **dict.fromkeys(["array", "list"], "VARCHAR[]"),
    **dict.fromkeys(["binary", "bytes"], "BLOB"),
    "date": "DATE",
    "time": "TIME",
}
_UTC_OFFSET = r":\d\d(\.\d+)?\s*([-+]\d\d(:?\d\d)?|[A-Za-z][\w/+-]*)\s*$"


@cache
def _type_node(type_: str) -> exp.DataType:
    return exp.DataType.build(type_.replace('"NULL"', "INTEGER"), dialect="duckdb", udt=True)


def cast(node: Expr, type_: str) -> Expr:
    return exp.Cast(this=node.copy(), to=_type_node(type_).copy())


def null(type_: str) -> Expr:
    return cast(exp.null(), type_)


def _try_cast(node: Expr, type_: str) -> Expr:
    return exp.TryCast(this=node.copy(), to=_type_node(type_).copy())


def can_fail(source: str, target: str) -> bool:
    """Whether some value of the type `source` has no equal of the type `target`."""
    if target in (source, TEXT) or source == '"NULL"':
        return False
    if source in SIGNED and target in SIGNED:
        return SIGNED.index(source) > SIGNED.index(target)
    return not ((is_numeric(source) and target == "DOUBLE") or family(source) == family(target) == "date")


def convert(node: Expr, source: str, target: str, *, rounding: bool = False) -> Expr:
    """`node` as the type `target`, or NULL where it is not one.

    Unlike SQL's cast: 1.5 is no integer (unless `rounding`), the text `nan` is no number, a UTC offset is
    applied and not dropped, 20260714 is a date, and a list or struct becomes JSON text.
    """
    if source == target:
        return node.copy()
    have, want = kind(source), kind(target)
    if have == "json" and want not in ("list", "nested"):
        return convert(sql("json_extract_string($x, '$')", x=node), TEXT, target)
    if want == "text" and have in ("list", "nested"):
        return cast(cast(node, "JSON"), TEXT)
    if want in ("date", "timestamp") and have in ("text", "integer", "date", "timestamp"):
        return _convert_time(node, source, target)
    if not can_fail(source, target):
        return cast(node, target)
    tried = _try_cast(node, target)
    if source == "DOUBLE" and target.startswith("DECIMAL") and want == "number":
        # By its shortest digits: a cast makes 1.005 round down, and adds digits to 1234567.1.
        written = _try_cast(cast(node, TEXT), target)
        template = "case when abs($x) between 1e-4 and 1e38 then $written else $tried end"
        return sql(template, x=node, written=written, tried=tried)
    if want == "integer" and (have == "text" or (have == "number" and not rounding)):
        number = _try_cast(node, "DOUBLE") if have == "text" else node
        return sql("case when $number % 1 = 0 then $tried end", number=number, tried=tried)
    if want == "list":  # SQL would turn only the offending items into NULL
        items = node if have == "list" else _try_cast(node, "VARCHAR[]")
        return sql(
            "case when list_count($tried) = list_count($items) then $tried end", tried=tried, items=items
        )
    if have == "text" and target in FLOATS:
        return sql("case when isfinite($tried) then $tried end", tried=tried)
    return tried


def _convert_time(node: Expr, source: str, target: str) -> Expr:
    """Convert to a date or a timestamp. A time without a zone is UTC, whatever the session's zone is."""
    if kind(source) in ("text", "integer"):
        text = convert(node, source, TEXT)
        compact = sql("case when length($x) = 8 then try_strptime($x, '%Y%m%d') end", x=text)
        if target == "DATE":
            return sql("coalesce(try_cast($x as date), cast($compact as date))", x=text, compact=compact)
        node = sql(
            "case when regexp_matches($x, $offset) then try_cast($x as timestamptz) at time zone 'UTC' "
            "else coalesce(try_cast($x as timestamp), $compact) end",
            x=text,
            offset=_UTC_OFFSET,
            compact=compact,
        )
    elif source == ZONED:
        node = sql("$x at time zone 'UTC'", x=node)
    elif source != "TIMESTAMP":
        node = cast(node, "TIMESTAMP")
    if target == ZONED:
        return sql("$x at time zone 'UTC'", x=node)
    return node if target == "TIMESTAMP" else cast(node, target)
