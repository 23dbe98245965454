"""Loads tables from DuckDB into a Trino candidate, through staged Parquet files."""

import duckdb

from orchestration.core.project import Node
from orchestration.engines.builder import BulkLoader
from orchestration.engines.period_column import PeriodColumn
from orchestration.engines.trino.candidate import TrinoCandidate
from orchestration.engines.trino.staging import staged
from orchestration.sql import ident


class TrinoLoader(BulkLoader):
    def __init__(self, database: TrinoCandidate) -> None:
        self._database = database

    def create(self, local: duckdb.DuckDBPyConnection, name: tuple[str, str], node: Node | None) -> None:
        database, properties = self._database, ""
        with staged(database, local, f"select * from {ident(*name)}") as rows:
            column = node and PeriodColumn.find(database.columns(f"({rows})"), node.period, node.grain)
            if column and (by := database.partitioning(column, f"select {ident(column.name)} from ({rows})")):
                properties = f"with (partitioning = {by})"
            database.create(*name, rows, properties)

    def append(self, local: duckdb.DuckDBPyConnection, name: tuple[str, str]) -> None:
        with staged(self._database, local, f"select * from {ident(*name)}") as rows:
            self._database.execute(f"insert into {ident(*name)} {rows}")
