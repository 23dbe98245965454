"""The sphere on which distances are measured."""

from typing import Literal

RADIUS_METRES = 6_371_008.8
"""The mean radius of the WGS 84 ellipsoid."""

DistanceUnit = Literal["m", "km", "mi", "nmi"]
METRES_IN = {"m": 1, "km": 1000, "mi": 1609.344, "nmi": 1852}
