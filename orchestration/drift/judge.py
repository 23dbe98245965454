"""Compares one period with the norm."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from statistics import fmean, median, pstdev

from orchestration.drift.forecast import forecast
from orchestration.drift.measures import RULES, Key, Observed, Rule, observe
from orchestration.drift.norm import WEEK, Norm, Period
from orchestration.drift.policy import Policy
from orchestration.drift.profiles import Finding

_ORDER = ["resent", "lost", "new", "type", *RULES, "group", "above"]
_SIGNS_OF_LOSS = ("rows a value", "reach")
_NEED_A_WHOLE_PERIOD = ("few rows", "null", "commonest", *_SIGNS_OF_LOSS)
_ROSTER_FLOOR = 1.1
_RARE_TRAITS = ("null", "blank", "zero", "negative", "upper", "lower", "padded")
_RARE_FLOOR = 0.04
"""A smaller rise counts for a trait that the column has hardly ever had."""
_LARGE_GROUP = 0.05
_FEWEST_VALUES = 5


def judge(period: Period, norm: Norm, policy: Policy, *, is_open: bool = False) -> list[Finding]:
    """List what is unusual in a period, the most telling first. One that `is_open` may still be filling."""
    findings = list(_Judge(period, norm, policy, is_open).findings())
    return sorted(findings, key=lambda finding: _ORDER.index(finding.kind))


class _Judge:
    def __init__(self, period: Period, norm: Norm, policy: Policy, is_open: bool) -> None:
        self._period, self._norm, self._policy, self._is_open = period, norm, policy, is_open
        self._now, self._is_daily = period.profile, norm.grain == "day"
        self._earlier = norm.members[-policy.history :]
        sizes = [each.profile.rows for each in self._earlier]
        self._is_roster = max(sizes) <= 1.02 * min(sizes)
        self._observed = observe(self._now, is_roster=self._is_roster)
        self._alike = self._alike_periods()
        self._expected_rows = sizes[-1] * 1.0

    def findings(self) -> Iterator[Finding]:
        found = [each for key in self._observed if key[0] in RULES and (each := self._moved(key))]
        if self._now.rows > 0.7 * self._expected_rows:
            found = [each for each in found if each.kind not in _SIGNS_OF_LOSS]
        found += self._resent()
        if self._now.rows:
            found += self._changed_columns()
        if self._now.rows and not self._is_open:
            found += self._missing_groups()
        found += self._swapped({each.column for each in found})
        return (each for each in found if self._policy.severity_of(each.column))

    def _alike_periods(self) -> list[Period]:
        """The periods that this one may simply resemble: a week or a month before, or the last and a year before."""
        last, now = self._earlier[-1], self._period
        if not self._is_daily:
            return [last, *(p for p in self._earlier if self._norm.grain and p.time == now.time - 12)]
        weekly = [each for each in self._earlier if each.time % WEEK == now.time % WEEK]
        monthly = [each for each in self._earlier if each.day.day == now.day.day]
        return [*(weekly[-1:] or [last]), *monthly[-1:], *[last] * bool(last.entry.findings)]

    def _rule(self, key: Key) -> Rule:
        kind, rule = key[0], RULES[key[0]]
        if kind == "few rows" and self._is_roster:
            return replace(rule, down=_ROSTER_FLOOR)
        if kind not in _RARE_TRAITS or rule.up is None or self._observed[key].low < _RARE_FLOOR / 2:
            return rule
        if kind == "null" and self._is_null_with_others(key):
            return replace(rule, up=2 * rule.up)
        most = max(each.values.get(key, 0) for each in self._earlier)
        return replace(rule, up=min(rule.up, _RARE_FLOOR + 3 * most))

    def _is_null_with_others(self, key: Key) -> bool:
        """Columns that are always NULL together, as a cancelled flight's times are, tell of events and not faults."""
        now = self._observed[key].value
        usual = fmean(each.values.get(key, 0) for each in self._earlier)
        return usual > 0 and any(
            abs(self._observed[other].value - now) < now / 3
            and usual / 2 < fmean(each.values.get(other, 0) for each in self._earlier) < usual * 2
            for other in (("null", name, "") for name in self._now.columns if name != key[1])
        )

    def _moved(self, key: Key) -> Finding | None:
        """Find whether a measure lies outside the range that its forecast allows."""
        if self._is_open and key[0] in _NEED_A_WHOLE_PERIOD:
            return None
        rule = self._rule(key)
        scale: Callable[[float], float] = math.log if rule.is_size else float
        slack = self._policy.tolerance_of(key[1]) * (3 if self._is_open and rule.is_size and key[1] else 1)
        down, up = (math.inf if floor is None else scale(floor) * slack for floor in (rule.down, rule.up))
        now = Observed(*map(scale, self._observed[key]))
        near = (scale(each.values[key]) for each in self._alike if key in each.values)
        if any(now.high >= value - down / 2 and now.low <= value + up / 2 for value in near):
            if key[0] == "few rows":
                self._expected_rows = self._now.rows
            return None
        earlier = [each for each in self._earlier if key in each.values]
        if len(earlier) < self._policy.min_history:
            return None
        if key[0] == "repeated values" and any(each.values[key] > 1.02 for each in earlier):
            return None  # It is no key.
        if key[0] in ("median", "negative median") and self._is_any_usual_value(key, earlier):
            return None
        if key[0] == "length" and self._has_usual_texts(key[1], earlier):
            return None
        values = [scale(each.values[key]) for each in earlier]
        best = forecast([each.time for each in earlier], values, self._period.time, is_daily=self._is_daily)
        below, above = best.limits(down, rule.errors * slack)[0], best.limits(up, rule.errors * slack)[1]
        if key[0] == "few rows":
            self._expected_rows = math.exp(best.expected)
        # A level that was accepted, or that lasted, is as good as the forecast.
        levels = [best.expected] + [
            value
            for each, value in zip(earlier, values, strict=True)
            if any(finding.key == key for finding in each.entry.findings)
        ]
        if any(now.high >= level - below and now.low <= level + above for level in levels):
            return None
        unscale: Callable[[float], float] = math.exp if rule.is_size else float
        low, high = (
            unscale(min(limit, 700)) if math.isfinite(limit) else None
            for limit in (best.expected - below, best.expected + above)
        )
        value, weekday = self._observed[key].value, ""
        seen = [each.values[key] for each in earlier]
        if best.by_weekday and min(seen) <= value <= max(seen):
            seen = [each.values[key] for each in earlier if each.time % WEEK == self._period.time % WEEK]
            weekday = f"{self._period.day:%A}"
        return Finding(*key, value, (min(seen), max(seen)), (low, high), len(seen), weekday)

    def _is_any_usual_value(self, key: Key, earlier: list[Period]) -> bool:
        """The median of a handful of rows can be any value that the column usually has."""
        if self._is_roster or self._now.columns[key[1]].values >= 2 * _FEWEST_VALUES:
            return False
        columns = [each.profile.columns[key[1]] for each in earlier]
        usual = [each.positive if key[0] == "median" else each.negative for each in columns]
        return min(map(min, usual)) / 2 <= self._observed[key].value <= max(map(max, usual)) * 2

    def _has_usual_texts(self, name: str, earlier: list[Period]) -> bool:
        """Another mix of the same few names, as one large order from abroad gives, moves their mean length too."""
        known = {group for each in earlier for group in each.profile.columns[name].groups}
        column = self._now.columns[name]
        return sum(rows for group, rows in column.groups.items() if group in known) >= 0.9 * column.values

    def _resent(self) -> Iterator[Finding]:
        """Find an earlier period with the same values, in most of the columns that never repeat themselves."""
        if self._norm.grain is None:
            return
        varying = []
        for name, column in self._now.columns.items():
            digests = [
                each.profile.columns[name].digest for each in self._earlier if name in each.profile.columns
            ]
            is_telling = column.digest and column.distinct > 1 and self._policy.severity_of(name)
            if is_telling and len(set(digests)) == len(digests) >= self._policy.min_history:
                varying.append(name)
        # A sender may number the rows afresh.
        keys = [name for name in varying if self._now.columns[name].distinct == self._now.sampled]
        needed = max(1, math.ceil(0.75 * (len(varying) - bool(keys))))
        for each in reversed(self._norm.every):
            if each.profile.rows != self._now.rows:
                continue
            theirs, ours = each.profile.columns, self._now.columns
            equal = [name for name in varying if name in theirs and theirs[name].digest == ours[name].digest]
            if len(equal) >= needed and sum(ours[name].distinct for name in equal) >= _FEWEST_VALUES:
                yield Finding("resent", other=each.name, value=self._now.rows)
                return

    def _changed_columns(self) -> Iterator[Finding]:
        earlier, count = [each.profile for each in self._earlier], len(self._earlier)
        for name, before in earlier[-1].columns.items():
            if name in self._now.columns:
                if before.family != self._now.columns[name].family:
                    yield Finding("type", name, before.family, history=count)
            elif all(name in each.columns for each in earlier) and name not in self._policy.optional:
                shares = [each.columns[name].values / each.sampled for each in earlier]
                if self._is_no_chance(min(shares)) and not self._is_open:
                    yield Finding("lost", name, seen=(min(shares), max(shares)), history=count)
        for name, column in self._now.columns.items():
            is_filled = self._observed["null", name, ""].high < 0.9
            if (
                is_filled
                and not any(name in each.columns for each in earlier)
                and name not in self._policy.optional
            ):
                yield Finding("new", name, value=column.values / self._now.sampled, history=count)

    def _is_no_chance(self, share: float) -> bool:
        """Whether it means something that none of the period's rows has what this share of rows usually has."""
        return self._is_roster or (1 - share) ** self._now.sampled < 1e-4

    def _missing_groups(self) -> Iterator[Finding]:
        for name, usual in self._alike[0].profile.columns.items():
            column = self._now.columns.get(name)
            for group in usual.groups if column and not column.is_calendar else ():
                now = self._now.columns[name].groups.get(group, 0) / self._now.sampled
                if now > usual.groups[group] / self._alike[0].profile.sampled / 5:
                    continue
                shares = self._shares(name, group)
                is_steady = fmean(shares) >= (3 + 12 / len(shares)) * pstdev(shares) or min(shares) > 0.3
                large = (
                    _LARGE_GROUP * self._policy.tolerance_of(name) * (2 if usual.family == "number" else 1)
                )
                is_large = median(shares) >= large and len(shares) >= _FEWEST_VALUES
                if is_large and is_steady and now < min(shares) / 5 and self._is_no_chance(median(shares)):
                    seen = (min(shares), max(shares))
                    yield Finding("group", name, group, now, seen, (min(shares) / 5, None), len(shares))

    def _shares(self, name: str, group: str) -> list[float]:
        """A group's share of each earlier period, but for the weekdays on which it never appears."""
        by_weekday: dict[int, list[float]] = {}
        for each in self._earlier:
            weekday = each.time % WEEK if self._is_daily else 0
            by_weekday.setdefault(weekday, []).append(each.profile.group_share(name, group))
        return [share for shares in by_weekday.values() if any(shares) for share in shares]

    def _swapped(self, flagged: set[str]) -> Iterator[Finding]:
        """Find two columns of which the one that is usually the greater no longer is."""
        for key, now in self._observed.items():
            if key[0] != "above" or (key[1] in flagged) != (key[2] in flagged):
                continue
            last = self._alike[0].values.get(key, now.value)
            if abs(now.value - last) < 0.3:
                continue
            seen = [each.values[key] for each in self._earlier if key in each.values]
            # Seen from the side of the usually smaller column.
            least, shares = (now.low, seen) if last < 0.5 else (1 - now.high, [1 - each for each in seen])
            limit = max(0.5, 1 - max(shares) - 0.15, fmean(shares) + 5 * pstdev(shares), max(shares) + 0.25)
            if least > limit and len(seen) >= self._policy.min_history and self._policy.severity_of(key[2]):
                allowed = (None, limit) if last < 0.5 else (1 - limit, None)
                yield Finding(*key, now.value, (min(seen), max(seen)), allowed, len(seen))
