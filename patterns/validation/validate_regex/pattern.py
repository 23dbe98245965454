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
    pattern: Name = Field(description="A regular expression, in RE2's syntax.")
    partial: bool = Field(False, description="Accept a match anywhere in the value.")
    allow_null: bool = Field(True, description="Whether NULL passes.")
    severity: RuleSeverity = "error"
    name: Name | None = Field(None, description="The rule's name. Default: `<field>_regex`.")


@pattern(version=1, output=Output("The same columns."), carries_rejected=True)
def build(step: Step, params: Params) -> Node:
    """Quarantine the rows whose value does not match a regular expression.

    The whole value must match, unless `partial` is set.
    """
    fix = "Correct it. RE2 has no lookaround and no backreference."
    step.require_constant(sql("regexp_matches('', $regex)", regex=params.pattern), params.pattern, fix)
    name = step.name(params.field)
    text = types.convert(step.column(name), step.type(name), types.TEXT)
    regex = params.pattern if params.partial else rf"\A(?:{params.pattern})\z"
    passes = sql("regexp_matches($text, $regex)", text=text, regex=regex)
    if params.allow_null:
        passes = sql("$text is null or $passes", text=text, passes=passes)
    about = f"{name} matches {params.pattern}"
    step.reject(params.name or rule_name(name, "regex"), passes, about, params.severity)
    return select(step.columns)
