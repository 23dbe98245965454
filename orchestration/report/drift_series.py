"""The measures that the drift check found unusual, each with its earlier values."""

from collections.abc import Iterator

from orchestration.core.checks import DRIFT, CheckResult
from orchestration.core.ledger import Ledger
from orchestration.drift import wording
from orchestration.drift.measures import observe
from orchestration.drift.profiles import Finding, History, Profile, read_history
from orchestration.lineage.field_graph import FieldGraph
from orchestration.lineage.masking import restricted_columns
from orchestration.lineage.secret_names import SecretNames
from orchestration.report.measures import Point, Series

_MOST_PLOTS = 6
_PERIODS_BEFORE, _PERIODS_AFTER = 56, 3


def drift_series(ledger: Ledger, check: CheckResult) -> Iterator[Series | str]:
    """Give a series for each of the newest findings, or else why it has none."""
    history, graph = read_history(ledger, check.model), FieldGraph.stored_in(ledger)
    if graph is None or not history.entries:
        return
    hidden, secret = restricted_columns(graph, check.model) | set(history.hidden), SecretNames(graph)
    # The failure of a table without periods is that of its newest generation.
    newest = "" if history.grain else next(reversed(history.entries))
    names = [each.period or newest for each in check.blocking or check.failures]
    shown = [
        (name, finding)
        for name in names
        if name in history.entries
        for finding in wording.most_telling(history.entries[name].findings)[:2]
    ]
    for name, finding in shown[:_MOST_PLOTS]:
        if finding.column in hidden and finding.kind in wording.VALUE_KINDS:
            yield f"The drift of {secret.column(check.model, finding.column)} is not plotted: it is classified."
        elif finding.kind not in ("resent", "type") and not finding.is_restated:
            series = _series(history, name, finding, hidden)
            series.title = secret.text(series.title)
            yield series


def _series(history: History, name: str, finding: Finding, hidden: set[str]) -> Series:
    allowed: tuple[float | None, float | None]
    if finding.kind in ("new", "lost"):
        allowed = (None, 0.0) if finding.kind == "new" else (finding.seen[0] / 5, None)
        measure = "the share of rows with a value"
    else:
        allowed, measure = finding.allowed, wording.measure_name(finding, history, name, hidden)
    scale = 100 if wording.is_share(finding.kind) else 1
    low, high = (None if limit is None else limit * scale for limit in allowed)
    if scale > 1:
        low, high = max(low or 0, 0), 100 if high is None else min(high, 100)
    title = f"{finding.column}: {measure}" if finding.column else measure.capitalize()
    when = name if history.grain else "the newest delivery"
    series = Series(title + ", in %" * (scale > 1), f"The band is what drift allowed for {when}.", (DRIFT,))
    names = list(history.entries)
    place = names.index(name)
    for other in names[max(0, place - _PERIODS_BEFORE) : place + 1 + _PERIODS_AFTER]:
        if (value := _value(history.entries[other].profile, finding)) is not None:
            point = Point(other, value * scale, value * scale, low, high, is_judged=other == name)
            series.points.append(point)
    return series


def _value(profile: Profile, finding: Finding) -> float | None:
    if finding.kind == "group":
        return profile.group_share(finding.column, finding.other)
    if finding.kind in ("new", "lost"):
        column = profile.columns.get(finding.column)
        return column.values / profile.sampled if column else 0
    observed = observe(profile).get(finding.key)
    return None if observed is None else observed.value
