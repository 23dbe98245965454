"""Ends a command that is interrupted, with one line and the status 130."""

import atexit
import contextlib
import json
import os
import sys
from collections.abc import Iterator

from orchestration.core.cancelling import cancellable
from orchestration.core.results import as_json
from orchestration.errors import WeirError

STATUS = 130


@contextlib.contextmanager
def cancellable_command() -> Iterator[None]:
    """A command that has settled its outcome when the signal comes ends as it would have."""
    report = sys.unraisablehook
    # Python prints an interrupt that it raised inside a finalizer. The cancellation is remembered all the same.
    sys.unraisablehook = lambda found: None if found.exc_type is KeyboardInterrupt else report(found)
    with cancellable(ends_process=True) as cancellation:
        try:
            yield
        finally:
            if cancellation.is_stopping:
                _exit("Cancelled." if cancellation.was_too_late else "Cancelled. Nothing was published.")
            cancellation.dismiss()


def _exit(message: str) -> None:
    with contextlib.suppress(OSError):
        print(message, file=sys.stderr, flush=True)
        if "--json" in sys.argv:
            print(json.dumps({"outcome": "cancelled", "error": as_json(WeirError(message))}))
        sys.stdout.flush()
    # Python's own exit aborts if a thread of dbt's is still inside DuckDB.
    atexit._run_exitfuncs()
    os._exit(STATUS)
