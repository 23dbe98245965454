"""A plan's run on a cluster, from files to files. The cluster must see them at the paths that weir does."""

import itertools
import json
from collections.abc import Mapping
from pathlib import Path

import duckdb

from orchestration.engines.cluster import Cluster, ClusterEngine
from orchestration.landing.in_place import POSITION, InPlace
from orchestration.runners.steps import run_step
from orchestration.runs.applying.exporting import for_export, input_query
from orchestration.runs.applying.folder import MASKS, OutFolder, parts_of
from orchestration.runs.applying.on_cluster import ClusterRun
from orchestration.runs.applying.on_duckdb import unreadable_rows
from orchestration.runs.applying.plan_run import Earlier
from orchestration.runs.applying.result import Applied
from orchestration.sql import ident, literal
from orchestration.sql.binding import empty_query
from orchestration.sql.trees import Schema
from orchestration.sql.type_names import TEXT
from orchestration.transforms.compiler.plan import Plan, PythonCall, given_input
from orchestration.transforms.execution import columns_of, conformed, scan_parquet
from orchestration.transforms.files import OpenFiles
from orchestration.transforms.spec.load import Transform

ONE_FILE_BYTES = 64 * 2**20
"""With less to read than this, one task writes each table, as one file."""


class ClusterFileRun(ClusterRun):
    def __init__(
        self,
        engine: ClusterEngine,
        cluster: Cluster,
        transform: Transform,
        plan: Plan,
        connection: duckdb.DuckDBPyConnection,
        opened: OpenFiles,
    ) -> None:
        super().__init__(engine, cluster, transform, plan)
        self._connection, self._opened = connection, opened
        self._numbers, self._bytes_read = itertools.count(1), 0

    def as_text(self) -> dict[str, str]:
        return {label: self.execution.shown(step) for label, step in self.plan.tables.items()}

    def write(self, folder: OutFolder) -> Applied:
        """Stage each table in the folder."""
        self._folder, opened, notes = folder, self._opened, []
        for alias in opened.schemas:
            name = given_input(alias)
            if stored := opened.in_place.get(alias):
                self.execution.tables[name] = self._in_place(stored, self.plan.given[name])
                continue
            self.execution.tables[name] = self._copied_in(input_query(opened, alias))
            if alias in opened.parquet:
                notes.append(
                    f"The Parquet of '{alias}' needed landing's reader, so it went through this machine first."
                )
        if any(isinstance(step.body, PythonCall) for step in self.plan.steps.values()):
            notes.append(
                f"Python steps run on this machine, so their rows were copied out of {self.engine.title}."
            )
        return self.run(opened.notes + notes)

    def store(self, name: str, query: str) -> tuple[int, str]:
        table, parts = self._folder.staged(name), self._written(query)
        if len(parts) == 1:
            parts[0].rename(table)
        else:
            table.mkdir()
            for number, part in enumerate(parts):
                part.rename(table / f"part-{number:05}.parquet")
        parts, read = parts_of(table), self._bytes_read
        rows, self._bytes_read = self._scan(*parts), read
        return self._count_here(f"({scan_parquet(*parts)})"), rows

    def earlier(self) -> Earlier | None:
        return self._folder.earlier(self._connection, self._scan)

    def quarantined(self) -> str:
        query = super().quarantined()
        if not self._opened.unreadable:
            return query
        lines = unreadable_rows(self.transform, self._opened.unreadable)
        table = self._copied_in(f"({empty_query(self.quarantine_columns)}) union all by name {lines}")
        return f"({query}) union all ({self.execution.select(self.quarantine_columns, table)})"

    def rows_input(self) -> int:
        opened, main = self._opened, self.transform.main or ""
        stored = opened.in_place.get(main)
        rows = self._count_here(f"({scan_parquet(*stored.paths)})" if stored else ident(given_input(main)))
        return rows + (self._count_here(opened.unreadable) if opened.unreadable else 0)

    def run_python(self, call: PythonCall, inputs: Mapping[str, str]) -> str:
        connection, relations = self._connection, {}
        for alias, query in inputs.items():
            scan = scan_parquet(*self._written(query))
            columns = self.plan.steps[call.inputs[alias]].columns
            relations[alias] = connection.sql(f"{conformed(columns_of(connection, scan), columns)} {scan}")
        return self._copied_in(run_step(connection, call, relations).sql_query())

    def _in_place(self, files: InPlace, columns: Schema) -> str:
        """Have the cluster read Parquet files, and give their columns the names that landing would."""
        stored = {f"c{index}": type_ for index, type_ in enumerate(files.stored)}
        others = {name: type_ for name, type_ in columns.items() if name not in files.positions}
        origins = {name: f"files.c{index}" for name, index in files.positions.items()}
        values = ", ".join(
            "null" if type_ == '"NULL"' else origins.get(name, f"per_file.{ident(name)}")
            for name, type_ in columns.items()
        )
        table = self.cluster.read(self._linked(*files.paths), with_file_name=bool(others))
        tables = {"files": (f"select * from {table}", stored | ({POSITION: TEXT} if others else {}))}
        if others:
            listed = f"{', '.join(map(ident, others))}, {POSITION} || '.parquet'"
            per_file = self._copied_in(f"select {listed} from {files.per_file}")
            types = {name: TEXT if type_ == '"NULL"' else type_ for name, type_ in others.items()}
            tables["per_file"] = (f"select * from {per_file}", types | {POSITION: TEXT})
        query = f"select {values} from files" + (f" join per_file using ({POSITION})" if others else "")
        return self.cluster.view(self.execution.translated(query, columns, **tables))

    def _copied_in(self, query: str) -> str:
        """Hand the cluster the rows of a query on DuckDB, through a file."""
        file = self._new_path()
        self._connection.execute(
            f"copy ({for_export(self._connection, query)}) to {literal(file)} (format parquet)"
        )
        return self._read(file)

    def _written(self, query: str) -> list[Path]:
        folder, metadata = self._new_path(), {MASKS: json.dumps(self.transform.masks)}
        self.cluster.write(query, folder, one_file=self._bytes_read < ONE_FILE_BYTES, metadata=metadata)
        return parts_of(folder)

    def _scan(self, *files: Path) -> str:
        return f"select * from {self._read(*files)}"

    def _read(self, *files: Path) -> str:
        """Name files that weir wrote as a table."""
        like = self.execution.select(columns_of(self._connection, scan_parquet(files[0])))
        return self.cluster.read(self._linked(*files), like=like)

    def _linked(self, *files: Path) -> Path:
        """Make a folder of numbered links to files, since Spark skips some names and reads meaning into others."""
        folder = self._new_path()
        folder.mkdir()
        for position, file in enumerate(files):
            (folder / f"{position}.parquet").symlink_to(file.resolve())
            self._bytes_read += file.stat().st_size
        return folder

    def _new_path(self) -> Path:
        return self._folder.scratch / str(next(self._numbers))

    def _count_here(self, relation: str) -> int:
        return int(self._connection.execute(f"select count(*) from {relation}").fetchall()[0][0])
