"""What a request allows a run to build, and what it forces it to."""

from collections.abc import Collection
from dataclasses import dataclass, field

from orchestration.core import graph, periods
from orchestration.core.periods import UNDATED, Grain
from orchestration.core.project import Node, Project
from orchestration.core.request import RunRequest
from orchestration.errors import UsageError

_LONGEST_RANGE_YEARS = 200


def periods_read(node: Node, period: str, parent_grain: Grain) -> list[str]:
    """The periods of a parent that one period of `node` reads."""
    if period == UNDATED:
        return [UNDATED]
    return periods.between(periods.shift(period, -node.lookback), period, parent_grain)


def periods_reading(node: Node, parent_period: str, *, own_only: bool = False) -> list[str]:
    """The periods of `node` that read one period of a parent; or only those that overlap it."""
    if parent_period == UNDATED:
        return [UNDATED]
    own = periods.between(parent_period, parent_period, node.grain)
    return own if own_only else periods.between(own[0], periods.shift(own[-1], node.lookback), node.grain)


@dataclass
class RunScope:
    selected: set[str]
    """The nodes asked for, and all that they read."""
    periods: dict[str, set[str]] | None = None
    """For each period node: the periods asked for, and those that they read. None if there is no limit."""
    forced: dict[str, set[str] | None] = field(default_factory=dict)
    """The periods to rebuild even if they are not stale; None for all."""

    excluded_checks: set[str] = field(default_factory=set)
    """By unique id."""

    @classmethod
    def everything(cls, project: Project) -> "RunScope":
        return cls(set(project.nodes))

    @classmethod
    def of(
        cls,
        project: Project,
        request: RunRequest,
        chosen: Collection[str] | None,
        excluded: Collection[str] = (),
    ) -> "RunScope":
        """`chosen` is what the request's selector names, or None for everything."""
        named = set(project.nodes if chosen is None else chosen)
        parents = {name: [p for p in its if p not in excluded] for name, its in project.parents.items()}
        scope = cls(graph.reach(parents, named))
        if project.looks_around and any(project.nodes[name].may_read_any_source for name in scope.selected):
            scope.selected |= {node.name for node in project.sources if node.origin == "stored"}
        if request.periods is None:
            if request.force or request.full_refresh:
                scope.forced = dict.fromkeys(named)
            return scope
        by_period = [node for node in project.nodes.values() if node.period and node.name in scope.selected]
        _check_grain(request, by_period)
        asked = {
            node.name: {
                p for first, last in request.periods for p in periods.between(first, last, node.grain)
            }
            for node in by_period
        }
        scope.periods = {name: set(chosen_periods) for name, chosen_periods in asked.items()}
        for node in reversed(by_period):
            for parent in (project.nodes[name] for name in node.parents if name in asked):
                for period in scope.periods[node.name]:
                    scope.periods[parent.name].update(periods_read(node, period, parent.grain))
        if request.force or request.full_refresh:
            scope._force_with_readers(project, named, asked)
        return scope

    def _force_with_readers(self, project: Project, named: set[str], asked: dict[str, set[str]]) -> None:
        for node in project.models:
            if node.name not in named:
                continue
            forced_parents = [name for name in node.parents if name in self.forced]
            if node.period:
                read = (period for name in forced_parents for period in self.forced[name] or ())
                self.forced[node.name] = asked[node.name].union(*(periods_reading(node, p) for p in read))
            elif (forced_parents or not asked) and not node.keeps_history:
                self.forced[node.name] = None


def _check_grain(request: RunRequest, by_period: list[Node]) -> None:
    if not by_period and not request.lenient_periods:
        raise UsageError(
            "A period was given, and none of the selected models has periods.",
            fix="Leave the period out, or declare one in a model's `meta: {weir: {period: <column>}}`.",
        )
    for first, last in request.periods or []:
        if int(last[:4]) - int(first[:4]) > _LONGEST_RANGE_YEARS:
            raise UsageError(
                f"The range {first}..{last} is out of range.", fix="Give the periods that have data."
            )
        for end in (first, last):
            if periods.grain_of(end) == "day" and all(node.grain == "month" for node in by_period):
                raise UsageError(
                    f"{end} is a day, and the models are built by month.", fix=f"Write {end[:7]}."
                )


def check_range(asked: list[tuple[str, str]], known: Collection[str]) -> None:
    """Refuse a period before the first that has data, or after the last."""
    dated = [period for period in known if period != UNDATED]
    if not dated:
        return
    first, last = min(dated, key=periods.first_day), max(dated, key=periods.last_day)
    for end in (end for pair in asked for end in pair):
        if periods.last_day(end) < periods.first_day(first) or periods.first_day(end) > periods.last_day(
            last
        ):
            raise UsageError(
                f"The period {end} is out of range: the data runs from {first} to {last}.",
                fix=f"Choose periods within {first}..{last}, or deliver that period's file first.",
            )
