"""The operations of `sql/json_values.py`, on JSON that is held as text."""

from collections.abc import Callable

from orchestration.engines.translate.values import SqlValue, filled
from orchestration.sql import types

_OBJECT = "try_cast(try(json_parse(@0)) as map(varchar, json))"
_ARRAY = "try_cast(try(json_parse(@0)) as array(json))"


def _extract(document: SqlValue, path: SqlValue) -> SqlValue:
    if path.sql == "'$[*]'":
        return filled("JSON[]", f"transform({_ARRAY}, _part -> json_format(_part))", document)
    key = "replace(replace(substr(@1, 2), '~1', '/'), '~0', '~')"
    return filled("JSON", f"json_format(element_at({_OBJECT}, {key}))", document, path)


OPERATIONS: dict[str, Callable[..., SqlValue]] = {
    "json_extract": _extract,
    "json_keys": lambda document: filled("VARCHAR[]", f"map_keys({_OBJECT})", document),
    "json_extract_string": lambda document, _: filled(types.TEXT, "json_extract_scalar(@0, '$')", document),
    "to_json": lambda value: filled("JSON", "if(@0 is not null, json_format(cast(@0 as json)))", value),
    "json_normalize": lambda document: filled("JSON", "json_format(json_parse(@0))", document),
    "list_extract": lambda values, position: filled(values.item_type, "element_at(@0, @1)", values, position),
    "list_unique": lambda values: filled("BIGINT", "cardinality(array_distinct(@0))", values),
}
