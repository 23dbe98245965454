"""The faults in a rule. Each wraps a model's SQL in a query that changes one column."""

import contextlib
import math
from dataclasses import dataclass

from orchestration.core.periods import WIDTH
from orchestration.core.project import Node
from orchestration.drills.catalog import SCALE_FACTOR, NotApplicable
from orchestration.drills.results import DrillRequest
from orchestration.drills.roles import TableStatistics
from orchestration.drills.target import column_of
from orchestration.engines.database import DatabaseError
from orchestration.engines.period_column import PeriodColumn
from orchestration.errors import UsageError
from orchestration.runs.candidate import Candidate
from orchestration.sql import ident
from orchestration.sql.dialect import replacing
from orchestration.sql.type_names import family, is_integer, is_numeric, largest_of


@dataclass(frozen=True)
class Mutation:
    model: Node
    column: str
    select_list: str
    """Of the model's columns, with that one changed."""
    description: str

    def around(self, sql: str) -> str:
        return f"{self._opening}\n{sql}\n) as weir_original"

    @property
    def raw_code(self) -> str:
        """As Jinja, in which a column's name stays text."""
        opening = self._opening.replace("{", "{{ '{' }}")
        return f"{opening}\n{self.model.raw_code}\n) as weir_original"

    @property
    def _opening(self) -> str:
        return f"select {self.select_list} from ("


def _mutate(baseline: Candidate, node: Node, column: str, expression: str, how: str) -> Mutation:
    select_list = f"* replace ({expression} as {ident(column)})"
    if not baseline.database.dialect.has_star_replace:
        columns = baseline.ledger.tables[node.name].columns
        # The table may have a column that its query does not, such as one that a hook adds.
        with contextlib.suppress(DatabaseError):
            columns = baseline.database.columns(f"(\n{node.sql}\n)") if node.sql else columns
        select_list = replacing(columns, {column: expression})
    return Mutation(node, column, select_list, f"{node.name}.{column} is {how}")


def models_to_mutate(
    baseline: Candidate, below: list[Node], source: Node | None, request: DrillRequest
) -> list[Node]:
    """The model named; or else all of `below` that can be, the most checked and then the longest first."""
    project = baseline.project
    usable = [n for n in below if n.kind == "model" and n.language == "sql" and _has_rows(baseline, n)]
    if request.model:
        if (node := project.node(request.model)) not in usable:
            raise UsageError(
                f"{node.name} is not a SQL model with rows{f' that reads {source.name}' if source else ''}.",
                place="--model",
                fix=f"Choose from: {', '.join(node.name for node in usable) or 'none'}.",
            )
        return [node]
    checked = [check.model for check in project.checks]
    return sorted(usable, key=lambda node: (not node.period, -checked.count(node.name), -len(node.raw_code)))


def _has_rows(baseline: Candidate, node: Node) -> bool:
    table = baseline.ledger.tables[node.name]
    return table.stored and table.rows > 0


def _has_values(baseline: Candidate, node: Node, condition: str) -> bool:
    return bool(baseline.database.fetch(f"select 1 from {node.relation} where {condition} limit 1"))


def shifted_period(baseline: Candidate, models: list[Node], source: Node | None) -> Mutation:
    for node in models:
        table = baseline.ledger.tables[node.name]
        dates = (PeriodColumn(name, kind, "month") for name, kind in table.columns if family(kind) == "date")
        inherited = PeriodColumn.find(table.columns, source.period, source.grain) if source else None
        for column in filter(None, [PeriodColumn.of(table), inherited, *dates]):
            name, step = ident(column.name), f"interval '1' {column.grain}"
            if family(column.type) == "date":
                expression = f"cast({name} - {step} as {baseline.database.type(column.type)})"
            else:
                day = f"try_cast(substr(cast({name} as varchar) || '-01', 1, 10) as date)"
                expression = f"substr(cast({day} - {step} as varchar), 1, {WIDTH[column.grain]})"
            if _has_values(baseline, node, f"{expression} is not null"):
                return _mutate(baseline, node, column.name, expression, f"one {column.grain} early")
    raise NotApplicable("No SQL model has a period or a date to shift.", fix="Name another source or model.")


def scaled_measure(baseline: Candidate, models: list[Node], measure: str | None) -> Mutation:
    for node in models:
        table = baseline.ledger.tables[node.name]
        if measure:
            name = column_of(table, measure, "--model-measure")
        else:
            profile = TableStatistics(baseline.database, node.relation, table.columns)
            name = profile.measure({n for n in profile.types if not profile.is_measure(n)}) or ""
        if is_numeric(table.type_of(name) or "") and _has_values(baseline, node, f"{ident(name)} <> 0"):
            return scaled(baseline, node, name, SCALE_FACTOR)
    raise NotApplicable(
        "No SQL model has a measure to scale.", fix="Name one with --model and --model-measure."
    )


def scaled(baseline: Candidate, node: Node, column: str, factor: float) -> Mutation:
    kind = baseline.ledger.tables[node.name].type_of(column) or ""
    # Rounding would undo the fault in small integers, so they keep their type only under a contract.
    if not has_contract(node) and (is_integer(kind) or not holds_product(baseline, node, column, factor)):
        kind = "DOUBLE"
    expression = f"cast({ident(column)} * {factor} as {baseline.database.type(kind)})"
    return _mutate(baseline, node, column, expression, f"multiplied by {factor}")


def holds_product(baseline: Candidate, node: Node, column: str, factor: float) -> bool:
    """Whether a column's type has room for its values times the factor."""
    limit = largest_of(baseline.ledger.tables[node.name].type_of(column) or "")
    too_large = f"abs(cast({ident(column)} as double)) * {factor} >= {limit:e}"
    return limit == math.inf or not _has_values(baseline, node, too_large)


def has_contract(node: Node) -> bool:
    return bool((node.config.get("contract") or {}).get("enforced"))
