"""Validates what users write against a pydantic model, and words its first fault as a cause, a place and a fix."""

import re
import typing
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError, WrapValidator
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails, PydanticCustomError

from orchestration.config.yaml import Place
from orchestration.errors import WeirError, did_you_mean

M = TypeVar("M", bound=BaseModel)


def expects(what: str) -> WrapValidator:
    """Mark a field whose every fault has the fix "Give <what>"."""

    def check(value: Any, handler: Any) -> Any:
        try:
            return handler(value)
        except ValidationError:
            raise PydanticCustomError("expected", "Give {what}", {"what": what}) from None

    return WrapValidator(check)


def validate(model: type[M], data: Any, place: Place, subject: str | None = None) -> M:
    """Return `data` as a `model`. An error names the `subject`, if there is one, and the key's whole path."""
    try:
        return model.model_validate(data)
    except ValidationError as invalid:
        # A misspelt key is also a missing one. The misspelling is the better report.
        fault = min(invalid.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        raise _explain(model, fault, data, place, subject) from None


def fields_of(model: type[BaseModel]) -> dict[str, FieldInfo]:
    """Return the model's fields by the keys that users write."""
    return {field.alias or name: field for name, field in model.model_fields.items()}


def models_in(annotation: Any) -> list[type[BaseModel]]:
    if isinstance(annotation, type) and typing.get_origin(annotation) is None:
        return [annotation] if issubclass(annotation, BaseModel) else []
    return [model for part in typing.get_args(annotation) for model in models_in(part)]


def _locate(
    model: type[BaseModel], fault: ErrorDetails, data: Any, place: Place
) -> tuple[list[str], Place, dict[str, FieldInfo]]:
    """Return the keys that lead to the fault, its place, and the fields of the mapping that holds it."""
    path: list[str] = []
    by_name = False
    for depth, part in enumerate(fault["loc"], start=1):
        last = depth == len(fault["loc"])
        if isinstance(data, list) and isinstance(part, int):
            data, place = data[part], place / part
        elif isinstance(data, dict) and (part in data or (last and fault["type"] == "missing")):
            data, place = data.get(part), place / part
            path.append(str(part))
            field = None if by_name or last else fields_of(model).get(str(part))
            by_name = field is not None and typing.get_origin(field.annotation) is dict
            model = next(iter(models_in(field.annotation)), model) if field else model
    return path, place, fields_of(model)


def _explain(
    model: type[BaseModel], fault: ErrorDetails, data: Any, place: Place, subject: str | None
) -> WeirError:
    path, place, fields = _locate(model, fault, data, place)
    kind, given, context = fault["type"], fault["input"], fault.get("ctx", {})
    key, dotted = path[-1] if path else "this", ".".join(path)
    shown = repr(given) if len(repr(given)) < 60 else f"{repr(given)[:57]}..."
    is_shape = kind in ("model_type", "dict_type")
    fix = "Input should be a mapping of keys to values." if is_shape else f"{fault['msg']}."
    # Each fault is worded twice: to stand alone beside its line, and to follow a subject.
    alone = f"The value of {repr(key) if path else key} is not valid: {shown}."
    after = f" has `{dotted}: {shown}`, which is not valid." if path else f" is {shown}, which is not valid."
    if kind == "extra_forbidden":
        alone, after, fix = f"Unknown key '{key}'.", f": unknown key '{dotted}'.", did_you_mean(key, fields)
    elif kind == "missing":
        alone, after = f"The key '{key}' is required.", f": '{dotted}' is missing."
        fix = f"Add '{key}'. {fields[key].description or '' if key in fields else ''}".strip()
    elif kind == "literal_error":
        options = [option.strip("'") for option in re.split(", | or ", context["expected"])]
        alone = f"Unknown {key} '{given}'. It is one of: {', '.join(options)}."
        after = f" has {shown} under {dotted}, where it takes {context['expected']}."
        fix = did_you_mean(str(given), options)
    elif kind == "unsupported":
        alone, fix = f"'{dotted}' is not supported, and would change the result.", fault["msg"]
    elif kind == "value_error":
        alone, after = str(context["error"]), f": {context['error']}"
        listed_in = "docs/settings.md lists" if subject else "`weir patterns` and docs/transforms.md list"
        fix = f"Correct it; {listed_in} every key."
    return place.error(subject + after if subject else alone, fix)
