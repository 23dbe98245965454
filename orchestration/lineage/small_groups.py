"""The small-group rule: no released cell may describe fewer than k people."""

from collections.abc import Mapping
from typing import Any

from orchestration.core.checks import SAMPLE_ROWS, CheckResult, Failure
from orchestration.core.json_values import jsonable
from orchestration.core.periods import WHOLE
from orchestration.core.storage import digest
from orchestration.engines.database import Database
from orchestration.sql import ident
from orchestration.sql.dialect import is_finite, order_by_all

CHECK = "small_groups"


def is_small(rule: Mapping[str, Any]) -> str:
    """Write the SQL condition for a small group. A count that is missing or is not a number counts as small."""
    count = f"try_cast(cast({ident(rule['count'])} as varchar) as double)"
    return f"not coalesce({count} >= {int(rule['k'])} and {is_finite(count)}, false)"


def check_small_groups(database: Database, model: str, relation: str, rule: Mapping[str, Any]) -> CheckResult:
    k, small = rule["k"], is_small(rule)
    result = CheckResult(
        CHECK, model, "error", "rule", threshold=f"at least {k} people in each row", waivable=False
    )
    [(rows, under)] = database.fetch(f"select count(*), count(*) filter (where {small}) from {relation}")
    result.observed = f"{under} of {rows} rows are under {k}"
    if rule["action"] == "suppress":
        result.observed += ", and are suppressed in exports"
    elif under:
        shown = [ident(name) for name in (*rule["keys"], rule["count"])]
        sample = database.records(
            f"select {', '.join(shown)} from {relation} where {small} {order_by_all(len(shown))} limit {SAMPLE_ROWS}"
        )
        detail = f"{under} of {rows} rows describe fewer than {k} people. "
        detail += "Group more widely, or set `action: suppress`."
        result.failures.append(
            Failure(WHOLE, under, digest(rule, under, sample), detail, sample=jsonable(sample))
        )
    if not rows:
        result.severity, result.unknown = "warn", "The model has no rows."
    return result
