from orchestration.transforms.authoring import Field, Names, Node, Output, Parameters, Step, pattern, select
from orchestration.transforms.compiler.plan import ByKey
from orchestration.transforms.library.dimensions import latest_by_key, promise_by_key


class Params(Parameters):
    key: Names = Field(min_length=1, description="The columns that identify a row.")
    order_by: Names = Field(
        default_factory=list, description="The row with the greatest values wins, even over a newer delivery."
    )


@pattern(version=1, output=Output("The same columns, with one row for each key.", rows="any"), history=True)
def build(step: Step, params: Params) -> Node:
    """Replace the table's row for each key that arrives, and add the new keys. This is `strategy: merge`.

    A row with a NULL in its key is quarantined. Without `order_by`, two different rows with one key stop
    the run.
    """
    promise_by_key(step, ByKey(step.names(params.key), list(step.columns)))
    return latest_by_key(step, select(step.columns, step.previous(step.columns)), params.key, params.order_by)
