"""Columns as JSON values, and JSON values as columns."""

import json

from orchestration.sql import json_values, types
from orchestration.sql.trees import Expr, column, find_name, sql
from orchestration.transforms.compiler import structs
from orchestration.transforms.json_schema.problems import as_sql
from orchestration.transforms.json_schema.row_schema import Property
from orchestration.transforms.json_schema.scalars import has_format
from orchestration.transforms.json_schema.subschema import Subschema, names_null
from orchestration.transforms.json_schema.values import Json, Scalar, SharedParts, Value

_PLAIN = ("text", "integer", "number", "boolean")
_BLANKS = " \t\n\r"
_FORMATS = {"date": "date", "timestamp": "date-time"}
_OPENINGS = {
    "text": '"',
    "date": '"',
    "timestamp": '"',
    "boolean": "[tf]",
    "integer": r"[-\d]",
    "number": r"[-\d]",
}
_SPELLINGS = {
    "integer": r"-?(?:0|[1-9]\d*)",
    "number": r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?",
    "boolean": "true|false",
}


def value_of(name: str, type_: str, path: str, declared: Property | None, shared: SharedParts) -> Value:
    """The value of a column that is not NULL."""
    node, kind = column(name), types.kind(type_)
    if kind == "json":
        return Json(sql("ltrim(cast($x as varchar), $blanks)", x=node, blanks=_BLANKS), path, shared)
    if kind in ("list", "nested"):
        return Json(as_json(node, type_, declared.mentions if declared else []), path, shared)
    if types.is_numeric(type_):
        return Scalar(node, "number", path, is_whole=kind == "integer")
    if kind == "boolean":
        return Scalar(node, "boolean", path)
    return Scalar(_as_text(node, type_), "string", path, format=_FORMATS.get(kind))


def value_in_text(name: str, path: str, kinds: set[str], shared: SharedParts) -> Value:
    """The value of a text column that may hold other kinds too: what spells one of those, and else a string."""
    node, readings = column(name), []
    if spellings := "|".join(pattern for kind, pattern in _SPELLINGS.items() if kind in kinds):
        readings.append(sql("case when regexp_full_match($x, $p) then $x end", x=node, p=spellings))
    for kind, opening in (("array", "["), ("object", "{")):
        if kind in kinds:
            parsed = "case when starts_with($x, $opening) then cast(try_cast($x as json) as varchar) end"
            readings.append(sql(parsed, x=node, opening=opening))
    if not readings:
        return Scalar(node, "string", path)
    return Json(sql("coalesce($x)", x=[*readings, _written(node)]), path, shared)


def from_json(node: Expr, target: str) -> Expr:
    """JSON as a plain type, or NULL if it is of another kind: "42" is no number, and 42 is no string."""
    kind, text = types.kind(target), json_values.unquoted(node)
    fits = sql("regexp_matches(cast($x as varchar), $p)", x=node, p=rf"^\s*{_OPENINGS[kind]}")
    if kind in _FORMATS:
        fits, text = as_sql(has_format(text, _FORMATS[kind])), sql("upper($x)", x=text)
    return sql("case when $fits then $value end", fits=fits, value=types.convert(text, types.TEXT, target))


def as_json(node: Expr, type_: str, schemas: list[Subschema], depth: int = 1) -> Expr:
    """Any value as JSON text. A struct's NULL members are left out, unless `schemas` require one and allow null."""
    kind = types.kind(type_)
    if types.kind(type_.rstrip("[]")) in _PLAIN:
        return _written(node)
    branches = [branch for schema in schemas for branch in schema.branches()]
    if kind == "list":
        inner = [each for branch in branches for each in _of_items(branch)]
        item = as_json(column(f"weir_item_{depth}"), type_.rpartition("[")[0], inner, depth + 1)
        each = f"list_transform($x, lambda weir_item_{depth}: coalesce($item, 'null'))"
        whole = sql(f"'[' || coalesce(array_to_string({each}, ','), '') || ']'", x=node, item=item)
    elif type_.startswith("STRUCT"):
        members = [_member(node, name, own, branches, depth) for name, own in structs.members(type_).items()]
        whole = sql("'{' || concat_ws(',', $members) || '}'", members=members)
    elif kind in ("json", "nested"):
        return types.cast(node if kind == "json" else types.cast(node, "JSON"), types.TEXT)
    else:
        return _written(_as_text(node, type_))
    return sql("case when $x is not null then $whole end", x=node, whole=whole)


def _of_items(schema: Subschema) -> list[Subschema]:
    return [*schema.listed("prefixItems"), *([schema.child("items")] if "items" in schema.keywords else [])]


def _member(struct: Expr, name: str, type_: str, branches: list[Subschema], depth: int) -> Expr:
    known = [key for branch in branches for key in branch.keywords.get("properties", ())]
    key = name if name in known else find_name(name, known) or name  # Trino's names have lost their capitals
    schemas = [b.child("properties", key) for b in branches if key in b.keywords.get("properties", ())]
    value = as_json(structs.member(struct, name), type_, schemas, depth)
    if names_null(schemas) and any(key in branch.required for branch in branches):
        value = sql("coalesce($x, 'null')", x=value)
    elif type_ == "JSON":
        value = sql("nullif($x, 'null')", x=value)
    return sql("$label || $value", label=json.dumps(key, ensure_ascii=False) + ":", value=value)


def _written(node: Expr) -> Expr:
    return types.cast(json_values.written(node), types.TEXT)


def _as_text(node: Expr, type_: str) -> Expr:
    """A timestamp is written as RFC 3339 has it, in UTC."""
    if types.kind(type_) != "timestamp":
        return types.convert(node, type_, types.TEXT)
    return sql("replace(cast($x as varchar), ' ', 'T') || 'Z'", x=types.convert(node, type_, "TIMESTAMP"))
