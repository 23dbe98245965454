"""A run on DuckDB, where dbt needs only the path of the candidate's file."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb

from orchestration.landing.records import Records
from orchestration.landing.sync import Synced, sync_table
from orchestration.project.model import Node
from orchestration.runs.engines.base import Callback, Engine
from orchestration.runs.engines.profile_file import ProfileFile
from orchestration.storage import digest
from orchestration.warehouse.database import DatabaseError
from orchestration.warehouse.duck.database import DuckDatabase

if TYPE_CHECKING:
    from orchestration.project.runner import Outcome

_FUNCTION_NAMES = (
    "select distinct lower(function_name) from duckdb_functions() where function_type = 'scalar'"
)


class DuckEngine(Engine):
    holds_every_table = True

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

    def store_rows(self, schema: str, name: str, sql: str) -> None:
        self._database.create(schema, name, f"(\n{sql}\n)")

    def macros(self) -> list[tuple[str, str, str]]:
        return self._database.macros(self._database.catalog)

    def plugin_functions(self) -> set[str]:
        with duckdb.connect() as plain:
            built_in = plain.execute(_FUNCTION_NAMES).fetchall()
        return {name for (name,) in set(self._database.fetch(_FUNCTION_NAMES)) - set(built_in)}

    def absent(self, sources: list[Node]) -> list[Node]:
        if (path := self._candidate.session.profile_database) is None:
            return sources
        with self._profile_file(path) as file:
            return [node for node in sources if node.table_key not in file.tables]

    def not_stored(self, node: Node) -> str:
        session = self._candidate.session
        named = session.project.profile.database_file
        if session.profile_database:
            return f"{named} has no such table"
        return f"the profile has no database file{f' at {named}' if named else ''}"

    def history_place(self, node: Node) -> str:
        return str(self._candidate.project.profile.database_file)

    @contextlib.contextmanager
    def _profile_file(self, path: Path) -> Iterator[ProfileFile]:
        candidate = self._candidate
        candidate.close()
        with (
            candidate.in_project_folder(),
            ProfileFile.open(path, self._database, candidate.project.profile.catalog) as file,
        ):
            yield file

    def take_stored(self, nodes: list[Node]) -> dict[str, bool]:
        """They are copied. One that is as it was when last copied is left alone, as a hook may have added to it."""
        candidate, taken = self._candidate, {}
        if not nodes or (path := candidate.session.profile_database) is None:
            return {}
        held = {".".join(name) for name in self._database.tables()}
        with self._profile_file(path) as file:
            for node in (node for node in nodes if node.table_key in file.tables):
                if not node.is_source and node.table_key in held - candidate.ledger.other_tables.keys():
                    continue
                is_forced = node.name in candidate.scope.forced and node.table_key not in self._seeded
                self._copy_if_changed(
                    file, node.table_key, node.name, is_held=node.table_key in held and not is_forced
                )
                taken[node.name] = not file.may_change_unseen(node.table_key)
        return taken

    @property
    def _seeded(self) -> set[str]:
        """The sources' tables whose rows weir made itself, as from a seed, and so cannot copy again."""
        tables = self._candidate.ledger.tables.values()
        return {f"{t.schema}.{t.identifier}".lower() for t in tables if t.keeps_history}

    def _copy_if_changed(self, file: ProfileFile, table: str, shown: str, *, is_held: bool) -> bool:
        copied, checksum = self._candidate.ledger.copied, file.checksum(table)
        if is_held and copied.get(table) == checksum:
            return False
        self._candidate.session.host.progress(f"Copying {shown}")
        file.copy(table)
        copied[table] = checksum
        return True

    def take_undeclared(self) -> bool:
        """Copy the file's macros, and the other tables that the project might read, as dbt would find them there."""
        candidate, ledger, project = self._candidate, self._candidate.ledger, self._candidate.project
        nodes = {node.table_key: node for node in project.nodes.values() if node.has_table}
        ours = nodes.keys() | {f"{t.schema}.{t.identifier}".lower() for t in ledger.retained.values()}
        held = {".".join(name): name for name in self._database.tables()}
        ledger.other_tables = {name: mark for name, mark in ledger.other_tables.items() if name not in nodes}
        wanted, definitions, is_watchable = [], {}, True
        if path := candidate.session.profile_database:
            with self._profile_file(path) as file:
                named = {*project.mentioned, *file.macro_words}
                for table in file.tables:
                    if table in nodes and nodes[table].kind == "seed":
                        # If the seed gives way to a source, this tells whose rows are the later.
                        with contextlib.suppress(DatabaseError):
                            ledger.copied[table] = file.checksum(table)
                    elif table not in ours and not table.startswith("weir_"):
                        wanted += [table] if project.looks_around or file.name_of(table) in named else []
                for table in wanted:
                    # A view that does not bind is of no use to dbt either.
                    with contextlib.suppress(DatabaseError):
                        if self._copy_if_changed(file, table, table, is_held=table in ledger.other_tables):
                            ledger.other_tables[table] = ledger.copied[table]
                        is_watchable &= not file.may_change_unseen(table)
                definitions, schemas, storage = file.definitions(), file.schemas(), file.storage_version
            self._keep_storage_version(storage)
            self._define(definitions, schemas)
        for table in (ledger.copied.keys() & ledger.other_tables.keys() & held.keys()) - set(wanted):
            self._database.drop(*held[table])
            del ledger.copied[table], ledger.other_tables[table]
        return is_watchable

    def _define(self, definitions: dict[str, str], schemas: list[str]) -> None:
        candidate = self._candidate
        changed = {
            name: sql for name, sql in definitions.items() if candidate.ledger.copied.get(name) != digest(sql)
        }
        for schema in schemas:
            # A hook may write to a schema that no model does.
            self._database.prepare_write(schema, "", keep_rows=True)
            candidate.ledger.copied[f"SCHEMA {schema}"] = ""
        for name, statement in changed.items():
            # One that reads a model which is not built yet cannot be created, and dbt says so if it is called.
            with contextlib.suppress(DatabaseError), candidate.in_project_folder():
                self._database.execute(statement.replace("CREATE", "CREATE OR REPLACE", 1))
                candidate.ledger.copied[name] = digest(statement)
        if changed:
            candidate.functions.refresh()

    def _keep_storage_version(self, version: str) -> None:
        """So that the clients that read the profile's file can read the warehouse."""
        candidate = self._candidate
        if not version or version == candidate.ledger.storage_version:
            return
        try:
            self._database.rewrite_for(version)
            candidate.ledger.storage_version = version
        except DatabaseError as error:
            candidate.notices.append(
                f"The warehouse is not in the storage version of the profile's file ({version}), "
                f"so older DuckDB clients cannot read it: {error}"
            )
