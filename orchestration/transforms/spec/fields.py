"""Gathers the target's fields: those that a spec lists, and those of a JSON Schema file."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orchestration.config.text_files import read_text
from orchestration.config.yaml import Place
from orchestration.errors import WeirError
from orchestration.transforms.spec.base import validate
from orchestration.transforms.spec.target import Model, ModelField

_TYPES = {"string": "string", "integer": "long", "number": "double", "boolean": "boolean"}
_FORMATS = {"date-time": "timestamp", "date": "date"}
_MAX_REFERENCES = 2000


@dataclass(frozen=True)
class TargetField:
    field: ModelField
    place: Place
    from_schema: bool = False
    """As in JSON Schema, it may then be absent, and its limits say nothing of NULL."""
    patterns: tuple[str, ...] = ()
    above: float | None = None
    below: float | None = None


def target_fields(model: Model, place: Place, folder: Path) -> list[TargetField]:
    """Return the target's fields. One that the spec lists replaces the JSON Schema's of that name."""
    listed: dict[str, TargetField] = {}
    for index, field in enumerate(model.fields):
        at = place / "fields" / index
        if field.name.lower() in listed:
            raise at.error(f"The field '{field.name}' is declared twice.", "Keep one.")
        listed[field.name.lower()] = TargetField(field, at)
    if not model.json_schema:
        return list(listed.values())
    try:
        from_schema = list(_JsonSchema(place / "json_schema").fields(folder / model.json_schema))
    except (AttributeError, TypeError, RecursionError):
        raise (place / "json_schema").error(
            f"{model.json_schema} is not a JSON Schema of an object.", "Check it against its metaschema."
        ) from None
    return list(({item.field.name.lower(): item for item in from_schema} | listed).values())


class _JsonSchema:
    """Follows `allOf` and `$ref`. A `$ref` to a URL is read from the file of that name beside the schema."""

    def __init__(self, place: Place) -> None:
        self._place = place
        self._files: dict[Path, Any] = {}
        self._followed = 0

    def fields(self, path: Path) -> Iterator[TargetField]:
        properties: dict[str, dict[str, Any]] = {}
        required: list[str] = []
        for part, file in self._parts(self._read(path), path):
            required += part.get("required", [])
            for name, schema in part.get("properties", {}).items():
                for piece, _ in self._parts(schema, file):
                    properties[name] = properties.get(name, {}) | self._with_common_type(piece)
        if not properties:
            raise self._place.error(f"{path.name} declares no properties.", "Give the schema of one row.")
        for name in dict.fromkeys([*properties, *required]):
            yield self._field(name, properties.get(name, {}), name in required)

    def _field(self, name: str, schema: dict[str, Any], required: bool) -> TargetField:
        declared = schema.get("type", [])
        kinds = {declared} if isinstance(declared, str) else set(declared)
        values = [schema["const"]] if "const" in schema else schema.get("enum")
        nullable = "null" in kinds or None in (values or [])
        kinds -= {"null"}
        type_ = _TYPES.get(next(iter(kinds)), "json") if len(kinds) == 1 else "any"
        field = {
            "name": name,
            "type": _FORMATS.get(schema.get("format", ""), type_) if type_ == "string" else type_,
            "required": required and not nullable,
            "description": schema.get("description"),
            "accepted_values": values and [value for value in values if value is not None],
            "min": schema.get("minimum"),
            "max": schema.get("maximum"),
            "max_length": schema.get("maxLength"),
        }
        patterns = [schema["pattern"]] if "pattern" in schema else []
        patterns += [f"(?s)^.{{{schema['minLength']},}}"] if schema.get("minLength") else []
        above, below = (
            schema.get(inclusive)
            if (bound := schema.get(exclusive)) is True
            else None
            if bound is False
            else bound
            for exclusive, inclusive in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum"))
        )
        at = Place(self._place.file, self._place.line)
        return TargetField(validate(ModelField, field, at), at, True, tuple(patterns), above, below)

    @staticmethod
    def _with_common_type(schema: dict[str, Any]) -> dict[str, Any]:
        """Alternatives that all state a type give the field those types."""
        options = [option.get("type") for option in schema.get("anyOf", schema.get("oneOf", []))]
        return {"type": options} | schema if options and all(isinstance(o, str) for o in options) else schema

    def _parts(self, schema: Any, file: Path) -> Iterator[tuple[dict[str, Any], Path]]:
        if isinstance(schema, bool):
            return
        if "$ref" in schema:
            yield from self._parts(*self._follow(schema["$ref"], file))
        for part in schema.get("allOf", []):
            yield from self._parts(part, file)
        yield schema, file

    def _follow(self, reference: str, file: Path) -> tuple[Any, Path]:
        self._followed += 1
        if self._followed > _MAX_REFERENCES:
            raise self._place.error(f"{file.name} has too many references.", "Flatten the schema.")
        address, _, pointer = reference.partition("#")
        if address:
            file = file.parent / (address.rpartition("/")[2] if "://" in address else address)
            if not file.is_file():
                raise self._place.error(
                    f"The schema refers to {address}, and weir downloads nothing.",
                    f"Save that file as {file.name} beside the schema.",
                )
        found = self._read(file)
        try:
            for key in pointer.split("/")[1:]:
                found = found[
                    int(key) if isinstance(found, list) else key.replace("~1", "/").replace("~0", "~")
                ]
        except (LookupError, ValueError):
            raise self._place.error(
                f"{file.name} has nothing at #{pointer}.", "Correct the `$ref`."
            ) from None
        return found, file

    def _read(self, path: Path) -> Any:
        if path not in self._files:
            if not path.is_file():
                raise self._place.error(f"There is no file {path.name}.", "Give a path relative to the spec.")
            try:
                self._files[path] = json.loads(read_text(path, str(path)))
            except json.JSONDecodeError as error:
                place = f"{path}:{error.lineno}"
                raise WeirError(
                    f"This is not valid JSON: {error.msg}.", place=place, fix="Correct it."
                ) from None
        return self._files[path]
