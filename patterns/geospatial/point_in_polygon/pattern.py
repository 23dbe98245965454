from pathlib import Path

from orchestration.transforms.authoring import Field, Name, Names, Output, PythonCall, Step, pattern
from orchestration.transforms.library.geo import (
    MatchParams,
    geo_call,
    geometry_column,
    point_columns,
    taken_fields,
)


class Params(MatchParams):
    fields: Names = Field(default_factory=list, description="The reference's columns to take.")
    reference_geometry: Name = Field(
        "geometry", description="The reference's column of polygons, as WKT or GeoJSON."
    )
    flag: Name | None = Field(None, description="A column for whether the point is in any polygon.")


@pattern(
    version=1,
    output=Output("Adds each of `fields`, after `prefix`, and `flag`."),
    runtime="python",
)
def build(step: Step, params: Params) -> PythonCall:
    """Take columns from the polygon that each point is in.

    A point on an edge is inside. Of several polygons the smallest wins, so no row is repeated; `spatial_join`
    gives them all. A point in none gets NULL. A faulty polygon stops the run.
    """
    if not (params.fields or params.flag):
        raise step.error("`point_in_polygon` has nothing to add.", "Give `fields`, `flag` or both.")
    settings, added = taken_fields(step, params)
    geometry = geometry_column(step, params.reference_geometry, params.reference)
    settings |= point_columns(step, params) | {"reference_geometry": geometry, "flag": params.flag}
    added += [(params.flag, "BOOLEAN")] if params.flag else []
    return geo_call(step, Path(__file__).with_name("runner.py"), params, added, settings)
