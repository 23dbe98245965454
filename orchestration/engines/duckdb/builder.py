"""A run on DuckDB, where dbt needs only the path of the candidate's file."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb

from orchestration.core.project import Node
from orchestration.core.storage import digest
from orchestration.engines.builder import BuildContext, Builder
from orchestration.engines.database import Database, DatabaseError
from orchestration.engines.duckdb.database import DuckDatabase
from orchestration.engines.duckdb.profile_file import ProfileFile

if TYPE_CHECKING:
    from orchestration.project.invocation import Invocation, NodeOutcome, OnEvent

_FUNCTION_NAMES = (
    "select distinct lower(function_name) from duckdb_functions() where function_type = 'scalar'"
)


class DuckBuilder(Builder):
    def __init__(self, database: Database, context: BuildContext) -> None:
        super().__init__(context)
        assert isinstance(database, DuckDatabase)
        self._database = database
        self._attached: set[str] = set()
        """The names under which hooks have attached databases that outlive the connection."""

    def run_dbt(
        self, invocation: "Invocation", command: str, on_event: "OnEvent"
    ) -> dict[str, "NodeOutcome"]:
        return invocation.run(command, self._database.path, on_event)

    def prepare_history(
        self, transforms: list[Node], watermark_schema: str, *, writes_watermarks: bool
    ) -> None:
        if writes_watermarks:
            self._database.execute(f"create schema if not exists {watermark_schema}")

    def store_rows(self, schema: str, name: str, sql: str) -> None:
        self._database.create(schema, name, f"(\n{sql}\n)")

    def written_outside(self, statement: str) -> str | None:
        """The profile's own attachments are read-only, so that leaves files and what a hook has attached."""
        from orchestration.sql.reads import find_reads

        if alias := _attached_by(statement):
            self._attached.add(alias.lower())
        reads = find_reads(statement, self._database.dialect.name)
        tables = (write.table for write in reads.writes)
        elsewhere = [
            ".".join(filter(None, (t.catalog, t.schema, t.name)))
            for t in tables
            if (t.catalog or t.schema).lower() in self._attached
        ]
        return next(iter([*reads.written_files, *elsewhere]), None)

    def macros(self) -> list[tuple[str, str, str]]:
        return self._database.macros(self._database.catalog)

    def plugin_functions(self) -> set[str]:
        with duckdb.connect() as plain:
            built_in = plain.execute(_FUNCTION_NAMES).fetchall()
        return {name for (name,) in set(self._database.fetch(_FUNCTION_NAMES)) - set(built_in)}

    def absent(self, sources: list[Node]) -> list[Node]:
        if (path := self.context.profile_file) is None:
            return sources
        with self._profile_file(path) as file:
            return [node for node in sources if node.table_key not in file.tables]

    def enforced_keys(self, source: Node) -> list[list[str]]:
        if (path := self.context.profile_file) is None:
            return []
        with self._profile_file(path) as file:
            return file.keys(source.table_key)

    def not_stored(self, node: Node) -> str:
        named = self._project.profile.database_file
        if self.context.profile_file:
            return f"{named} has no such table"
        return f"the profile has no database file{f' at {named}' if named else ''}"

    def history_place(self, node: Node) -> str:
        return str(self._project.profile.database_file)

    @contextlib.contextmanager
    def _profile_file(self, path: Path) -> Iterator[ProfileFile]:
        self.context.loader.release()
        self._database.close()
        with (
            contextlib.chdir(self.context.loader.workspace.project_dir),
            ProfileFile.open(path, self._database, self._project.profile.catalog) as file,
        ):
            yield file

    def take_stored(self, nodes: list[Node]) -> dict[str, bool]:
        """Copy the tables from the profile's file into the candidate.

        One that is as it was when last copied is left alone, as a hook may have added to the copy.
        """
        taken = {}
        if not nodes or (path := self.context.profile_file) is None:
            return {}
        held = {".".join(name) for name in self._database.tables()}
        project = self._project
        has_hooks = bool(project.hooks) or any(node.has_hooks for node in project.models)
        with self._profile_file(path) as file:
            for node in (node for node in nodes if node.table_key in file.tables):
                if not node.is_source and node.table_key in held - self._ledger.other_tables.keys():
                    continue
                # A checksum does not show the order of the rows.
                is_forced = node.name in self.context.scope.forced or node.follows_row_order
                is_held = node.table_key in held and (node.table_key in self._seeded or not is_forced)
                is_written = not node.is_source or (
                    has_hooks and node.identifier.lower() in project.mentioned
                )
                self._copy_if_changed(
                    file, node.table_key, node.name, is_held=is_held, with_structure=is_written
                )
                taken[node.name] = not file.may_change_unseen(node.table_key)
        return taken

    @property
    def _seeded(self) -> set[str]:
        """The sources' tables whose rows weir made itself, as from a seed, and so cannot copy again."""
        tables = self._ledger.tables.values()
        return {t.table_key for t in tables if t.keeps_history}

    def _copy_if_changed(
        self, file: ProfileFile, table: str, shown: str, *, is_held: bool, with_structure: bool = True
    ) -> bool:
        copied, checksum = self._ledger.copied, file.checksum(table)
        if is_held and copied.get(table) == checksum:
            return False
        self.context.progress(f"Copying {shown}")
        file.copy(table, with_structure=with_structure)
        copied[table] = checksum
        return True

    def take_definitions(self) -> None:
        if path := self.context.profile_file:
            with self._profile_file(path) as file:
                self._define(
                    file, {k: sql for k, sql in file.definitions().items() if not k.startswith("MACRO")}
                )

    def take_undeclared(self) -> bool:
        """Copy the file's macros, and the other tables that the project might read, as dbt would find them there."""
        ledger = self._ledger
        declared = {node.table_key for node in self._project.nodes.values() if node.has_table}
        held = {".".join(name): name for name in self._database.tables()}
        ledger.other_tables = {
            name: mark for name, mark in ledger.other_tables.items() if name not in declared
        }
        wanted, is_watchable = [], True
        if path := self.context.profile_file:
            with self._profile_file(path) as file:
                wanted, storage = self._wanted(file), file.storage_version
                macros = {name: sql for name, sql in file.definitions().items() if name.startswith("MACRO")}
                # A view that does not bind is of no use to dbt either.
                for table in wanted:
                    with contextlib.suppress(DatabaseError):
                        self._take_other(file, table)
                        is_watchable &= not file.may_change_unseen(table)
                self._define(file, macros)
                self._note_seeds(file)
            self._keep_storage_version(storage)
        for table in (ledger.copied.keys() & ledger.other_tables.keys() & held.keys()) - {
            *wanted,
            *ledger.hook_tables,
        }:
            self._database.drop(*held[table])
            del ledger.copied[table], ledger.other_tables[table]
        return is_watchable

    def _wanted(self, file: ProfileFile) -> list[str]:
        project, ledger = self._project, self._ledger
        ours = {node.table_key for node in project.nodes.values() if node.has_table}
        ours |= {table.table_key for table in ledger.retained.values()}
        ours |= {table for table, kind in ledger.hook_tables.items() if kind == "replaces"}
        named = {*project.mentioned, *file.macro_words}
        return [
            table
            for table in file.tables
            if table not in ours and not table.startswith("weir_")
            if project.looks_around or file.name_of(table) in named
        ]

    def _take_other(self, file: ProfileFile, table: str) -> None:
        """Once a hook has added to weir's copy, only that copy has those rows."""
        ledger = self._ledger
        has_own_rows = table in ledger.hook_tables and ledger.other_tables.get(table) != ledger.copied.get(
            table
        )
        if not has_own_rows:
            if self._copy_if_changed(file, table, table, is_held=table in ledger.other_tables):
                ledger.other_tables[table] = ledger.copied[table]
        elif (checksum := file.checksum(table)) != ledger.copied.get(table):
            ledger.copied[table] = checksum
            self.context.notices.append(
                f"{table} has changed in the profile's file. It is not copied, as a hook has added to weir's own copy."
            )

    def _note_seeds(self, file: ProfileFile) -> None:
        """If a seed gives way to a source, this tells whose rows are the later."""
        for node in self._project.models:
            if node.kind == "seed" and node.table_key in file.tables:
                with contextlib.suppress(DatabaseError):
                    self._ledger.copied[node.table_key] = file.checksum(node.table_key)

    def _define(self, file: ProfileFile, definitions: dict[str, str]) -> None:
        copied = self._ledger.copied
        for name, statement in definitions.items():
            if copied.get(name) != digest(statement):
                # A macro over a table that is not there yet cannot be created, and dbt says so if it is called.
                with contextlib.suppress(DatabaseError):
                    file.in_candidate(statement)
                    copied[name] = digest(statement)

    def _keep_storage_version(self, version: str) -> None:
        """So that the clients that read the profile's file can read the warehouse."""
        if not version or version == self._ledger.storage_version:
            return
        try:
            self._database.rewrite_for(version)
            self._ledger.storage_version = version
        except DatabaseError as error:
            self.context.notices.append(
                f"The warehouse is not in the storage version of the profile's file ({version}), "
                f"so older DuckDB clients cannot read it: {error}"
            )


def _attached_by(statement: str) -> str | None:
    """Give the name under which a statement attaches a database, unless that is in memory."""
    from orchestration.sql.statements import tokenize, word_of

    tokens = tokenize(statement, "duckdb") or []
    words = list(map(word_of, tokens))
    if words[:1] != ["attach"] or "" not in words:
        return None
    at = words.index("")
    if (path := tokens[at].text).startswith(":memory:") or not path:
        return None
    return tokens[at + 2].text if words[at + 1 : at + 2] == ["as"] and words[at + 2 :] else Path(path).stem
