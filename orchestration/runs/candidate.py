"""A candidate: a private copy of a generation, in which a run, a drill or a check does its work."""

import contextlib
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from orchestration.core import periods
from orchestration.core.ledger import Columns, Ledger, Measure, Table
from orchestration.core.planner import Planner, Work
from orchestration.core.project import Node, Project
from orchestration.core.request import RunRequest
from orchestration.core.storage import digest
from orchestration.engines.builder import Builder
from orchestration.engines.database import Database, DatabaseError
from orchestration.engines.period_column import PeriodColumn, measure
from orchestration.errors import BuildError, did_you_mean
from orchestration.project.jinja.rendered import Rendered
from orchestration.runs.database_functions import DatabaseFunctions
from orchestration.runs.outside import Outside

if TYPE_CHECKING:
    from orchestration.project.invocation import Invocation
    from orchestration.project.manifest import Edits


class Candidate:
    """A database and its ledger. `runs.pipeline` opens one and has the steps that change it."""

    def __init__(
        self, database: Database, base: Ledger, project: Project, builder: Builder, outside: Outside
    ) -> None:
        self.database, self.project, self.builder, self.outside = database, project, builder, outside
        self.base = base
        """The ledger that it started from."""
        context = builder.context
        self.ledger, self.scope, self.progress = context.ledger, context.scope, context.progress
        self.notices, self.errors = context.notices, context.errors
        self.planner = Planner(project, base, self.ledger, self.scope, outside.version)
        self.functions = DatabaseFunctions(self)
        self.request = RunRequest()
        """Of the run that it is for, which may accept failures."""
        self.full_refresh = False
        self.threads: int | None = None
        self.has_run_hooks = False
        """Whether the start hooks have run."""
        self.held_results: list[Any] | None = None
        """dbt's results for the models, while the end hooks wait for those of the tests."""
        self.zone_was_set = False
        """Whether some statement has set the time zone, after which the profile's may not be the warehouse's."""
        self.compiled: dict[str, str] = {}
        """The SQL of each model that was built here, for all its periods."""
        self.rendered: dict[str, list[Rendered]] = {}
        """By unique id, each SQL that a model or a test compiled to here, with what its Jinja asked the database."""
        self.built_afresh: set[str] = set()
        """The models that were built here and keep none of their earlier rows."""
        self.check_sql: dict[str, str] = {}
        """The SQL of each dbt test that was evaluated here, by unique id."""
        self.raw_code: dict[str, str] = {}
        """Code that stands in for a model's own, by unique id."""
        self.manifest_changes: list[Callable[[Edits], None]] = []
        """What each invocation of dbt changes first, as to point a seed at another file."""
        self.touched: dict[str, set[str] | None] = {}
        """For each source that was landed here, the periods that may have changed; None for all."""
        self.held: dict[str, set[str]] = {}
        """The periods that were left out of files that were landed only in part."""

    def invocation(self, unique_ids: Iterable[str]) -> "Invocation":
        """Prepare to invoke dbt on these nodes."""
        from orchestration.project.invocation import Invocation
        from orchestration.project.runner import RunContext

        started_at = self.outside.now.started_at.isoformat()
        context = RunContext(self.ledger.run_id, started_at, self.threads, self.full_refresh)
        dbt = self.builder.context.loader.runner()
        return Invocation(dbt, unique_ids, self.raw_code, context, self.manifest_changes)

    def in_project_folder(self) -> contextlib.AbstractContextManager[None]:
        """Change to the folder from which relative paths in the project's SQL start."""
        return contextlib.chdir(self.builder.context.loader.workspace.project_dir)

    def close(self) -> None:
        """Release its connections. Using `database` again reopens it."""
        self.builder.context.loader.release()
        self.database.close()

    def override(self, model: str, raw_code: str) -> None:
        """Build a model, and run its unit tests, from other code than the project's."""
        node = self.project.nodes[model]
        changed = replace(node, raw_code=raw_code, rule=digest(node.rule, raw_code))
        self.project = self.planner.project = replace(
            self.project, nodes=self.project.nodes | {model: changed}
        )
        self.raw_code[node.unique_id] = raw_code

    def measure(self, node: Node, work: Work, known: dict[str, Measure] | None = None) -> Table:
        """Enter in the ledger what the node's table now holds, so that its readers are stale if it changed.

        `known` has the measures of the periods that were built, where they follow from another table's.
        """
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
        measured = known or measure(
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
