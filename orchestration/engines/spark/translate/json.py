"""JSON text, taken apart with Spark's `from_json`.

That function gives the string "1" and the number 1 alike, and respells numbers. So a document is first marked: each
string `"a"` becomes `"|a"`, and any other scalar, such as `1.50`, becomes `"1.50|"`. A part of a marked document is
a marked object or array, or the content of a marked scalar.
"""

from collections.abc import Callable

from orchestration.engines.spark.translate.nested import JSON_STRING, as_json
from orchestration.engines.translate.json import checked
from orchestration.engines.translate.to_text import double_text
from orchestration.engines.translate.values import SqlValue, fill, filled
from orchestration.sql import literal, types

_CONTENT = r'(?:[^"\\]++|\\.)*+'
_MARKED = rf"""regexp_replace(@0, '"({_CONTENT})"|([-+.\w]++)', '"$2|$1"')"""
_MEMBERS = r"if(regexp_like(@0, '\A\s*\{'), from_json(@0, 'map<string,string>'))"
_ITEMS = r"if(regexp_like(@0, '\A\s*\['), from_json(@0, 'array<string>'))"
_PLAIN_NUMBER = r"\A(?:[a-z]+|-?[1-9][0-9]*|0|-?(?:0|[1-9][0-9]{0,7})\.[0-9]{0,5}[1-9])\z"
"""What DuckDB writes as it was read."""
_IS_VALID = (
    # Spark reads one value and ignores what follows, so the text must be all of an item and all of a member.
    "case when try_parse_json('[' || @0 || ']') is null or try_parse_json('{\"a\":' || @0 || '}') is null then false "
    "when json_array_length('[' || @0 || ']') <> 1 then false "
    # DuckDB refuses half of a surrogate pair.
    r"else not regexp_like(regexp_replace(@0, '(?i)\\\\|\\ud[89ab]..\\ud[c-f]..'), '(?i)\\ud[89a-f]') end"
)


def document(value: SqlValue) -> SqlValue:
    return checked(value, _IS_VALID) if value.type == types.TEXT else _written(value)


def extracted(text: SqlValue, steps: list[str | int], *, every: bool) -> str:
    part = fill(_MARKED, text) if steps or every else _whole(text)
    for step in steps:
        if isinstance(step, int):
            part = f"element_at({fill(_ITEMS, part)}, {step + 1})"
        else:
            part = _member(part, literal(step))
    if not every:
        return _as_text(part)
    items = f"transform({fill(_ITEMS, part)}, _part -> {_as_text('_part')})"
    return f"if({text.sql} is not null, coalesce({items}, array[]))"


def _written(value: SqlValue) -> SqlValue:
    return SqlValue(as_json(value), "JSON")


def _whole(text: SqlValue) -> str:
    return f"from_json('[' || {fill(_MARKED, text)} || ']', 'array<string>')[1]"


def _member(part: str, key: str) -> str:
    return f"try_element_at({fill(_MEMBERS, part)}, '|' || {key})"


def _as_text(part: str) -> str:
    return fill(f"if(starts_with(@0, '|'), substr(@0, 2), if(@0 <> 'null|', {_unmarked('@0')}))", part)


def _unmarked(part: str) -> str:
    """Remove the marks, and write each scalar as DuckDB does."""
    number = double_text(SqlValue("cast(_n as double)", "DOUBLE"), in_json=True)
    bare = (
        f"case when regexp_like(_n, '{_PLAIN_NUMBER}') then _n when _n = '-0' then '0' "
        f"when is_finite(cast(_n as double)) then {number} else _n end"
    )
    scalar = (
        f"if(starts_with(_s, '|'), {fill(JSON_STRING, 'substr(_s, 2)')}, "
        f"transform(array[rtrim(_s, '|')], _n -> {bare})[1])"
    )
    token = f"if(starts_with(_k, '\"'), transform(array[get_json_object(_k, '$')], _s -> {scalar})[1], _k)"
    quoted = fill(rf"if(regexp_like(@0, '\A[^\[{{]'), {JSON_STRING}, @0)", part)
    return (
        f"""array_join(transform(regexp_extract_all({quoted}, '"{_CONTENT}"|[^"]+', 0), _k -> {token}), '')"""
    )


def _extract(text: SqlValue, path: SqlValue) -> SqlValue:
    marked = fill(_MARKED, text)
    if path.sql == "'$[*]'":
        return SqlValue(f"transform({fill(_ITEMS, marked)}, _part -> {_unmarked('_part')})", "JSON[]")
    key = fill("replace(replace(substr(@0, 2), '~1', '/'), '~0', '~')", path)
    return SqlValue(_unmarked(_member(marked, key)), "JSON")


OPERATIONS: dict[str, Callable[..., SqlValue]] = {
    "json_extract": _extract,
    "json_keys": lambda text: filled("VARCHAR[]", "json_object_keys(@0)", text),
    "json_extract_string": lambda text, _: SqlValue(_as_text(_whole(text)), types.TEXT),
    "to_json": _written,
    "json_normalize": lambda text: filled("JSON", "to_json(parse_json(@0))", text),
    "list_extract": lambda values, position: filled(values.item_type, "element_at(@0, @1)", values, position),
    "list_unique": lambda values: filled("BIGINT", "cardinality(array_distinct(@0))", values),
}
