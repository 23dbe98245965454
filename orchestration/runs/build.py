"""Builds a candidate's stale models in one dbt invocation.

Whether a model has to be built is known only once its parents are, since a parent may come out
unchanged. So every model that might be stale is selected, and each is decided as dbt reaches it.
"""

import threading
from typing import TYPE_CHECKING, Any

from orchestration import periods
from orchestration.errors import BuildError, WeirError
from orchestration.project import graph
from orchestration.project.guards import TableNames
from orchestration.project.messages import clean
from orchestration.project.model import Node
from orchestration.project.reads import find_reads
from orchestration.runs.features import FEATURES
from orchestration.runs.plan import Work
from orchestration.runs.window import Windows
from orchestration.warehouse.database import DatabaseError
from orchestration.warehouse.slices import PeriodColumn

if TYPE_CHECKING:
    from orchestration.runs.candidate import Candidate


def build_models(candidate: "Candidate") -> None:
    project, scope = candidate.project, candidate.scope
    possible = graph.reach(project.children, candidate.planner.forecast())
    nodes = [
        node
        for node in project.models
        if node.name in possible
        and (
            node.name in scope.selected
            or (node.materialized == "view" and node.name in candidate.ledger.tables)
        )
    ]
    if nodes:
        _Build(candidate, nodes).run()


class _Build:
    def __init__(self, candidate: "Candidate", nodes: list[Node]) -> None:
        self._candidate = candidate
        self._planner = candidate.planner
        self._dbt = candidate.session.loader.runner()
        self._nodes = {node.unique_id: node for node in nodes}
        self._names = TableNames(candidate.project.nodes, candidate.project.profile)
        self._windows = Windows(candidate.database, candidate.ledger, self._names)
        self._work: dict[str, Work | None] = {}
        self._lock = threading.Lock()

    def run(self) -> None:
        candidate, dbt = self._candidate, self._dbt
        command = "run" if all(node.kind == "model" for node in self._nodes.values()) else "build"
        with dbt.changing(self._nodes, candidate.raw_code):
            for node in self._nodes.values():
                self._configure(node)
            for feature in FEATURES:
                feature.before_build(candidate, list(self._nodes.values()))
            candidate.engine.before_dbt(list(self._nodes.values()))
            outcomes = candidate.engine.run_dbt(command, self._on_event)
        candidate.has_run_hooks = True
        if self._candidate.errors:
            raise self._candidate.errors[0]
        unbuilt = [(n, outcomes.get(id_)) for id_, n in self._nodes.items()]
        failed = [
            (node, outcome) for node, outcome in unbuilt if outcome is None or outcome.status != "success"
        ]
        errors = [
            (node, outcome.message) for node, outcome in failed if outcome and outcome.status != "skipped"
        ]
        if failed:
            node, message = errors[0] if errors else (failed[0][0], "dbt did not reach it.")
            others = (
                f"\n  also failed: {', '.join(other.name for other, _ in errors[1:])}" if errors[1:] else ""
            )
            raise model_error(node, message + others)

    def _configure(self, node: Node) -> None:
        entry = self._dbt.node(node.unique_id)
        if node.kind == "function":
            return
        self._dbt.change(entry.config, materialized=node.materialized)
        refreshes = self._candidate.full_refresh and node.name in self._candidate.scope.forced
        if node.kind == "seed" or (refreshes and entry.config.full_refresh is None):
            self._dbt.change(entry.config, full_refresh=True)
        if node.kind != "seed":
            # A source over a seed's table is an edge that dbt does not know.
            parents = [self._candidate.project.nodes[name].unique_id for name in node.parents]
            extra = [id_ for id_ in parents if id_ in self._nodes and id_ not in entry.depends_on.nodes]
            self._dbt.change(entry.depends_on, nodes=[*entry.depends_on.nodes, *extra])

    def _on_event(self, event: Any) -> None:
        if event.info.name not in ("SQLQuery", "NodeExecuting", "NodeFinished", "GenericExceptionOnRun"):
            return
        node = self._nodes.get(event.data.node_info.unique_id)
        if node is None or (
            event.info.name == "SQLQuery" and node.sql is not None and not node.keeps_history
        ):
            return
        with self._lock:
            try:
                if event.info.name == "SQLQuery":
                    # Before it is executed, a query is one that the model's Jinja asks.
                    if node.name not in self._work:
                        self._guard(node, self._candidate.engine.logical(event.data.sql))
                elif event.info.name == "NodeExecuting":
                    self._before(node)
                elif event.info.name == "GenericExceptionOnRun":
                    # A microbatch model's result only counts its failed batches.
                    if node.microbatch:
                        cause = clean(event.data.exc.removeprefix("Exception on worker thread. "))
                        self._candidate.errors.append(model_error(node, cause))
                elif event.data.run_result.status == "success" and (work := self._work.get(node.name)):
                    self._after(node, work)
            except DatabaseError as error:
                self._candidate.errors.append(model_error(node, str(error)))
                raise
            except Exception as error:
                self._candidate.errors.append(error)
                raise

    def _before(self, node: Node) -> None:
        if node.name in self._work:
            return
        candidate, entry = self._candidate, self._dbt.node(node.unique_id)
        work = self._planner.decide(node)
        if work is None and (node.microbatch or node.kind == "function"):
            # dbt has chosen how to run these by now, and they cannot be skipped.
            work = Work(set(), whole=True)
        self._work[node.name] = work
        if work is None:
            self._dbt.change(entry.config, materialized="weir_skip")
            return
        shown = "" if work.whole else periods.describe(work.periods)
        candidate.session.host.progress(f"Building {node.name} {shown}".strip())
        if node.language == "sql" and (sql := getattr(entry, "compiled_code", None)):
            candidate.compiled[node.name] = sql = candidate.engine.logical(sql)
            if node.sql is None or node.keeps_history:
                self._guard(node, sql)
            if not work.whole:
                self._narrow(node, entry, sql, work)
        for feature in FEATURES:
            feature.before_model(candidate, node)
        candidate.engine.before_model(node, entry, work)

    def _guard(self, node: Node, sql: str) -> None:
        for read in find_reads(sql, self._candidate.database.dialect).tables:
            self._names.refuse_hidden_read(node, read)

    def _narrow(self, node: Node, entry: Any, sql: str, work: Work) -> None:
        """Have dbt build only the stale periods; or, where that would not be sound, make `work` whole."""
        table, inputs = self._planner.table_of(node), self._planner.inputs(node)
        columns = self._windows.columns(sql)
        column = PeriodColumn.find(columns or [], node.period, node.grain)
        kept = {
            p: part
            for p, part in (table.slices if table else {}).items()
            if p not in work.periods and part.rows
        }
        if (
            table
            and columns
            and columns != table.columns
            and any(part.rule != node.rule for part in kept.values())
        ):
            raise BuildError(
                f"The columns of {node.name} have changed, so its periods cannot be under two rules.",
                place=node.path,
                fix="Rebuild all of its periods: run `weir run` with no period.",
            )
        is_sound = column is not None and (table is None or columns == table.columns)
        if is_sound and table and inputs.by_period:
            is_sound = self._windows.holds(node, sql, table, inputs.listed(), is_built=False)
        if not is_sound or column is None:
            work.periods, work.whole = work.periods | inputs.listed() | inputs.reached(), True
        elif node.materialized == "table":
            entry.compiled_code = self._windows.query(node, sql, column, work.periods)
            if table:
                self._dbt.change(entry, meta=entry.meta | {"weir_window": column.within(work.periods)})
                self._dbt.change(entry.config, materialized="weir_window")

    def _after(self, node: Node, work: Work) -> None:
        candidate = self._candidate
        table = candidate.measure(node, work)
        candidate.ledger.retained.pop(node.name, None)
        if self._dbt.node(node.unique_id).config.get("full_refresh"):
            table.first_rule = node.rule
        inputs = self._planner.inputs(node)
        if not (work.whole and inputs.by_period and node.builds_by_period):
            return
        if not set(table.periods) <= inputs.listed() | inputs.reached():
            table.window_holds = {node.rule: False}
        if not self._windows.holds(node, candidate.compiled[node.name], table, table.periods, is_built=True):
            candidate.notices.append(
                f"{node.name} is rebuilt whole each time: one period built alone differs from the same period of "
                f"a whole build. Its lookback ({node.lookback}) may be too short, or its SQL not repeatable."
            )


def model_error(node: Node, message: str) -> WeirError:
    return BuildError(
        f"{node.name} could not be built: {message.strip()}",
        place=node.path,
        fix="Correct the model and run again. Nothing was published.",
    )
