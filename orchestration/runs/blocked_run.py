"""Finds the failures that blocked an earlier run, so that a waiver can be for those and no others."""

from orchestration.engines.warehouse import Warehouse
from orchestration.errors import UsageError, did_you_mean


def failures_of(warehouse: Warehouse, run_id: str, place: str) -> set[tuple[str, str, str, str]]:
    """Give each as a model, a check, a period and a fingerprint, with those that it had waived in vain.

    The start of a run's id is enough.
    """
    blocked = [entry for entry in warehouse.journal.entries() if entry.outcome == "blocked"]
    entry = next((entry for entry in reversed(blocked) if entry.run_id.startswith(run_id)), None)
    if entry is None:
        recent = [entry.run_id[:8] for entry in blocked[-20:]]
        raise UsageError(
            f"There is no blocked run '{run_id}'.", place=place, fix=did_you_mean(run_id, recent)
        )
    return {
        (check["model"], check["name"], failure["period"], failure["fingerprint"])
        for check in entry.failed_checks
        if check["blocking"] or check.get("waived")
        for failure in check.get("failures", ())
    }
