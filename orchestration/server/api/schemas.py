"""The schemas of the API's answers. They are made from the result types, whose fields are the JSON keys."""

import dataclasses
import functools
import operator
import sys
import types
import typing
from decimal import Decimal
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, Field, create_model

from orchestration.core.checks import CheckKind, CheckResult, Failure, Severity
from orchestration.errors import WeirError

T = TypeVar("T")


class Error(BaseModel):
    cause: str
    place: str | None
    fix: str | None


class Refusal(BaseModel):
    error: Error


class Page(BaseModel, Generic[T]):
    items: list[T]
    total: int
    limit: int
    offset: int
    next_offset: int | None


def page_of(result: Any) -> Any:
    return Page[schema_of(result)]  # type: ignore[misc]


@functools.cache
def schema_of(hint: Any) -> Any:
    """Give the type of a value's JSON form."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if hint is WeirError:
        return Error
    if hint is CheckResult:
        return _check()
    if dataclasses.is_dataclass(hint):
        return _model(hint)
    if origin in (typing.Union, types.UnionType):
        return functools.reduce(operator.or_, map(schema_of, arguments))
    if origin in (list, set):
        return list[schema_of(arguments[0])]  # type: ignore[misc]
    if origin is dict:
        return dict[str, schema_of(arguments[1])]  # type: ignore[misc]
    if hint in (float, Decimal):
        # NaN and the infinities are given as text.
        return float | str
    is_plain = hint in (str, int, bool, type(None)) or origin is Literal
    return hint if is_plain or (isinstance(hint, type) and issubclass(hint, BaseModel)) else Any


def _model(result: Any) -> Any:
    fields: dict[str, Any] = {}
    for field in (field for field in dataclasses.fields(result) if field.repr):
        holder = types.SimpleNamespace(__annotations__={"it": field.type})
        try:
            hint = typing.get_type_hints(holder, vars(sys.modules[result.__module__]))["it"]
        except NameError:  # its module imports the type for mypy alone, so as to load quickly
            hint = Any
        fields[field.name] = schema_of(hint)
    return model_of(result.__name__, result.__doc__, **fields)


def model_of(name: str, description: str | None, /, **hints: Any) -> Any:
    """Keys go by alias, as some are names of pydantic's own."""
    fields: dict[str, Any] = {
        f"key_{key}": (hint, Field(alias=key.removesuffix("_"), title=key)) for key, hint in hints.items()
    }
    is_written = description and not description.startswith(f"{name}(")
    return create_model(name, __doc__=description if is_written else None, **fields)


def extended(name: str, result: Any, /, **more: Any) -> Any:
    """Give the schema of a result with more keys."""
    own = {field.alias or key: field.annotation for key, field in schema_of(result).model_fields.items()}
    return model_of(name, schema_of(result).__doc__, **own | more)


def _check() -> Any:
    text = str | None
    return model_of(
        "Check",
        "What a check found. Restricted values in its samples are masked.",
        **dict.fromkeys(("name", "model"), str),
        **dict.fromkeys(("passed", "blocking", "waived", "learning"), bool),
        **dict.fromkeys(("observed", "threshold", "unknown", "detail", "rows_table"), text),
        severity=Severity,
        kind=CheckKind,
        periods=list[str],
        rows=int,
        failures=schema_of(list[Failure]),
    )
