"""Works out which alerts stand after a run, a check or a rollback."""

import re
from collections.abc import Callable, Iterable

from orchestration.core.checks import CheckResult, Failure
from orchestration.core.storage import digest
from orchestration.errors import WeirError
from orchestration.runs.alerts.log import Alert, AlertLog
from orchestration.runs.alerts.wording import Failing, Writer
from orchestration.runs.gate import NOT_SELECTED
from orchestration.runs.result import RunResult
from orchestration.runs.state import WorkspaceState

_BLOCKED, _RUN_FAILED, _CHECK_FAILED, _WARNED, _RECOVERED = "blocked", "run", "check", "warned", "recovered"
_RED = (_BLOCKED, _RUN_FAILED, _CHECK_FAILED)
_REMEMBERED_ERRORS = 50
_OF_ONE_RUN = re.compile(
    r"\d{8}_\d{6}_\d{5}_\w{5}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?=\d*[a-f])[0-9a-f]{32}"
    r"|_[0-9a-f]{8}(?![0-9a-z])|0x[0-9a-f]+|\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[\d.]*|weir-runner-\w+|PID \d+"
)
"""What differs between two reports of one error: the ids of queries, runs and candidates, addresses and times."""


def enter_failure(log: AlertLog, result: RunResult, shown: WeirError, writer: Writer) -> None:
    """`shown` is the result's error as it may be sent."""
    assert result.error is not None
    kind = _CHECK_FAILED if result.checks_only else _RUN_FAILED
    key = digest(_OF_ONE_RUN.sub("", f"{result.error.cause} {result.error.place}"))
    # Two jobs that each fail in their own way must not take turns to be news.
    earlier = [k for k in log.standing[kind].keys if k != key] if kind in log.standing else []
    log.standing[kind] = Alert("failed", *writer.failed(shown, kind), [*earlier[-_REMEMBERED_ERRORS:], key])
    log.standing.pop(_RECOVERED, None)


def enter_state(
    log: AlertLog, result: RunResult, state: WorkspaceState, writer: Writer, destinations: Iterable[str]
) -> None:
    """Enter the state that a run got through to. `destinations` are the ids of those that are set now."""
    before = [log.standing[kind] for kind in _RED if kind in log.standing]
    _enter_block(log, result, state, writer)
    if not result.rolled_back:
        log.standing.pop(_CHECK_FAILED, None)
    if not state.failures and not result.checks_only:
        log.standing.pop(_RUN_FAILED, None)
    if any(kind in log.standing for kind in _RED):
        log.standing.pop(_RECOVERED, None)
    elif before:
        keys = {key for alert in before for key in alert.keys}
        waiting = {*destinations, *(id_ for id_, told in log.told.items() if keys & set(told))}
        waived = _failing(state.checks, lambda _, failure: failure.waiver is not None)
        text = writer.recovered(_how(result), [alert.title for alert in before], waived)
        log.standing[_RECOVERED] = Alert("recovered", *text, [digest(result.run_id)], sorted(waiting))
    if result.outcome != "blocked" or result.checks_only:
        _enter_warnings(log, result, state, writer)


def _enter_block(log: AlertLog, result: RunResult, state: WorkspaceState, writer: Writer) -> None:
    own = result.checks if result.outcome == "blocked" else []
    # The run's own come first, and the state's have any other period that is still blocked.
    checks = {(c.model, c.name): c for c in (*own, *state.checks) if c.blocking}
    if not (failing := [(check, check.blocking) for check in checks.values()]):
        log.standing.pop(_BLOCKED, None)
        return
    keys, earlier = [digest(_keys(failing))], log.standing.get(_BLOCKED)
    is_refused = result.outcome == "blocked" and not result.checks_only
    if is_refused or not earlier or earlier.keys != keys:
        is_block = is_refused or state.blocked
        advice = result.next if is_refused else []
        text = writer.blocked(failing, advice) if is_block else writer.published_fails(failing)
        log.standing[_BLOCKED] = Alert("blocked", *text, keys)


def _enter_warnings(log: AlertLog, result: RunResult, state: WorkspaceState, writer: Writer) -> None:
    found = [finding.check for finding in state.findings if finding.on_published]
    checks = {
        (c.model, c.name): c
        for c in (result.checks if result.checks_only else (*state.ledger.checks, *found))
    }
    failing = _failing(checks.values(), lambda check, failure: (failure.severity or check.severity) == "warn")
    failing += [(c, []) for c in checks.values() if c.unknown not in (None, NOT_SELECTED) and not c.failures]
    earlier = set(log.standing.pop(_WARNED).keys) if _WARNED in log.standing else set()
    if failing:
        failing.sort(key=lambda one: earlier.issuperset(_keys([one])))
        log.standing[_WARNED] = Alert("warned", *writer.warned(failing), _keys(failing))


def _failing(checks: Iterable[CheckResult], counts: Callable[[CheckResult, Failure], bool]) -> Failing:
    found = ((check, [failure for failure in check.failures if counts(check, failure)]) for check in checks)
    return [(check, failures) for check, failures in found if failures]


def _keys(failing: Failing) -> list[str]:
    return sorted(
        digest(check.model, check.name, *what)
        for check, failures in failing
        for what in [(failure.period, failure.fingerprint) for failure in failures]
        or [("", check.unknown or "")]
    )


def _how(result: RunResult) -> str:
    if result.rolled_back:
        return f"A rollback has published generation {result.generation} again."
    if result.outcome == "published":
        return f"Generation {result.generation} is published."
    return f"Generation {result.generation} stands, and nothing is blocked or failing."
