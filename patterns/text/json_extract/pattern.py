from orchestration.transforms.authoring import (
    Field,
    Name,
    Node,
    Output,
    Parameters,
    Step,
    literal,
    pattern,
    sql,
)


class Params(Parameters):
    field: Name = Field(description="The column to write.")
    source: Name = Field(description="A column of JSON, JSON text or structs.")
    path: Name = Field(description="A path, such as `$.address.city` or `$.items[0]`.")
    cast: Name | None = Field(None, description="The result's type. Default: text.")


@pattern(version=1, output=Output("Adds or replaces `field`."), carries_rejected=True)
def build(step: Step, params: Params) -> Node:
    """Take one value out of JSON.

    A missing path gives NULL. Text that is not JSON, or a value that is not of the type, quarantines the row.
    """
    path = literal(params.path if params.path.startswith(("$", "/")) else f"$.{params.path}")
    probe = sql("json_extract_string('{}', $path)", path=path)
    step.require_constant(probe, params.path, "Write a path such as `$.address.city`.")
    value = sql("json_extract_string($x, $path)", x=step.converted(params.source, "JSON"), path=path)
    if params.cast:
        value = step.convert(value, step.type_of(probe), step.type_named(params.cast), params.field)
    return step.with_columns({params.field: value})
