"""Tries a plan on some rows, in a database that can reach nothing else, within a time and a memory limit."""

from contextlib import closing
from dataclasses import dataclass
from typing import Any, NoReturn

import duckdb

from orchestration.engines.time_limit import time_limit
from orchestration.sql import ident
from orchestration.transforms.compiler.plan import OUTPUT, Plan, given_input
from orchestration.transforms.execution import Execution

SECONDS = 10
_SETTINGS: dict[str, Any] = {
    "enable_external_access": False,
    "memory_limit": "512MB",
    "temp_directory": "",
    "threads": 1,
}


@dataclass
class DraftTrial:
    """How a generated draft did on the first published rows of its inputs."""

    rows_input: int
    """Those of its first input."""
    rows_accepted: int
    rows_quarantined: int
    dataset_rules_failed: list[str]


def try_plan(plan: Plan, rows: dict[str, Any]) -> DraftTrial:
    """`rows` has an Arrow table, or None, for each alias. Raises `duckdb.Error` or `TooCostlyError`."""
    with closing(duckdb.connect(config=_SETTINGS)) as connection, time_limit(connection, SECONDS):
        execution = Execution(connection, plan, "trial", _no_python)
        for alias, table in rows.items():
            if table:
                connection.from_arrow(table).create(f"weir_rows_{alias}")
                execution.give(given_input(alias), f"from {ident(f'weir_rows_{alias}')}")

        def stored(name: str, query: str) -> int:
            [(count,)] = connection.execute(f"create table {name} as {query}").fetchall()
            return int(count)

        accepted = stored("weir_accepted", execution.query(plan.accepted))
        quarantined = stored("weir_quarantined", execution.quarantined())
        stored("weir_target", execution.query(plan.target))
        execution.give(OUTPUT, "from weir_target")
        failed = [
            rule.name
            for rule in plan.dataset_rules
            if not connection.execute(execution.query(rule.step or "")).fetchall()[0][0]
        ]
    return DraftTrial(len(next(iter(rows.values())) or ()), accepted, quarantined, failed)


def _no_python(*_: object) -> NoReturn:
    raise AssertionError("A confined plan has no Python step.")
