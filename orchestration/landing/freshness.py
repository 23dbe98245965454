"""A source's dbt `freshness`, as an input check."""

from datetime import UTC, datetime, time, timedelta

from orchestration.core import periods
from orchestration.core.checks import CheckResult, Failure, Severity
from orchestration.core.storage import digest
from orchestration.landing.spec import TableSpec
from orchestration.sql.dialect import Fetch

FRESHNESS = "source_freshness"
_LEVELS: tuple[Severity, ...] = ("error", "warn")
_FAR = timedelta(days=36500)


def _limits(spec: TableSpec) -> dict[Severity, timedelta]:
    rules = {level: (spec.freshness or {}).get(f"{level}_after") or {} for level in _LEVELS}
    return {
        level: timedelta(**{f"{rule['period']}s": rule["count"]})
        for level, rule in rules.items()
        if rule.get("count") is not None and rule.get("period") in ("minute", "hour", "day")
    }


def declares_freshness(spec: TableSpec) -> bool:
    return bool(_limits(spec))


def check_freshness(fetch: Fetch, spec: TableSpec, relation: str, now: datetime, result: CheckResult) -> None:
    """Fill in `result`. As in dbt, the `loaded_at` settings and `filter` are SQL, and a bare time is UTC."""
    limits, rule = _limits(spec), spec.freshness or {}
    result.severity = next(iter(limits))
    result.threshold = ", ".join(f"{level} after {_span(limit)}" for level, limit in limits.items())
    setting = "loaded_at_query" if rule.get("loaded_at_query") else "loaded_at_field"
    field = rule.get(setting)
    if not field:
        result.unknown = "The source declares freshness, but no loaded_at_field."
        return
    newest = f"(\n{field.strip().rstrip(';')}\n)" if setting == "loaded_at_query" else f"max({field})"
    query = f"select count(*), cast({newest} as varchar) from {relation} where {rule.get('filter') or 'true'}"
    try:
        rows, newest = fetch(query)[0]
        if not rows:
            return
        age = (now if now.tzinfo else now.replace(tzinfo=UTC)) - _moment(newest)
    except Exception as error:  # each engine has its own errors, and the SQL is the user's
        result.unknown = f"{setting} ({field}) gave no time: {str(error).splitlines()[0]}"
        return
    result.observed = f"newest row {newest}"
    deadlines = [_moment(newest) + limit for limit in limits.values() if age <= limit and age > -_FAR]
    result.expires = min(deadlines).isoformat() if deadlines else None
    if level := next((level for level, limit in limits.items() if age > limit), None):
        detail = f"The newest row, of {newest}, is more than {_span(limits[level])} old."
        result.failures = [Failure(periods.WHOLE, 1, digest(newest, level), detail, newest, severity=level)]


def _moment(text: str | None) -> datetime:
    if text is None:
        raise ValueError("it is NULL in every row")
    if periods.is_period(text) and periods.grain_of(text) == "month":
        return datetime.combine(periods.last_day(text), time.max, UTC)
    moment = datetime.fromisoformat(text.removesuffix(" UTC"))
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _span(span: timedelta) -> str:
    minutes = int(span.total_seconds()) // 60
    size, unit = next((s, u) for s, u in ((1440, "day"), (60, "hour"), (1, "minute")) if minutes % s == 0)
    return f"{minutes // size} {unit}{'' if minutes == size else 's'}"
