from orchestration.transforms.authoring import (
    Field,
    Name,
    Names,
    Node,
    Output,
    Parameters,
    Step,
    column,
    find_name,
    pattern,
    select,
    sql,
    types,
)


class Params(Parameters):
    group_by: Names = Field(default_factory=list, description="The columns to group by.")
    aggregations: dict[str, str] = Field(
        default_factory=dict, description="An aggregate expression, by column."
    )
    keys: Names | None = Field(
        None, description="Columns that identify a row, to record which were rolled up."
    )
    key_expr: str | None = Field(None, description="An expression to record, instead of `keys`.")
    distinct: bool = Field(True, description="Record each key once.")
    rollup_keys_column: Name | None = Field(
        "_lakelogic_rollup_keys", description="For the sorted keys, as text."
    )
    rollup_keys_count_column: Name | None = Field(
        "_lakelogic_rollup_keys_count", description="For their number."
    )
    upstream_run_id_column: Name | None = Field(
        "_upstream_lakelogic_run_id", description="If the rows have this column, its values are recorded too."
    )
    upstream_run_ids_column: Name | None = Field(
        "_upstream_lakelogic_run_ids", description="For those values."
    )


@pattern(
    version=1,
    output=Output("`group_by`, the aggregations, and the recorded keys.", rows="any", keeps_columns=False),
)
def build(step: Step, params: Params) -> Node:
    """Aggregate, with one row for each group."""
    groups = step.names(params.group_by)
    columns: dict[str, Node] = {name: column(name) for name in groups}
    for name, text in params.aggregations.items():
        if find_name(name, columns):
            raise step.error(f"This gives two columns named '{name}'.", "Rename the aggregation.", text)
        columns[name] = step.expression(text)
    if not columns:
        raise step.error("`rollup` has nothing to do.", "Give `group_by`, `aggregations` or both.")
    if key := _key(step, params):
        if params.rollup_keys_column:
            columns[params.rollup_keys_column] = _collected(key, distinct=params.distinct)
        if params.rollup_keys_count_column:
            count = "count(distinct $x)" if params.distinct else "count($x)"
            columns[params.rollup_keys_count_column] = sql(count, x=key)
    if params.upstream_run_ids_column and (
        run_id := find_name(params.upstream_run_id_column or "", step.columns)
    ):
        columns[params.upstream_run_ids_column] = _collected(column(run_id), distinct=True)
    if groups:
        return select(columns).group_by(*map(column, groups))
    # Without this, expressions that aggregate nothing would pass for a rollup.
    step.columns_from(select(columns).having(sql("count(*) >= 0")))
    return select(columns)


def _key(step: Step, params: Params) -> Node | None:
    if params.key_expr:
        return types.cast(step.expression(params.key_expr), types.TEXT)
    parts = [step.converted(name, types.TEXT) for name in params.keys or []]
    if len(parts) > 1:
        return sql("concat_ws('||', $parts)", parts=[sql("coalesce($x, '')", x=part) for part in parts])
    return parts[0] if parts else None


def _collected(value: Node, *, distinct: bool) -> Node:
    collect = "array_agg(distinct $x order by $x)" if distinct else "array_agg($x order by $x)"
    return sql(f"{collect} filter (where $x is not null)", x=value)
