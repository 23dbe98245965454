"""Reads a target: a JSON Schema, a contract, or a file of example rows."""

import contextlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from orchestration.config.text_files import read_text
from orchestration.config.yaml import Place, parse_yaml
from orchestration.errors import WeirError
from orchestration.sql.type_names import TEXT
from orchestration.transforms.compiler.binder import Binder
from orchestration.transforms.json_schema.row_schema import RowSchema, read_schema
from orchestration.transforms.json_schema.subschema import Subschema, common_kinds
from orchestration.transforms.library.catalog import Catalog
from orchestration.transforms.spec.load import from_document
from orchestration.transforms.spec.target import ModelField
from orchestration.transforms.suggest.fields import MOST_DEPTH, Field
from orchestration.transforms.suggest.sampling import sample_file

_SCHEMA_KEYS = {"$schema", "$ref", "allOf", "anyOf", "oneOf"}
_TYPES = {"integer": "BIGINT", "number": "DOUBLE", "boolean": "BOOLEAN", "object": "JSON", "array": "JSON"}
_TYPES_OF_FORMAT = {"date": "DATE", "date-time": "TIMESTAMP"}


@dataclass
class Target:
    kind: Literal["json_schema", "contract", "examples"]
    fields: list[Field]
    schema_file: Path | None = None
    model_fields: list[dict[str, Any]] = field(default_factory=list)
    """The draft's `model.fields`."""
    rules: dict[str, Any] = field(default_factory=dict)
    """A contract's `primary_key` and `quality`."""
    required: set[str] = field(default_factory=set)
    """The columns that every row must have."""
    examples_file: Path | None = None


def read_target(path: Path, catalog: Catalog) -> Target:
    if path.suffix.lower() in (".yaml", ".yml"):
        return _of_contract(*parse_yaml(read_text(path, str(path)), str(path)), path, catalog)
    document = None
    if path.suffix.lower() == ".json":
        with contextlib.suppress(ValueError, RecursionError):  # Landing's reader says what is wrong with it.
            document = json.loads(path.read_bytes()) if path.is_file() else None
    if isinstance(document, dict):
        if _SCHEMA_KEYS & document.keys() or _holds_objects(document.get("properties")):
            return _of_schema_file(path)
        if isinstance(document.get("model"), dict) and {"fields", "json_schema"} & document["model"].keys():
            return _of_contract(document, Place(str(path)), path, catalog)
    sample = sample_file(path, {})
    described = [each for each in sample.fields if each.path[0] == "properties"]
    is_schema = _SCHEMA_KEYS & sample.columns.keys() or (
        described and all(each.path[2:] for each in described)
    )
    if document is None and sample.rows == 1 and is_schema:
        return _of_schema_file(path)  # It is not valid JSON, though landing's reader took it.
    types = {each.path[0]: "json" if len(each.path) > 1 else each.type.lower() for each in sample.fields}
    model_fields = [{"name": name, "type": type_} for name, type_ in types.items()]
    return Target("examples", sample.fields, model_fields=model_fields, examples_file=path)


def _holds_objects(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and dict in (kinds := set(map(type, value.values())))
        and kinds <= {dict, bool}
    )


def _of_schema_file(path: Path) -> Target:
    schema = read_schema(path, Place(str(path)))
    required = {name for name, item in schema.properties.items() if item.required}
    return Target("json_schema", list(_of_schema(schema)), path, required=required)


def _of_contract(document: Any, place: Place, path: Path, catalog: Catalog) -> Target:
    contract = from_document(document, place, path, catalog)
    if not contract.fields:
        raise WeirError("This contract has no fields.", place=path, fix="List them under `model.fields`.")
    listed = {item.field.name.lower() for item in contract.fields if not item.from_schema}
    fields = (
        [f for f in _of_schema(contract.schema) if f.path[0].lower() not in listed] if contract.schema else []
    )
    with contextlib.closing(Binder()) as binder:
        for item in contract.fields:
            if not (item.from_schema or item.field.generated):
                type_ = TEXT if item.field.type == "any" else binder.type_named(item.field.type, item.place)
                fields.append(_of_model_field(item.field, type_))
    schema_file = contract.spec.model.json_schema
    return Target(
        "contract",
        fields,
        path.parent / schema_file if schema_file else None,
        (document.get("model") or {}).get("fields") or [],
        {key: document[key] for key in ("primary_key", "quality") if document.get(key)},
        set(contract.required_fields),
    )


def _of_model_field(item: ModelField, type_: str) -> Field:
    return Field(
        (item.name,),
        type_,
        description=item.description or "",
        restricted=item.is_restricted,
        required=item.required,
        options=item.accepted_values or (),
        limits=(item.min, item.max),
    )


def _of_schema(schema: RowSchema) -> Iterator[Field]:
    for name, item in schema.properties.items():
        for found in _of_property((name,), item.schemas or item.mentions, None):
            yield replace(found, required=item.required and len(found.path) == 1)


def _said(schemas: list[Subschema], *keywords: str) -> Any:
    """What the last of the schemas that has one of these keywords gives for it."""
    bodies = (
        part.body for schema in schemas for part in reversed(schema.parts) if isinstance(part.body, dict)
    )
    return next((body[keyword] for body in bodies for keyword in keywords if keyword in body), None)


def _of_property(path: tuple[str, ...], schemas: list[Subschema], list_at: int | None) -> Iterator[Field]:
    said = _said(schemas, "description", "title")
    description = said if isinstance(said, str) else ""
    if _may_be_point(schemas):
        yield Field(path, "JSON", description=description, list_at=list_at, format="point")
        return
    is_list = common_kinds(schemas) - {"null"} == {"array"} and list_at is None
    if is_list:
        parts = [part for schema in schemas for part in schema.parts]
        schemas, list_at = [part.child("items") for part in parts if "items" in part.keywords], len(path)
    parts = [part for schema in schemas for part in schema.parts]
    kinds = common_kinds(schemas) - {"null"}
    keys = dict.fromkeys(key for part in parts for key in part.keywords.get("properties", ()))
    if keys and "object" in kinds and len(path) < MOST_DEPTH - 1:
        for key in keys:
            own = [found for schema in schemas for found in schema.of_property(key)]
            yield from _of_property((*path, key), own, list_at)
        return
    format_, examples = str(_said(schemas, "format") or ""), _said(schemas, "examples")
    kinds -= {"integer"} if "number" in kinds else set()
    type_ = _TYPES.get(min(kinds)) if len(kinds) == 1 else None
    limits = _said(schemas, "minimum", "exclusiveMinimum"), _said(schemas, "maximum", "exclusiveMaximum")
    low, high = (limit if type(limit) in (int, float) else None for limit in limits)
    choices = [each for part in parts for keyword in ("oneOf", "anyOf") for each in part.listed(keyword)]
    if high is None and any(_said([each], "maximum") == 1 for each in choices):
        high = 1  # A fraction, or a code such as -1.
    yield Field(
        path,
        (type_ or _TYPES_OF_FORMAT.get(format_, TEXT)) + "[]" * (list_at is not None),
        examples if isinstance(examples, list) else (),
        description,
        None if is_list else list_at,
        options=next((part.options for part in reversed(parts) if part.options), ()),
        limits=(low, high),
        format=format_,
    )


def _may_be_point(schemas: list[Subschema]) -> bool:
    types = (
        each for schema in schemas for branch in schema.branches() for each in branch.of_property("type")
    )
    return any("Point" in (part.options or ()) for each in types for part in each.parts)
