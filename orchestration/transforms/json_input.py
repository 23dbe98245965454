"""A JSON file as the input of a transform whose target is a JSON Schema: its values keep their JSON types."""

import re
from dataclasses import replace

import duckdb

from orchestration.sql import ident
from orchestration.sql.trees import Schema, find_name
from orchestration.transforms.compiler.plan import given_input
from orchestration.transforms.json_schema.row_schema import type_for
from orchestration.transforms.spec.load import Transform

_KINDS = {"VARCHAR": "string", "BIGINT": "integer", "UBIGINT": "integer", "DOUBLE": "number"}


def properties_as_json(transform: Transform) -> dict[str, str | None]:
    """Declare as JSON the properties that reach the table as they came, so that "42" is not taken for 42."""
    if any(use.pattern.runtime == "python" and use.phase == "pre" for use in transform.steps):
        return {}
    spec = transform.spec
    written = repr([spec.transformations, [(name, item.source) for name, item in spec.mappings.items()]])
    words = set(re.findall(r"\w+", written.lower()))
    return {
        i.field.name: "JSON" for i in transform.fields if i.from_schema and i.field.name.lower() not in words
    }


def with_types_found(
    connection: duckdb.DuckDBPyConnection, transform: Transform, columns: Schema
) -> Transform:
    """Give a property of several types the plain one that all of its values have, if there is one."""
    untyped = {
        item.field.name: name
        for item in transform.fields
        if item.from_schema and item.field.type == "any"
        if (name := find_name(item.field.name, columns)) and columns[name] == "JSON"
    }
    if not untyped:
        return transform
    listed = ", ".join(f"list(distinct json_type({ident(name)}))" for name in untyped.values())
    [found] = connection.execute(
        f"select {listed} from {ident(given_input(transform.main or ''))}"
    ).fetchall()
    types = {
        name: type_for(frozenset(_KINDS.get(kind, kind.lower()) for kind in kinds or () if kind))
        for name, kinds in zip(untyped, found, strict=True)
    }
    fields = [
        replace(
            item, field=item.field.model_copy(update={"type": types.get(item.field.name, item.field.type)})
        )
        for item in transform.fields
    ]
    return replace(transform, fields=fields)
