"""What every part of a spec shares: no unknown keys, and a key that is left empty counts as not written."""

import typing
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field
from pydantic_core import PydanticCustomError

from orchestration.config import validation
from orchestration.config.validation import M, fields_of, models_in
from orchestration.config.yaml import Place


class Keys(BaseModel):
    """A mapping in a spec. A key that is left empty counts as not written."""

    model_config = ConfigDict(
        extra="forbid", coerce_numbers_to_str=True, defer_build=True, protected_namespaces=()
    )


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | int) else value


Name = Annotated[str, Field(min_length=1)]
Names = Annotated[list[Name], BeforeValidator(_listed, json_schema_input_type=str | list[str])]
"""A list of names. One name alone needs no brackets."""
Value = bool | int | float | str | None
IGNORED = "Accepted from OLC. It does not change the result."
Ignored = Annotated[Any, Field(description=IGNORED)]


def unsupported(fix: str, *harmless: Any) -> AfterValidator:
    """Mark an OLC key that would change the result. It is refused unless its value is one of `harmless`."""

    def refuse(value: Any) -> Any:
        if value in (None, False, [], {}, *harmless):
            return value
        raise PydanticCustomError("unsupported", "{fix}", {"fix": fix})

    return AfterValidator(refuse)


def validate(model: type[M], data: Any, place: Place) -> M:
    """Return a part of a spec as a `model`, or raise the error of its first fault."""
    return validation.validate(model, _tidied(model, data), place)


def _tidied(model: type[BaseModel], data: Any) -> Any:
    """Drop the keys that were left empty, and put a choice such as `DESC` in lower case."""
    if isinstance(data, list):
        return [_tidied(model, item) for item in data]
    if not isinstance(data, dict):
        return data
    fields, kept = fields_of(model), {}
    for key, value in data.items():
        if key not in fields:
            kept[key] = value
        elif isinstance(value, str) and value.lower() in typing.get_args(fields[key].annotation):
            kept[key] = value.lower()
        elif value is not None or type(None) in typing.get_args(fields[key].annotation):
            inner = models_in(fields[key].annotation)
            by_name = typing.get_origin(fields[key].annotation) is dict
            kept[key] = _tidied(inner[0], value) if inner and not by_name else value
    return kept
