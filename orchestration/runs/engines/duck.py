"""A run on DuckDB, where dbt needs only the path of the candidate's file."""

from typing import TYPE_CHECKING

import duckdb

from orchestration.errors import WeirError
from orchestration.landing.records import Records
from orchestration.landing.sync import Synced, sync_table
from orchestration.project.model import Node
from orchestration.runs.engines.base import Callback, Engine
from orchestration.sql import ident, literal
from orchestration.warehouse.duck.database import DuckDatabase

if TYPE_CHECKING:
    from orchestration.project.runner import Outcome


class DuckEngine(Engine):
    @property
    def _database(self) -> DuckDatabase:
        assert isinstance(self._candidate.database, DuckDatabase)
        return self._candidate.database

    def land(self, node: Node, files: dict[str, str], previous: Records) -> Synced:
        session = self._candidate.session
        return sync_table(
            self._database.connection,
            session.landing_spec(node),
            session.landing_folder(node),
            files,
            previous,
            schema=node.schema,
            table=node.identifier,
            progress=session.host.progress,
        )

    def run_dbt(self, command: str, callback: Callback = lambda _: None) -> dict[str, "Outcome"]:
        candidate = self._candidate
        return candidate.session.loader.runner().execute(
            command, self._database.path, candidate.run_context, callback
        )

    def not_stored(self, node: Node) -> str:
        session = self._candidate.session
        named = session.project.profile.database_file
        if session.profile_database:
            return f"{named} has no such table"
        return f"the profile has no database file{f' at {named}' if named else ''}"

    def history_place(self, node: Node) -> str:
        return str(self._candidate.project.profile.database_file)

    def take_stored(self, nodes: list[Node]) -> dict[str, bool]:
        """They are copied. The file is attached under its own name, which its views embed, so the candidate takes
        another. A view there, such as one over a CSV, may change while the file does not."""
        candidate = self._candidate
        path, catalog = candidate.session.profile_database, candidate.session.project.profile.catalog
        copied: dict[str, bool] = {}
        if path is None or not nodes:
            return copied
        candidate.close()
        with duckdb.connect(":memory:weir_copy_" + self._database.folder.name) as connection:
            connection.execute(f"set file_search_path = {literal(candidate.session.workspace.project_dir)}")
            try:
                connection.execute(f"attach {literal(path)} as {ident(catalog)} (read_only)")
            except duckdb.Error as error:
                raise WeirError(
                    f"The profile's database cannot be read: {error}",
                    place=path,
                    fix="Close any program that has it open for writing, and run again.",
                ) from None
            connection.execute(f"attach {literal(self._database.path)} as weir_candidate")
            connection.execute(f"use {ident(catalog, 'main')}")
            here = "where database_name = current_database() and not internal"
            listing = f"select schema_name, table_name, null from duckdb_tables() {here} "
            listing += f"union all select schema_name, view_name, sql from duckdb_views() {here}"
            views = {
                (schema.lower(), name.lower()): sql
                for schema, name, sql in connection.execute(listing).fetchall()
            }
            views_look_outside = any(map(_looks_outside, filter(None, views.values())))
            for node in nodes:
                if (key := (node.schema.lower(), node.identifier.lower())) in views:
                    candidate.session.host.progress(f"Copying {node.name}")
                    table = ident(node.schema, node.identifier)
                    connection.execute(f"create schema if not exists weir_candidate.{ident(node.schema)}")
                    connection.execute(
                        f"create or replace table weir_candidate.{table} as from {ident(catalog)}.{table}"
                    )
                    copied[node.name] = not (views[key] and views_look_outside)
        return copied


def _looks_outside(view_sql: str) -> bool:
    from orchestration.project.reads import find_reads

    reads = find_reads(view_sql)
    return bool(reads.files or reads.untracked or reads.clock)
