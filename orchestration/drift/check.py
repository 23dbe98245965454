"""Evaluates the drift check of one table: profiles what has changed, judges it, and gives the result."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from statistics import median

from orchestration.core import periods
from orchestration.core.checks import DRIFT, CheckResult, Failure, Severity
from orchestration.core.ledger import Ledger
from orchestration.core.periods import WHOLE
from orchestration.core.project import Node
from orchestration.drift import wording
from orchestration.drift.history import MOST_ENTRIES, update_history
from orchestration.drift.holdings import compare_holdings
from orchestration.drift.policy import Policy
from orchestration.drift.profiles import Entry, History, read_history, write_history
from orchestration.drift.profiling import profile_periods
from orchestration.drift.timeline import Timeline, timeline_of
from orchestration.engines.database import Database

_SHOWN_FINDINGS = 4
_RECENT_DAYS = 14
_AN_HOUR = 1 / 24


@dataclass(frozen=True)
class Surroundings:
    """What the check needs to know of the run and of the project."""

    today: str
    """The warehouse's date."""
    hidden: Collection[str]
    """The table's restricted columns."""
    reaches: Callable[[str], list[str]]
    """Names the outputs that a column reaches, or that the rows do, given ``""``."""
    is_accepted: Callable[[str, str], bool]
    """Whether a waiver covers a period's failure with this fingerprint."""


def new_result(node: Node, policy: Policy) -> CheckResult:
    return CheckResult(
        DRIFT, node.name, policy.severity_of("") or "warn", "input" if node.is_source else "output"
    )


def check_drift(
    database: Database, ledger: Ledger, node: Node, policy: Policy, around: Surroundings
) -> CheckResult:
    """The table's profiles in the ledger are brought up to date."""
    history = read_history(ledger, node.name)
    timeline = timeline_of(database, node, ledger.tables[node.name], history, policy.grain)
    if (history.grain, history.timed_by) != (timeline.grain, timeline.timed_by):
        history = History(timeline.grain, timeline.timed_by)
    policy = policy.at(history.grain)
    # The name of each of the timeline's parts among the history's entries.
    names = {key: key for key in sorted(timeline.sizes)[-MOST_ENTRIES[history.grain] :]}
    if history.grain is None:
        names = {WHOLE: next(reversed(history.entries), "0")}
    # A landing file is withdrawn on purpose, and a model's own periods follow those of its inputs.
    is_watched = history.grain and node.origin != "landing" and (node.is_source or not node.period)
    of_whole = compare_holdings(history, timeline, policy, around.is_accepted) if is_watched else None
    _forget_withdrawn(history, timeline)
    fresh = _profile(database, timeline, history, names)
    if history.grain is None and fresh:
        names = {WHOLE: str(int(names[WHOLE]) + 1)}
        fresh = {names[WHOLE]: next(iter(fresh.values()))}
    current = {name: key for key, name in names.items()}

    def is_accepted(name: str, entry: Entry) -> bool:
        """A waiver ends with the rows that it covers, and what it taught does not."""
        if name not in current:
            return entry.is_accepted
        return around.is_accepted(current[name], entry.fingerprint)

    open_period = _open_period(timeline, history.entries | fresh, around.today)
    update_history(history, fresh, policy, is_accepted, open_period)
    used = {
        (c, g) for e in history.entries.values() for c, own in e.profile.columns.items() for g in own.groups
    }
    history.labels = {
        column: {group: label for group, label in labels.items() if (column, group) in used}
        for column, labels in history.labels.items()
        if column not in around.hidden
    }
    history.hidden = sorted(around.hidden)
    write_history(ledger, node.name, history)

    result = new_result(node, policy)
    judged = {name: key for name, key in current.items() if name in history.entries}
    result.failures = [of_whole] if of_whole else []
    result.failures += [
        _failure(key, name, history, policy, around)
        for name, key in reversed(judged.items())
        if history.entries[name].findings
    ]
    if any(failure.severity == "error" for failure in result.failures):
        result.severity = "error"
    for failure in result.failures:
        failure.severity = None if failure.severity == result.severity else failure.severity
    if open_period:
        end = periods.last_day(open_period) + timedelta(days=1)
        # By then the period has ended in every time zone.
        result.expires = datetime.combine(end, time(12), UTC).isoformat()
    unit = history.grain or "generation"
    result.learning = not result.failures and not any(
        history.entries[name].is_judged for name in judged or history.entries
    )
    if result.learning:
        have = max(0, len(history.entries) - 1)
        result.observed = (
            f"still learning: it has {have} of the {policy.min_history} earlier {unit}s that it needs"
        )
    result.threshold = f"like the last {policy.history} {unit}s"
    return result


def _forget_withdrawn(history: History, timeline: Timeline) -> None:
    """Forget a period that has left the table, unless it is older than all the others and so has only aged out."""
    if history.grain and not timeline.is_by_load:
        first = min(timeline.sizes, default="9")
        history.entries = {k: e for k, e in history.entries.items() if k < first or k in timeline.sizes}


def _profile(
    database: Database, timeline: Timeline, history: History, names: dict[str, str]
) -> dict[str, Entry]:
    """Profile the periods whose checksum has changed, and give an entry for each whose profile has."""
    changed = {}
    for key, name in names.items():
        size, known = timeline.sizes[key], history.entries.get(name)
        # Rows that are loaded again leave their period. It is not the worse a delivery for that.
        has_only_shrunk = (
            timeline.is_by_load and known and size.rows < known.profile.rows and key != max(names)
        )
        if not known or (known.checksum != size.checksum and (known.findings or not has_only_shrunk)):
            changed[key] = size
    profiled = profile_periods(database, timeline.subject, {key: size.rows for key, size in changed.items()})
    for column, labels in profiled.labels.items():
        history.labels[column] = history.labels.get(column, {}) | labels
    fresh = {}
    for key, size in changed.items():
        known = history.entries.get(names[key])
        if known and known.profile == profiled.profiles[key]:
            known.checksum = size.checksum  # as when the same rows come in another file
        else:
            fresh[names[key]] = Entry(size.checksum, profiled.profiles[key])
    return fresh


def _open_period(timeline: Timeline, entries: dict[str, Entry], today: str) -> str | None:
    """Today's period may still be filling. A month is taken as delivered whole unless its rows have days."""
    if timeline.grain is None or (period := today[: periods.WIDTH[timeline.grain]]) not in timeline.sizes:
        return None
    if timeline.is_by_load and timeline.grain == "day" and _has_had_last_load(period, entries):
        return None
    has_days = any(entry.profile.reach for entry in entries.values())
    return period if timeline.grain == "day" or has_days else None


def _has_had_last_load(day: str, entries: dict[str, Entry]) -> bool:
    """A nightly load completes its day long before midnight."""
    usual = [entries[name].profile.reach or 0 for name in sorted(entries) if name < day][-_RECENT_DAYS:]
    reach = entries[day].profile.reach if day in entries else None
    return bool(reach and usual and reach >= median(usual) - _AN_HOUR)


def _failure(period: str, name: str, history: History, policy: Policy, around: Surroundings) -> Failure:
    entry = history.entries[name]
    blocking = [finding for finding in entry.findings if policy.severity_of(finding.column) == "error"]
    findings = wording.most_telling(blocking + entry.findings)
    lines = []
    for finding in findings[:_SHOWN_FINDINGS]:
        text, outputs = (
            wording.describe(finding, history, name, around.hidden),
            around.reaches(finding.column),
        )
        more = f" and {len(outputs) - _SHOWN_FINDINGS} more" * (len(outputs) > _SHOWN_FINDINGS)
        reach = f" It reaches {', '.join(outputs[:_SHOWN_FINDINGS])}{more}." * bool(outputs)
        lines.append(f"{text}.{reach}")
    if others := list(dict.fromkeys(each.column for each in findings[_SHOWN_FINDINGS:] if each.column)):
        lines.append(f"Also unusual: {', '.join(others[:20])}{' and others' * (len(others) > 20)}.")
    observed = wording.describe(findings[0], history, name, around.hidden)
    severity: Severity = "error" if blocking else "warn"
    return Failure(
        period, entry.profile.rows, entry.fingerprint, "\n".join(lines), observed, severity=severity
    )
