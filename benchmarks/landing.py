"""Landing against DuckDB's own `insert ... select`, and its peak memory as files grow.

Run: .venv/bin/python benchmarks/landing.py [--rows 1000000] [--files 4]
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb

from orchestration.landing.spec import TableSpec
from orchestration.landing.sync import sync_table

COLUMNS: dict[str, str | None] = {
    **dict.fromkeys(("subscriber", "period", "region", "type", "unit"), "varchar"),
    "index": "bigint",
}
FORMATS = {
    "parquet": "format parquet",
    "csv": "format csv",
    "jsonl": "format json",
    "json": "format json, array true",
}


def write(folder: Path, suffix: str, files: int, rows: int) -> None:
    folder.mkdir()
    for month in range(1, files + 1):
        duckdb.execute(
            f"copy (select 'A' || i as subscriber, '2026-{month:02d}' as period, "
            f"['east', 'west', 'north'][1 + i % 3] as region, 'commercial' as type, 'm3' as unit, "
            f"10000 + i * 7919 % 60000 as index from range({rows}) t(i)) "
            f"to '{folder}/{month}.{suffix}' ({FORMATS[suffix]})"
        )


def load(way: str, folder: Path, limit: str) -> None:
    """Runs in a process of its own, so that the peak memory is this load's."""
    with tempfile.TemporaryDirectory() as scratch:
        con = duckdb.connect(f"{scratch}/w.duckdb", config={"memory_limit": limit} if limit else {})
        start = time.process_time()
        if way == "weir":
            files = {path.name: "new" for path in folder.iterdir()}
            spec = TableSpec("t", COLUMNS, period="period")
            sync_table(con, spec, folder, files, {}, schema="main", table="t", progress=lambda _: None)
        else:
            con.execute(f"create table t ({', '.join(f'{name} {kind}' for name, kind in COLUMNS.items())})")
            for path in sorted(folder.iterdir()):
                con.execute(f"insert into t from '{path}'")
        con.close()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(json.dumps([time.process_time() - start, peak]))


def child(*arguments: object) -> str:
    command = [sys.executable, __file__, "--child", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--files", type=int, default=4)
    parser.add_argument("--formats", nargs="+", default=list(FORMATS))
    parser.add_argument("--memory-limit", default="", help="DuckDB's, which bounds its caches, as 250MB")
    parser.add_argument("--child", nargs="+", help=argparse.SUPPRESS)
    options = parser.parse_args()
    match options.child:
        case ["write", folder, suffix, files, rows]:
            return write(Path(folder), suffix, int(files), int(rows))
        case [way, folder, limit]:
            return load(way, Path(folder), limit)
    for suffix in options.formats:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch) / "t"
            child("write", folder, suffix, options.files, options.rows)
            (native, native_peak), (weir, peak) = (
                json.loads(child(way, folder, options.memory_limit)) for way in ("native", "weir")
            )
        print(
            f"{suffix:8} weir {weir:.1f} CPU s, {peak} MB; DuckDB {native:.1f} CPU s, {native_peak} MB; "
            f"ratio {weir / native:.2f}"
        )
    return None


if __name__ == "__main__":
    main()
