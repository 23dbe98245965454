"""Keeps the JSON schemas by which dbt validates its classes, which take it over a second to derive."""

import pickle
import threading
from functools import cache
from typing import Any
from unittest.mock import patch

from dbt_common.dataclass_schema import dbtClassMixin
from mashumaro.jsonschema import schema as mashumaro_schema

from orchestration.project.speedups.user_cache import CACHE

_stock_schema, _stock_default = vars(dbtClassMixin)["json_schema"].__func__, mashumaro_schema._default
_deriving = threading.RLock()


def install() -> None:
    dbtClassMixin.json_schema = classmethod(_json_schema)  # type: ignore[assignment,method-assign,arg-type]


@cache
def _json_schema(cls: type) -> Any:
    # A plugin's class is no part of the cache's version, and a local one has no name of its own.
    if not all(CACHE.covers(ancestor.__module__) for ancestor in cls.__mro__) or "<" in cls.__qualname__:
        return _derive(cls)
    key = f"schema {cls.__module__}.{cls.__qualname__}"
    if (stored := CACHE.get(key)) is not None:
        return pickle.loads(stored)
    schema = _derive(cls)
    CACHE.put(key, pickle.dumps(schema))
    return schema


def _derive(cls: type) -> Any:
    with _deriving, patch.object(mashumaro_schema, "_default", _default):
        return _stock_schema(cls)


def _default(type_: Any, value: Any, config: Any) -> Any:
    """mashumaro defines and compiles a class to serialize each field's default. Most are their own JSON."""
    is_plain = value is None or (type(value) is type_ and type_ in (str, int, bool))
    return value if is_plain else _stock_default(type_, value, config)
