"""A run's result and its checks, as text."""

import shlex
from typing import TYPE_CHECKING

from orchestration.cli.output import plain, print_table, styled
from orchestration.core import periods
from orchestration.core.checks import DRIFT

if TYPE_CHECKING:
    from orchestration.core.checks import CheckResult
    from orchestration.runs.result import RunResult

_SHOWN_ROWS = 3
_SHOWN_MODELS = 40
_SHOWN_RANGES = 8


def describe_periods(found: list[str]) -> str:
    """Describe periods as ranges, cut short where there are many."""
    ranges = periods.describe(found).split(", ")
    more = f" and {len(ranges) - _SHOWN_RANGES} more" if len(ranges) > _SHOWN_RANGES else ""
    return ", ".join(ranges[:_SHOWN_RANGES]) + more


def print_plan(plan: dict[str, list[str]]) -> None:
    if not plan:
        print("Nothing is stale.")
        return
    print_table(
        ["would build", "periods"], [(name, describe_periods(p) or "all") for name, p in plan.items()]
    )
    print("\nNothing was built. A reader whose parents come out unchanged may be skipped.")


def print_result(result: "RunResult") -> None:
    if result.built and result.ledger:
        rows = [
            (
                name,
                describe_periods(built) or "all",
                result.ledger.tables[name].rows,
                _unchanged(result, name),
            )
            for name, built in list(result.built.items())[:_SHOWN_MODELS]
        ]
        print_table(["built", "periods", "rows", ""], rows)
        if len(result.built) > _SHOWN_MODELS:
            print(f"and {len(result.built) - _SHOWN_MODELS} more, which --json lists")
        print()
    if result.built or result.outcome != "unchanged":
        print_checks(result.checks)
    print_notices(result.notices)
    print(_verdict(result))
    for line in result.next:
        print(f"  {line}")


def print_notices(notices: list[str]) -> None:
    for notice in notices:
        print(f"{styled('note:', 'yellow')} {plain(notice)}")


def _unchanged(result: "RunResult", name: str) -> str:
    if name not in result.skipped:
        return ""
    equal = result.skipped[name]
    return "unchanged" if equal == result.built[name] else f"unchanged: {describe_periods(equal)}"


def _verdict(result: "RunResult") -> str:
    if result.outcome == "published":
        where = f"\n  It is in {plain(result.warehouse)}." if result.warehouse else ""
        return styled(f"Published generation {result.generation}.", "green") + where
    if result.outcome == "unchanged":
        return f"{'Nothing changed' if result.built else 'Nothing is stale'}. Generation {result.generation} stands."
    standing = f"generation {result.generation} stands" if result.generation else "there is no generation yet"
    return styled(f"Blocked. Nothing was published, and {standing}.", "red")


def print_checks(checks: list["CheckResult"]) -> None:
    failed = sorted((check for check in checks if not check.passed), key=lambda check: not check.blocking)
    for check in failed:
        _print_failed(check)
    learning = [check.model for check in checks if check.learning]
    judged = len(checks) - len(learning)
    print(f"{judged - len(failed)} of {judged} checks passed." if judged else "There are no checks.")
    if learning:
        named = ", ".join(learning) if len(learning) <= _SHOWN_ROWS else f"{len(learning)} tables"
        print(f"drift is still learning what is normal for {plain(named)}.")


def _print_failed(check: "CheckResult") -> None:
    label = "FAIL" if check.blocking else "WAIVED" if check.waived else "UNKNOWN" if check.unknown else "WARN"
    facts = [
        describe_periods(check.periods),
        f"{check.rows:,} row{'s' * (check.rows != 1)}" if check.rows else "",
    ]
    where = ", ".join(filter(None, facts))
    print(
        f"{styled(label, 'red' if check.blocking else 'yellow')} {check.name} on {check.model}{where and ': '}{where}"
    )
    if check.observed and check.threshold and not check.unknown:
        print(f"  observed {plain(check.observed)}; threshold: {plain(check.threshold)}")
    failures = check.blocking or check.failures
    if check.name == DRIFT and not check.unknown:
        _print_drift(check)
        return
    details = dict.fromkeys(filter(None, [check.unknown, *(failure.detail for failure in failures)]))
    for detail in list(details)[:_SHOWN_ROWS]:
        print("\n".join(f"  {plain(line)}" for line in detail.splitlines()))
    for reason in dict.fromkeys(failure.waiver for failure in failures if failure.waiver):
        print(f"  waived: {plain(reason)}")
    # The first row of each period, then the second of each, and so on.
    ranked = sorted(((i, row) for f in failures for i, row in enumerate(f.sample)), key=lambda pair: pair[0])
    if rows := [row for _, row in ranked[:_SHOWN_ROWS]]:
        names = [name for name in rows[0] if name != "weir_observed" or check.observed is None]
        print_table(
            [name.removeprefix("weir_") for name in names],
            [[row.get(n) for n in names] for row in rows],
            "    ",
        )


def _print_drift(check: "CheckResult") -> None:
    """Each period has findings of its own, and the newest come first."""
    standing = check.blocking or [failure for failure in check.failures if failure.waiver is None]
    for failure in standing[:_SHOWN_ROWS]:
        for line in failure.detail.splitlines():
            print(f"  {f'{failure.period}  ' * (len(check.failures) > 1)}{plain(line)}")
    if len(standing) > _SHOWN_ROWS:
        print(f"  and {len(standing) - _SHOWN_ROWS} more, which --json and `weir report` list")
    for reason in dict.fromkeys(failure.waiver for failure in check.failures if failure.waiver):
        print(f"  waived: {plain(reason)}")
    if standing and not check.blocking:
        which = shlex.quote(f"{check.model}.{DRIFT}" + f"@{standing[0].period}" * bool(standing[0].period))
        print(f"  If the data is right as it is: weir run --accept {plain(which)} --reason WHY")
