"""Verification in a throwaway candidate: plain models are rebuilt by their SQL, and the others by dbt."""

from contextlib import chdir
from typing import TYPE_CHECKING, Any

from orchestration.core.planner import Work
from orchestration.core.project import Node
from orchestration.engines.database import DatabaseError
from orchestration.errors import BuildError, WeirError, did_you_mean
from orchestration.lineage.graph import FieldGraph
from orchestration.lineage.hidden_logic import may_hide_logic
from orchestration.lineage.stored import graph_of
from orchestration.lineage.verify import Verifier
from orchestration.sql.reads import find_reads

if TYPE_CHECKING:
    from orchestration.runs.candidate import Candidate


def verify_in(candidate: "Candidate", sources: list[str]) -> dict[str, Any]:
    """Verify the edges after these source tables, or after all of them."""
    graph, nodes = graph_of(candidate.base), candidate.project.nodes
    stale = [
        t.name for t in graph if not t.is_source and (t.name not in nodes or nodes[t.name].rule != t.rule)
    ]
    if stale:
        cause = f"The published lineage is of other code than the project's: {', '.join(stale)}."
        raise WeirError(cause, fix="Run `weir run`, then verify.")
    roots = [_source(graph, candidate, name) for name in sources]
    rebuilder = _Rebuilder(candidate)
    verifier = Verifier(
        graph, candidate.base, candidate.database, rebuilder.rebuild, candidate.session.host.progress
    )
    return verifier.verify(roots or None)


def _source(graph: FieldGraph, candidate: "Candidate", name: str) -> str:
    tables = candidate.base.tables
    known = [t.name for t in graph if t.is_source and t.name in tables and tables[t.name].stored]
    found = graph.find_table(name)
    if found not in known:
        raise WeirError(
            f"There is no source table '{name}'.", fix=did_you_mean(name, map(graph.short_name, known))
        )
    return str(found)


class _Rebuilder:
    def __init__(self, candidate: "Candidate") -> None:
        self._candidate = candidate
        self._is_plain: dict[str, bool] = {}

    def rebuild(self, name: str) -> None:
        """From nothing, so that a model that keeps history starts each time without any."""
        node, database = self._candidate.project.nodes[name], self._candidate.database
        if self._is_plain[name] if name in self._is_plain else self._may_be_plain(node):
            try:
                with chdir(self._candidate.session.workspace.project_dir):
                    database.create(node.schema, node.identifier, str(node.sql))
                self._is_plain[name] = True
                return
            except DatabaseError:
                if name in self._is_plain:
                    raise
                self._is_plain[name] = False  # it needs something that only dbt's connection has
        database.drop(node.schema, node.identifier)
        self._with_dbt(node)

    def _may_be_plain(self, node: Node) -> bool:
        if node.kind != "model" or may_hide_logic(node):
            return False
        # On Trino, only dbt's run leads a bare name to the candidate's table and not to the published one.
        on_trino = self._candidate.database.dialect.name == "trino"
        return not on_trino or all(read.schema for read in find_reads(str(node.sql), "trino").tables)

    def _with_dbt(self, node: Node) -> None:
        candidate = self._candidate
        dbt = candidate.session.loader.runner()
        errors: list[WeirError] = []

        def on_event(event: Any) -> None:
            if event.info.name == "NodeExecuting" and event.data.node_info.unique_id == node.unique_id:
                try:
                    candidate.builder.before_model(node, dbt.node(node.unique_id), Work(set(), True))
                except WeirError as error:
                    errors.append(error)
                    raise

        with dbt.changing([node.unique_id]):
            # As a table, so that nothing is written outside the candidate.
            kind = "snapshot" if node.kind == "snapshot" else "table"
            dbt.change(dbt.node(node.unique_id).config, materialized=kind)
            command = "run" if node.kind == "model" else "build"
            candidate.builder.before_dbt([node])
            outcome = candidate.builder.run_dbt(command, on_event).get(node.unique_id)
        if errors:
            raise errors[0]
        if outcome is None or outcome.status != "success":
            cause = (
                f"{node.name} could not be built: {outcome.message if outcome else 'dbt did not reach it.'}"
            )
            raise BuildError(
                cause, place=node.path, fix="Correct the model, or verify other sources with --source."
            )
