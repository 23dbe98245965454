"""Shortens two searches that dbt repeats: for its plugins in each invocation, and for each macro of each node."""

import contextlib
import os
import sys
from functools import lru_cache
from typing import Any

from dbt.context.macros import MacroNamespace
from dbt.include.global_project import PROJECT_NAME
from dbt.plugins.manager import PluginManager

_find_plugins = PluginManager.get_prefixed_modules


def install() -> None:
    PluginManager.get_prefixed_modules = staticmethod(plugin_modules)  # type: ignore[method-assign]
    MacroNamespace.__getitem__ = _member  # type: ignore[method-assign]


def plugin_modules() -> dict[str, Any]:
    """dbt looks inside every installed package. Listing the path's folders shows whether it could find another."""
    names = []
    for folder in sys.path:
        with contextlib.suppress(OSError):
            names += [name for name in os.listdir(folder or ".") if name.startswith("dbt_")]  # noqa: PTH208
    return dict(_plugin_modules(tuple(names), tuple(filter(os.path.isfile, sys.path))))


@lru_cache(maxsize=1)
def _plugin_modules(*_: tuple[str, ...]) -> dict[str, Any]:
    return dict(_find_plugins())


def _member(namespace: MacroNamespace, key: str) -> Any:
    for members in (namespace.local_namespace, namespace.global_namespace, namespace.packages):
        if key in members:
            return members[key]
    builtin = namespace.global_project_namespace
    return builtin if key == PROJECT_NAME else builtin[key]
