"""Reads how the workspace stands now, as `weir status` gives it. What is published is reported even if that fails."""

from dataclasses import dataclass, field, replace

from orchestration.core.project import Project
from orchestration.errors import WeirError
from orchestration.report.grid import GridRow, build_grids
from orchestration.runs.alerts.masking import masked
from orchestration.runs.session import Session
from orchestration.runs.state import TableState
from orchestration.runs.status import Status, status


@dataclass
class Standing:
    project: Project | None = None
    status: Status | None = None
    problem: str | None = None
    """Why there is no project or no status."""
    tables: dict[str, TableState] = field(default_factory=dict)
    blocking: list[GridRow] = field(default_factory=list)
    """The checks that have blocked a run or failed on the published rows, and that nothing has resolved since."""


def read_standing(session: Session, *, with_status: bool) -> Standing:
    found = Standing()
    try:
        found.project = session.project
        found.status = status(session) if with_status else None
    except WeirError as error:
        found.problem = "weir status fails, and gives the error." if found.project else error.cause
    if state := found.status and found.status.state:
        stopped = {failure.table for failure in state.failures}
        # An error may quote a value, and the page may travel further than the data.
        found.tables = {
            name: replace(table, reason=masked(WeirError(table.reason)).cause) if name in stopped else table
            for name, table in state.tables.items()
        }
        failing = replace(state.ledger, tables=state.layouts, checks=[c for c in state.checks if c.blocking])
        found.blocking = [row for grid in build_grids(failing).values() for row in grid.rows]
    return found
