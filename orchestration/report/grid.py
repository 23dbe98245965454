"""Sets each table's checks against its periods."""

from calendar import month_abbr
from collections import Counter
from dataclasses import dataclass
from itertools import groupby

from orchestration.core.checks import DRIFT, CheckResult, Failure
from orchestration.core.ledger import Ledger, Table
from orchestration.core.periods import WHOLE, WIDTH, grain_of, is_period
from orchestration.drift.profiles import read_history

SHOWN_PERIODS = 36
"""The newest periods that are shown. A period with a failure is shown however old it is."""
WORST_FIRST = ("fail", "warn", "waived", "unknown", "pass", "learning")


@dataclass(frozen=True)
class Finding:
    """A failure, with its state and its number among the table's failures."""

    number: int
    state: str
    failure: Failure


@dataclass(frozen=True)
class GridRow:
    check: CheckResult
    state: str
    findings: list[Finding]
    """The worst first."""
    cells: list[Finding | str]
    """For each period: what failed, or else `pass`, `learning` or `none`. Empty for a check of the whole table."""


@dataclass(frozen=True)
class Grid:
    periods: list[str]
    omitted: int
    rows: list[GridRow]

    @property
    def counts(self) -> dict[str, int]:
        """The number of checks in each state that occurs, the worst first."""
        found = Counter(row.state for row in self.rows)
        return {state: found[state] for state in WORST_FIRST if found[state]}

    @property
    def state(self) -> str:
        return next(iter(self.counts))

    @property
    def is_clear(self) -> bool:
        return self.state in ("pass", "learning")

    def having(self, state: str) -> list[GridRow]:
        """List the checks that are in this state or have a failure in it, so a warning hides no waiver."""
        return [row for row in self.rows if state in (row.state, *(found.state for found in row.findings))]

    @property
    def headings(self) -> list[tuple[str, list[tuple[str, str]]]]:
        """The periods, each with its short name, by their year or their month."""
        named = ((*_names(period), period) for period in self.periods)
        return [(span, [(p, name) for _, name, p in run]) for span, run in groupby(named, lambda n: n[0])]


def _names(period: str) -> tuple[str, str]:
    if not is_period(period):
        return "", period
    year, month, *day = period.split("-")
    name = month_abbr[int(month)]
    return (f"{name} {year}", day[0].lstrip("0")) if day else (year, name)


def failure_state(check: CheckResult, failure: Failure) -> str:
    if failure.waiver is not None:
        return "waived"
    return "fail" if (failure.severity or check.severity) == "error" else "warn"


def check_state(check: CheckResult) -> str:
    states = (failure_state(check, failure) for failure in check.failures)
    otherwise = "unknown" if check.unknown else "learning" if check.learning else "pass"
    return min(states, key=WORST_FIRST.index, default=otherwise)


def build_grids(ledger: Ledger) -> dict[str, Grid]:
    """Give a grid for each table that has checks, in build order."""
    checks: dict[str, list[CheckResult]] = {name: [] for name in ledger.tables}
    for check in ledger.checks:
        checks.setdefault(check.model, []).append(check)
    return {name: _grid(ledger, ledger.tables.get(name), own) for name, own in checks.items() if own}


def _grid(ledger: Ledger, table: Table | None, checks: list[CheckResult]) -> Grid:
    """The columns are months if the table or any of its checks is monthly, and else days."""
    by_period = [check for check in checks if table and table.period and not _is_whole(check)]
    failing = {period for check in by_period for period in check.periods}
    held = table.periods if table and by_period else []
    size = min((WIDTH[grain_of(p)] for p in (*failing, *held) if is_period(p)), default=WIDTH["day"])
    failing = {period[:size] for period in failing}
    every = sorted(failing | {period[:size] for period in held})
    shown = sorted(failing | set(every[-SHOWN_PERIODS:]))
    filled = {period[:size] for period, part in (table.slices if table else {}).items() if part.rows}
    rows, numbered = [], 0
    for check in sorted(checks, key=lambda check: WORST_FIRST.index(check_state(check))):
        findings = [Finding(n, failure_state(check, f), f) for n, f in enumerate(check.failures, numbered)]
        findings.sort(key=lambda finding: WORST_FIRST.index(finding.state))
        numbered += len(findings)
        worst = {finding.failure.period[:size]: finding for finding in reversed(findings)}
        judged = {period[:size] for period in _judged_by_drift(ledger, check)} or filled
        clear = {
            period: "pass" if period in judged and not check.learning else "learning" for period in filled
        }
        cells: list[Finding | str] = [worst.get(period) or clear.get(period, "none") for period in shown]
        rows.append(GridRow(check, check_state(check), findings, cells if check in by_period else []))
    return Grid(shown, len(every) - len(shown), rows)


def _judged_by_drift(ledger: Ledger, check: CheckResult) -> list[str]:
    entries = read_history(ledger, check.model).entries if check.name == DRIFT else {}
    return [period for period, entry in entries.items() if entry.is_judged]


def _is_whole(check: CheckResult) -> bool:
    return (
        check.kind in ("unit", "rule")
        or check.name == "source_freshness"
        or check.unknown is not None
        or any(failure.period == WHOLE for failure in check.failures)
    )
