"""A DuckDB database for rows on their way to or from another engine."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from orchestration.engines.duckdb.database import DuckDatabase

_OPTIONS = {"memory_limit": "400MB", "threads": min(os.cpu_count() or 1, 2)}


@contextlib.contextmanager
def scratch_database(parent: Path) -> Iterator[DuckDatabase]:
    """On disk under `parent`, with little memory. It is gone afterwards."""
    with (
        tempfile.TemporaryDirectory(dir=parent) as folder,
        DuckDatabase(
            Path(folder, "weir_scratch.duckdb"), read_only=False, tuning=lambda: (_OPTIONS, {})
        ) as local,
    ):
        yield local
