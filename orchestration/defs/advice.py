"""Why a run has failed and what to do about it, in the words of Dagster's UI."""

import dagster as dg

from orchestration.core import periods
from orchestration.defs.config import LAUNCHPAD
from orchestration.errors import WeirError
from orchestration.runs.gate import SINGLE_RULE
from orchestration.runs.result import RunResult


def failure_of(result: RunResult, op: str) -> dg.Failure | None:
    """Give the error with which the step ends, if any. `op` is the one that the launchpad configures."""
    if error := result.error:
        place = LAUNCHPAD if error.place == "--accept" else error.place
        return dg.Failure(str(WeirError(error.cause, place=place, fix=error.fix)), allow_retries=False)
    blocking = [check for check in result.checks if check.blocking]
    if not blocking:
        return None
    failed = "; ".join(f"{c.name} on {c.model} {periods.describe(c.periods)}".strip() for c in blocking)
    if result.checks_only:
        return dg.Failure(f"Checks failed: {failed}.", allow_retries=False)
    standing = f"generation {result.generation} stands" if result.generation else "there is no generation yet"
    lines = [
        f"Blocked by {failed}. Nothing was published, and {standing}.",
        "The failing rows are on each asset's Checks tab.",
        "Launch the job weir_run, which puts every period under the new rule."
        if any(check.name == SINGLE_RULE for check in blocking)
        else "Correct the files or the models, and launch again.",
    ]
    if all(check.waivable for check in blocking):
        lines += [
            "If the data is right as it is, launch again with this in the launchpad:",
            "",
            f"ops:\n  {op}:\n    config:\n      blocked_run: {result.run_id}\n      reason: WHY",
        ]
    return dg.Failure("\n".join(lines), allow_retries=False)
