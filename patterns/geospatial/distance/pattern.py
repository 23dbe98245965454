from orchestration.transforms.authoring import (
    Field,
    Name,
    Node,
    Output,
    Parameters,
    Step,
    literal,
    pattern,
    sql,
)
from orchestration.transforms.library.earth import METRES_IN, RADIUS_METRES, DistanceUnit
from orchestration.transforms.library.geo import coordinate


class Params(Parameters):
    latitude: float | Name = Field("latitude", description="A column with degrees north, or a number.")
    longitude: float | Name = Field("longitude", description="A column with degrees east, or a number.")
    to_latitude: float | Name = Field(description="The other point's, likewise.")
    to_longitude: float | Name = Field(description="The other point's, likewise.")
    unit: DistanceUnit = Field("m", description="Of the result.")
    output: Name | None = Field(None, description="The column to write. Default: `distance_<unit>`.")


@pattern(version=1, output=Output("Adds or replaces `output`."), carries_rejected=True)
def build(step: Step, params: Params) -> Node:
    """Measure the great-circle distance between two points.

    The Earth is taken as a sphere, which is within 0.6% of the ellipsoid. This needs no extra.
    """

    def radians(given: float | str, limit: int) -> Node:
        if isinstance(given, float) and not abs(given) <= limit:
            raise step.error(f"{given} is not between -{limit} and {limit}.", "Is it the other coordinate?")
        return sql(
            "radians($x)", x=coordinate(step, given, limit) if isinstance(given, str) else literal(given)
        )

    half = sql(
        "power(sin(($y2 - $y1) / 2), 2) + cos($y1) * cos($y2) * power(sin(($x2 - $x1) / 2), 2)",
        y1=radians(params.latitude, 90),
        x1=radians(params.longitude, 180),
        y2=radians(params.to_latitude, 90),
        x2=radians(params.to_longitude, 180),
    )
    # Rounding can put opposite points just above 1. `least` would also turn NULL into 1.
    capped = sql("1 - abs(1 - $half)", half=sql("sqrt($x)", x=half))
    distance = sql("$diameter * asin($x)", diameter=2 * RADIUS_METRES / METRES_IN[params.unit], x=capped)
    return step.with_columns({params.output or f"distance_{params.unit}": distance})
