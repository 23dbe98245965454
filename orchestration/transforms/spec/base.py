"""What every part of a spec shares: no unknown keys, and errors that give the line and the fix."""

import typing
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from orchestration.errors import WeirError, did_you_mean
from orchestration.transforms.spec.document import Place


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
Ignored = Annotated[Any, Field(description="Accepted from OLC. It does not change the result.")]


class _Unsupported(ValueError):
    """Carries the fix."""


def unsupported(fix: str, *harmless: Any) -> AfterValidator:
    """Marks an OLC key that would change the result. It is refused unless its value is one of `harmless`."""

    def refuse(value: Any) -> Any:
        if value in (None, False, [], {}, *harmless):
            return value
        raise _Unsupported(fix)

    return AfterValidator(refuse)


K = TypeVar("K", bound=BaseModel)


def validate(model: type[K], data: Any, place: Place) -> K:
    """`data` as a `model`, or the error of its first fault."""
    try:
        return model.model_validate(_tidied(model, data))
    except ValidationError as invalid:
        # A misspelt key is also a missing one. The misspelling is the better report.
        faults = sorted(invalid.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        raise _explain(model, dict(faults[0]), data, place) from None


def _models_in(annotation: Any) -> list[type[BaseModel]]:
    if isinstance(annotation, type) and typing.get_origin(annotation) is None:
        return [annotation] if issubclass(annotation, BaseModel) else []
    return [model for part in typing.get_args(annotation) for model in _models_in(part)]


def _fields(model: type[BaseModel]) -> dict[str, Any]:
    return {field.alias or name: field for name, field in model.model_fields.items()}


def _tidied(model: type[BaseModel], data: Any) -> Any:
    """Without the keys that were left empty, and with a choice such as `DESC` in lower case."""
    if isinstance(data, list):
        return [_tidied(model, item) for item in data]
    if not isinstance(data, dict):
        return data
    fields, kept = _fields(model), {}
    for key, value in data.items():
        if key not in fields:
            kept[key] = value
        elif isinstance(value, str) and value.lower() in typing.get_args(fields[key].annotation):
            kept[key] = value.lower()
        elif value is not None or type(None) in typing.get_args(fields[key].annotation):
            inner = _models_in(fields[key].annotation)
            by_name = typing.get_origin(fields[key].annotation) is dict
            kept[key] = _tidied(inner[0], value) if inner and not by_name else value
    return kept


def _explain(model: type[BaseModel], fault: dict[str, Any], data: Any, place: Place) -> WeirError:
    kind, given = fault["type"], fault.get("input")
    path: list[str] = []
    owner, by_name = model, False
    for depth, part in enumerate(fault["loc"], start=1):
        last = depth == len(fault["loc"])
        if isinstance(data, list) and isinstance(part, int):
            data, place = data[part], place / part
        elif isinstance(data, dict) and (part in data or (last and kind == "missing")):
            data, place = data.get(part), place / part
            path.append(part)
            field = None if by_name or last else _fields(owner).get(part)
            by_name = field is not None and typing.get_origin(field.annotation) is dict
            owner = next(iter(_models_in(field.annotation)), owner) if field else owner
    key = path[-1] if path else "this"
    if kind == "extra_forbidden":
        return place.error(f"Unknown key '{key}'.", did_you_mean(key, _fields(owner)))
    if kind == "missing":
        about = _fields(owner)[key].description if key in _fields(owner) else None
        return place.error(f"The key '{key}' is required.", f"Add '{key}'. {about or ''}".strip())
    if kind == "literal_error":
        options = [option.strip("'") for option in fault["ctx"]["expected"].replace(" or ", ", ").split(", ")]
        return place.error(
            f"Unknown {key} '{given}'. It is one of: {', '.join(options)}.", did_you_mean(str(given), options)
        )
    raised = fault.get("ctx", {}).get("error")
    if isinstance(raised, _Unsupported):
        return place.error(f"'{'.'.join(path)}' is not supported, and would change the result.", str(raised))
    if isinstance(raised, WeirError):
        return place.error(raised.cause, raised.fix)
    if kind == "value_error":
        return place.error(str(raised), "Correct it; `weir patterns` and docs/transforms.md list every key.")
    wanted = (
        "Input should be a mapping of keys to values" if kind in ("model_type", "dict_type") else fault["msg"]
    )
    shown = repr(given) if len(repr(given)) < 60 else f"{repr(given)[:57]}..."
    subject = f"'{key}'" if path else "this"
    return place.error(f"The value of {subject} is not valid: {shown}.", f"{wanted}.")
