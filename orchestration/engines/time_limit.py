"""Stops the SQL of a DuckDB connection that takes too long, or too much memory."""

import contextlib
import threading
from collections.abc import Iterator

import duckdb

from orchestration.core import cancelling
from orchestration.engines.database import TooCostlyError

_INTERRUPT_SECONDS = 0.1


@contextlib.contextmanager
def time_limit(connection: duckdb.DuckDBPyConnection, seconds: float) -> Iterator[None]:
    is_over, is_late = threading.Event(), threading.Event()

    def watch() -> None:
        # An interrupt between two statements is lost, so it is repeated.
        while not is_over.wait(_INTERRUPT_SECONDS if is_late.is_set() else seconds):
            is_late.set()
            connection.interrupt()

    thread = threading.Thread(target=watch, name="weir-time-limit", daemon=True)
    thread.start()
    try:
        yield
    except duckdb.OutOfMemoryException:
        raise TooCostlyError("runs out of memory") from None
    except duckdb.InterruptException:
        cancelling.stop_if_cancelled()
        raise TooCostlyError(f"takes over {seconds:.0f} seconds") from None
    finally:
        is_over.set()
        thread.join()
