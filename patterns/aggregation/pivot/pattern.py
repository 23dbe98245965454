import re
from typing import Literal

from orchestration.errors import did_you_mean
from orchestration.transforms.authoring import (
    Field,
    Name,
    Names,
    Node,
    Output,
    Parameters,
    Step,
    Value,
    any_of,
    case,
    column,
    find_name,
    pattern,
    select,
    sql,
)
from orchestration.transforms.library.values import with_default

Aggregate = Literal["first", "last", "sum", "avg", "mean", "median", "min", "max", "count", "count_distinct"]
_AGGREGATES = {
    "first": "min($x)",
    "last": "min($x)",
    "sum": "sum($x)",
    "avg": "avg($x)",
    "mean": "avg($x)",
    "median": "median(cast($x as double))",
    "min": "min($x)",
    "max": "max($x)",
    "count": "count($x)",
    "count_distinct": "count(distinct $x)",
}


class Params(Parameters):
    id_vars: Names = Field(default_factory=list, description="The columns that identify an output row.")
    pivot_col: Name | None = Field(None, description="The column whose values become columns.")
    pivot_cols: Names | None = Field(None, description="Another spelling of `pivot_col`, as a list of one.")
    value_col: Name | None = Field(None, description="The column to aggregate.")
    value_cols: Names | None = Field(None, description="Several such columns.")
    values: list[Value] = Field(
        default_factory=list, description="The values of `pivot_col` that get a column."
    )
    pivot_values: list[Value] | None = Field(None, description="Another spelling of `values`.")
    agg: Aggregate = Field("first", description="The aggregate.")
    aggs: dict[str, Aggregate] = Field(
        default_factory=dict, description="Another aggregate, by value column."
    )
    fill_value: Value = Field(None, description="For an empty cell.")
    separator: str = Field("_", description="Between the two parts of a column's default name.")
    name_template: str | None = Field(
        None, description="May use `{value_col}`, `{pivot_alias}`, `{pivot_value}` and `{agg}`."
    )
    value_aliases: dict[str, str] = Field(default_factory=dict, description="By value, its `{pivot_alias}`.")


@pattern(
    version=1,
    output=Output(
        "`id_vars`, and `{value_col}_{pivot_alias}` for each value.", rows="any", keeps_columns=False
    ),
)
def build(step: Step, params: Params) -> Node:
    """Turn rows into columns.

    Rows have no order, so `first` and `last` take a cell's only value. A cell with two different values
    then stops the run.
    """
    pivots = step.names([*filter(None, [params.pivot_col]), *(params.pivot_cols or [])])
    measures = step.names([*filter(None, [params.value_col]), *(params.value_cols or [])])
    values = params.values or params.pivot_values
    if len(pivots) != 1 or not measures or not values:
        raise step.error(
            "`pivot` needs one `pivot_col`, a `value_col`, and `values`.",
            "List the values, so that the columns don't depend on the data.",
        )
    ids, pivot = step.names(params.id_vars), pivots[0]
    aggregates = dict.fromkeys(measures, params.agg) | {
        step.name(name): agg for name, agg in params.aggs.items()
    }
    matches = [
        sql("$x is not distinct from $y", x=column(pivot), y=step.literal(value, step.type(pivot)))
        for value in values
    ]
    columns: dict[str, Node] = {name: column(name) for name in ids}
    for measure in measures:
        agg = aggregates[measure]
        if agg in ("first", "last"):
            cells = select([*ids, pivot, measure]).where(
                any_of(matches), sql("$x is not null", x=column(measure))
            )
            step.guard_unique(
                cells.distinct(),
                [*ids, pivot],
                f"The pivot has several values of '{measure}' for",
                "Choose an `agg` such as sum or max, or deduplicate first.",
                nulls_count=True,
            )
        for value, match in zip(values, matches, strict=True):
            cell = sql(_AGGREGATES[agg], x=case([(match, column(measure))]))
            name = _column_name(step, params, measure, value, agg)
            if find_name(name, columns):
                raise step.error(f"This gives two columns named '{name}'.", "Change `name_template`.")
            columns[name] = with_default(step, cell, step.type_of(cell), params.fill_value)
    return select(columns).group_by(*map(column, ids))


def _column_name(step: Step, params: Params, measure: str, value: Value, agg: str) -> str:
    text = str(value).lower() if value is None or isinstance(value, bool) else str(value)
    alias = params.value_aliases.get(text, text)
    if params.name_template is None:
        return f"{measure}{params.separator}{alias}"
    parts = {"value_col": measure, "pivot_alias": alias, "pivot_value": text, "agg": agg}
    for part in re.findall(r"\{(\w*)\}", params.name_template):
        if part not in parts:
            raise step.error(f"Unknown part '{{{part}}}'.", did_you_mean(part, parts), params.name_template)
    return re.sub(r"\{(\w+)\}", lambda found: parts[found[1]], params.name_template)
