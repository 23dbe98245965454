"""The keywords of JSON Schema: which draft has each, what its value is, and its spelling in 2020-12."""

import math
import re
from collections.abc import Callable
from typing import Any

LATEST = 2020
KINDS = frozenset({"null", "boolean", "integer", "number", "string", "array", "object"})
REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
OF_LISTED_SCHEMAS = ("allOf", "anyOf", "oneOf", "prefixItems")
OF_NAMED_SCHEMAS = ("properties", "patternProperties", "dependentSchemas")
OF_ONE_SCHEMA = (
    "not", "if", "then", "else", "items", "contains", "unevaluatedItems",
    "additionalProperties", "propertyNames", "unevaluatedProperties",
)  # fmt: skip
_COUNTS = tuple(
    bound + what for bound in ("min", "max") for what in ("Length", "Items", "Properties", "Contains")
)
_ANNOTATIONS = {
    "$schema", "$id", "id", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$comment", "$defs", "definitions",
    "$vocabulary", "title", "description", "default", "examples", "example", "deprecated", "readOnly", "writeOnly",
    # Those of the Smart Data Models.
    "$schemaVersion", "modelTags", "derivedFrom", "license",
}  # fmt: skip
_FIRST_DRAFT = {
    **dict.fromkeys(["const", "contains", "propertyNames"], 6),
    **dict.fromkeys(["if", "then", "else"], 7),
    **dict.fromkeys(["dependentRequired", "dependentSchemas", "minContains", "maxContains"], 2019),
    **dict.fromkeys(["unevaluatedItems", "unevaluatedProperties", "$recursiveRef"], 2019),
    **dict.fromkeys(["prefixItems", "$dynamicRef"], 2020),
}
_LAST_DRAFT = {"dependencies": 7, "$recursiveRef": 2019}


def draft_of(body: Any, default: int) -> int:
    """The draft that a schema's `$schema` names: 3, 4, 6, 7, 2019 or 2020."""
    address = body.get("$schema") if isinstance(body, dict) else None
    found = re.search(r"json-schema\.org/draft(?:-0([3467])|/(2019|2020)-)", str(address))
    return int(found[1] or found[2]) if found else default


def kind_of(value: Any) -> str:
    if _is_number(value):
        return "integer" if value % 1 == 0 else "number"
    return {bool: "boolean", str: "string", list: "array", dict: "object"}.get(type(value), "null")


def _is_number(value: Any) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))


def _is_schema(value: Any) -> bool:
    return isinstance(value, dict | bool)


def _are_schemas(value: Any) -> bool:
    return isinstance(value, list) and all(map(_is_schema, value))


def _are_names(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _by_name(test: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, dict) and all(map(test, value.values()))


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


_VALUES: dict[str, tuple[str, Callable[[Any], bool]]] = {
    **dict.fromkeys([*REFERENCES, "pattern", "format"], ("a string", lambda value: isinstance(value, str))),
    **dict.fromkeys([*OF_ONE_SCHEMA, "additionalItems"], ("a schema", _is_schema)),
    **dict.fromkeys(OF_LISTED_SCHEMAS, ("a list of schemas", lambda value: value and _are_schemas(value))),
    **dict.fromkeys(OF_NAMED_SCHEMAS, ("an object of schemas", _by_name(_is_schema))),
    **dict.fromkeys(_COUNTS, ("a whole number", lambda value: kind_of(value) == "integer" and value >= 0)),
    **dict.fromkeys(["minimum", "maximum"], ("a number", _is_number)),
    **dict.fromkeys(
        ["exclusiveMinimum", "exclusiveMaximum"],
        ("a number", lambda value: _is_number(value) or isinstance(value, bool)),
    ),
    "multipleOf": ("a number above 0", lambda value: _is_number(value) and value > 0),
    "type": (
        f"one or more of {', '.join(sorted(KINDS))}",
        lambda value: value and _are_names(_as_list(value)) and KINDS.issuperset(_as_list(value)),
    ),
    "const": ("a value", lambda _: True),
    "enum": ("a list", lambda value: isinstance(value, list)),
    "items": ("a schema", lambda value: _is_schema(value) or _are_schemas(value)),
    "uniqueItems": ("true or false", lambda value: isinstance(value, bool)),
    "required": ("a list of names", _are_names),
    "dependentRequired": ("an object of lists of names", _by_name(_are_names)),
    "dependencies": (
        "an object of schemas or lists of names",
        _by_name(lambda value: _is_schema(value) or _are_names(value)),
    ),
}
"""For each keyword that says what is valid: what its value must be, and a test of that."""


def _in_force(body: dict[str, Any], draft: int) -> dict[str, Any]:
    if "$ref" in body and draft <= 7:
        return {"$ref": body["$ref"]}
    return {
        keyword: value
        for keyword, value in body.items()
        if keyword in _VALUES and _FIRST_DRAFT.get(keyword, 0) <= draft <= _LAST_DRAFT.get(keyword, LATEST)
    }


def malformed(body: dict[str, Any], draft: int) -> str | None:
    """Say which keyword has a value that makes no sense, if any does."""
    for keyword, value in _in_force(body, draft).items():
        wanted, test = _VALUES[keyword]
        if not test(value):
            return f"`{keyword}` must be {wanted}"
    return None


def unchecked(body: dict[str, Any], draft: int) -> list[str]:
    """The keys that check nothing in this draft, though their writer may have meant them to."""
    in_force = _in_force(body, draft)
    return [
        key for key in body if key not in in_force and key not in _ANNOTATIONS and not key.startswith("x-")
    ]


def modernized(body: dict[str, Any], draft: int) -> dict[str, Any]:
    """The keywords that are in force, as 2020-12 spells them. `type` is always a list."""
    found = _in_force(body, draft)
    if "type" in found:
        found["type"] = _as_list(found["type"])
    for exclusive, inclusive in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(found.get(exclusive), bool) and found.pop(exclusive) and inclusive in found:
            found[exclusive] = found.pop(inclusive)
    after_listed = found.pop("additionalItems", None)
    if isinstance(found.get("items"), list):
        found["prefixItems"] = found.pop("items")
        if after_listed is not None:
            found["items"] = after_listed
    for name, needed in found.pop("dependencies", {}).items():
        keyword = "dependentRequired" if isinstance(needed, list) else "dependentSchemas"
        found.setdefault(keyword, {})[name] = needed
    return found
