"""Dagster definitions of the features, one module each. A module may have any of:

- `definitions(session) -> dagster.Definitions`, merged into the code location;
- `asset_metadata(ledger, name) -> dict`, added to each materialization of that table;
- `SERVICES`, functions `(context, workspace, payload)` by name, which a run reaches with `Host.call`.
"""

import importlib
import pkgutil
from functools import cache
from typing import Any


@cache
def hooks(name: str) -> list[Any]:
    """The attribute of that name, from each module that has one."""
    modules = [
        importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)
    ]
    return [getattr(module, name) for module in modules if hasattr(module, name)]
