"""Checks against periods."""

from dataclasses import dataclass

from orchestration.core.checks import CheckResult, Failure
from orchestration.core.ledger import Ledger
from orchestration.core.periods import WHOLE, WIDTH

SHOWN_PERIODS = 36
"""The newest periods that are shown. A period with a failure is shown however old it is."""


@dataclass(frozen=True)
class GridCell:
    state: str
    """`pass`, `warn`, `fail`, `waived`, `unknown`, or `none` where there were no rows to check."""
    title: str
    anchor: str | None = None


@dataclass(frozen=True)
class GridRow:
    check: CheckResult
    overall: GridCell
    cells: list[GridCell]
    """Empty for a check of the whole table."""


@dataclass(frozen=True)
class Grid:
    periods: list[str]
    omitted: int
    rows: list[GridRow]
    failures: list[tuple[str, CheckResult, Failure, str]]
    """Each with its anchor and its state."""


def failure_state(check: CheckResult, failure: Failure) -> str:
    return "waived" if failure.waiver is not None else "fail" if failure in check.blocking else "warn"


def check_state(check: CheckResult) -> str:
    states = {failure_state(check, failure) for failure in check.failures}
    worst = next((state for state in ("fail", "warn", "waived") if state in states), None)
    return worst or ("unknown" if check.unknown else "pass")


def build_grid(ledger: Ledger, prefix: str) -> Grid:
    """Lay out checks against periods. The columns are months if any table is monthly, and else days."""
    tables = [ledger.tables[c.model] for c in ledger.checks if c.model in ledger.tables]
    size = WIDTH["month" if any(table.period and table.grain == "month" for table in tables) else "day"]
    failing = {period[:size] for check in ledger.checks for period in check.periods}
    every = sorted(failing | {period[:size] for table in tables for period in table.periods})
    shown = sorted(failing | set(every[-SHOWN_PERIODS:]))
    order = {name: place for place, name in enumerate(ledger.tables)}
    rows, failures = [], []
    for number, check in enumerate(
        sorted(ledger.checks, key=lambda check: order.get(check.model, len(order)))
    ):
        found = [
            (f"{prefix}-{number}-{n}", check, f, failure_state(check, f))
            for n, f in enumerate(check.failures)
        ]
        failures += found
        state, table = check_state(check), ledger.tables.get(check.model)
        overall = GridCell(state, check.unknown or check.observed or state, found[0][0] if found else None)
        is_whole = (
            check.kind in ("unit", "rule")
            or check.name == "source_freshness"
            or not (table and table.period)
            or check.unknown
            or any(f.period == WHOLE for f in check.failures)
        )
        filled = {period[:size] for period, part in (table.slices if table else {}).items() if part.rows}
        cells = {period: GridCell("pass", f"{period}: passed") for period in filled}
        for anchor, _, failure, level in sorted(found, key=lambda item: item[3] == "fail"):
            cells[failure.period[:size]] = GridCell(
                level, f"{failure.period}: {failure.rows:,} failing rows", anchor
            )
        by_period = [cells.get(period, GridCell("none", f"{period}: no rows")) for period in shown]
        rows.append(GridRow(check, overall, [] if is_whole else by_period))
    return Grid(shown, len(every) - len(shown), rows, failures)
