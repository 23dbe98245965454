"""Chooses the periods of a scheduled backfill."""

from datetime import date

from orchestration.core import periods
from orchestration.core.periods import Grain
from orchestration.runs.pending_periods import arriving_periods
from orchestration.runs.session import Session
from orchestration.runs.staleness import Staleness


def periods_due(session: Session, grain: Grain, today: date) -> set[str]:
    """List the period that has just ended, and each that is stale or not yet published in a table of this grain."""
    ledger, nodes = session.ledger, session.project.nodes
    stale = Staleness(session, ledger, []).periods
    due = {periods.shift(periods.of(today, grain), -1)}
    for name, found in stale.items():
        due |= found if nodes[name].period and nodes[name].grain == grain else set()
    for node in session.landing_tables:
        if node.period and node.name not in ledger.tables:
            due = due.union(*arriving_periods(session, ledger, node).values())
    return periods.regrain(due, grain)
