"""Running a plan on a cluster, as `Execution` does on DuckDB."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime

import sqlglot

from orchestration.engines.cluster import Cluster
from orchestration.sql import ident
from orchestration.sql.run_values import RUN_ID, RUN_STARTED_AT
from orchestration.sql.trees import Schema, find_name
from orchestration.transforms.compiler.plan import PythonCall
from orchestration.transforms.execution import conformed
from orchestration.transforms.hydration.translated_plan import TranslatedPlan

PythonRunner = Callable[[PythonCall, Mapping[str, str]], str]
"""Runs a Python step on a query for each of its inputs, and gives the table of its rows."""


class ClusterExecution:
    """Runs a plan's steps. A given table is empty until it is set in `tables`, or filled by `give`."""

    def __init__(
        self, cluster: Cluster, translated: TranslatedPlan, run_id: str, run_python: PythonRunner
    ) -> None:
        self._cluster, self._translated, self._run_python = cluster, translated, run_python
        self._plan, self._translation = translated.plan, translated.translation
        started_at = datetime.now(UTC).replace(tzinfo=None).isoformat(" ")
        self._run_values = {RUN_ID: run_id, RUN_STARTED_AT: started_at}
        self._to_keep = translated.steps_to_store(
            [
                step.name
                for step in self._plan.steps.values()
                if step.shared or isinstance(step.body, PythonCall)
            ]
        )
        self.tables: dict[str, str] = {}
        """The cluster's table for each given table and stored step. Its columns are in the plan's order."""

    def give(self, name: str, query: str) -> None:
        """Fill a given table from a query. A column that the query lacks is NULL."""
        if name not in self._plan.given:
            return
        wanted, found = self._plan.given[name], self._cluster.columns(query)
        stored = self._translation.stored_columns
        for column, type_ in wanted.items():
            # What the engine lacks, such as JSON, it has stored as another type.
            if (own := find_name(column, found)) and stored({own: type_}) == stored({own: found[own]}):
                found[own] = type_
        if list(found.items()) != list(wanted.items()):
            query = self.translated(f"{conformed(found, wanted)} from given", wanted, given=(query, found))
        self.tables[name] = self._cluster.view(query)

    def replace(self, step: str, query: str) -> None:
        """Have later steps read this query, which gives the step's rows without computing them again."""
        if step not in self.tables:
            self.tables[step] = self._cluster.view(query)

    def query(self, step: str) -> str:
        """SQL for a step's rows. Steps where rows part ways, and Python steps, are first run and stored."""
        for name in self._plan.needs([step], self.tables):
            found = self._plan.steps.get(name)
            if found is None or name in self.tables:
                continue
            if isinstance(found.body, PythonCall):
                inputs = {alias: self._query(read) for alias, read in found.body.inputs.items()}
                self.tables[name] = self._run_python(found.body, inputs)
            elif name in self._to_keep:
                self.tables[name] = self._cluster.keep(self._query(name))
        return self._query(step)

    def shown(self, step: str) -> str:
        """SQL for a step's rows that reads given tables and Python steps by their names in the plan."""
        return self._translated.query(step, self._plan.python_steps, ident, self._run_values)

    def translated(self, query: str, columns: Schema, **tables: tuple[str, Schema]) -> str:
        """Translate a query of weir's own. Each of its tables is a query in the engine's SQL, with its columns."""
        translation = self._translation
        tree = sqlglot.parse_one(query, "duckdb")
        ctes = {
            name: translation.select(read, self._cluster.view(rows)) for name, (rows, read) in tables.items()
        }
        ctes["weir_result"] = translation.translate(tree, {n: c for n, (_, c) in tables.items()}, columns).sql
        return translation.with_ctes(ctes, translation.result(columns, "weir_result"), {})

    def select(self, columns: Schema, table: str | None = None) -> str:
        """Write a query that gives a table's columns these names and types. With no table, it has no rows."""
        ctes = {"weir_result": self._translation.select(columns, table or _no_rows(columns))}
        return self._translation.with_ctes(ctes, self._translation.result(columns, "weir_result"), {})

    def _query(self, step: str) -> str:
        def table(name: str) -> str:
            return self.tables.get(name) or _no_rows(self._plan.given[name])

        return self._translated.query(step, self.tables, table, self._run_values)


def _no_rows(columns: Schema) -> str:
    return f"(select {', '.join(['null'] * len(columns))} where false)"
