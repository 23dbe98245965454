from orchestration.transforms.authoring import Field, Names, Output, PythonCall, Step, pattern
from orchestration.transforms.library.geo import CellParams, cell_call


class Params(CellParams):
    by: Names = Field(default_factory=list, description="Other columns to group by.")
    aggregations: dict[str, str] = Field(
        {"points": "count(*)"}, description="An aggregate expression, by column."
    )


@pattern(
    version=1,
    output=Output(
        "The cell, its centre's latitude and longitude, `by` and the aggregations.",
        "fewer",
        keeps_columns=False,
    ),
    runtime="python",
)
def build(step: Step, params: Params) -> PythonCall:
    """Aggregate points by H3 cell.

    Rows with a NULL coordinate make one group whose cell is NULL, so that totals still add up.
    """
    call = cell_call(step, params, centre=True)
    keys = [params.output, *call.params["centre"], *params.by]
    step.afterwards = lambda after: after.reuse("group_by", by=keys, aggregations=params.aggregations)
    return call
