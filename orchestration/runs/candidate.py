"""A candidate: a private copy of a generation, in which a run, a drill or a check does its work."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from orchestration.core import periods
from orchestration.core.checks import CheckResult
from orchestration.core.ledger import Columns, Ledger, Measure, Table
from orchestration.core.planner import Planner, Work
from orchestration.core.project import Node, Project
from orchestration.core.scope import RunScope
from orchestration.core.storage import digest
from orchestration.engines.builder import Builder
from orchestration.engines.database import Database, DatabaseError
from orchestration.engines.period_column import PeriodColumn, measure
from orchestration.errors import BuildError, did_you_mean
from orchestration.runs import sources
from orchestration.runs.database_functions import DatabaseFunctions
from orchestration.runs.land import land
from orchestration.runs.outside import Outside
from orchestration.runs.session import Session
from orchestration.runs.transforms.input_schema_check import ChangedInputs

if TYPE_CHECKING:
    from orchestration.project.runner import RunContext


class Candidate:
    """The steps are `land`, `build` and `check`. Nothing here publishes."""

    def __init__(
        self, session: Session, database: Database, base: Ledger, scope: RunScope, project: Project
    ) -> None:
        self.session = session
        self.database = database
        self.base = base
        self.scope = scope
        self.project = project
        self.ledger = replace(
            base.copy(),
            generation=session.warehouse.next_number(),
            previous=base.generation,
            run_id=session.run_id,
            created_at=session.started_at.isoformat(timespec="seconds"),
            catalog=project.profile.catalog,
            target=session.target or "",
            variables=session.variables,
        )
        self.outside = Outside(session, self.ledger)
        self.planner = Planner(project, base, self.ledger, scope, self.outside.version)
        self.functions = DatabaseFunctions(self)
        self.full_refresh = False
        self.threads: int | None = None
        self.has_run_hooks = False
        """Whether the start hooks have run."""
        self.held_results: list[Any] | None = None
        """dbt's results for the models, while the end hooks wait for those of the tests."""
        self.zone_was_set = False
        """Whether some statement has set the time zone, after which the profile's may not be the warehouse's."""
        self.errors: list[BaseException] = []
        """Errors raised inside dbt's threads. The first is reported in place of what dbt makes of it."""
        self.notices: list[str] = []
        self.compiled: dict[str, str] = {}
        """The SQL of each model that was built here, for all its periods."""
        self.check_sql: dict[str, str] = {}
        """The SQL of each dbt test that was evaluated here, by unique id."""
        self.raw_code: dict[str, str] = {}
        """Code that stands in for a model's own, by unique id."""
        self.touched: dict[str, set[str] | None] = {}
        """For each source that was landed here, the periods that may have changed; None for all."""
        self.held: dict[str, set[str]] = {}
        """The periods that were left out of files that were landed only in part."""

    @classmethod
    @contextlib.contextmanager
    def open(
        cls, session: Session, scope: RunScope | None = None, *, rows: bool = True
    ) -> Iterator["Candidate"]:
        """A copy of the published generation, or with `rows=False` of its ledger alone. It needs no lock."""
        project, published = session.project, session.published if rows else None
        with session.warehouse.candidate(project.profile.catalog, published) as database:
            candidate = cls(session, database, session.ledger, scope or RunScope.everything(project), project)
            with contextlib.closing(candidate):
                yield candidate

    @contextlib.contextmanager
    def fork(self, scope: RunScope | None = None) -> Iterator["Candidate"]:
        """A copy of this candidate as it is now."""
        self.close()
        with self.session.warehouse.candidate(self.ledger.catalog, self.database) as database:
            scope = scope or RunScope(self.scope.selected)
            fork = Candidate(self.session, database, self.ledger, scope, self.project)
            with contextlib.closing(fork):
                yield fork

    @cached_property
    def builder(self) -> Builder:
        if self.database.dialect.name == "trino":
            from orchestration.engines.trino.builder import TrinoBuilder

            return TrinoBuilder(self)
        from orchestration.engines.duckdb.builder import DuckBuilder

        return DuckBuilder(self)

    @property
    def run_context(self) -> "RunContext":
        from orchestration.project.runner import RunContext

        return RunContext(
            self.session.run_id, self.session.started_at.isoformat(), self.threads, self.full_refresh
        )

    def in_project_folder(self) -> contextlib.AbstractContextManager[None]:
        """For running the project's SQL, whose relative paths start there."""
        return contextlib.chdir(self.session.workspace.project_dir)

    def close(self) -> None:
        """Release its connections. Using `database` again reopens it."""
        self.session.loader.release()
        self.database.close()

    def land(self) -> None:
        stale = sources.stale_sources(self.session, self.ledger, self.scope.selected)
        stale += [
            n for n in self.project.sources if self.scope.forced.get(n.name, ()) is None and n not in stale
        ]
        stored = [node for node in stale if node.origin == "stored"]
        if sources.is_copy_stale(self.session, self.ledger):
            version = sources.copy_version(self.session)
            self.builder.take_definitions()
            sources.take_stored(self, stored)
            self.ledger.copied_version = version if self.builder.take_undeclared() else "unknown"
        else:
            sources.take_stored(self, stored)
        for node in stale:
            if node.origin == "landing":
                land(self, node)
            elif node.origin == "external":
                sources.track_outside(self, node)

    def build(self) -> ChangedInputs | None:
        from orchestration.runs.build import build_models

        return build_models(self)

    def check(self, *, everything: bool = False) -> list[CheckResult]:
        """Evaluate the checks whose inputs have changed, or all of them, and enter them in the ledger."""
        from orchestration.runs.evaluate import evaluate

        self.ledger.checks = evaluate(self, everything=everything)
        return self.ledger.checks

    def override(self, model: str, raw_code: str) -> None:
        """Build a model, and run its unit tests, from other code than the project's."""
        node = self.project.nodes[model]
        changed = replace(node, raw_code=raw_code, rule=digest(node.rule, raw_code))
        self.project = self.planner.project = replace(
            self.project, nodes=self.project.nodes | {model: changed}
        )
        self.raw_code[node.unique_id] = raw_code

    def measure(self, node: Node, work: Work) -> Table:
        """Enter in the ledger what the node's table now holds, so that its readers are stale if it changed."""
        columns = self._columns(node) if node.has_table else None
        if columns is None:
            version = self.planner.inputs(node).version
            table = self.planner.record(
                node, Work(set(), whole=True), [], {periods.WHOLE: Measure(1, version)}
            )
            table.stored, table.period = False, None
            return table
        column = PeriodColumn.find(columns, node.period, node.grain)
        if node.period and column is None:
            raise BuildError(
                f"{node.name} has no column '{node.period}', which its meta.weir.period names.",
                place=node.path,
                fix=did_you_mean(node.period, [name for name, _ in columns]),
            )
        profile = self.project.profile
        if (
            column
            and column.type.endswith("TIME ZONE")
            and not self.database.engine.capabilities.follows_profile_zone
            and profile.shapes_results
        ):
            # weir's connection would cut its periods at UTC's midnight, and dbt's at the target's.
            raise BuildError(
                f"The period of {node.name} is a time with a zone, and the target's `timezone` is not UTC.",
                place=node.path,
                fix="Name a date column as its period, or remove `timezone` from the target.",
            )
        before = self.planner.table_of(node)
        if before and before.columns != columns:
            work.whole = True
        measured = measure(
            self.database, node.relation, columns, column, None if work.whole else work.periods
        )
        for period in measured if column else ():
            is_valid = periods.is_period(period) and periods.grain_of(period) == node.grain
            if not is_valid and period != periods.UNDATED:
                raise BuildError(
                    f"The period column '{node.period}' of {node.name} holds '{period}', which is no {node.grain}.",
                    place=node.path,
                    fix="Make it a date, a timestamp, or text such as 2026-07 (2026-07-14 with `grain: day`).",
                )
        table = self.planner.record(node, work, columns, measured)
        table.stored = True
        return table

    def _columns(self, node: Node) -> Columns | None:
        """None if its table is not there, as when its own hook has dropped it."""
        try:
            return self.database.columns(node.relation)
        except DatabaseError:
            if (
                node.schema.lower(),
                node.identifier.lower(),
            ) in self.database.tables() and not node.has_hooks:
                raise
            return None

    def measure_again(self, node: Node) -> None:
        """Enter what a hook has made of a node's table. A model is then stale, as dbt would build it afresh."""
        if (before := self.ledger.tables.get(node.name)) is None:
            return
        table = self.measure(node, Work(set(), whole=True))
        if node.is_source:
            table.version = before.version
            table.keeps_history = before.keeps_history or not before.stored
        else:
            table.version = ""
            for part in table.slices.values():
                part.inputs = ""
