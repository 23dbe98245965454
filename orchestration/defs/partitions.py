"""Partitions that cover every period with data, whatever the clock says."""

from datetime import UTC, date, datetime

import dagster as dg

from orchestration.core import periods
from orchestration.core.periods import Grain
from orchestration.runs.pending_periods import known_periods
from orchestration.runs.session import Session

_FARTHEST_YEARS = 100
"""Dates beyond this are sentinels, such as 9999-12-31, and would make thousands of empty partitions."""


def data_span(session: Session) -> tuple[date, date]:
    """Find the first and the last day that need a partition. Today is always among them."""
    today = datetime.now(UTC).date()
    blocked = session.warehouse.blocked()
    known = known_periods(session).union(
        *(t.periods for t in (blocked.ledger.tables.values() if blocked else ()))
    )
    days = [periods.first_day(period) for period in known if periods.is_period(period)]
    days = [today, *(day for day in days if abs(day.year - today.year) <= _FARTHEST_YEARS)]
    return min(days), max(days)


def partitions(session: Session) -> dict[Grain, dg.TimeWindowPartitionsDefinition]:
    """Define the partitions of each grain. Their keys are weir's periods: `2026-07` and `2026-07-14`."""
    (first, last), today = data_span(session), datetime.now(UTC).date()
    months_ahead = (last.year - today.year) * 12 + last.month - today.month
    return {
        "month": dg.MonthlyPartitionsDefinition(
            periods.of(first, "month"), fmt="%Y-%m", end_offset=months_ahead + 1
        ),
        "day": dg.DailyPartitionsDefinition(first.isoformat(), end_offset=(last - today).days + 1),
    }
