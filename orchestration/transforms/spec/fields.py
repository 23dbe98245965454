"""Gathers the target's fields: those that a spec lists, and those of a JSON Schema file."""

from dataclasses import dataclass

from orchestration.config.yaml import Place
from orchestration.transforms.json_schema.row_schema import Property, RowSchema
from orchestration.transforms.spec.base import validate
from orchestration.transforms.spec.target import Model, ModelField


@dataclass(frozen=True)
class TargetField:
    field: ModelField
    place: Place
    from_schema: bool = False
    """As in JSON Schema, it may then be absent, and the schema's own rules judge its value."""


def target_fields(model: Model, place: Place, schema: RowSchema | None) -> list[TargetField]:
    """Return the target's fields. One that the spec lists replaces the JSON Schema's of that name."""
    listed: dict[str, TargetField] = {}
    for index, field in enumerate(model.fields):
        at = place / "fields" / index
        if field.name.lower() in listed:
            raise at.error(f"The field '{field.name}' is declared twice.", "Keep one.")
        listed[field.name.lower()] = TargetField(field, at)
    if schema is None:
        return list(listed.values())
    from_schema = {name.lower(): _field(item, schema.place) for name, item in schema.properties.items()}
    return list((from_schema | listed).values())


def _field(item: Property, place: Place) -> TargetField:
    required, at = item.required and not item.nullable, Place(place.file, place.line)
    field = {"name": item.name, "type": item.type, "required": required, "description": item.description}
    return TargetField(validate(ModelField, field, at), at, from_schema=True)
