"""Structs and lists, converted part by part."""

import json
from collections.abc import Mapping

from orchestration.engines.translate.casts import try_cast
from orchestration.engines.translate.to_text import double_text, written
from orchestration.engines.translate.values import NULL, SqlValue, fill, null
from orchestration.engines.translation import Unsupported
from orchestration.sql import ident, literal, types
from orchestration.sql.nested_types import nesting

JSON_STRING = r"regexp_extract(to_json(array[@0]), '(?s)\A.(.*).\z', 1)"


def _members(value: SqlValue) -> dict[str, SqlValue]:
    return {name: SqlValue(f"({value.sql}).{ident(name)}", type_) for name, type_ in nesting(value.type)[1]}


def converted(value: SqlValue, target: str) -> SqlValue:
    """Translate `try_cast` between structs, which matches members by name. One that is missing is NULL."""
    members = {name.lower(): member for name, member in _members(value).items()}
    parts = {
        name: try_cast(members.get(name.lower()) or null(NULL), type_) for name, type_ in nesting(target)[1]
    }
    return SqlValue(f"if({value.sql} is not null, {struct(parts)})", target)


def struct(members: Mapping[str, SqlValue]) -> str:
    return f"named_struct({', '.join(f'{literal(name)}, {value.sql}' for name, value in members.items())})"


def in_order(value: SqlValue) -> str:
    """Write what sorts as the value does in DuckDB. There a NULL part is the greatest, and in Spark the least."""
    kind, parts = nesting(value.type)
    if kind == "struct":
        return f"if({value.sql} is not null, {_flagged(*_members(value).values())})"
    if kind == "array":
        return f"transform({value.sql}, _item -> {_flagged(SqlValue('_item', value.item_type))})"
    if kind == "map":
        entry = (
            SqlValue(f"(_item).{name}", type_)
            for name, (_, type_) in zip(("key", "value"), parts, strict=True)
        )
        return f"transform(map_entries({value.sql}), _item -> {_flagged(*entry)})"
    return value.sql


def _flagged(*parts: SqlValue) -> str:
    return f"row({', '.join(f'{part.sql} is null, {in_order(part)}' for part in parts)})"


def as_json(value: SqlValue) -> str:
    """Write a value as DuckDB's JSON. NULL stays NULL."""
    kind = nesting(value.type)[0]
    if kind == "array":
        item = _or_null(SqlValue("_item", value.item_type))
        return f"('[' || array_join(transform({value.sql}, _item -> {item}), ',') || ']')"
    if kind == "struct":
        pairs = (
            f"{literal(json.dumps(name, ensure_ascii=False) + ':')} || {_or_null(member)}"
            for name, member in _members(value).items()
        )
        return f"if({value.sql} is not null, '{{' || concat_ws(',', {', '.join(pairs)}) || '}}')"
    if value.type == "DOUBLE":
        return f"replace(replace({double_text(value, in_json=True)}, 'nan', 'NaN'), 'inf', 'Infinity')"
    if value.kind in ("integer", "boolean") or value.type == NULL:
        return f"cast({value.sql} as varchar)"
    if value.type in (types.TEXT, "DATE", "TIMESTAMP"):
        return fill(f"if(@0 is not null, {JSON_STRING})", written(value))
    raise Unsupported(f"{value.type} within JSON", "Take out the parts that you need first.")


def _or_null(value: SqlValue) -> str:
    return f"coalesce({as_json(value)}, 'null')"
