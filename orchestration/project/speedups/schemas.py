"""Keeps the JSON schemas by which dbt validates its classes, which take it over a second to derive."""

import pickle
from functools import cache
from typing import Any

from dbt_common.dataclass_schema import dbtClassMixin

from orchestration.project.speedups.user_cache import CACHE

_derive = vars(dbtClassMixin)["json_schema"].__func__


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
