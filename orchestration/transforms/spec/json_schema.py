"""The spec format as a JSON Schema, for editors."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from orchestration.transforms.library.catalog import Catalog
from orchestration.transforms.library.definition import Pattern
from orchestration.transforms.spec.load import StepKeys
from orchestration.transforms.spec.model import Spec


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def spec_schema(catalog: Catalog) -> dict[str, Any]:
    schema = Spec.model_json_schema(schema_generator=_Untitled)
    step = StepKeys.model_json_schema(schema_generator=_Untitled)
    for pattern in catalog.all():
        step["properties"][pattern.id] = _of_pattern(pattern, schema["$defs"])
    step["oneOf"] = [{"required": [id_]} for id_ in catalog.ids]
    properties = schema["properties"]
    properties["transformations"] = {"type": "array", "items": step}
    for key in ("inputs", "mappings"):
        properties[key]["additionalProperties"] = {
            "anyOf": [properties[key]["additionalProperties"], {"type": "string"}]
        }
    schema["patternProperties"] = {"^x-": {"description": "Not read. A place for YAML anchors."}}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "title": "weir transform"}


def _of_pattern(pattern: Pattern, definitions: dict[str, Any]) -> dict[str, Any]:
    own = pattern.params.model_json_schema(
        ref_template=f"#/$defs/{pattern.id}.{{model}}", schema_generator=_Untitled
    )
    definitions |= {f"{pattern.id}.{name}": part for name, part in own.pop("$defs", {}).items()}
    own.pop("title")
    if pattern.shorthand:
        own = {"anyOf": [own, own["properties"][pattern.shorthand]]}
    return own | {"description": pattern.summary}
