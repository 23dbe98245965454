"""Profiles periods of a table in its engine. A large period is sampled by a hash of its rows."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from orchestration.core import periods
from orchestration.core.ledger import Columns
from orchestration.core.periods import WHOLE
from orchestration.core.storage import digest
from orchestration.drift.calendar_columns import tells_the_date
from orchestration.drift.profiles import QUANTILES, ColumnProfile, Profile
from orchestration.engines.database import Database
from orchestration.engines.period_column import PeriodColumn
from orchestration.sql import ident, literal
from orchestration.sql.column_names import is_identifier
from orchestration.sql.dialect import is_finite
from orchestration.sql.type_names import family, kind

SAMPLE_ROWS = 8192
"""A period with more rows is sampled, down to between half of this and all of it."""
_COLUMNS_A_QUERY = 16
_MOST_PAIRS = 120
_MOST_GROUPS = 20
_LONGEST_LABEL = 60
_KEY = "weir_period"


@dataclass(frozen=True)
class Subject:
    """The rows to profile."""

    relation: str
    columns: Columns
    """Those to describe, which leaves out the period's."""
    period: PeriodColumn | None = None
    row_columns: Columns = field(default_factory=list)
    """Those in which a row that was sent twice equals itself."""
    is_table: bool = True
    """False where reading it costs more than a scan, as for a view or a file."""


@dataclass
class Profiled:
    profiles: dict[str, Profile] = field(default_factory=dict)
    labels: dict[str, dict[str, str]] = field(default_factory=dict)


def profile_periods(database: Database, subject: Subject, rows: Mapping[str, int]) -> Profiled:
    """Profile these periods, of which `rows` has the sizes.

    The sample is chosen without the columns of time, so that a delivery which is sent again gives the same one.
    Equal rows are in it or out of it together, so where that skews it, it is chosen again.
    """
    found = Profiled({period: Profile(0) for period, count in rows.items() if not count})
    timeless = [column for column in subject.columns if family(column[1]) != "date"]
    pending = {period: count for period, count in rows.items() if count}
    for hashed in (timeless, subject.row_columns, []):
        steps = {period: _step(count) if hashed else 1 for period, count in pending.items()}
        if not pending:
            break
        sample = _Sample(database, subject, _rows(database, subject, steps, hashed))
        profiles = sample.profiles(pending, found.labels)
        found.profiles |= {period: each for period, each in profiles.items() if _is_fair(each, steps[period])}
        pending = {period: count for period, count in pending.items() if period not in found.profiles}
    # A file can lose rows between two readings.
    found.profiles |= {period: Profile(0) for period in pending}
    return found


def _step(rows: int) -> int:
    return 2 ** max(0, math.ceil(math.log2(rows / SAMPLE_ROWS)))


def _is_fair(profile: Profile, step: int) -> bool:
    is_expected_size = abs(profile.sampled * step / profile.rows - 1) < 0.1
    return step == 1 or (is_expected_size and profile.distinct > SAMPLE_ROWS / 16)


def _rows(database: Database, subject: Subject, steps: Mapping[str, int], hashed: Columns) -> str:
    period, parts = subject.period, []
    for step in sorted(set(steps.values())):
        where = period.within([key for key in steps if steps[key] == step]) if period else "true"
        where += f" and {database.row_hash(hashed)} % {step} = 0" if step > 1 else ""
        key = period.key() if period else literal(WHOLE)
        parts.append(f"select {key} as {_KEY}, * from {subject.relation} where {where}")
    query = " union all ".join(parts)
    # Each column's values are counted in a scan of their own.
    is_cheap = subject.is_table and max(steps.values()) == 1 and len(subject.columns) <= _COLUMNS_A_QUERY
    return f"({query})" if is_cheap else database.scratch("weir_drift", query)


def _number(name: str) -> str:
    value = f"try_cast({ident(name)} as double)"
    return f"case when {is_finite(value)} then {value} end"


def _rounded(values: Sequence[float] | None) -> list[float]:
    return [float(f"{value:.4g}") if value < 1e300 else 1e300 for value in values or []]


class _Sample:
    def __init__(self, database: Database, subject: Subject, rows: str) -> None:
        self._database, self._subject, self._rows = database, subject, rows
        self._later = _compared_columns(subject.columns)

    def profiles(self, sizes: Mapping[str, int], labels: dict[str, dict[str, str]]) -> dict[str, Profile]:
        subject, period = self._subject, self._subject.period
        whole = {"sampled": "count(*)"}
        whole["distinct"] = f"count(distinct {self._database.row_hash(subject.row_columns)})"
        if period and period.is_time:
            whole["last"] = f"max(cast({ident(period.name)} as timestamp))"
        profiles = {
            key: Profile(sizes[key], row["sampled"], row["distinct"], _reach(key, row.get("last")), {})
            for key, row in self._aggregate(whole)
        }
        for start in range(0, len(subject.columns), _COLUMNS_A_QUERY):
            columns = subject.columns[start : start + _COLUMNS_A_QUERY]
            wanted = {(name, what): sql for name, type_ in columns for what, sql in self._wanted(name, type_)}
            for key, row in self._aggregate(wanted):
                for name, type_ in columns:
                    if row[name, "values"]:
                        own = {what: value for (column, what), value in row.items() if column == name}
                        profiles[key].columns[name] = _column(type_, own)
            self._add_groups(columns, profiles, labels)
        return profiles

    def _aggregate(self, wanted: Mapping[Any, str]) -> Iterator[tuple[str, dict[Any, Any]]]:
        query = f"select {_KEY}, {', '.join(wanted.values())} from {self._rows} as sampled group by 1"
        for key, *values in self._database.fetch(query):
            yield key, dict(zip(wanted, values, strict=True))

    def _wanted(self, name: str, type_: str) -> Iterator[tuple[Any, str]]:
        column, dialect = ident(name), self._database.dialect
        yield "values", f"count({column})"
        if family(type_) != "date":
            yield "digest", f"sum({self._database.row_hash([(name, type_)])})"
        if family(type_) == "number" or kind(type_) == "text":
            number = _number(name)
            yield "number", f"count({number})"
            for trait, test in {"zero": "= 0", "negative": "< 0", "fraction": f"<> floor({number})"}.items():
                yield trait, f"count_if({number} {test})"
            if not is_identifier(name):
                yield "above zero", dialect.quantiles(f"nullif(greatest({number}, 0), 0)", QUANTILES)
                yield "below zero", dialect.quantiles(f"nullif(greatest(-{number}, 0), 0)", QUANTILES)
        if kind(type_) == "text":
            start = f"substr({column}, 1, {_LONGEST_LABEL})"
            has_upper, has_lower = f"{start} <> lower({start})", f"{start} <> upper({start})"
            traits = {
                "blank": f"trim({column}) = ''",
                "padded": f"trim({column}) <> {column}",
                "leading zero": f"{column} like '0_%' and {column} not like '0.%' and {number} is not null",
                "letters": f"{has_upper} or {has_lower}",
                "upper": f"{has_upper} and not {has_lower}",
                "lower": f"{has_lower} and not {has_upper}",
            }
            yield from ((trait, f"count_if({test})") for trait, test in traits.items())
            yield "length", f"avg(length({column}))"
        for other in self._later.get(name, ()):
            yield (">", other), f"count_if({column} > {ident(other)})"
            yield ("<>", other), f"count_if({column} <> {ident(other)})"

    def _add_groups(
        self, columns: Columns, profiles: dict[str, Profile], labels: dict[str, dict[str, str]]
    ) -> None:
        """Count each column's values, and keep those that a hundredth of the rows hold."""
        grouped = [(name, type_) for name, type_ in columns if family(type_) in ("number", "text", "boolean")]
        sizes = f"select {_KEY}, count(*) as weir_size from {self._rows} as sampled group by 1"
        parts = []
        for number, (name, _) in enumerate(grouped):
            counted = (
                f"select {_KEY}, {ident(name)} as weir_value, count(*) as weir_rows "
                f"from {self._rows} as sampled where {ident(name)} is not null group by 1, 2"
            )
            label = f"substr(cast(weir_value as varchar), 1, {_LONGEST_LABEL})"
            frequent = (
                f"array_agg(cast(weir_rows as varchar) || ' ' || {label}) "
                "filter (where weir_rows * 100 >= weir_size)"
            )
            parts.append(
                f"select {number}, {_KEY}, count(*), max(weir_rows), {frequent} "
                f"from ({counted}) as counted join sizes using ({_KEY}) group by 2"
            )
        query = f"with sizes as ({sizes}) {' union all '.join(parts)}"
        for number, key, distinct, commonest, frequent in self._database.fetch(query) if parts else ():
            name, type_ = grouped[number]
            column, size = profiles[key].columns[name], profiles[key].sampled
            column.distinct, column.commonest = distinct, commonest
            pairs = (text.split(" ", 1) for text in frequent or ())
            groups = sorted(((int(rows), label) for rows, label in pairs), reverse=True)[:_MOST_GROUPS]
            column.is_calendar = distinct == 1 and bool(groups) and tells_the_date(name, groups[0][1], key)
            can_group = kind(type_) != "number" and (family(type_) != "number" or distinct <= 100)
            if can_group and commonest * 25 >= size and not column.is_calendar:
                hashes = {label: digest(label)[:6] for _, label in groups}
                column.groups = {hashes[label]: rows for rows, label in groups}
                labels.setdefault(name, {}).update({hash_: label for label, hash_ in hashes.items()})


def _compared_columns(columns: Columns) -> dict[str, list[str]]:
    """Pair each number, and each time, with the next ones, since those are what it can be swapped with."""
    later: dict[str, list[str]] = {}
    for wanted in ("number", "date"):
        names = [name for name, type_ in columns if family(type_) == wanted and not is_identifier(name)]
        span = max(1, _MOST_PAIRS // max(1, len(names)))
        later |= {name: names[place + 1 : place + 1 + span] for place, name in enumerate(names)}
    return later


def _column(type_: str, found: dict[Any, Any]) -> ColumnProfile:
    column = ColumnProfile(family(type_), found.pop("values"), length=round(found.pop("length", 0), 2))
    if "digest" in found:
        column.digest = digest(int(found.pop("digest")))[:8]
    positive, negative = _rounded(found.pop("above zero", None)), _rounded(found.pop("below zero", None))
    if found.get("number", 0) >= 0.9 * column.values:
        column.positive, column.negative = positive, negative
    others = (what[1] for what in found if isinstance(what, tuple))
    column.above = {name: (int(found[">", name]), int(n)) for name in others if (n := found["<>", name])}
    column.counts = {what: int(count) for what, count in found.items() if count and isinstance(what, str)}
    return column


def _reach(period: str, last: datetime | None) -> float | None:
    if last is None:
        return None
    start = datetime.combine(periods.first_day(period), datetime.min.time())
    length = periods.last_day(period) - periods.first_day(period) + timedelta(days=1)
    return round((last.replace(tzinfo=None) - start) / length, 3) or None
