"""Says what a finding means."""

from collections.abc import Collection

from orchestration.core.masking import MASK
from orchestration.drift.measures import RULES
from orchestration.drift.profiles import Finding, History

MEASURES = {
    "few rows": "the number of rows",
    "many rows": "the number of rows",
    "repeated rows": "the mean number of copies of a row",
    "reach": "the share of the period that has rows",
    "null": "the share of NULLs",
    "blank": "the share of empty texts",
    "zero": "the share of zeros",
    "negative": "the share of negative values",
    "upper": "the share in upper case",
    "lower": "the share in lower case",
    "padded": "the share with spaces around it",
    "leading zero": "the share with a leading zero",
    "number": "the share that reads as a number",
    "median": "the median",
    "high": "the 92nd percentile",
    "low": "the 8th percentile",
    "negative median": "the median size of its negative values",
    "negative high": "the 92nd percentile of the size of its negative values",
    "whole": "the share of whole numbers",
    "length": "the mean length",
    "commonest": "the share of its commonest value",
    "repeated values": "the mean number of rows with one value",
    "rows a value": "the mean number of rows with one value",
}
VALUE_KINDS = frozenset({"median", "high", "low", "negative median", "negative high"})
"""The measures that are values of the column, and so are hidden if it is restricted."""


def is_share(kind: str) -> bool:
    return kind not in RULES or not RULES[kind].is_size


def measure_name(finding: Finding, history: History, period: str, hidden: Collection[str]) -> str:
    if finding.kind == "group":
        label = history.labels.get(finding.column, {}).get(finding.other)
        return f"the share of {MASK if label is None or finding.column in hidden else repr(label)}"
    if finding.kind == "above":
        return f"the share of rows in which it is above {finding.other}"
    column = history.entries[period].profile.columns.get(finding.column)
    if finding.kind in ("median", "high", "low") and column and column.counts.keys() & {"zero", "negative"}:
        return f"{MEASURES[finding.kind]} of its positive values"
    return MEASURES[finding.kind]


def describe(finding: Finding, history: History, period: str, hidden: Collection[str]) -> str:
    """Write a finding as a sentence without its full stop. `hidden` are the restricted columns."""
    unit = f"{finding.weekday or history.grain or 'generation'}s"
    before = f"the last {finding.history} {unit}" + " as they were before this run" * finding.is_restated
    if finding.kind == "resent":
        return f"its {finding.value:,.0f} rows are those of {finding.other}, under a new date"
    if finding.kind == "lost":
        return f"{finding.column}: it is missing or empty, and had values in each of {before}"
    if finding.kind == "new":
        return f"{finding.column}: it is new, and had no values in {before}"
    if finding.kind == "type":
        family = history.entries[period].profile.columns[finding.column].family
        return f"{finding.column}: its type is {family}, and was {finding.other}"
    start = f"{finding.column}: " * bool(finding.column) + measure_name(finding, history, period, hidden)
    if finding.column in hidden and finding.kind in VALUE_KINDS:
        return f"{start} is far {'below' if finding.signature[-1] else 'above'} that of {before}"
    value, *seen = (_figure(each, finding.kind) for each in (finding.value, *finding.seen))
    text = f"{start} is {value}, and was {' to '.join(dict.fromkeys(seen))} over {before}"
    if finding.seen[0] <= finding.value <= finding.seen[1]:
        limit = finding.allowed[0 if finding.signature[-1] else 1]
        text += f", but lately {'above' if finding.signature[-1] else 'below'} {_figure(limit or 0, finding.kind)}"
    return text + (", so the two may be swapped" if finding.kind == "above" else "")


def _figure(value: float, kind: str) -> str:
    if is_share(kind):
        return f"{value:.0%}" if value == 0 or value == 1 or 0.01 <= value <= 0.99 else f"{value:.1%}"
    if kind in ("few rows", "many rows"):
        return f"{int(value):,}"
    return f"{value:,.0f}" if 1000 <= value < 1e15 else f"{value:.{4 if kind in VALUE_KINDS else 3}g}"


def most_telling(findings: list[Finding]) -> list[Finding]:
    """Keep the first finding of each column and of the table as a whole, and any sign of a swap."""
    first: dict[tuple[str, bool], Finding] = {}
    for finding in findings:
        first.setdefault((finding.column, finding.kind == "above"), finding)
    return list(first.values())
