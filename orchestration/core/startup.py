"""Quicker imports of dbt and Dagster."""

import contextlib
import gc
from collections.abc import Iterator

_YOUNG_OBJECTS = 600_000
_has_frozen = False


@contextlib.contextmanager
def long_lived_objects() -> Iterator[None]:
    """Suspend the garbage collector while making objects that all survive, and run it less often afterwards.

    The first such objects are set aside for good. Later ones are not, or a server would keep every manifest.
    """
    global _has_frozen
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not _has_frozen:
            _has_frozen = True
            gc.freeze()
        gc.set_threshold(_YOUNG_OBJECTS)
        if was_enabled:
            gc.enable()
