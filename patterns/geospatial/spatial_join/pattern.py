from pathlib import Path
from typing import Literal

from orchestration.transforms.authoring import Field, Name, Output, PythonCall, Step, pattern, types
from orchestration.transforms.library.geo import (
    PROBLEM,
    MatchParams,
    geo_call,
    geometry_column,
    point_columns,
    quarantine_problems,
    taken_fields,
)

Predicate = Literal[
    "intersects", "within", "contains", "covers", "covered_by", "touches", "overlaps", "crosses"
]


class Params(MatchParams):
    geometry: Name | None = Field(
        None, description="The column of WKT or GeoJSON here, if the rows are not points."
    )
    reference_geometry: Name = Field("geometry", description="The reference's column of WKT or GeoJSON.")
    predicate: Predicate = Field("intersects", description="Read as: this row is `within` the reference's.")
    type: Literal["inner", "left"] = Field("inner", description="`left` keeps the rows that match nothing.")


@pattern(
    version=1,
    output=Output("Adds each of `fields`, after `prefix`.", rows="any"),
    runtime="python",
)
def build(step: Step, params: Params) -> PythonCall:
    """Join a reference by geometry, with a row for each match.

    A row with a faulty geometry is quarantined. A faulty geometry in the reference stops the run.
    """
    settings, added = taken_fields(step, params)
    settings |= params.model_dump(include={"predicate", "type"})
    settings["reference_geometry"] = geometry_column(step, params.reference_geometry, params.reference)
    if params.geometry and params.model_fields_set & {"latitude", "longitude"}:
        raise step.error("This has both `geometry` and coordinates.", "Give one of them.")
    if params.geometry:
        settings |= {"geometry": geometry_column(step, params.geometry), "problem": PROBLEM}
        added.append((PROBLEM, types.TEXT))
        quarantine_problems(step, settings["geometry"])
    else:
        settings |= point_columns(step, params)
    return geo_call(step, Path(__file__).with_name("runner.py"), params, added, settings)
