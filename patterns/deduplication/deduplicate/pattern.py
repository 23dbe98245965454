from typing import Literal

from orchestration.transforms.authoring import (
    Field,
    Names,
    Node,
    Output,
    Parameters,
    Step,
    any_of,
    column,
    ordered,
    pattern,
    select,
    sql,
)


class Params(Parameters):
    on: Names = Field(default_factory=list, description="The key's columns.")
    by: Names = Field(default_factory=list, description="Another spelling of `on`.")
    sort_by: Names = Field(min_length=1, description="The columns that decide which duplicate survives.")
    order: Literal["desc", "asc"] = Field("desc", description="`desc` keeps the greatest. NULL always loses.")
    blank_keys: Literal["quarantine", "keep"] = Field(
        "quarantine", description="For rows with a NULL in the key."
    )


@pattern(version=1, output=Output("The same columns.", rows="fewer"), carries_rejected=True)
def build(step: Step, params: Params) -> Node:
    """Keep one row for each key.

    Rows with a NULL in the key are never grouped. A tie is settled by the other columns, so the survivor
    does not depend on the order of the input.
    """
    if bool(params.on) == bool(params.by):
        raise step.error("`deduplicate` needs its key, once.", "Give `on: [column]`.")
    keys, sort_by = step.names(params.on or params.by), step.names(params.sort_by)
    if params.blank_keys == "quarantine":
        step.reject_nulls(keys, f"{'__'.join(keys)}_required_for_dedup")
    rejected = [step.rejected] if step.rejected else []
    order = [
        *(ordered(node) for node in rejected),
        *(ordered(column(name), descending=params.order == "desc") for name in sort_by),
        *(ordered(column(name)) for name in step.columns if name not in keys + sort_by),
    ]
    first = sql(
        "row_number() over (partition by $keys order by $order) = 1", keys=[*map(column, keys)], order=order
    )
    blank = [sql("$x is null", x=column(key)) for key in keys]
    return select(step.columns).qualify(any_of([first, *blank, *rejected]))
