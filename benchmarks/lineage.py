"""Times lineage against its peers, in the same run. Exits with 1 if a ratio is over its limit.

    python benchmarks/lineage.py [--queries FILE] [--models 1000] [--workspace DIR]

Extraction is compared with one `sqlglot.lineage(None, ...)` pass over the same queries, in CPU time.
`weir impact` on a generated project is compared with `python -c "import duckdb"`, in wall time.
"""

import argparse
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sqlglot.lineage import lineage

from orchestration.lineage import column_lineage

COLUMNS = ["id", "state", *(f"v{number}" for number in range(8))]
LAYERS = 20
Schema = dict[str, dict[str, str]]


def model_sql(first: str, second: str) -> str:
    values = ", ".join(f"max(a.{c} + b.{c}) % 97 as {c}" for c in COLUMNS[2:])
    return (
        f"with a as (select * from {first} where state >= 0) select a.id, a.state, {values} "
        f"from a join {second} as b on a.id = b.id group by a.id, a.state"
    )


def generated_queries() -> tuple[list[str], Schema]:
    schema = {f"t{number}": dict.fromkeys(COLUMNS, "INTEGER") for number in range(10)}
    return [model_sql(f"t{a}", f"t{b}") for a in range(10) for b in range(3)], schema


def medians(clock: Callable[[], float], rounds: int, *tasks: Callable[[], Any]) -> list[float]:
    """The tasks take turns, so that they meet the same load. The first round warms up."""
    times: list[list[float]] = [[] for _ in tasks]
    for _ in range(rounds + 1):
        for task, taken in zip(tasks, times, strict=True):
            start = clock()
            task()
            taken.append(clock() - start)
    return [statistics.median(taken[1:]) for taken in times]


def report(name: str, ours: float, peer: float, limit: float) -> bool:
    print(f"{name}: {ours * 1000:.0f} ms against {peer * 1000:.0f} ms, {ours / peer:.2f}x (limit {limit}x)")
    return ours <= limit * peer


def time_extraction(queries: list[str], schema: Schema) -> bool:
    ours, peer = medians(
        time.process_time,
        5,
        lambda: [column_lineage(sql, schema) for sql in queries],
        lambda: [lineage(None, sql, schema, dialect="duckdb") for sql in queries],
    )
    return report(f"extraction of {len(queries)} queries", ours, peer, 2)


def write_project(root: Path, models: int) -> None:
    """Layers of models, each joining two of the layer before, over one landing table."""
    rng = random.Random(0)
    (root / "models").mkdir(parents=True)
    (root / "dbt_project.yml").write_text("name: wide\nprofile: wide\nmodels: {+materialized: table}\n")
    (root / "profiles.yml").write_text("wide: {target: dev, outputs: {dev: {type: duckdb}}}\n")
    (root / "models" / "sources.yml").write_text("sources: [{name: landing, tables: [{name: events}]}]\n")
    (root / "landing" / "events").mkdir(parents=True)
    rows = [COLUMNS, *([str(row + 2)] * len(COLUMNS) for row in range(3))]
    (root / "landing" / "events" / "events.csv").write_text("".join(",".join(row) + "\n" for row in rows))
    width = max(1, models // LAYERS)
    for number in range(models):
        start = (number // width - 1) * width
        parents = [f"{{{{ ref('m{start + rng.randrange(width)}') }}}}" for _ in range(2)]
        parents = parents if start >= 0 else ["{{ source('landing', 'events') }}"] * 2
        (root / "models" / f"m{number}.sql").write_text(model_sql(*parents))


def time_impact(root: Path, models: int) -> bool:
    weir = [sys.executable, "-m", "orchestration", "-C", str(root)]
    if not (root / "warehouse.duckdb").exists():
        write_project(root, models)
        subprocess.run([*weir, "run", "--json"], check=True, capture_output=True)

    def output(*command: str) -> bytes:
        return subprocess.run(command, check=True, capture_output=True).stdout

    within = True
    for question in (["events.v0"], ["events.state"], [f"m{models - 1}.v0", "--upstream"]):
        command = [*weir, "impact", *question, "--json"]
        ours, peer = medians(
            time.perf_counter,
            9,
            lambda command=command: output(*command),  # type: ignore[misc]
            lambda: output(sys.executable, "-c", "import duckdb"),
        )
        fields = len(json.loads(output(*command))["fields"])
        within &= report(
            f"impact {' '.join(question)} ({models} models, {fields} fields found)", ours, peer, 4
        )
    return within


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--queries", type=Path, help='JSON with "schema", and "queries" that each have "sql"')
    parser.add_argument("--models", type=int, default=1000, help="0 leaves out weir impact")
    parser.add_argument("--workspace", type=Path, help="keep the generated project here, and use it again")
    options = parser.parse_args()
    queries, schema = generated_queries()
    if options.queries:
        given = json.loads(options.queries.read_text())
        queries, schema = [query["sql"] for query in given["queries"]], given["schema"]
    within = time_extraction(queries, schema)
    if options.models:
        with tempfile.TemporaryDirectory() as scratch:
            within &= time_impact(options.workspace or Path(scratch), options.models)
    return 0 if within else 1


if __name__ == "__main__":
    sys.exit(main())
