"""What the drift check makes of a drill: which of its findings the fault caused, and whether it could judge at all."""

from dataclasses import replace

from orchestration.core.checks import DRIFT, CheckResult, Failure
from orchestration.core.ledger import Ledger
from orchestration.core.periods import WHOLE
from orchestration.drift.profiles import History, read_history


def drift_result(ledger: Ledger, table: str) -> CheckResult | None:
    """None if weir's check is off for the table. A user's own test of that name keeps no profiles."""
    own = (check for check in ledger.checks if (check.model, check.name) == (table, DRIFT))
    return next((check for check in own if table in ledger.profiles or check.unknown), None)


def is_learning(ledger: Ledger, table: str, period: str | None) -> bool:
    """Whether drift has too little history to judge this period, or with None, any part of the table."""
    if (check := drift_result(ledger, table)) is None:
        return False
    entry = read_history(ledger, table).entries.get(period or "")
    return check.learning or bool(entry and not entry.is_judged)


def newest_judged(ledger: Ledger, table: str) -> str | None:
    """The newest period that drift has judged."""
    history = read_history(ledger, table)
    judged = (name for name, entry in history.entries.items() if entry.is_judged and history.grain)
    return max(judged, default=None)


def caused_by_fault(baseline: Ledger, faulty: Ledger, check: CheckResult) -> list[Failure]:
    """Keep the failures with a finding that the baseline lacks. Their `rows` is only the size of the period."""
    if is_learning(baseline, check.model, None):
        return []
    before, after = read_history(baseline, check.model), read_history(faulty, check.model)
    return [
        replace(failure, waiver=None)
        for failure in check.failures
        if _findings(after, failure.period) - _findings(before, failure.period)
    ]


def _findings(history: History, period: str) -> set[object]:
    name = next(reversed(history.entries), "") if period == WHOLE and not history.grain else period
    entry = history.entries.get(name)
    return {finding.signature for finding in entry.findings} if entry else set()
