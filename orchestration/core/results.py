"""The base of the Python API's results, and their one JSON form."""

from dataclasses import fields, is_dataclass
from typing import Any, TypeVar

from orchestration.core.json_values import jsonable
from orchestration.errors import WeirError

T = TypeVar("T")


class Result:
    """A dataclass whose fields are a command's JSON keys. A field with `repr=False` is internal, and no key."""

    @property
    def exit_status(self) -> int:
        """The status with which the command exits."""
        return 0

    def to_json(self) -> Any:
        """Return what the command prints with `--json`, as dicts and lists."""
        return _fields_as_json(self)


class Results(list[T], Result):
    """The result of a command that prints a list."""

    def to_json(self) -> list[Any]:
        return [as_json(item) for item in self]


def as_json(value: Any) -> Any:
    """Convert a result, an error or a plain value to dicts and lists."""
    if hasattr(value, "to_json"):
        return value.to_json()
    if isinstance(value, WeirError):
        return {"cause": value.cause, "place": value.place, "fix": value.fix}
    if isinstance(value, list):
        return [as_json(item) for item in value]
    if isinstance(value, dict) and any(map(is_dataclass, value.values())):
        return {key: as_json(item) for key, item in value.items()}
    return _fields_as_json(value) if is_dataclass(value) else jsonable(value)


def _fields_as_json(value: Any) -> dict[str, Any]:
    return {f.name.removesuffix("_"): as_json(getattr(value, f.name)) for f in fields(value) if f.repr}
