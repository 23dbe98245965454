"""A preview of one edited leaf model, with its review, against the run of the same edit. The target is 1.3 times.

Run: .venv/bin/python -m benchmarks.previews [--subscribers 200 1000000] [--repeat 3]
"""

import argparse
import json
import math
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.builds import say
from benchmarks.contenders import BIN, WEIR_RUN, run
from benchmarks.figures import Figure, Ratio, markdown, ratio
from benchmarks.timing import BenchmarkError, Timing, typical

TARGET = 1.3
LEAVES = {"region_type": "share", "subscriber_yearly": "total_m3"}
"""The column that is edited in each. The first model is small, and the second has a row for each subscriber."""
_PREVIEW = [BIN / "weir", "preview", "edit", *WEIR_RUN[2:], "--markdown", "review.md"]


def edited_leaves(folder: Path, subscribers: int, repeat: int) -> Iterator[Figure]:
    run(
        [BIN / "weir", "init", folder, "--subscribers", str(subscribers), "--format", "parquet"],
        folder.parent,
    )
    run(WEIR_RUN, folder)
    for model, column in LEAVES.items():
        path = folder / "dbt_project" / "models" / "meters" / f"{model}.sql"
        original, previews, runs = path.read_text(), [], []
        # Each command gets an edit of its own, so that neither finds the project already read by the other.
        for step in range(1, repeat + 1):
            path.write_text(_scaled(original, column, 1 - (2 * step - 1) / 1000))
            previews.append(_preview(folder, model, column))
            path.write_text(_scaled(original, column, 1 - 2 * step / 1000))
            runs.append(_built(WEIR_RUN, folder, model, "published"))
            say(f"{subscribers:,}, {model}: preview {previews[-1].wall:.2f} s, run {runs[-1].wall:.2f} s")
        case, by_cpu = f"{subscribers:,} subscribers, {model}", typical(previews).cpu / typical(runs).cpu
        ratios = [ratio(previews, runs, "the run", TARGET), Ratio(by_cpu, "its CPU time")]
        yield Figure(case, "weir preview", previews, ratios)
        yield Figure(case, "weir run", runs)


def _scaled(sql: str, column: str, factor: float) -> str:
    return f"select * replace ({column}::double * {factor:.3f} as {column}) from (\n{sql}\n)\n"


def _built(command: list, folder: Path, model: str, outcome: str) -> Timing:
    timing = run([*command, "--json"], folder)
    result = json.loads(timing.output)
    if (result["outcome"], list(result["built"])) != (outcome, [model]):
        raise BenchmarkError(f"It was {result['outcome']}, and built {list(result['built'])}.")
    return timing


def _preview(folder: Path, model: str, column: str) -> Timing:
    timing = _built(_PREVIEW, folder, model, "ready")
    [table] = json.loads(timing.output)["models"]
    [reviewed] = (each["sum_after"] for each in table["columns"] if each["name"] == column)
    query = [
        BIN / "weir",
        "query",
        "--preview",
        "edit",
        f"select sum({column}) as total from {model}",
        "--json",
    ]
    [row] = json.loads(run(query, folder).output)
    if not math.isclose(reviewed, row["total"]):
        raise BenchmarkError(f"The review's sum is {reviewed}, and a query's {row['total']}.")
    return timing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subscribers", type=int, nargs="+", default=[200, 1_000_000])
    parser.add_argument("--repeat", type=int, default=3)
    arguments, figures = parser.parse_args(), []
    for subscribers in arguments.subscribers:
        with tempfile.TemporaryDirectory() as scratch:
            figures += edited_leaves(Path(scratch) / "workspace", subscribers, arguments.repeat)
    print(markdown(figures))
    sys.exit(any(each.met is False for figure in figures for each in figure.ratios))


if __name__ == "__main__":
    main()
