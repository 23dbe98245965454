from orchestration.transforms.authoring import Field, Output, PythonCall, Step, pattern
from orchestration.transforms.library.geo import CellParams, cell_call


class Params(CellParams):
    centre: bool = Field(
        False, description="Also add the cell's centre, as `<output>_latitude` and `_longitude`."
    )


@pattern(version=1, output=Output("Adds `output`."), runtime="python")
def build(step: Step, params: Params) -> PythonCall:
    """Add the H3 cell that each point is in.

    A NULL coordinate gives NULL, and one that is out of range is quarantined.
    """
    return cell_call(step, params, centre=params.centre)
