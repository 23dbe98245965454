"""A field of an input or a target: a column, or a member of a nested one, with its sample values."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from orchestration.sql.type_names import TEXT, kind

MOST_DEPTH = 4
_MANY_KEYS, _MOST_KEYS = 40, 300
_TYPES = {bool: "BOOLEAN", int: "BIGINT", float: "DOUBLE", str: TEXT}


@dataclass(frozen=True, eq=False)
class Field:
    path: tuple[str, ...]
    """The column, and then the keys that lead to the member."""
    type: str
    """DuckDB's name for the type of its values."""
    values: Sequence[Any] = ()
    """One for each sample row."""
    description: str = ""
    list_at: int | None = None
    """If it is a member of the objects in a list: how many parts of `path` lead to that list."""
    in_json: bool = False
    """It is read out of a nested column, and so as text, whatever `type` its values have."""
    root: str | None = None
    """The column that `path` starts inside, where a file's rows are wrapped in one."""
    table: str = ""
    restricted: bool = False
    required: bool = False
    options: Sequence[Any] = ()
    """The only values that it, or each of its items, may have."""
    limits: tuple[float | None, float | None] = (None, None)
    format: str = ""
    """A JSON Schema format, or `point` for a GeoJSON point."""

    @property
    def name(self) -> str:
        return ".".join(self.path)

    @property
    def is_list(self) -> bool:
        return kind(self.type) == "list"

    @property
    def item_type(self) -> str:
        return self.type.removesuffix("[]")

    @property
    def items(self) -> list[Any]:
        """Its sample values without the NULLs, and with the items of a list one by one."""
        rows = (value if isinstance(value, list) else [value] for value in self.values)
        return [item for row in rows for item in row if item is not None]


def fields_of(name: str, type_: str, values: Sequence[Any], **facts: Any) -> list[Field]:
    """Return a column as one field, or as a field for each member. A nested column's values are JSON text."""
    if not is_nested(type_):
        return [Field((name,), type_, values, **facts)]
    found = members((name,), [None if value is None else json.loads(value) for value in values], **facts)
    return [replace(each, in_json=True) for each in found]


def is_nested(type_: str) -> bool:
    return kind(type_.rstrip("[]")) in ("json", "nested") or type_.endswith("[][]")


def members(
    path: tuple[str, ...], values: Sequence[Any], list_at: int | None = None, **facts: Any
) -> Iterator[Field]:
    """Yield the fields in some JSON values. Members are followed through one list at most."""
    whole = Field(path, "JSON", values, list_at=list_at, **facts)
    items, forms = whole.items, {isinstance(value, list) for value in values if value is not None}
    if len(forms) > 1:
        yield Field(path, TEXT, values, **facts)
        return
    is_list = forms == {True}
    objects = [item for item in items if isinstance(item, dict)]
    keys = list(dict.fromkeys(key for item in objects for key in item))
    if objects and all(item.get("type") == "Point" and "coordinates" in item for item in objects):
        yield Field(path, "JSON", values, list_at=list_at, format="point", **facts)
    elif keys and not _are_data(keys, objects) and 2 * len(objects) > len(items) and len(path) < MOST_DEPTH:
        within = len(path) if is_list and list_at is None else list_at
        for key in keys:
            yield from members((*path, str(key)), [_member(value, key) for value in values], within, **facts)
    else:
        type_ = _common_type(items) + ("[]" if is_list or list_at else "")
        yield Field(path, type_, values, list_at=list_at, **facts)


def _are_data(keys: list[str], objects: list[dict[str, Any]]) -> bool:
    """Whether the objects are lookup tables, whose keys are ids or dates and name no fields."""
    is_sparse = 4 * sum(map(len, objects)) < len(keys) * len(objects)
    return len(keys) > (_MANY_KEYS if is_sparse else _MOST_KEYS)


def _member(value: Any, key: str) -> Any:
    if isinstance(value, list):
        return [_member(item, key) for item in value if isinstance(item, dict)]
    return value.get(key) if isinstance(value, dict) else None


def _common_type(items: list[Any]) -> str:
    found = {_TYPES.get(type(item), "JSON" if isinstance(item, dict | list) else TEXT) for item in items}
    if found == {"BIGINT", "DOUBLE"}:
        return "DOUBLE"
    return found.pop() if len(found) == 1 else TEXT
