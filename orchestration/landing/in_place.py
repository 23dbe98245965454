"""Parquet files that landing would take just as they are stored, so that another engine can read them itself."""

import re
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from duckdb import DuckDBPyConnection

from orchestration.landing.delivery import Delivery
from orchestration.sql import ident, literal, path_literal
from orchestration.sql.binding import empty_query
from orchestration.sql.type_names import TEXT

POSITION = "weir_position"
_RARE_TYPE = re.compile(r"Float16|Time\((?!isAdjustedToUTC=false, timeUnit=microseconds)")


@dataclass(frozen=True)
class InPlace:
    paths: list[Path]
    stored: list[str]
    """The type of each column of the files."""
    positions: dict[str, int]
    """For each column that is read from the files, which of theirs it is."""
    per_file: str
    """A table with each file's `POSITION` in `paths`, its `_file`, and columns such as a folder's `region=north`."""

    @property
    def relation(self) -> str:
        """To put after FROM: the rows, on DuckDB."""
        scan = f"read_parquet([{', '.join(map(path_literal, self.paths))}], hive_partitioning = false)"
        cells = ", ".join(f"c{index}" for index in range(len(self.stored)))
        listed = "".join(f"c{index} as {ident(name)}, " for name, index in self.positions.items())
        rows = f"select {listed}file_index as {POSITION} from {scan} as files({cells})"
        return f"(from ({rows}) join {self.per_file} using ({POSITION}))"


def in_place(
    con: DuckDBPyConnection,
    files: Mapping[str, tuple[Path, Delivery]],
    columns: dict[str, str],
) -> InPlace | None:
    """Describe examined files, if they are all Parquet of one layout in which reading changes nothing.

    The caller has found that they have no bad row.
    """
    layouts = [
        (delivery.stored_positions(columns), [(c.header, c.stored or "") for c in delivery.source.columns])
        for _, delivery in files.values()
    ]
    positions, stored = layouts[0]
    if positions is None or any(layout != layouts[0] for layout in layouts):
        return None
    for path, _ in files.values():
        with path.open("rb") as file:
            if file.read(4) != b"PAR1":  # It is compressed as a whole.
                return None
        if not _is_portable(path):
            return None
    table = f"files_{uuid.uuid4().hex}"
    others = {name: kind for name, kind in columns.items() if name not in positions}
    con.execute(f"create temp table {table} as {empty_query(others | {'_file': TEXT, POSITION: 'BIGINT'})}")
    listed = "".join(f"{ident(name)}, " for name in others)
    for position, (name, (_, delivery)) in enumerate(files.items()):
        origin = f"from ({delivery.select(columns, sift=False)}) limit 1" if others else ""
        con.execute(f"insert into {table} select {listed}{literal(name)}, {position} {origin}")
    return InPlace(
        [path.resolve() for path, _ in files.values()], [kind for _, kind in stored], positions, table
    )


def _is_portable(path: Path) -> bool:
    """Spark reads neither Parquet's rarer types nor two names that differ only in case."""
    import pyarrow.parquet

    columns = list(pyarrow.parquet.read_metadata(path).schema)
    is_distinct = len({column.path.lower() for column in columns}) == len(columns)
    return is_distinct and not any(_RARE_TYPE.match(str(column.logical_type)) for column in columns)
