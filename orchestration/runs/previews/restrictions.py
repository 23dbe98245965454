"""A preview that lifts a restriction of its base shows no failing row, as no one has approved that yet."""

from orchestration.core.ledger import Ledger
from orchestration.lineage.masking import hidden_columns
from orchestration.runs.gate import SINGLE_RULE


def lifts_a_restriction(base: Ledger, ledger: Ledger) -> bool:
    return any(
        (hidden_columns(base, name) - hidden_columns(ledger, name)) & {c.lower() for c, _ in table.columns}
        for name, table in ledger.tables.items()
    )


def without_values(ledger: Ledger) -> Ledger:
    ledger = ledger.copy()
    # That check speaks of rule versions alone.
    for check in (check for check in ledger.checks if (check.kind, check.name) != ("rule", SINGLE_RULE)):
        check.observed, check.unknown = None, check.unknown and "the reason may quote a value"
        for failure in check.failures:
            failure.sample, failure.observed, failure.detail = [], None, ""
    return ledger
