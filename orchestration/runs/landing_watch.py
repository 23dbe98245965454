"""Decides when files that have arrived in landing should start a run."""

import time
from typing import Any

from orchestration.core.ledger import Ledger
from orchestration.runs.rollback import standing_rollback
from orchestration.runs.session import Session
from orchestration.runs.sources import changed_files
from orchestration.runs.state import workspace_state
from orchestration.runs.unresolved import read_unresolved


def reason_to_wait(session: Session, cursor: dict[str, Any]) -> str | None:
    """Say why no run should start yet, or return None if one should.

    The cursor holds the files as last seen, since when they have been so, and whether they are dealt with.
    """
    version = session.landing_version
    has_moved = cursor.get("files") != version
    if has_moved:
        # The first run of a workspace is for a person to start, unless files arrive while the sensor watches.
        cursor.update(done=not cursor and session.published is None, files=version, since=time.time())
    if (settled := _settled_runs(session)) and cursor.get("settled") != settled:
        # The files may have gone bad and been restored without the sensor seeing them move.
        cursor.update(done=False, settled=settled)
    if cursor["done"] or _has_been_run(session):
        return "No new landing files."
    if rollback := standing_rollback(session):
        return f"Waiting: {rollback}. Correct it, or publish it again by launching weir_run."
    if has_moved or time.time() - cursor["since"] < session.project.settings["settle_seconds"]:
        return "Landing files have changed. Waiting until they are complete."
    cursor["done"] = True
    return None


def _settled_runs(session: Session) -> list[str]:
    """List the blocked and failed runs whose cause has gone, if nothing else is amiss."""
    if not (runs := read_unresolved(session.warehouse).runs):
        return []
    state = workspace_state(session)
    if state.failures or any(table.state not in ("current", "missing") for table in state.tables.values()):
        return []
    return runs


def _has_been_run(session: Session) -> bool:
    """Whether the last outcome was of these files. Restored files need a run too, to end a block or a failure."""

    def is_of_these_files(ledger: Ledger) -> bool:
        return not any(changed_files(session, ledger, node) for node in session.landing_tables)

    if blocked := session.warehouse.blocked():
        return is_of_these_files(blocked.ledger)
    return is_of_these_files(session.ledger) and not read_unresolved(session.warehouse).runs
