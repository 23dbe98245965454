"""The earlier periods that count as normal: those that passed, were accepted, or showed a change that lasted."""

from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

from orchestration.core import periods
from orchestration.core.periods import Grain
from orchestration.drift.measures import Key, observe
from orchestration.drift.profiles import Entry, Profile

WEEK = 7


@dataclass
class Period:
    """An entry, with its place in time."""

    name: str
    entry: Entry
    time: int
    """Counts days, months or generations."""

    @classmethod
    def of(cls, name: str, entry: Entry, grain: Grain | None, place: int) -> "Period":
        if grain is None:
            return cls(name, entry, place)
        day = periods.first_day(name)
        return cls(name, entry, day.toordinal() if grain == "day" else day.year * 12 + day.month)

    @property
    def profile(self) -> Profile:
        return self.entry.profile

    @property
    def day(self) -> date:
        return periods.first_day(self.name)

    @cached_property
    def values(self) -> dict[Key, float]:
        return {key: observed.value for key, observed in observe(self.profile).items()}


@dataclass
class Norm:
    """It is given a table's periods in order, each with its findings."""

    grain: Grain | None
    lasts: int
    """After how many periods in a row a change is normal."""
    members: list[Period] = field(default_factory=list)
    every: list[Period] = field(default_factory=list)

    def add(self, period: Period) -> None:
        self.every.append(period)
        if period.entry.is_accepted or not period.entry.findings:
            self.members.append(period)
        if not period.entry.findings:
            return
        runs = [self.every]
        if self.grain == "day":
            runs.append([each for each in self.every if each.time % WEEK == period.time % WEEK])
        for run in (run[-self.lasts :] for run in runs if len(run) >= self.lasts):
            if set.intersection(*({finding.signature for finding in each.entry.findings} for each in run)):
                joined = {each.name: each for each in (*self.members, *run)}
                self.members = sorted(joined.values(), key=lambda each: each.time)
