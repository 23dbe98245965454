"""Running a plan on a DuckDB connection that already holds its inputs."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from pathlib import Path

import duckdb

from orchestration.sql import ident, literal, path_literal
from orchestration.sql.binding import empty_query, schema_of
from orchestration.sql.run_values import RUN_ID, RUN_STARTED_AT
from orchestration.sql.trees import Schema, find_name, render
from orchestration.transforms.compiler.plan import Plan, PythonCall
from orchestration.transforms.compiler.quarantine import REASONS

StepRunner = Callable[
    [duckdb.DuckDBPyConnection, PythonCall, Mapping[str, duckdb.DuckDBPyRelation]], duckdb.DuckDBPyRelation
]
"""Runs a Python step on its inputs by alias, and gives its rows."""


def columns_of(connection: duckdb.DuckDBPyConnection, query: str) -> Schema:
    return schema_of(connection.sql(query))


def scan_parquet(*paths: Path) -> str:
    """A query of these files. It gives no meaning to a folder named `a=b`, or to a `*` in a path."""
    files = ", ".join(path_literal(path.resolve()) for path in paths)
    return f"from read_parquet([{files}], hive_partitioning = false)"


def _cast_exactly(name: str, stored: str, wanted: str) -> str:
    """A stored column as the type that it now has. A value that this would alter stops the run."""
    value = ident(name)
    if stored == wanted:
        return value
    new = f"try_cast({value} as {wanted})"
    problem = (
        f"The column '{name}' is now {wanted}, and the table holds values that are not. Declare its type."
    )
    is_exact = f"try_cast({new} as {stored}) is not distinct from {value}"
    return f"case when {is_exact} then {new} else error({literal(problem)}) end"


def conformed(found: Schema, wanted: Schema) -> str:
    """The SELECT clause that gives the wanted columns from those found. One that is not found is NULL."""
    values = []
    for column, type_ in wanted.items():
        own = find_name(column, found)
        value = _cast_exactly(own, found[own], type_) if own else f"cast(null as {type_})"
        values.append(f"{value} as {ident(column)}")
    return f"select {', '.join(values)}"


class Execution:
    """Runs a plan's steps. Each input is a table or view named `given_input(alias)`. Other given tables start empty."""

    def __init__(
        self, connection: duckdb.DuckDBPyConnection, plan: Plan, run_id: str, run_step: StepRunner
    ) -> None:
        self._connection, self._plan, self._run_step = connection, plan, run_step
        self._stored: set[str] = set()
        started_at = datetime.now(UTC).replace(tzinfo=None).isoformat(" ")
        connection.execute("set TimeZone = 'UTC'")
        for name, value in ((RUN_ID, run_id), (RUN_STARTED_AT, started_at)):
            connection.execute(f"set variable {name} = {literal(value)}")
        for name, columns in plan.given.items():
            connection.execute(f"create view if not exists {ident(name)} as {empty_query(columns)}")

    def give(self, name: str, query: str) -> None:
        """Fill a given table from a query. A column that the query lacks is NULL."""
        if name not in self._plan.given:
            return
        values = conformed(columns_of(self._connection, query), self._plan.given[name])
        self._connection.execute(f"create or replace view {ident(name)} as {values} from ({query})")

    def replace(self, step: str, query: str) -> None:
        """Have later steps read this query, which gives the step's rows without computing them again."""
        if step not in self._stored:
            self._connection.execute(f"create view {ident(step)} as {query}")
            self._stored.add(step)

    def query(self, step: str) -> str:
        """SQL for a step's rows. Steps where rows part ways, and Python steps, are first run and stored."""
        for name in self._plan.needs([step], self._stored):
            found = self._plan.steps.get(name)
            if found is None or name in self._stored:
                continue
            if isinstance(found.body, PythonCall):
                self._run_python(name, found.body)
            elif found.shared:
                self._store(name)
        return render(self._plan.query(step, self._stored))

    def quarantined(self) -> str:
        """SQL for the quarantined rows, also where no rule could reject one."""
        plan = self._plan
        if plan.quarantined:
            return self.query(plan.quarantined)
        return empty_query(plan.steps[plan.accepted].columns | REASONS)

    def _store(self, step: str) -> None:
        if step not in self._stored:
            query = render(self._plan.query(step, self._stored))
            self._connection.execute(f"create table {ident(step)} as {query}")
            self._stored.add(step)

    def _run_python(self, name: str, call: PythonCall) -> None:
        for step in call.inputs.values():
            self._store(step)
        inputs = {alias: self._connection.table(ident(step)) for alias, step in call.inputs.items()}
        self._run_step(self._connection, call, inputs).create(name)
        self._stored.add(name)
