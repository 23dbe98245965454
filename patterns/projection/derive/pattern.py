from orchestration.transforms.authoring import Field, Ignored, Name, Node, Output, Parameters, Step, pattern


class Params(Parameters):
    field: Name = Field(description="The column to add or replace.")
    sql: str = Field(description="One SQL expression.")
    sql_duckdb: str | None = Field(None, description="Used instead of `sql`, if given.")
    sql_spark: Ignored = None


@pattern(version=1, output=Output("Adds or replaces `field`."), carries_rejected=True)
def build(step: Step, params: Params) -> Node:
    """Compute a column."""
    return step.with_columns({params.field: step.expression(params.sql_duckdb or params.sql)})
