from orchestration.transforms.authoring import Field, Name, Node, Output, Parameters, Step, pattern


class Params(Parameters):
    field: Name = Field(description="The column to add or replace.")
    sql: str = Field(description="One SQL expression.")
    sql_duckdb: str | None = Field(None, description="Used instead of `sql`, if given.")
    sql_spark: str | None = Field(None, description="Used instead of both on Spark, as it is written.")


@pattern(version=1, output=Output("Adds or replaces `field`."), carries_rejected=True)
def build(step: Step, params: Params) -> Node:
    """Compute a column."""
    value = step.native_expression(spark=params.sql_spark) or step.expression(params.sql_duckdb or params.sql)
    return step.with_columns({params.field: value})
