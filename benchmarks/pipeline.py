"""Times weir beside plain dagster-dbt, SQLMesh and a hand-written DuckDB script, and prints a Markdown table.

  small   the first full build of the meter sample
  edit    one model of it edited, with `weir serve` and without
  large   the same at a large size
  month   one month delivered again at that size, beside SQLMesh's restatement of it
  quick   a run with nothing stale, status, query and --help, at both sizes
  spill   a build that is larger than its memory limit, once
  models  one edit in projects of many models
  days, files, columns
          the first build of a CSV feed, and of one with ten times as many

Every build starts in a fresh workspace, and counts only if it gives the hand-written script's values. The peers
run the sample's model SQL on the Parquet files in place, with the plain forms of the six checks in peers/checks.
Scratch data goes under TMPDIR. Exits with 1 if a target is missed, and with 2 if a case could not be measured.

Example: python -m benchmarks.pipeline small quick --large 100000 --json figures.json
"""

import argparse
import json
import os
import platform
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks import cases, edit, growth, many_models
from benchmarks.builds import Builds, say
from benchmarks.contenders import SQLMESH, WEIR, versions
from benchmarks.figures import Figure, markdown
from benchmarks.timing import BenchmarkError

CASES: dict[str, Callable[[Builds, argparse.Namespace], Iterator[Figure]]] = {
    "small": lambda builds, given: cases.small(builds, given.small),
    "edit": lambda builds, given: edit.one_edited(builds, given.small),
    "large": lambda builds, given: cases.large(builds, given.large),
    "month": lambda builds, given: cases.month(builds, given.large),
    "quick": lambda builds, given: cases.quick(builds, list(dict.fromkeys([given.small, given.large]))),
    "spill": lambda builds, given: cases.spill(builds, given.spill, given.memory_limit, given.large),
    "models": lambda builds, given: many_models.one_edited(builds, given.models),
    "days": lambda builds, _: growth.tenfold(builds, "days"),
    "files": lambda builds, _: growth.tenfold(builds, "files"),
    "columns": lambda builds, _: growth.tenfold(builds, "columns"),
}


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def counts(text: str) -> list[int]:
    sizes = [int(size) for size in text.split(",")]
    if min(sizes) < many_models.CHAIN:
        raise argparse.ArgumentTypeError(f"each must be {many_models.CHAIN} or more")
    return sizes


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.pipeline",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("cases", nargs="*", metavar="CASE", help="default: all")
    add("--repeat", type=count, default=3, metavar="N", help="runs, of which the median counts (3)")
    add("--json", type=Path, metavar="FILE", help="also write the figures here, after each case")
    add("--small", type=count, default=200, metavar="N", help="subscribers (200)")
    add("--large", type=count, default=1_000_000, metavar="N", help="subscribers (1000000)")
    add("--spill", type=count, default=10_000_000, metavar="N", help="subscribers (10000000)")
    add("--memory-limit", default="4GB", metavar="SIZE", help="of the spill case (4GB)")
    add("--models", type=counts, default=[250, 500, 1000], metavar="N,N", help="project sizes (250,500,1000)")
    given = parser.parse_intermixed_args()
    if unknown := [name for name in given.cases if name not in CASES]:
        parser.error(f"there is no case {unknown[0]!r}; choose from {', '.join(CASES)}")
    if given.json and (given.json.is_dir() or not given.json.parent.is_dir()):
        parser.error(f"--json needs a file in a folder that exists, and has {given.json}")
    given.cases = [name for name in CASES if name in given.cases or not given.cases]
    return given


def describe_setting(given: argparse.Namespace) -> str:
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    tools = versions(WEIR.python, "duckdb", "dbt-core", "dbt-duckdb", "dagster", "dagster-dbt")
    if {"small", "edit", "large", "month"} & set(given.cases) and SQLMESH.python.exists():
        tools += f"; in its own environment, {versions(SQLMESH.python, 'sqlmesh', 'duckdb')}"
    return (
        f"{len(os.sched_getaffinity(0))} cores ({platform.machine()}), {memory:.0f} GiB; "
        f"Python {platform.python_version()}, {tools}. Times are medians, with --repeat {given.repeat}."
    )


def main() -> int:
    given = parse_arguments()
    figures: list[Figure] = []
    errors: dict[str, str] = {}
    with tempfile.TemporaryDirectory(prefix="weir-bench-") as scratch:
        builds = Builds(Path(scratch), given.repeat)
        for name in given.cases:
            try:
                # One by one, so that a case which fails keeps the figures that it had.
                for figure in CASES[name](builds, given):
                    figures.append(figure)
            except BenchmarkError as error:
                errors[name] = str(error)
                say(f"error in {name}: {error}")
            if given.json:
                found = {"setting": describe_setting(given), "figures": [f.as_json() for f in figures]}
                given.json.write_text(json.dumps({"format": 1, **found, "errors": errors}, indent=1) + "\n")
    print(f"{markdown(figures)}\n\n{describe_setting(given)}")
    if errors:
        print(f"\nNot measured, because of an error: {', '.join(errors)}.")
        return 2
    return int(any(ratio.met is False for figure in figures for ratio in figure.ratios))


if __name__ == "__main__":
    sys.exit(main())
