"""Times the meter sample on the cluster of `make trino`, beside weir on DuckDB, and prints a Markdown table.

The memory is that of weir's processes, not the cluster's. A build counts only if it serves the hand-written
script's values. Exits with 1 if weir's memory reaches 1 GB.

Example: python -m benchmarks.on_trino --subscribers 100000
"""

import argparse
import json
import shutil
import sys
import tempfile
import uuid
from pathlib import Path

from benchmarks.builds import Builds, say
from benchmarks.contenders import BIN, WEIR, WEIR_RUN, run
from benchmarks.figures import Figure, markdown, ratio
from benchmarks.timing import BenchmarkError, Timing
from scripts import local_trino

_MOST_MB = 1000
_SERVED = "select region, cast(avg_m3 as double) as avg_m3 from region_serving order by region"
_JULY = "landing/readings/2026-07.parquet"


def build(builds: Builds, sample: Path, folder: Path) -> Timing:
    timing = run([*WEIR_RUN, "--target", "trino"], folder)
    rows = json.loads(run([BIN / "weir", "query", _SERVED, "--json"], folder).output)
    if [list(row.values()) for row in rows] != builds.expected(sample)["region_serving"]:
        raise BenchmarkError(f"Trino serves other values: {rows}")
    say(f"{timing.wall:.1f} s, {timing.peak_mb:.0f} MB")
    return timing


def measure(builds: Builds, subscribers: int) -> list[Figure]:
    sample = builds.sample(subscribers)
    folder = WEIR.prepare(sample, builds.scratch / "trino")
    schema = f"bench_{uuid.uuid4().hex[:8]}"
    profile = folder / "dbt_project" / "profiles.yml"
    text = profile.read_text().replace("'sample'", f"'{schema}'")
    profile.write_text(text.replace("'18480'", f"'{local_trino.PORT}'"))
    say(f"Building in the schema {schema}")
    first = build(builds, sample, folder)
    unchanged = build(builds, sample, folder)

    changed = shutil.copytree(sample, builds.scratch / "redelivered")
    rewrite = f"copy (select * replace (index + 1 as index) from '{sample / _JULY}') to '{_JULY}'"
    run([sys.executable, "-c", "import duckdb, sys; duckdb.execute(sys.argv[1])", rewrite], changed)
    shutil.copyfile(changed / _JULY, folder / _JULY)
    again = build(builds, changed, folder)

    (local,) = builds.timed(subscribers, [WEIR])
    case = f"{12 * subscribers:,} readings"
    return [
        Figure(f"{case}, first build", "weir on Trino", [first], [ratio([first], local, "weir on DuckDB")]),
        Figure(f"{case}, first build", "weir on DuckDB", local),
        Figure(
            "one month re-delivered", "weir on Trino", [again], [ratio([again], [first], "its full build")]
        ),
        Figure("nothing stale", "weir on Trino", [unchanged]),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.on_trino",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--subscribers", type=int, default=1_000_000, metavar="N", help="(1000000)")
    subscribers = parser.parse_args().subscribers
    if not local_trino.answers():
        parser.error("Trino is not running; start it with `make trino`")
    with tempfile.TemporaryDirectory() as scratch:
        figures = measure(Builds(Path(scratch), repeat=1), subscribers)
    print(markdown(figures))
    peak = max(figure.timings[0].peak_mb for figure in figures if figure.timed == "weir on Trino")
    print(f"\nweir's peak memory on Trino: {peak:,.0f} MB; the target is under {_MOST_MB:,}.")
    return int(peak >= _MOST_MB)


if __name__ == "__main__":
    sys.exit(main())
