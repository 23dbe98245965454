"""A run's result, its checks and an error, as `--json` gives them."""

from typing import TYPE_CHECKING, Any

from orchestration.errors import WeirError

if TYPE_CHECKING:
    from orchestration.core.checks import CheckResult
    from orchestration.runs.result import RunResult


def check_json(check: "CheckResult") -> dict[str, Any]:
    return {
        "name": check.name,
        "model": check.model,
        "severity": check.severity,
        "passed": check.passed,
        "periods": check.periods,
        "kind": check.kind,
        "rows": check.rows,
        "observed": check.observed,
        "threshold": check.threshold,
        "blocking": bool(check.blocking),
        "waived": check.waived,
        "unknown": check.unknown,
        "rows_table": None if check.passed else check.rows_table,
        "failures": check.failures,
    }


def error_json(error: WeirError) -> dict[str, str | None]:
    return {"cause": error.cause, "place": error.place, "fix": error.fix}


def result_json(result: "RunResult") -> dict[str, Any]:
    return {
        "outcome": result.outcome,
        "run_id": result.run_id,
        "generation": result.generation,
        "warehouse": result.warehouse,
        "built": result.built,
        "skipped": result.skipped,
        "landed": result.landed,
        "checks": [check_json(check) for check in result.checks],
        "notices": result.notices,
        "next": result.advice,
        "error": result.error and error_json(result.error),
    }
