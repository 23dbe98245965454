"""What a drill aims at: a landing table, one of its periods, and the columns to corrupt."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from orchestration.core import graph, periods
from orchestration.core.ledger import Table
from orchestration.core.project import Node, Project
from orchestration.drills.catalog import NotApplicable
from orchestration.drills.local_rows import local_rows
from orchestration.drills.results import DrillRequest
from orchestration.drills.roles import TableStatistics
from orchestration.engines.database import Database
from orchestration.engines.period_column import PeriodColumn
from orchestration.errors import UsageError, did_you_mean
from orchestration.landing.spec import TableSpec
from orchestration.runs.candidate import Candidate
from orchestration.runs.session import Session
from orchestration.sql import ident


@dataclass
class DrillTarget:
    node: Node
    spec: TableSpec
    local: Database
    """A DuckDB database in which `rows` can be read."""
    table: Table
    """With the columns that it has there."""
    period: str | None
    within: str
    """A predicate for the rows to corrupt."""
    key: list[str] = field(default_factory=list)
    measure: str | None = None
    group: str | None = None
    group_value: str | None = None
    chosen: dict[str, dict[str, Any]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return table_name(self.node)

    @property
    def rows(self) -> str:
        """SQL to put after FROM."""
        return f"(select * from {self.node.relation} where {self.within})"

    def choose(self, role: str, flag: Any, meta: Any, inferred: Any) -> Any:
        """Return the first of the three that is given, and note where it came from."""
        origin, value = ("flag", flag) if flag else ("meta", meta) if meta else ("inferred", inferred)
        if value:
            self.chosen[role] = {"value": value, "from": origin}
        return value


def table_name(node: Node) -> str:
    return node.name.split(".", 1)[1]


def downstream(project: Project, name: str) -> list[Node]:
    """The models that read a table, directly or not, in build order."""
    reached = graph.reach(project.children, [name])
    return [node for node in project.models if node.name in reached and node.name != name]


def choose_source(session: Session, request: DrillRequest) -> Node:
    """Choose the landing table: the one named, or of those that have files the one that most models read."""
    project = session.project
    tables = {table_name(node): node for node in session.landing_tables}
    if request.source:
        name = request.source.removeprefix("landing.")
        if name not in tables:
            raise UsageError(
                f"There is no landing table '{name}'.", place="--source", fix=did_you_mean(name, tables)
            )
        return tables[name]
    filled = [node for node in tables.values() if session.landing_files(node)]
    if request.model:
        upstream = graph.reach(project.parents, [project.node(request.model).name])
        filled = [node for node in filled if node.name in upstream]
    if not filled:
        raise UsageError(
            "There is no landing table with files to drill"
            + (f" above {request.model}." if request.model else "."),
            fix="Declare a table of the dbt source `landing`, and put its files in landing/<table>/.",
        )
    return max(filled, key=lambda node: (bool(node.period), len(downstream(project, node.name))))


def column_of(table: Table, name: str, place: str) -> str:
    """A column's name as the table spells it."""
    names = [column for column, _ in table.columns]
    found = next((column for column in names if column.lower() == name.strip().lower()), None)
    if found is None:
        raise UsageError(
            f"{table.identifier} has no column '{name}'.", place=place, fix=did_you_mean(name, names)
        )
    return found


@contextlib.contextmanager
def choose_target(
    session: Session, baseline: Candidate, node: Node, request: DrillRequest
) -> Iterator[DrillTarget]:
    period = _period(node, baseline.ledger.tables[node.name], request.period)
    with local_rows(session, baseline, node, period) as local:
        table = replace(baseline.ledger.tables[node.name], columns=local.columns(node.relation))
        column = PeriodColumn.of(table)
        target = DrillTarget(
            node,
            session.landing_spec(node),
            local,
            table,
            period,
            column.within([period]) if column and period else "true",
        )
        target.choose("source", request.source and target.name, None, target.name)
        target.choose("period", request.period, None, period)
        _choose_columns(target, request)
        yield target


def _choose_columns(target: DrillTarget, request: DrillRequest) -> None:
    node, spec, table, column = target.node, target.spec, target.table, PeriodColumn.of(target.table)
    profile = TableStatistics(target.local, target.rows, table.columns)

    def choose(role: str, flag: str | None, meta: str | None, inferred: str | None) -> str | None:
        name = target.choose(role, flag, meta, inferred)
        return name and column_of(table, name, f"--{role}" if flag else node.path)

    key = target.choose("key", request.key, list(spec.key), request.key or spec.key or profile.key())
    target.key = [column_of(table, name, "--key" if request.key else node.path) for name in key]
    taken = {column.name} if column else set()
    target.measure = choose(
        "measure", request.measure, spec.measure, profile.measure(taken | set(target.key))
    )
    target.group = choose("group", request.group, spec.group, profile.group(taken | {target.measure or ""}))
    if target.group:
        target.group_value = _group_value(target, target.group, request.group_value)


def _period(node: Node, table: Table, asked: str | None) -> str | None:
    """Choose the period: the one asked for, or the middle one, which has unchanged periods on both sides."""
    if not table.rows:
        raise NotApplicable(
            f"{node.name} has no rows to corrupt.", fix=f"Put its files in landing/{table_name(node)}/."
        )
    filled = [period for period in table.periods if periods.is_period(period) and table.slices[period].rows]
    if asked is None:
        return filled[len(filled) // 2] if filled else None
    if not table.period:
        raise UsageError(
            f"{node.name} has no periods.", place="--period", fix="Leave it out, or declare meta.weir.period."
        )
    if asked not in filled:
        raise NotApplicable(
            f"{node.name} has no rows in '{asked}'.",
            place="--period",
            fix=f"Choose one period of {periods.describe(filled)}.",
        )
    return asked


def _group_value(target: DrillTarget, group: str, asked: str | None) -> str | None:
    listing = (
        f"select distinct cast({ident(group)} as varchar) from {target.rows} where {ident(group)} is not null"
    )
    values = [value for (value,) in target.local.fetch(f"{listing} order by 1")]
    if asked is not None and asked not in values:
        raise UsageError(
            f"No row has {group} '{asked}'.", place="--group-value", fix=did_you_mean(asked, values)
        )
    return target.choose("group_value", asked, None, values[len(values) // 2] if values else None)
