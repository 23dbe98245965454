"""The meter sample's source, at any size. Every value follows from a subscriber's number."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

import duckdb
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from orchestration.core import periods
from orchestration.sql import literal

SEED = 20260218
FIRST_PERIOD = "2026-01"
REGIONS = ("east", "west", "north", "south", "central")
TYPES = ("residential", "commercial")
CORRECTION_M3 = 12

FileFormat = Literal["csv", "parquet"]

_SUBSCRIBER = "printf('A%03d', number)"


def _draws(keys: NDArray[np.int64]) -> Iterator[NDArray[np.float64]]:
    """Yield numbers from 0 to 1 for each key, by a 32-bit mix of the key, then a congruential generator."""
    state = keys.astype(np.uint32)
    state ^= state >> 16
    state *= np.uint32(2246822507)
    state ^= state >> 13
    state *= np.uint32(3266489909)
    state ^= state >> 16
    while True:
        state = state * np.uint32(1664525) + np.uint32(1013904223)
        yield state / 2**32


def _months(subscribers: int, months: int) -> Iterator[tuple[str, pa.Table]]:
    numbers = np.arange(subscribers, dtype=np.int64)
    traits = _draws(SEED + 37 * numbers)
    region, kind, opening = (
        (next(traits) * size).astype(np.int64) for size in (len(REGIONS), len(TYPES), 60000)
    )
    index = opening + 10000
    for month in range(months):
        index = index + 4 + (next(_draws(SEED + 101 * numbers + 7 * month)) * 46).astype(np.int64)
        columns = {"number": numbers + 1, "region": region + 1, "type": kind + 1, "index": index}
        yield periods.shift(FIRST_PERIOD, month), pa.table(columns)


def write_meters(
    landing_dir: Path,
    subscribers: int = 200,
    *,
    correction: bool = True,
    months: int = 12,
    file_format: FileFormat = "csv",
    progress: Callable[[str], None] = lambda _: None,
) -> None:
    """Write one file of readings a month, and a second reading of the last month's commercial meters."""
    for table in ("readings", "corrections"):
        (landing_dir / table).mkdir(parents=True, exist_ok=True)
    with duckdb.connect() as connection:
        connection.execute("set enable_progress_bar = false")

        def write(table: str, period: str, query: str) -> None:
            progress(f"Writing landing/{table}/{period}.{file_format}")
            connection.execute(
                f"copy ({query}) to {literal(landing_dir / table / f'{period}.{file_format}')}"
            )

        for period, month in _months(subscribers, months):
            connection.register("month", month)
            key = f"{_SUBSCRIBER} as subscriber, '{period}' as period"
            traits = f"{list(REGIONS)}[region] as region, {list(TYPES)}[type] as type"
            write("readings", period, f"select {key}, {traits}, index, 'm3' as unit from month")
        if correction:
            commercial = f"type = {TYPES.index('commercial') + 1}"
            write(
                "corrections",
                period,
                f"select {key}, index + {CORRECTION_M3} as new_index from month where {commercial}",
            )
