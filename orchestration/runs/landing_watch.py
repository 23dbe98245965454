"""Decides when files that have arrived in landing should start a run."""

import time
from typing import Any

from orchestration.runs.rollback import standing_rollback
from orchestration.runs.session import Session
from orchestration.runs.sources import changed_files


def reason_to_wait(session: Session, cursor: dict[str, Any]) -> str | None:
    """Say why no run should start yet, or return None if one should.

    The cursor holds the files as last seen, since when they have been so, and whether they are dealt with.
    """
    version = session.landing_version
    has_moved = cursor.get("files") != version
    if has_moved:
        # The first run of a workspace is for a person to start, unless files arrive while the sensor watches.
        cursor.update(done=not cursor and session.published is None, files=version, since=time.time())
    blocked = session.warehouse.blocked()
    ledgers = [session.ledger, *([blocked.ledger] if blocked else [])]
    is_known = any(
        not any(changed_files(session, ledger, n) for n in session.landing_tables) for ledger in ledgers
    )
    if cursor["done"] or is_known:
        return "No new landing files."
    if rollback := standing_rollback(session):
        return f"Waiting: {rollback}. Correct it, or publish it again with `weir run`."
    if has_moved or time.time() - cursor["since"] < session.project.settings["settle_seconds"]:
        return "Landing files have changed. Waiting until they are complete."
    cursor["done"] = True
    return None
