from orchestration.transforms.authoring import (
    Field,
    Name,
    Node,
    Output,
    Parameters,
    Step,
    pattern,
    select,
    sql,
    types,
)
from orchestration.transforms.library.verdicts import RuleSeverity, rule_name


class Params(Parameters):
    field: Name = Field(description="The column to check.")
    values: list[bool | int | float | str] = Field(min_length=1, description="The values that pass.")
    case_sensitive: bool = Field(True, description="For text.")
    allow_null: bool = Field(True, description="Whether NULL passes.")
    severity: RuleSeverity = "error"
    name: Name | None = Field(None, description="The rule's name. Default: `<field>_enum`.")


@pattern(version=1, output=Output("The same columns."), carries_rejected=True)
def build(step: Step, params: Params) -> Node:
    """Quarantine the rows whose value is not in a list."""
    name = step.name(params.field)
    value, type_ = step.column(name), step.type(name)
    if type_.startswith(("ENUM", "JSON")):
        value, type_ = types.convert(value, type_, types.TEXT), types.TEXT
    allowed = [step.literal(item, type_) for item in params.values]
    if type_ == types.TEXT and not params.case_sensitive:
        value, *allowed = (sql("lower($x)", x=node) for node in (value, *allowed))
    passes = sql("$value in ($allowed)", value=value, allowed=allowed)
    if params.allow_null:
        passes = sql("$value is null or $passes", value=value, passes=passes)
    about = f"{name} is one of: {', '.join(map(str, params.values))}."
    step.reject(params.name or rule_name(name, "enum"), passes, about, params.severity)
    return select(step.columns)
