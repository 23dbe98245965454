"""A run that writes only the changed rows of a table with history, against one that rewrites the table.

Both start from the same generation, get the same input, and must leave the same checksum. A hook forces the rewrite.

Run: .venv/bin/python -m benchmarks.history [--rows 1000000 10000000] [--trino]
"""

import argparse
import json
import tempfile
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from benchmarks.builds import say
from benchmarks.timing import BenchmarkError
from orchestration.core.folder import WorkspaceFolder
from orchestration.core.request import RunRequest
from orchestration.runs.host import Host
from orchestration.runs.rollback import roll_back
from orchestration.runs.run import run
from orchestration.runs.session import Session
from scripts import local_trino

CHANGED = 1000
"""Half are stored keys with new values, and half are new keys."""
STRATEGIES = {
    "append": {"materialization": {"strategy": "append"}},
    "merge": {"primary_key": "id", "materialization": {"strategy": "merge"}},
    "scd2": {
        "primary_key": "id",
        "materialization": {"strategy": "scd2", "scd2": {"timestamp_field": "seen"}},
    },
}
INPUTS = {"batch": "The changed rows", "full": "Every row"}
_ON_TRINO = """(
    select high * 10000 + low as id
    from unnest(sequence(0, {rows} / 10000)) as a (high), unnest(sequence(0, 9999)) as b (low)
)"""
_ROWS = """
{{{{ config(materialized='view') }}}}
select
    id,
    'town ' || cast(id % 997 as varchar) as town,
    cast(id % 5003 + if({is_changed}, 1, 0) as double) as amount,
    if({is_changed}, date '2026-02-01', date '2026-01-01') as seen
from {numbers} where id < {rows} and {is_given}
"""


@dataclass(frozen=True)
class Cost:
    model: float
    """Wall seconds in which dbt built the table."""
    wall: float
    cpu: float
    """Of the whole run, in this process. On Trino that leaves out the server."""


class Bench:
    def __init__(self, folder: Path, strategy: str, stored: int, *, on_trino: bool) -> None:
        self._folder, self._stored, self._on_trino = folder, stored, on_trino
        server = {"type": "trino", "host": "127.0.0.1", "port": local_trino.PORT, "user": "weir"}
        catalog = {"database": "iceberg", "schema": f"bench_{uuid.uuid4().hex[:8]}"}
        outputs = {"bench": server | catalog if on_trino else {"type": "duckdb"}}
        self._write("profiles.yml", json.dumps({"bench": {"target": "bench", "outputs": outputs}}))
        self._write("transforms/kept.yaml", json.dumps({"inputs": {"given": "given"}} | STRATEGIES[strategy]))
        self._give(stored, "false", "true")
        self._run(is_whole=False)

    def compare(self, input_: str) -> tuple[Cost, Cost]:
        """The cost of writing the changed rows, and of the rewrite."""
        spread = self._stored // (CHANGED // 2)
        is_changed = f"(id % {spread} = 0 or id >= {self._stored})"
        self._give(self._stored + CHANGED // 2, is_changed, is_changed if input_ == "batch" else "true")
        results = []
        for is_whole in (False, True):
            results.append(self._run(is_whole=is_whole))
            roll_back(WorkspaceFolder.open(self._folder), 1, RunRequest(), Host())
        (partial, checksum, was_partial), (whole, expected, was_too) = results
        if checksum != expected or not was_partial or was_too:
            raise BenchmarkError(f"The two runs are not what they should be: {results}")
        return partial, whole

    def _give(self, rows: int, is_changed: str, is_given: str) -> None:
        numbers = (_ON_TRINO if self._on_trino else "range({rows}) as numbers (id)").format(rows=rows)
        query = _ROWS.format(numbers=numbers, rows=rows, is_changed=is_changed, is_given=is_given)
        self._write("models/given.sql", query)

    def _run(self, *, is_whole: bool) -> tuple[Cost, str, bool]:
        """The cost, the table's checksum, and whether only changed rows were written."""
        models = {"bench": {"kept": {"+post-hook": "select 1"}}} if is_whole else {}
        project = {"name": "bench", "profile": "bench", "vars": {"weir": {"keep_generations": 9}}}
        self._write("dbt_project.yml", json.dumps(project | {"models": models}))
        workspace = WorkspaceFolder.open(self._folder)
        _ = Session(workspace).project  # Reading the edited project is no part of either cost.
        wall, cpu = time.perf_counter(), time.process_time()
        result = run(workspace, RunRequest())
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        if result.outcome != "published" or result.ledger is None:
            raise BenchmarkError(f"The run was {result.outcome}: {result.error}")
        seen = result.ledger.seen["kept"]
        assert seen.build
        start, end = map(datetime.fromisoformat, (seen.build.started_at, seen.build.finished_at))
        cost = Cost((end - start).total_seconds(), wall, cpu)
        return cost, result.ledger.tables["kept"].checksum, seen.partial_writes > 0

    def _write(self, path: str, text: str) -> None:
        (self._folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self._folder / path).write_text(text)


def lines(arguments: argparse.Namespace) -> Iterator[str]:
    yield "| Stored rows | Strategy | Input | Model, wall s | Run, wall s | Run, CPU s |"
    yield "|--:|---|---|--:|--:|--:|"
    for stored in arguments.rows:
        for strategy in arguments.strategies:
            say(f"Storing {stored:,} rows by {strategy}")
            with tempfile.TemporaryDirectory() as scratch:
                bench = Bench(Path(scratch), strategy, stored, on_trino=arguments.trino)
                for input_ in arguments.inputs:
                    pairs = zip(*(vars(cost).values() for cost in bench.compare(input_)), strict=True)
                    cells = " | ".join(f"{a:.1f} / {b:.1f} = {a / b:.2f}" for a, b in pairs)
                    yield f"| {stored:,} | `{strategy}` | {INPUTS[input_]} | {cells} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--strategies", nargs="+", choices=STRATEGIES, default=list(STRATEGIES))
    parser.add_argument("--inputs", nargs="+", choices=INPUTS, default=list(INPUTS))
    parser.add_argument("--trino", action="store_true", help="Use the cluster of `make trino`.")
    for line in lines(parser.parse_args()):
        print(line, flush=True)


if __name__ == "__main__":
    main()
