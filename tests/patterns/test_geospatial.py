import duckdb
import numpy as np
import pytest

from orchestration.errors import BuildError, WeirError
from orchestration.transforms.library import geo
from tests.transforms.support import steps, values

shapely = pytest.importorskip("shapely")
search = pytest.importorskip("orchestration.runners.geo.search")

DONUT = "POLYGON ((0 0, 10 0, 10 10, 0 10, 0 0), (4 4, 6 4, 6 6, 4 6, 4 4))"
CORNER = '{"type": "Polygon", "coordinates": [[[0, 0], [2, 0], [2, 2], [0, 2], [0, 0]]]}'
BOW_TIE = "POLYGON ((0 0, 2 2, 2 0, 0 2, 0 0))"
ZONES = [
    {"zone": "donut", "geometry": DONUT},
    {"zone": "corner", "geometry": CORNER},
    {"zone": "x", "geometry": None},
]


def places(**named):
    return [{"name": name, "latitude": y, "longitude": x} for name, (y, x) in named.items()]


def test_distances_between_known_points():
    rows = places(
        same=(0, 179.5), across=(0, -179.5), pole=(90, 0), opposite=(0, -0.5), none=(None, 1), bad=(0, 181)
    )
    outcome = steps([{"distance": {"to_latitude": 0, "to_longitude": 179.5, "unit": "km"}}], rows)
    expected = {"same": 0, "across": 111.195, "pole": 10007.557, "opposite": 20015.114, "none": None}
    assert dict(values(outcome.rows, "name", "distance_km")) == pytest.approx(expected, abs=0.001)
    assert values(outcome.quarantined, "_invalid_values") == ["longitude: 181.0"]


def test_parse_wkt_reads_each_form_and_says_what_is_wrong_with_the_rest():
    good = ["srid=4326;point(1 2)", "POINT Z (1 2 3)", CORNER, "POINT EMPTY", " ", None]
    bad = [
        BOW_TIE,
        "SRID=3857;POINT (1 2)",
        "POINT (48 200)",
        "{",
        "POLYGON ((0 0, 1 1))",
        "CIRCULARSTRING (0 0, 1 1, 2 0)",
    ]
    outcome = steps([{"parse_wkt": {"field": "g", "bounds": True}}], [{"g": text} for text in good + bad])
    found = {
        row["g"]: (row["geometry_type"], row["longitude"], row["latitude"], row["north"])
        for row in outcome.rows
    }
    assert [found[text] for text in good] == [
        *[("Point", 1, 2, 2)] * 2,
        ("Polygon", 1, 1, 2),
        ("Point", None, None, None),
        *[(None, None, None, None)] * 2,
    ]
    reasons = dict(values(outcome.quarantined, "g", "_invalid_values"))
    words = ["Self-intersection", "SRID 3857", "outside", "not WKT", "not WKT", "not WKT"]
    assert [word in reasons[text] for word, text in zip(words, bad, strict=True)] == [True] * 6
    assert geo.PROBLEM not in outcome.rows[0]


def test_h3_aggregate_accounts_for_every_row():
    rows = places(
        a=("37.7753", " -122.4183"),
        b=("37.7767", "-122.4185"),
        c=(None, "1"),
        d=("north", "1"),
        e=("91", "1"),
    )
    outcome = steps([{"h3_aggregate": {"resolution": 9}}], rows)
    assert values(outcome.rows, "h3_cell", "points") == [("8928308280fffff", 2), (None, 1)]
    assert outcome.failed_rules == {"latitude_type": 1, "latitude_range": 1}


def test_point_in_polygon_with_holes_edges_and_overlaps():
    rows = places(ring=(8, 8), hole=(5, 5), edge=(10, 3), both=(1, 1), away=(-1, 1), none=(None, None))
    op = {"point_in_polygon": {"reference": "zones", "fields": "zone", "flag": "inside"}}
    assert values(
        steps([op], rows, {"latitude": "DECIMAL(9,6)"}, zones=ZONES).rows, "name", "zone", "inside"
    ) == [
        ("away", None, False),
        ("both", "corner", True),
        ("edge", "donut", True),
        ("hole", None, False),
        ("none", None, None),
        ("ring", "donut", True),
    ]


@pytest.mark.parametrize(
    ("geometry", "message"), [(BOW_TIE, "Self-intersection"), ("POINT (1 1)", "no polygon")]
)
def test_a_faulty_polygon_stops_the_run(geometry, message):
    op = {"point_in_polygon": {"reference": "zones", "flag": "inside"}}
    with pytest.raises(BuildError, match=f"'zones' has a faulty geometry .*{message}"):
        steps([op], places(a=(1, 1)), zones=[{"geometry": geometry}])


@pytest.mark.parametrize(("points", "polygons"), [(0, 3), (1, 3), (5003, 7), (300, 500), (10, 0)])
def test_the_tiled_search_finds_what_shapely_finds(points, polygons):
    random = np.random.default_rng(1)
    x, y = random.normal(0, 3, (2, points)).round(1)
    x[5::7] = np.nan
    shapes = shapely.buffer(shapely.points(random.integers(-5, 5, (polygons, 2))), 2)
    expected = np.nonzero(shapely.intersects_xy(shapes[None, :], x[:, None], y[:, None]))
    found = search.touching(shapely.STRtree(shapes), x, y)
    assert sorted(zip(*found, strict=True)) == sorted(zip(*expected, strict=True))


@pytest.mark.parametrize("count", [1, 3, 400])
def test_the_nearest_place_is_the_one_that_a_full_search_finds(count):
    random = np.random.default_rng(count)
    x, y = random.uniform(-180, 180, 3000 + count), random.uniform(-90, 90, 3000 + count)
    x[-4:], y[-4:] = [180, -180, 0, 0], [0, 0, 90, -90]
    every = search.metres(x[count:, None], y[count:, None], x[:count], y[:count])
    found, distances = search.Places(x[:count], y[:count]).nearest(x[count:], y[count:], np.inf)
    assert found.tolist() == every.argmin(axis=1).tolist()
    assert distances == pytest.approx(every.min(axis=1))


def test_nearest_measures_on_the_ground_and_settles_ties_by_value():
    stations = places(
        east=(80, 4), south=(79, 0), fiji=(0, -179.9), west=(0, 179), b=(10, 10), a=(10, 10), no=(None, 0)
    )
    rows = places(arctic=(80, 0), pacific=(0, 179.9), tie=(10, 10), far=(-40, 0), none=(None, None))
    params = {
        "reference": "stations",
        "fields": "name",
        "prefix": "station_",
        "unit": "km",
        "max_distance": 500,
    }
    assert values(
        steps([{"nearest": params}], rows, stations=stations).rows, "name", "station_name", "distance_km"
    ) == [
        ("arctic", "east", pytest.approx(77.22, abs=0.01)),
        ("far", None, None),
        ("none", None, None),
        ("pacific", "fiji", pytest.approx(22.24, abs=0.01)),
        ("tie", "a", 0),
    ]
    with pytest.raises(duckdb.Error, match="not between -90 and 90: latitude = 100"):
        steps([{"nearest": params}], rows, stations=places(a=(100, 0)))


@pytest.mark.parametrize(
    ("predicate", "expected"),
    [("within", [("small", "corner"), ("small", "donut")]), ("contains", [("big", "corner")])],
)
def test_a_spatial_joins_predicate_reads_from_the_row_to_the_reference(predicate, expected):
    shapes = {
        "small": "LINESTRING (1 1, 1.5 1)",
        "big": "POLYGON ((-1 -1, 3 -1, 3 3, -1 3, -1 -1))",
        "bad": BOW_TIE,
    }
    params = {"geometry": "g", "reference": "zones", "fields": "zone", "predicate": predicate}
    outcome = steps([{"spatial_join": params}], [{"name": n, "g": g} for n, g in shapes.items()], zones=ZONES)
    assert (values(outcome.rows, "name", "zone"), outcome.failed_rules) == (expected, {"g_geometry": 1})


@pytest.mark.parametrize(("predicate", "on_edge"), [("intersects", "donut"), ("within", None)])
def test_a_spatial_join_of_points_gives_every_match(predicate, on_edge):
    params = {"reference": "zones", "fields": "zone", "predicate": predicate, "type": "left"}
    outcome = steps(
        [{"spatial_join": params}], places(both=(1, 1), edge=(10, 3), none=(None, 1)), zones=ZONES
    )
    assert values(outcome.rows, "name", "zone") == [
        ("both", "corner"),
        ("both", "donut"),
        ("edge", on_edge),
        ("none", None),
    ]


@pytest.mark.slow
@pytest.mark.parametrize("pattern", ["point_in_polygon", "nearest", "spatial_join"])
def test_an_empty_input_or_reference(pattern):
    own = {"latitude": "DOUBLE", "longitude": "DOUBLE"}
    types = own | {
        f"r.{name}": type_ for name, type_ in (own | {"zone": "VARCHAR", "geometry": "VARCHAR"}).items()
    }
    op = {
        pattern: {"reference": "r", "fields": "zone"}
        | ({"type": "left"} if pattern == "spatial_join" else {})
    }
    assert values(steps([op], places(a=(1, 1)), types, r=[]).rows, "zone") == [None]
    assert steps([op], [], types, r=[ZONES[0] | {"latitude": 1, "longitude": 1}]).rows == []


@pytest.mark.parametrize(
    ("op", "message"),
    [
        ({"h3_enrich": {"resolution": 16}}, "less than or equal to 15"),
        ({"h3_enrich": {"resolution": 5, "output": "name"}}, "already a column 'name'"),
        ({"h3_enrich": {"resolution": 5, "latitude": "latitud"}}, "Did you mean 'latitude'"),
        ({"h3_aggregate": {"resolution": 5, "aggregations": {"n": "sum(fare)"}}}, "Unknown column 'fare'"),
        ({"parse_wkt": {"field": "latitude"}}, "WKT or GeoJSON text"),
        ({"distance": {"to_latitude": 139.7, "to_longitude": 35.7}}, "not between -90 and 90"),
    ],
)
def test_a_mistake_is_refused_when_compiled(op, message):
    with pytest.raises(WeirError, match=message):
        steps([op], places(a=(1, 1)))


def test_without_the_extra_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr(geo, "find_spec", lambda _: None)
    with pytest.raises(WeirError, match=r"dagster-weir\[geo\]"):
        steps([{"h3_enrich": {"resolution": 5}}], places(a=(1, 1)))
