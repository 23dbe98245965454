"""The faults in a rule. Each wraps a model's SQL in a query that changes one column."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass

from orchestration.core.periods import WIDTH
from orchestration.core.project import Node
from orchestration.drills.catalog import SCALE_FACTOR, NotApplicable
from orchestration.drills.results import DrillRequest
from orchestration.drills.roles import TableStatistics
from orchestration.drills.target import DrillTarget, column_of, downstream
from orchestration.engines.database import DatabaseError
from orchestration.engines.period_column import PeriodColumn
from orchestration.errors import UsageError
from orchestration.runs.candidate import Candidate
from orchestration.sql import ident
from orchestration.sql.dialect import replacing
from orchestration.sql.type_names import family, is_integer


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


def _models(baseline: Candidate, target: DrillTarget, request: DrillRequest) -> list[Node]:
    """The model named; or else those that read the source, the most checked and then the longest first."""
    project, below = baseline.project, downstream(baseline.project, target.node.name)
    usable = [
        n for n in below if n.kind == "model" and n.language == "sql" and baseline.ledger.tables[n.name].rows
    ]
    if request.model:
        if (node := project.node(request.model)) not in usable:
            raise UsageError(
                f"{node.name} is not a SQL model with rows that reads {target.node.name}.",
                place="--model",
                fix=f"Choose from: {', '.join(node.name for node in usable) or 'none'}.",
            )
        return [node]
    checked = [check.model for check in project.checks]
    return sorted(usable, key=lambda node: (not node.period, -checked.count(node.name), -len(node.raw_code)))


def shifted_period(baseline: Candidate, target: DrillTarget, request: DrillRequest) -> Mutation:
    for node in _models(baseline, target, request):
        table = baseline.ledger.tables[node.name]
        dates = (PeriodColumn(name, kind, "month") for name, kind in table.columns if family(kind) == "date")
        inherited = PeriodColumn.find(table.columns, target.table.period, target.table.grain)
        if column := PeriodColumn.of(table) or inherited or next(dates, None):
            name, step = ident(column.name), f"interval '1' {column.grain}"
            if family(column.type) == "date":
                expression = f"cast({name} - {step} as {baseline.database.type(column.type)})"
            else:
                day = f"try_cast(substr(cast({name} as varchar) || '-01', 1, 10) as date)"
                expression = f"substr(cast({day} - {step} as varchar), 1, {WIDTH[column.grain]})"
            return _mutate(baseline, node, column.name, expression, f"one {column.grain} early")
    raise NotApplicable("No SQL model has a period or a date to shift.", fix="Name another source or model.")


def scaled_measure(baseline: Candidate, target: DrillTarget, request: DrillRequest) -> Mutation:
    for node in _models(baseline, target, request):
        table = baseline.ledger.tables[node.name]
        if request.model_measure:
            name = column_of(table, request.model_measure, "--model-measure")
        else:
            profile = TableStatistics(baseline.database, node.relation, table.columns)
            name = profile.measure({n for n in profile.types if not profile.is_measure(n)}) or ""
        if family(kind := table.type_of(name) or "") == "number":
            # Rounding would undo the fault in small integers, so they keep their type only under a contract.
            keeps_type = not is_integer(kind) or (node.config.get("contract") or {}).get("enforced")
            kind = baseline.database.type(kind if keeps_type else "DOUBLE")
            expression = f"cast({ident(name)} * {SCALE_FACTOR} as {kind})"
            return _mutate(baseline, node, name, expression, f"multiplied by {SCALE_FACTOR}")
    raise NotApplicable(
        "No SQL model has a measure to scale.", fix="Name one with --model and --model-measure."
    )


MUTATIONS: dict[str, Callable[[Candidate, DrillTarget, DrillRequest], Mutation]] = {
    "shifted_period": shifted_period,
    "scaled_measure": scaled_measure,
}
