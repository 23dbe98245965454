"""Keeps a table's profiles in step with its rows, and judges the periods whose basis has changed."""

from collections.abc import Callable, Mapping
from dataclasses import astuple

from msgspec import structs

from orchestration.core.storage import digest
from orchestration.drift.judge import judge
from orchestration.drift.norm import Norm, Period
from orchestration.drift.policy import Policy
from orchestration.drift.profiles import FORMAT, Entry, Finding, History

MOST_ENTRIES = {"day": 1100, "month": 240, None: 100}
"""Older periods and generations are neither judged nor kept."""


def _periods(history: History) -> list[Period]:
    return [Period.of(*item, history.grain, place) for place, item in enumerate(history.entries.items())]


def update_history(
    history: History,
    fresh: Mapping[str, Entry],
    policy: Policy,
    is_accepted: Callable[[str, Entry], bool],
    open_period: str | None = None,
) -> None:
    """Enter new profiles, and bring each verdict up to date. `open_period` may still be filling."""
    _note_restatement(history, fresh, policy, open_period)
    entries = history.entries | dict(fresh)
    names = sorted(entries, key=lambda name: (len(name), name))[-MOST_ENTRIES[history.grain] :]
    history.entries = {name: entries[name] for name in names}
    norm, basis = Norm(history.grain, policy.lasts), digest(FORMAT, astuple(policy))
    for period in _periods(history):
        entry = period.entry
        basis = digest(basis, period.name, entry.checksum, period.name == open_period)
        if entry.basis != basis:
            restated = [f for f in entry.findings if f.is_restated and policy.severity_of(f.column)]
            entry.basis, entry.is_judged = basis, len(norm.members) >= policy.min_history
            found = judge(period, norm, policy, is_open=period.name == open_period) if entry.is_judged else []
            keys = {finding.key for finding in found}
            entry.findings = found + [finding for finding in restated if finding.key not in keys]
        entry.is_accepted = bool(entry.findings) and is_accepted(period.name, entry)
        basis = digest(basis, entry.is_accepted, bool(entry.findings))
        if period.name != open_period:
            norm.add(period)


def _note_restatement(
    history: History, fresh: Mapping[str, Entry], policy: Policy, open_period: str | None
) -> None:
    """If most of the norm has changed too, as when a table is reloaded, compare the newest period with it as it was.

    That is not done twice running, since the second change may be the repair of the first.
    """
    if history.grain is None or not fresh:
        return
    newest = max(fresh)
    earlier = [period for period in _periods(history) if period.name < newest][-2 * policy.history :]
    replaced = [entry for name, entry in history.entries.items() if name in fresh]
    if any(f.is_restated and not entry.is_accepted for entry in replaced for f in entry.findings):
        return
    norm = Norm(history.grain, policy.lasts)
    for period in earlier:
        norm.add(period)
    recent = norm.members[-policy.history :]
    if len(recent) >= policy.min_history and 2 * sum(each.name in fresh for each in recent) >= len(recent):
        period = Period.of(newest, fresh[newest], history.grain, 0)
        found: list[Finding] = judge(period, norm, policy, is_open=newest == open_period)
        fresh[newest].findings = [structs.replace(finding, is_restated=True) for finding in found]
