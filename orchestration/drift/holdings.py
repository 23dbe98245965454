"""Finds the faults that show in no period's rows: periods that have left a table, and rows that have no time."""

from collections.abc import Callable, Iterator
from statistics import median

from orchestration.core import periods
from orchestration.core.checks import Failure
from orchestration.core.periods import UNDATED, WHOLE
from orchestration.core.storage import digest
from orchestration.drift.policy import Policy
from orchestration.drift.profiles import History
from orchestration.drift.timeline import Timeline

_FEWEST_ROWS = 5
_UNDATED_SHARE = 0.12
"""Of a usual period's rows."""


def compare_holdings(
    history: History, timeline: Timeline, policy: Policy, is_accepted: Callable[[str, str], bool]
) -> Failure | None:
    """Compare the table with what it last held, and note what it holds now unless that is a fault.

    Call it before the history forgets the periods that have left.
    """
    now = {period: size.rows for period, size in timeline.sizes.items()}
    # To delete a period that was flagged is a repair.
    flagged = {period for period, entry in history.entries.items() if entry.findings}
    held = {period: rows for period, rows in history.held.items() if period in now or period not in flagged}
    undated = held.pop(UNDATED, 0)
    lines: list[str] = []
    if held and (history.is_held_back or history.has_judged):
        lines += _lost(held, sum(history.held.values()), now, timeline) if policy.severity_of("") else ()
        lines += _undated(held, undated, timeline, policy) if policy.severity_of(timeline.timed_by) else ()
    gone = {period: rows for period, rows in held.items() if period not in now}
    fingerprint = digest(sorted(gone), timeline.undated)
    history.is_held_back = bool(lines) and not is_accepted(WHOLE, fingerprint)
    history.held = now | (gone | {UNDATED: undated} if history.is_held_back else {UNDATED: timeline.undated})
    if not lines:
        return None
    rows, detail = sum(now.values()) + timeline.undated, "\n".join(f"{line}." for line in lines)
    columns = ["", timeline.timed_by] if timeline.undated > undated else [""]
    blocks = "error" in map(policy.severity_of, columns)
    return Failure(WHOLE, rows, fingerprint, detail, lines[0], severity="error" if blocks else "warn")


def _lost(held: dict[str, int], total: int, now: dict[str, int], timeline: Timeline) -> Iterator[str]:
    """The oldest periods may age out, and rows that are loaded again leave theirs, unless most of the table goes."""
    gone = [period for period in held if period not in now]
    before, after = sum(held.values()), sum(now.values()) + timeline.undated
    # A table that holds only its last delivery varies as the deliveries do.
    if gone and after < before / 2 and (len(held) > 2 or not after):
        yield f"the table has {after:,} rows, and had {total:,}: none is left of {_named(gone)}"
    elif now and not timeline.is_by_load:
        first = min(now)
        holes = [period for period in gone if period > first]
        if (rows := sum(held[period] for period in holes)) >= min(_FEWEST_ROWS, median(held.values())):
            yield f"no row is left of {_named(holes)}, which had {rows:,}"


def _undated(held: dict[str, int], before: int, timeline: Timeline, policy: Policy) -> Iterator[str]:
    """Rows may await their time, as an order does its shipping, so their share must more than double."""
    growth = max(1, sum(size.rows for size in timeline.sizes.values()) / sum(held.values()))
    floor = max(_FEWEST_ROWS, _UNDATED_SHARE * median(held.values())) * policy.tolerance_of(timeline.timed_by)
    if timeline.undated >= 2 * before * growth + floor:
        yield f"{timeline.timed_by}: it is NULL or no date in {timeline.undated:,} rows, and was in {before:,}"


def _named(gone: list[str]) -> str:
    return (
        periods.describe(gone)
        if len(periods.ranges(gone)) <= 3
        else f"{len(gone)} periods from {min(gone)} to {max(gone)}"
    )
