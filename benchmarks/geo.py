"""`point_in_polygon` through `weir apply`, against shapely's STRtree alone.

Run: .venv/bin/python benchmarks/geo.py [--points 1000000] [--polygons 100] [--repeats 3]
"""

import argparse
import math
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import shapely
from pyarrow.parquet import write_table

from orchestration.runs.apply import apply
from orchestration.transforms.library.catalog import Catalog
from orchestration.transforms.spec.load import load

TARGET = 2.0
SPEC = """\
links: [{name: zones, path: zones.parquet}]
transformations:
  - point_in_polygon: {reference: zones, fields: zone}
"""
SCRIPT = """\
import sys, numpy as np, pyarrow as pa, pyarrow.parquet as pq, shapely
rows, zones = (pq.read_table(f"{sys.argv[1]}/{name}.parquet") for name in ("points", "zones"))
points = shapely.points(rows["longitude"].to_numpy(), rows["latitude"].to_numpy())
point, zone = shapely.STRtree(shapely.from_wkt(zones["geometry"].to_pylist())).query(points, "intersects")
found = np.full(len(points), -1)
found[point] = zone
pq.write_table(rows.append_column("zone", pa.array(found, mask=found < 0)), f"{sys.argv[1]}/peer.parquet")
"""


def stars(count: int, random: np.random.Generator) -> np.ndarray:
    """Polygons of 64 corners, on a grid of one degree, that do not overlap."""
    side, angles = math.ceil(math.sqrt(count)), np.linspace(0, 2 * np.pi, 64, endpoint=False)
    radii, cell = random.uniform(0.35, 0.5, (count, 64)), np.arange(count)[:, None]
    x, y = cell % side + 0.5 + radii * np.cos(angles), cell // side + 0.5 + radii * np.sin(angles)
    return shapely.polygons(np.stack([x, y], axis=-1))


def tree_of_polygons(x: np.ndarray, y: np.ndarray, polygons: np.ndarray) -> np.ndarray:
    return shapely.STRtree(polygons).query(shapely.points(x, y), "intersects")


def tree_of_points(x: np.ndarray, y: np.ndarray, polygons: np.ndarray) -> np.ndarray:
    return shapely.STRtree(shapely.points(x, y)).query(polygons, "intersects")


def timed(work: Callable[[], Any]) -> tuple[float, float]:
    """CPU seconds, with those of child processes, and wall seconds."""

    def cpu() -> float:
        return sum(
            sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
        )

    before, start = cpu(), time.perf_counter()
    work()
    return cpu() - before, time.perf_counter() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("points", 1_000_000), ("polygons", 100), ("repeats", 3)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options, random = parser.parse_args(), np.random.default_rng(1)
    polygons = stars(options.polygons, random)
    x, y = random.uniform(0, math.ceil(math.sqrt(options.polygons)), (2, options.points))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        points, spec, out = folder / "points.parquet", folder / "spec.yaml", folder / "out"
        write_table(pa.table({"id": np.arange(len(x)), "longitude": x, "latitude": y}), points)
        zones = {
            "zone": np.arange(len(polygons)),
            "geometry": shapely.to_wkt(polygons, rounding_precision=-1),
        }
        write_table(pa.table(zones), folder / "zones.parquet")
        spec.write_text(SPEC)
        command = partial(subprocess.run, check=True, capture_output=True)
        ways = {
            "STRtree of polygons, in memory": partial(tree_of_polygons, x, y, polygons),
            "STRtree of points, in memory": partial(tree_of_points, x, y, polygons),
            "STRtree script, file to file": partial(command, [sys.executable, "-c", SCRIPT, folder]),
            "weir, file to file, once imported": lambda: apply(load(spec, Catalog()), [str(points)], out),
            "weir apply, the whole command": partial(
                command,
                [sys.executable, "-m", "orchestration", "apply", spec, "--input", points, "--out", out],
            ),
        }
        best = {name: min(timed(work) for _ in range(options.repeats)) for name, work in ways.items()}
        ours, theirs = f"from '{out}/accepted.parquet'", f"from '{folder}/peer.parquet'"
        differing = duckdb.sql(
            f"({ours} except all {theirs}) union all ({theirs} except all {ours})"
        ).fetchall()
    fastest = min(cpu for name, (cpu, _) in best.items() if "in memory" in name)
    for name, (cpu, wall) in best.items():
        print(f"{name:36} {cpu:6.2f} CPU s {wall:6.2f} s {cpu / fastest:6.2f} x")
    print(f"Rows that differ: {len(differing)}. Target: at most {TARGET} x the faster STRtree in memory.")
    return int(bool(differing) or best["weir apply, the whole command"][0] > TARGET * fastest)


if __name__ == "__main__":
    sys.exit(main())
