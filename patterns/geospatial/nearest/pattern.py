from pathlib import Path

from orchestration.transforms.authoring import (
    Field,
    Name,
    Output,
    PythonCall,
    Step,
    describe_values,
    pattern,
    select,
    sql,
    types,
)
from orchestration.transforms.library.earth import METRES_IN, DistanceUnit
from orchestration.transforms.library.geo import MatchParams, geo_call, point_columns, taken_fields


class Params(MatchParams):
    reference_latitude: Name = Field("latitude", description="The reference's column with degrees north.")
    reference_longitude: Name = Field("longitude", description="The one with degrees east.")
    unit: DistanceUnit = Field("m", description="Of `output` and `max_distance`.")
    output: Name | None = Field(None, description="The column for the distance. Default: `distance_<unit>`.")
    max_distance: float | None = Field(
        None, ge=0, allow_inf_nan=False, description="With nothing this near, NULL."
    )


@pattern(
    version=1,
    output=Output("Adds each of `fields`, after `prefix`, and `output`."),
    runtime="python",
)
def build(step: Step, params: Params) -> PythonCall:
    """Take columns from the nearest point of a reference.

    It is the nearest by great-circle distance, also near the poles and across the antimeridian. The values of
    `fields` settle a tie. A reference point that is out of range stops the run, and a NULL one is ignored.
    """
    settings, added = taken_fields(step, params)
    for key, limit in (("reference_latitude", 90), ("reference_longitude", 180)):
        name = settings[key] = step.name(getattr(params, key), params.reference)
        given = step.column(name, params.reference)
        value = types.convert(given, step.type(name, params.reference), "DOUBLE")
        faulty = sql(
            "$given is not null and not coalesce(abs($x) <= $limit, false)", given=given, x=value, limit=limit
        )
        start = f"'{params.reference}' has a coordinate that is not between -{limit} and {limit}: "
        message = sql("$start || $row", start=start, row=describe_values([name]))
        step.guard(select({"message": message}, params.reference).where(faulty))
    output = params.output or f"distance_{params.unit}"
    settings |= point_columns(step, params) | {
        "output": output,
        "metres": METRES_IN[params.unit],
        "limit": params.max_distance,
    }
    return geo_call(
        step, Path(__file__).with_name("runner.py"), params, [*added, (output, "DOUBLE")], settings
    )
