"""Verification in a throwaway candidate: plain models are rebuilt by their SQL, and the others by dbt."""

from typing import Any

from orchestration.core.project import Node
from orchestration.engines.database import DatabaseError
from orchestration.errors import BuildError, WeirError, did_you_mean
from orchestration.lineage.field_graph import FieldGraph
from orchestration.lineage.generations import graph_of
from orchestration.lineage.verify import Verifier
from orchestration.project.hidden_logic import may_hide_logic
from orchestration.runs import pipeline
from orchestration.runs.candidate import Candidate
from orchestration.runs.session import Session
from orchestration.sql.reads import find_reads


def verify_lineage(session: Session, sources: list[str]) -> dict[str, Any]:
    """Verify the edges after these source tables, or after all of them."""
    graph, nodes = graph_of(session.ledger), session.project.nodes
    stale = [
        t.name for t in graph if not t.is_source and (t.name not in nodes or nodes[t.name].rule != t.rule)
    ]
    if stale:
        cause = f"The published lineage is of other code than the project's: {', '.join(stale)}."
        raise WeirError(cause, fix="Run `weir run`, then verify.")
    with pipeline.open_candidate(session) as candidate:
        roots = [_source(graph, candidate, name) for name in sources]
        rebuild = _Rebuilder(session, candidate).rebuild
        return Verifier(graph, candidate.base, candidate.database, rebuild, candidate.progress).verify(
            roots or None
        )


def _source(graph: FieldGraph, candidate: Candidate, name: str) -> str:
    tables = candidate.base.tables
    known = [t.name for t in graph if t.is_source and t.name in tables and tables[t.name].stored]
    found = graph.find_table(name)
    if found not in known:
        raise WeirError(
            f"There is no source table '{name}'.", fix=did_you_mean(name, map(graph.short_name, known))
        )
    return str(found)


class _Rebuilder:
    def __init__(self, session: Session, candidate: Candidate) -> None:
        self._session, self._candidate = session, candidate
        self._is_plain: dict[str, bool] = {}

    def rebuild(self, name: str) -> None:
        """Build a model from nothing, so that a model that keeps history starts each time without any."""
        node, database = self._candidate.project.nodes[name], self._candidate.database
        if self._is_plain[name] if name in self._is_plain else self._may_be_plain(node):
            try:
                with self._candidate.in_project_folder():
                    database.create(node.schema, node.identifier, str(node.sql))
                self._is_plain[name] = True
                return
            except DatabaseError:
                if name in self._is_plain:
                    raise
                self._is_plain[name] = False  # it needs something that only dbt's connection has
        from orchestration.runs.build import rebuild_from_nothing

        try:
            rebuild_from_nothing(self._session, self._candidate, node)
        except BuildError as error:
            error.fix = "Correct the model, or verify other sources with --source."
            raise

    def _may_be_plain(self, node: Node) -> bool:
        if node.kind != "model" or may_hide_logic(node):
            return False
        database = self._candidate.database
        # Otherwise only dbt's run leads a bare name to the candidate's table, and not to the published one.
        return database.engine.capabilities.holds_every_table or all(
            read.schema for read in find_reads(str(node.sql), database.dialect.name).tables
        )
