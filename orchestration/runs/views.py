"""Makes sure that every view of a candidate can be read before it is published."""

from typing import TYPE_CHECKING

from orchestration.core.ledger import Table
from orchestration.engines.database import Database, DatabaseError
from orchestration.engines.warehouse import Generation
from orchestration.errors import BuildError

if TYPE_CHECKING:
    from orchestration.runs.candidate import Candidate


def require_views_bind(candidate: "Candidate", published: Generation | None) -> None:
    """A view binds when it is read, so whatever was dropped or renamed under it shows only then."""
    if not candidate.database.engine.capabilities.holds_every_table:
        return
    for name, table in (candidate.ledger.tables | candidate.ledger.retained).items():
        if not (table.is_view and table.stored and (error := _error(candidate, candidate.database, table))):
            continue
        if published and name in candidate.base.tables and name not in candidate.planner.changes.built:
            with published.read() as database:
                # It needs something that only dbt's connection loads, and this run has not changed that.
                if _error(candidate, database, table) == error:
                    continue
        node = candidate.project.nodes.get(name)
        raise BuildError(
            f"The view {name} could no longer be read: {error}",
            place=node.path if node else table.relation,
            fix=f"Select {name} too, or keep what it reads. Nothing was published.",
        )


def _error(candidate: "Candidate", database: Database, view: Table) -> str | None:
    try:
        with candidate.in_project_folder():
            database.columns(view.relation)
    except DatabaseError as error:
        return str(error).splitlines()[0]
    return None
