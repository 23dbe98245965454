"""Mutants a minute under `weir mutate`, against one `dbt build` for each. The target is 10 times as many.

Run: .venv/bin/python -m benchmarks.mutate [PROJECT] [--builds 5]
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import Timing, measure, typical

TARGET = 10
SHOP = Path(__file__).parents[1] / "tests/drills/mutate/shop"
BIN = Path(sys.executable).parent


def dbt_build(folder: Path, *options: str) -> Timing:
    environment = os.environ | {"DBT_SEND_ANONYMOUS_USAGE_STATS": "false"}
    return measure([BIN / "dbt", "build", "--profiles-dir", ".", *options], folder, environment)


def after_an_edit(folder: Path, mutant: dict[str, str]) -> Timing:
    """Build the mutant's model and its readers. A comment stands for the defect, so that the build passes."""
    with (folder / mutant["file"]).open("a") as file:
        file.write("\n-- edited\n")
    return dbt_build(folder, "--select", f"{mutant['model']}+")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", nargs="?", type=Path, default=SHOP, help="It needs its own profiles.yml.")
    parser.add_argument("--builds", type=int, default=5, help="For how many mutants to time dbt.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        ours, theirs = (shutil.copytree(arguments.project, Path(scratch, name)) for name in ("weir", "dbt"))
        weir = measure([BIN / "weir", "mutate", "--json"], ours)
        mutants = json.loads(weir.output)["mutants"]
        dbt_build(theirs)
        sample = [mutants[number * len(mutants) // arguments.builds] for number in range(arguments.builds)]
        dbt = typical([after_an_edit(theirs, mutant) for mutant in sample])
    print(f"{len(mutants)} mutants; weir mutate took {weir.cpu:.1f} CPU s and {weir.wall:.1f} s")
    print("mutants a minute      CPU     wall")
    for name, count, timing in (("weir mutate", len(mutants), weir), ("dbt build each", 1, dbt)):
        print(f"{name:16} {60 * count / timing.cpu:8.1f} {60 * count / timing.wall:8.1f}")
    cpu, wall = len(mutants) * dbt.cpu / weir.cpu, len(mutants) * dbt.wall / weir.wall
    print(f"{'times as many':16} {cpu:8.1f} {wall:8.1f} (target {TARGET})")
    sys.exit(cpu < TARGET)


if __name__ == "__main__":
    main()
