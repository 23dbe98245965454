"""Quicker imports of dbt and Dagster."""

import contextlib
import gc
from collections.abc import Iterator

_YOUNG_OBJECTS = 50_000


@contextlib.contextmanager
def long_lived_objects() -> Iterator[None]:
    """Suspend the garbage collector while making objects that all survive, and run it less often afterwards."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.set_threshold(_YOUNG_OBJECTS)
        if was_enabled:
            gc.enable()
