from orchestration.transforms.authoring import Field, Node, Output, Parameters, Step, any_of, pattern, select


class Params(Parameters):
    sql: str = Field(description="A SQL condition.")


@pattern(version=1, output=Output("The same columns.", rows="fewer"), carries_rejected=True, shorthand="sql")
def build(step: Step, params: Params) -> Node:
    """Keep the rows for which a condition is true.

    The others are dropped. To keep them in quarantine, use a row rule.
    """
    keep = step.condition(params.sql)
    return select(step.columns).where(any_of([keep, step.rejected]) if step.rejected else keep)
