"""What a drill corrupts in a source: which period, and which columns."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from orchestration.core import periods
from orchestration.core.ledger import Table
from orchestration.core.masking import MASK
from orchestration.core.project import Node
from orchestration.drills.catalog import NotApplicable
from orchestration.drills.compare import output_models
from orchestration.drills.results import DrillRequest
from orchestration.drills.roles import TableStatistics
from orchestration.drills.sources import downstream, source_name
from orchestration.engines.database import Database
from orchestration.engines.period_column import PeriodColumn
from orchestration.errors import UsageError, did_you_mean
from orchestration.landing.spec import BOOKKEEPING, TableSpec
from orchestration.lineage.field_graph import FieldGraph
from orchestration.lineage.masking import hidden_columns
from orchestration.lineage.traversal import FieldSearch
from orchestration.project.describe_settings import declared_restricted
from orchestration.runs.candidate import Candidate
from orchestration.sql import ident, literal

_MOST_SUGGESTIONS = 1000


@dataclass
class DrillTarget:
    node: Node
    table: Table
    """With the columns that it has in `local`."""
    relation: str
    """Where the baseline has its rows."""
    local: Database
    """The database in which its faults are made."""
    local_relation: str
    """A table there that has at least the rows to corrupt."""
    period: str | None
    spec: TableSpec | None = None
    """Only a landing table has one."""
    is_typed: bool = True
    """False for a CSV file, whose types are inferred from its values."""
    impossible: dict[str, str] = field(default_factory=dict)
    """For each drill whose fault cannot arrive in this source, why."""
    key: list[str] = field(default_factory=list)
    measure: str | None = None
    column: str | None = None
    """The column to rename: the measure, or failing that another."""
    group: str | None = None
    group_value: str | None = None
    chosen: dict[str, dict[str, Any]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return source_name(self.node)

    @property
    def within(self) -> str:
        """A predicate for the rows to corrupt."""
        column = PeriodColumn.of(self.table)
        return column.within([self.period]) if column and self.period else "true"

    @property
    def rows(self) -> str:
        """Those rows in `local`, as SQL to put after FROM."""
        return f"(select * from {self.local_relation} where {self.within})"

    @cached_property
    def row_count(self) -> int:
        return int(self.local.fetch(f"select count(*) from {self.rows}")[0][0])

    def choose(self, role: str, flag: Any, meta: Any, inferred: Any) -> Any:
        """Return the first of the three that is given, and note where it came from."""
        origin, value = ("flag", flag) if flag else ("meta", meta) if meta else ("inferred", inferred)
        if value:
            self.chosen[role] = {"value": value, "from": origin}
        return value


def column_of(table: Table, name: str, place: str) -> str:
    """A column's name as the table spells it."""
    names = [column for column, _ in table.columns]
    found = next((column for column in names if column.strip().lower() == name.strip().lower()), None)
    if found is None:
        raise UsageError(
            f"{table.identifier} has no column '{name}'.", place=place, fix=did_you_mean(name, names)
        )
    return found


def restricted_in(baseline: Candidate, node: Node, columns: list[str]) -> set[str]:
    """Those of a table's columns whose values must not be shown. Lineage may not know an external source's."""
    hidden = hidden_columns(baseline.ledger, node.name)
    return {name for name in columns if name.lower() in hidden} | declared_restricted(node, columns)


def choose_period(node: Node, table: Table, asked: str | None) -> str | None:
    """Choose the period: the one asked for, or the middle one, which has unchanged periods on both sides."""
    if not table.rows:
        place = (
            f"Put its files in landing/{source_name(node)}/." if node.origin == "landing" else "Load some."
        )
        raise NotApplicable(f"{node.name} has no rows to corrupt.", fix=place)
    filled = [period for period in table.periods if periods.is_period(period) and table.slices[period].rows]
    if asked is None:
        return filled[len(filled) // 2] if filled else None
    if not table.period:
        fix = "Leave it out." if node.origin == "external" else "Leave it out, or declare meta.weir.period."
        raise UsageError(f"{node.name} has no periods.", place="--period", fix=fix)
    if asked not in filled:
        raise NotApplicable(
            f"{node.name} has no rows in '{asked}'.",
            place="--period",
            fix=f"Choose one period of {periods.describe(filled)}.",
        )
    return asked


def choose_columns(baseline: Candidate, target: DrillTarget, request: DrillRequest) -> None:
    """Give the target its key, measure and group: from the request, from `meta.weir`, or from its rows."""
    node, table, period = target.node, target.table, PeriodColumn.of(target.table)
    spec, profile = (
        target.spec or TableSpec(node.name),
        TableStatistics(target.local, target.rows, table.columns),
    )
    target.choose("source", request.source and target.name, None, target.name)
    target.choose("period", request.period, None, target.period)

    def choose(role: str, flag: str | None, meta: str | None, inferred: str | None) -> str | None:
        name = target.choose(role, flag, meta, inferred)
        return name and column_of(table, name, f"--{role}" if flag else node.path)

    key = target.choose("key", request.key, list(spec.key), request.key or spec.key or profile.key())
    target.key = [column_of(table, name, "--key" if request.key else node.path) for name in key]
    taken, read = {period.name} if period else set(), _read_columns(baseline, target)
    inferred = profile.measure(taken | set(target.key), read)
    if inferred is None and not (request.key or spec.key):
        # In a table of numbers alone, the inferred key may be the only measure.
        inferred = profile.measure({name for name in profile.types if not profile.is_measure(name)}, read)
    target.measure = choose("measure", request.measure, spec.measure, inferred)
    others = [name for name, _ in table.columns if name not in taken and name not in BOOKKEEPING]
    target.column = target.measure or max(reversed(others), key=lambda name: name in read, default=None)
    inferred = profile.group(taken | {target.measure or ""}, target.key)
    target.group = choose("group", request.group, spec.group, inferred)
    if target.group:
        is_hidden = bool(restricted_in(baseline, node, [target.group]))
        target.group_value = _group_value(target, target.group, request.group_value, is_hidden)
        if is_hidden and "group_value" in target.chosen:
            target.chosen["group_value"]["value"] = MASK


def _read_columns(baseline: Candidate, target: DrillTarget) -> set[str]:
    """The columns that lineage follows to an output. A fault in any other would show nothing about the checks."""
    project, name, graph = baseline.project, target.node.name, FieldGraph.stored_in(baseline.ledger)
    outputs = {node.name for node in output_models(project, downstream(project, name))}
    return {
        column
        for column, _ in target.table.columns
        if graph and (known := graph.table(name).column_named(column))
        if any(table in outputs for table, _ in FieldSearch(graph.forward, [(name, known)]).via)
    }


def _group_value(target: DrillTarget, group: str, asked: str | None, is_hidden: bool) -> str | None:
    text, fetch = f"cast({ident(group)} as varchar)", target.local.fetch
    values = f"(select distinct {text} as weir_value from {target.rows} where {ident(group)} is not null)"
    if asked is not None and not fetch(f"select 1 from {values} where weir_value = {literal(asked)}"):
        known = [value for (value,) in fetch(f"select * from {values} order by 1 limit {_MOST_SUGGESTIONS}")]
        fix = "Give one of its values." if is_hidden else did_you_mean(asked, known)
        raise UsageError(f"No row has {group} '{asked}'.", place="--group-value", fix=fix)
    [(count,)] = fetch(f"select count(*) from {values}")
    middle = fetch(f"select * from {values} order by 1 offset {count // 2} limit 1")
    return target.choose("group_value", asked, None, middle[0][0] if middle else None)
