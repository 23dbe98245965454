from orchestration.transforms.authoring import (
    Field,
    Name,
    Node,
    Output,
    Parameters,
    Step,
    pattern,
    sql,
    types,
)


class Params(Parameters):
    field: Name = Field(description="A column of lists, or of JSON arrays.")
    output: Name | None = Field(None, description="The column to write. Default: `field`.")


@pattern(version=1, output=Output("Adds or replaces `output`.", rows="more"))
def build(step: Step, params: Params) -> Node:
    """Give one row for each item of a list.

    An empty or NULL list gives one row, with NULL. The items of a JSON array come as text.
    """
    items, type_ = step.column(params.field), step.type(params.field)
    if types.kind(type_) in ("text", "json"):
        document = sql("try_cast($x as json)", x=items)
        is_array = sql("$x is null or json_type($document) in ('ARRAY', 'NULL')", x=items, document=document)
        step.reject(f"{params.field}_is_list", is_array, f"{params.field} is a JSON array.")
        items = sql("json_extract_string($document, $every)", document=document, every="$[*]")
    elif types.kind(type_) != "list":
        raise step.error(f"'{params.field}' is {type_}, not a list.", "Use `split` first.", params.field)
    each = sql("unnest(case when length($x) > 0 then $x else [null] end)", x=items)
    return step.with_columns({params.output or params.field: each})
