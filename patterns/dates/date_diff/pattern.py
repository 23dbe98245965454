from sqlglot import exp

from orchestration.transforms.authoring import Field, Name, Node, Output, Parameters, Step, pattern
from orchestration.transforms.library.values import time_unit


class Params(Parameters):
    field: Name = Field(description="The column to write.")
    from_col: Name = Field(description="The start: a date, a timestamp, or text.")
    to_col: Name = Field(description="The end.")
    unit: str = Field("days", description="seconds, minutes, hours, days, weeks, months, quarters or years.")


@pattern(version=1, output=Output("Adds or replaces `field`, an integer."), carries_rejected=True)
def build(step: Step, params: Params) -> Node:
    """Count the units between two dates or times.

    As SQL's `date_diff`, it counts boundaries crossed: 23:00 to 01:00 is one day. Text that is not a date
    quarantines the row.
    """
    start, end = (step.converted(name, "TIMESTAMP") for name in (params.from_col, params.to_col))
    unit = exp.var(time_unit(step, params.unit).upper())
    return step.with_columns({params.field: exp.DateDiff(this=end, expression=start, unit=unit)})
