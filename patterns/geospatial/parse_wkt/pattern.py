from pathlib import Path

from orchestration.transforms.authoring import Field, Name, Output, PythonCall, Step, pattern, types
from orchestration.transforms.library.geo import (
    PROBLEM,
    GeoParams,
    geo_call,
    geometry_column,
    quarantine_problems,
)


class Params(GeoParams):
    field: Name = Field(description="The column with WKT. EWKT with SRID 4326, and GeoJSON, are read too.")
    prefix: str = Field("", description="Put before the name of each new column.")
    bounds: bool = Field(False, description="Also add `west`, `south`, `east` and `north`.")


@pattern(
    version=1,
    output=Output("Adds `geometry_type`, `longitude` and `latitude`."),
    runtime="python",
)
def build(step: Step, params: Params) -> PythonCall:
    """Read a geometry's type and position.

    WKT has the longitude first. The position of a line or polygon is its centroid. A geometry that can't be read,
    crosses itself or lies out of range is quarantined, with the reason. NULL and blank text give NULL.
    """
    field = geometry_column(step, params.field)
    numbers = ["longitude", "latitude", *(["west", "south", "east", "north"] if params.bounds else [])]
    added = {params.prefix + "geometry_type": types.TEXT} | {
        params.prefix + name: "DOUBLE" for name in numbers
    }
    quarantine_problems(step, field)
    settings = {"field": field, "outputs": list(added), "problem": PROBLEM}
    return geo_call(
        step, Path(__file__).with_name("runner.py"), params, [*added.items(), (PROBLEM, types.TEXT)], settings
    )
