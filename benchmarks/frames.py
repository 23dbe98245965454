"""`orchestration.apply` on a Polars frame, against lakelogic's Polars engine, on the contract of `benchmarks.apply`.

Run: .venv/bin/python -m benchmarks.frames [--rows 5000000] [--lakelogic PYTHON]

lakelogic needs its own environment:
    uv venv /tmp/lakelogic && uv pip install --python /tmp/lakelogic 'lakelogic==1.84.*' polars pyarrow
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from benchmarks.apply import COLUMNS, CONTRACT, GENERATE, on_duckdb
from benchmarks.timing import measure

TIMED = """
import json, time, duckdb, polars, pyarrow, {library}
frame = polars.read_parquet("orders.parquet")
wall, cpu = time.perf_counter(), time.process_time()
{call}
accepted, quarantined = accepted.lazy().collect(), quarantined.lazy().collect()
wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
# Two versions of DuckDB or Polars need not hash alike, so the rows are compared afterwards.
if {keeps_rows}:
    accepted.write_parquet("{library}.parquet", compression="lz4")
print(json.dumps({{"wall": wall, "cpu": cpu, "quarantined": len(quarantined)}}))
"""
CALLS = {
    "orchestration": 'result = orchestration.apply("contract.yaml", frame)\n'
    "accepted, quarantined = result.accepted, result.quarantined",
    "lakelogic": 'result = lakelogic.DataProcessor("contract.yaml", engine="polars").run(frame)\n'
    "accepted, quarantined = result.good, result.bad",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--repeat", type=int, default=1, help="The least time of each kind counts.")
    parser.add_argument("--lakelogic", metavar="PYTHON", help="A Python that has lakelogic.")
    options = parser.parse_args()
    pythons = {"orchestration": sys.executable} | (
        {"lakelogic": options.lakelogic} if options.lakelogic else {}
    )
    runs: dict[str, list[dict[str, float]]] = {library: [] for library in pythons}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "contract.yaml").write_text(CONTRACT)
        measure(on_duckdb(GENERATE.format(rows=options.rows)), folder)
        for number in range(options.repeat):
            for library, python in pythons.items():
                code = TIMED.format(library=library, call=CALLS[library], keeps_rows=not number)
                timing = measure([python, "-c", code], folder)
                runs[library].append(json.loads(timing.output.splitlines()[-1]) | {"peak": timing.peak_mb})
        found = {
            library: (*_summary(folder / f"{library}.parquet"), runs[library][0]["quarantined"])
            for library in runs
        }
    if len(set(found.values())) > 1:
        sys.exit(f"The results differ, as accepted rows, their hash and quarantined rows: {found}")
    print(f"{options.rows:,} rows; each accepts the same {found['orchestration'][0]:,}")
    best = {
        library: {key: min(run[key] for run in each) for key in each[0]} for library, each in runs.items()
    }
    ours = best["orchestration"]
    for library, own in best.items():
        ratios = f"weir / this: {ours['cpu'] / own['cpu']:.2f} CPU, {ours['wall'] / own['wall']:.2f} wall"
        print(
            f"{library:<14}{own['cpu']:6.1f} CPU s {own['wall']:6.1f} wall s {own['peak']:6.0f} MB   {ratios}"
        )
    if any(ours["cpu"] > own["cpu"] for own in best.values()):
        sys.exit("Missed the target: less CPU than lakelogic")


def _summary(file: Path) -> tuple[int, int]:
    import duckdb

    return duckdb.execute(
        f"select count(*), bit_xor(hash({COLUMNS})) from read_parquet(?)", [str(file)]
    ).fetchall()[0]


if __name__ == "__main__":
    main()
