"""The folder that `apply` writes. A table in it is a Parquet file or, from a cluster, a folder of them."""

import json
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb

from orchestration.runs.applying.plan_run import Earlier
from orchestration.sql import path_literal

MASKS = "weir_masks_1"
"""The key, in a Parquet file's metadata, of how its fields were masked."""
_SPARK_SCHEMA = "org.apache.spark.sql.parquet.row.metadata"
"""Spark writes no metadata but its columns', which is under this key."""


def parts_of(table: Path) -> list[Path]:
    """List a table's files. There are none if it does not exist."""
    return sorted(table.glob("[!_.]*.parquet")) if table.is_dir() else [table] if table.exists() else []


@dataclass(frozen=True)
class OutFolder:
    path: Path
    scratch: Path
    """A folder in it, which is removed afterwards."""

    def staged(self, name: str) -> Path:
        """Where to write a table, until `publish`."""
        return self.scratch / "tables" / f"{name}.parquet"

    def earlier(self, connection: duckdb.DuckDBPyConnection, scan: Callable[..., str]) -> Earlier | None:
        """Find an earlier run's tables. `scan` writes a query of the files that it is given."""
        target = self.path / "target.parquet"
        if not (files := parts_of(target)):
            return None
        vault, watermark = (
            scan(*parts) if (parts := parts_of(target.with_stem(name))) else None
            for name in ("vault", "watermark")
        )
        listed = f"select decode(key), decode(value) from parquet_kv_metadata({path_literal(files[0])})"
        found = dict(connection.execute(listed).fetchall())
        if _SPARK_SCHEMA in found:
            found |= json.loads(found[_SPARK_SCHEMA])["fields"][0]["metadata"]
        masks = json.loads(found.get(MASKS, "{}"))
        return Earlier(scan(*files), vault, watermark, masks, str(target), f"delete {target}")

    def publish(self) -> dict[str, str]:
        """Move the staged tables into place. Returns their paths by name."""
        paths = {}
        for table in sorted((self.scratch / "tables").iterdir()):
            place = self.path / table.name
            # Only a file can take the place of a file in one step.
            if place.is_dir() or (table.is_dir() and place.exists()):
                place.rename(self.scratch / f"replaced-{table.name}")
            paths[table.stem] = str(table.replace(place))
        return paths


@contextmanager
def out_folder(path: Path) -> Iterator[OutFolder]:
    path.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".weir-", dir=path) as scratch:
        Path(scratch, "tables").mkdir()
        yield OutFolder(path, Path(scratch).resolve())
