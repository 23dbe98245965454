"""Builds tables again from the SQL that dbt compiled, in a copy of the baseline, and puts their rows back after.

A table goes through dbt only if its SQL does not say all that it is made of, as with a Python model or a snapshot.
"""

import contextlib
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime

from orchestration.core.ledger import Columns
from orchestration.core.project import Node
from orchestration.drills.mutate.clock import at_time
from orchestration.drills.mutate.fingerprints import Fingerprint, fingerprint, without
from orchestration.engines.database import DatabaseError, TooCostlyError
from orchestration.errors import EngineError, WeirError
from orchestration.project.hidden_logic import opaque_by_macros
from orchestration.project.jinja.rendered import Question
from orchestration.runs.build import rebuild_from_nothing
from orchestration.runs.candidate import Candidate
from orchestration.runs.previews.outside_writes import OutsideWrites
from orchestration.runs.session import Session
from orchestration.sql import ident
from orchestration.sql.reads import find_reads
from orchestration.sql.type_names import family

LEAST_SECONDS, LEAST_ROWS, TIMES_THE_USUAL = 10.0, 250_000, 10
"""A statement may take, and a table may hold, so many times what is usual for it, and at least so much."""
_KEPT = "weir_sound"


class Stopped(Exception):
    """A table could not be built from a mutant, or from the rows that a mutant led to."""

    def __init__(self, table: str, why: str) -> None:
        super().__init__(why)
        self.table, self.why = table, why


class Abandoned(Stopped):
    """weir gave up on it, so it is not known what dbt would have come to."""


class TooManyRows(Abandoned):
    """The table holds the first of its rows."""


@dataclass
class SoundTable:
    """A table as it is with no defect."""

    columns: Columns = field(default_factory=list)
    rows: int = 0
    kept: str = ""
    """A copy of it."""
    seconds: float = 0.0
    ignored: set[str] = field(default_factory=set)
    """The columns that differ between two replays, and so say nothing of a defect."""
    volatile: set[str] = field(default_factory=set)
    """Those, and the columns that hold the time of the build."""
    is_steady: bool = True
    """False if two replays do not even have the same rows."""
    exact: Fingerprint | None = None
    rounded: dict[str, Fingerprint] = field(default_factory=dict)
    """By the types that it was compared with."""


@dataclass(frozen=True)
class Change:
    """How a table that was built differs from the sound one."""

    values: bool
    retyped: dict[str, str]
    """The new type of each column that has one."""

    def __bool__(self) -> bool:
        return self.values or bool(self.retyped)


def questions(baseline: Candidate, unique_id: str) -> list[Question]:
    """What a node's Jinja asked the database when it was built."""
    return next((rendered.questions for rendered in baseline.rendered.get(unique_id, ())), [])


def time_allowed(usual: float) -> float:
    return max(LEAST_SECONDS, TIMES_THE_USUAL * usual)


class Replay:
    def __init__(
        self, session: Session, baseline: Candidate, copy: Candidate, names: Collection[str]
    ) -> None:
        """`copy` is a fork of the baseline, and `names` are the tables that may be built in it."""
        self._session, self.copy, self.database = session, copy, copy.database
        tables, self._now = baseline.ledger.tables, datetime.now(UTC)
        self.nodes = [node for node in copy.project.models if node.name in names and tables[node.name].stored]
        self.sound = {node.name: SoundTable() for node in self.nodes}
        self.sql = {n.name: sql for n in self.nodes if (sql := baseline.compiled.get(n.name, n.sql))}
        """Of each model whose SQL runs on weir's connection."""
        opaque = opaque_by_macros(session.loader.runner(), self.nodes)
        self.needs_dbt = {node.name for node in self.nodes if node.name in opaque or self._needs_dbt(node)}
        self._dirty: dict[str, Node] = {}

    def _needs_dbt(self, node: Node) -> bool:
        has_history = node.keeps_history and "transform" in node.settings
        if node.kind != "model" or has_history or node.config.get("sql_header") or node.name not in self.sql:
            return True
        return self.names_bare_table(self.sql[node.name])

    def names_bare_table(self, sql: str) -> bool:
        """Whether only dbt's run would lead one of its names to the copy's table, and not to the published one."""
        return not self.database.engine.capabilities.holds_every_table and not all(
            read.schema for read in find_reads(sql, self.database.dialect.name).tables
        )

    def calibrate(self) -> None:
        """Build every table with no defect, to learn what is usual for it and what differs from build to build."""
        by_dbt = {node.name: self._by_column(node) for node in self.nodes}
        first = second = self._build_all()
        dialect = self.database.dialect.name
        if first != by_dbt or any(find_reads(sql, dialect).random for sql in self.sql.values()):
            second = self._build_all()
        if any(self._is_unexplained(node, first[node.name], second[node.name]) for node in self.nodes):
            # Ties and sums of floats may follow the order in which threads finish.
            self.database.make_repeatable()
            first, second = self._build_all(), self._build_all()
        for number, node in enumerate(self.nodes):
            sound, before, after = self.sound[node.name], first[node.name], second[node.name]
            sound.rows, sound.ignored = after.rows, _differing(before, after)
            sound.volatile = sound.ignored | _differing(by_dbt[node.name], after)
            is_shuffled = before.whole != after.whole and len(sound.ignored) in (0, len(sound.columns))
            sound.is_steady = before.rows == after.rows and not is_shuffled
            sound.exact = fingerprint(self.database, node.relation, without(sound.columns, sound.ignored))
            self.database.create(_KEPT, f"table_{number}", f"select * from {node.relation}")
            sound.kept = ident(_KEPT, f"table_{number}")

    def _is_unexplained(self, node: Node, before: Fingerprint, after: Fingerprint) -> bool:
        types = dict(self.sound[node.name].columns)
        are_times = {family(types[name]) for name in _differing(before, after)} == {"date"}
        return before != after and not are_times and node.name not in self.needs_dbt

    def _by_column(self, node: Node) -> Fingerprint:
        with self.copy.in_project_folder():
            columns = self.sound[node.name].columns = self.database.columns(node.relation)
            return fingerprint(self.database, node.relation, columns, beside=columns, by_column=True)

    def _build_all(self) -> dict[str, Fingerprint]:
        found = {}
        for node in self.nodes:
            started = time.monotonic()
            if node.name in self.needs_dbt or not self._replays(node):
                self._through_dbt(node)
                # dbt's connection may have just attached or defined what the SQL lacked.
                if node.name in self.sql and not self._binds(self.sql[node.name]):
                    del self.sql[node.name]
                if node.name not in self.needs_dbt and not self._replays(node):
                    self.needs_dbt.add(node.name)
                    self._through_dbt(node)
            self.sound[node.name].seconds = time.monotonic() - started
            found[node.name] = self._by_column(node)
        return found

    def _replays(self, node: Node) -> bool:
        if node.name in self.sql:
            with contextlib.suppress(DatabaseError):
                self._create(node, self.sql[node.name])
                return True
        return False

    def _binds(self, sql: str) -> bool:
        try:
            return bool(self.columns_of(sql))
        except DatabaseError:
            return False

    def columns_of(self, sql: str) -> Columns:
        with self.copy.in_project_folder():
            return self.database.columns(f"(\n{sql}\n)")

    def _create(self, node: Node, sql: str, *, reads_itself: bool = False) -> None:
        sql = at_time(sql, self.database.dialect.name, self._now)
        with self.copy.in_project_folder():
            sql = f"select * from {self.database.scratch('weir_next_run', sql)}" if reads_itself else sql
            self.database.create(node.schema, node.identifier, f"(\n{sql}\n)", catalog=node.catalog)

    def _through_dbt(self, node: Node) -> None:
        try:
            with OutsideWrites(self.copy).left_out():
                rebuild_from_nothing(self._session, self.copy, node)
        finally:
            self.copy.errors.clear()

    def build(self, node: Node, sql: str, *, reads_itself: bool = False) -> Change:
        """Give a table the rows of this SQL, within its limits of time and rows."""
        sound, tables = self.sound[node.name], self.copy.base.tables
        usual = max(sound.rows, *(tables[name].rows for name in node.parents if name in tables), 0)
        most = max(LEAST_ROWS, TIMES_THE_USUAL * usual)
        with self._building(node), self.database.time_limit(time_allowed(sound.seconds)):
            self._create(node, f"select * from (\n{sql}\n) limit {most + 1}", reads_itself=reads_itself)
        rows, change = self._compare(node)
        if rows > most:
            raise TooManyRows(node.name, f"{node.name} grows from {sound.rows:,} rows to over {most:,}")
        return change

    def build_with_dbt(self, node: Node) -> Change:
        with self._building(node):
            self._through_dbt(node)
        return self._compare(node)[1]

    @contextlib.contextmanager
    def _building(self, node: Node) -> Iterator[None]:
        self._dirty[node.name] = node
        try:
            yield
        except TooCostlyError as error:
            raise Abandoned(node.name, f"{node.name} {error}") from None
        except EngineError:
            raise  # the server's trouble is no check's catch
        except (DatabaseError, WeirError) as error:
            raise Stopped(node.name, error.cause if isinstance(error, WeirError) else str(error)) from None

    def _compare(self, node: Node) -> tuple[int, Change]:
        database, sound = self.database, self.sound[node.name]
        columns = database.columns(node.relation)
        old, new, types = (
            without(sound.columns, sound.ignored),
            without(columns, sound.ignored),
            dict(sound.columns),
        )
        retyped = {name: type_ for name, type_ in columns if types.get(name) != type_}
        exact = fingerprint(database, node.relation, new)
        if not sound.is_steady or exact.rows != sound.rows or dict(old).keys() != dict(new).keys():
            return exact.rows, Change(True, retyped)
        if not retyped and (exact == sound.exact or not {"FLOAT", "DOUBLE"} & set(types.values())):
            return exact.rows, Change(exact != sound.exact, retyped)
        if str(new) not in sound.rounded:
            sound.rounded[str(new)] = fingerprint(database, sound.kept, old, beside=new)
        rounded = fingerprint(database, node.relation, new, beside=old)
        return exact.rows, Change(rounded != sound.rounded[str(new)], retyped)

    def restore(self, *, but: str | None = None) -> None:
        """Put back the sound rows of every table that was built, but for one that is about to be built again."""
        for node in [node for name, node in self._dirty.items() if name != but]:
            kept = self.sound[node.name].kept
            self.database.create(node.schema, node.identifier, f"select * from {kept}", catalog=node.catalog)
            del self._dirty[node.name]


def _differing(before: Fingerprint, after: Fingerprint) -> set[str]:
    return {name for name, total in after.columns.items() if before.columns.get(name) != total}
