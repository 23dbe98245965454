from typing import Literal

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
    malformed: Literal["quarantine", "warn"] | None = Field(
        None, description="For text that is not JSON. Default: `warn` in a contract, and else `quarantine`."
    )


@pattern(version=1, output=Output("Adds or replaces `field`."), carries_rejected=True)
def build(step: Step, params: Params) -> Node:
    """Take one value out of JSON.

    A missing path gives NULL. Text that is not JSON, or a value that is not of the type, quarantines the row.
    With `malformed: warn`, text that is not JSON gives NULL and a warning, and the row stays.
    """
    path = literal(params.path if params.path.startswith(("$", "/")) else f"$.{params.path}")
    probe = sql("json_extract_string('{}', $path)", path=path)
    step.require_constant(probe, params.path, "Write a path such as `$.address.city`.")
    is_contract = step.setting.transform is not None and step.setting.transform.spec.is_contract
    if params.malformed == "warn" or (is_contract and not params.malformed):
        document = step.json(step.column(params.source), step.type(params.source), step.name(params.source))
    else:
        document = step.converted(params.source, "JSON")
    value = sql("json_extract_string($x, $path)", x=document, path=path)
    if params.cast:
        value = step.convert(value, step.type_of(probe), step.type_named(params.cast), params.field)
    return step.with_columns({params.field: value})
