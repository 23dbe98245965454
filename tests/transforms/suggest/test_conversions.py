"""Each conversion gives the right value, and one that it does not understand costs its row."""

import pytest

from orchestration import Library
from orchestration.transforms.suggest.fields import Field
from orchestration.transforms.suggest.units import unit_of

NUMBER, MOMENT = {"type": "number"}, {"type": "string", "format": "date-time"}


def in_unit(unit, type_="number"):
    return {"type": type_, "description": f"Property. A reading. Units:'{unit}'"}


@pytest.mark.parametrize(
    ("name", "values", "schema", "expected", "quarantined", "is_doubtful"),
    [
        ("temp_f", [212, 32], in_unit("Celsius degrees"), [100, 0], 0, False),
        ("Wind (km/h)", ["36", "calm"], in_unit("m/s"), [10], 1, False),
        ("volume_l", [2600], in_unit("Cubic meters", "integer"), [3], 0, True),
        ("weight", ["1,500 g", "250 g", "2 lb"], in_unit("kg"), [1.5, 0.25], 1, True),
        ("price", ["1.200,50 €", "3,10 €"], NUMBER, [1200.5, 3.1], 0, False),
        ("views", ["3.5万", "2万"], NUMBER, [], 2, True),
        ("depth", [3], in_unit("m"), [3], 0, True),
        ("humidity", [55, 100], NUMBER | {"maximum": 1}, [0.55, 1], 0, True),
        ("at", [1700000000], MOMENT, ["2023-11-14T22:13:20"], 0, False),
        ("at", ["2024年3月9日"], MOMENT | {"format": "date"}, ["2024-03-09"], 0, False),
        ("leak", ["Y", "n", "maybe"], {"type": "integer", "enum": [0, 1]}, [1, 0], 1, True),
        (
            "kind",
            ["HOT", "Service", "it's {{ x }}"],
            {"enum": ["hotWater", "serviceWater"]},
            ["hotWater", "serviceWater"],
            1,
            True,
        ),
        ("fuite", ["O", "N"], {"type": "integer", "enum": [0, 1]}, [1, 0], 0, False),
        ("state", ["IN USE"], {"enum": ["inUse", "notInUse"]}, ["inUse"], 0, False),
        (
            "tags",
            ["a | b", "c"],
            {"type": "array", "items": {"type": "string"}},
            [["a", "b"], ["c"]],
            0,
            False,
        ),
        ("tags", [["a", "b"]], {"type": "string"}, ["a, b"], 0, False),
    ],
)
def test_conversion(mapped, name, values, schema, expected, quarantined, is_doubtful):
    draft = mapped(name, values, "x", schema)
    assert [row["x"] for row in draft.trial.rows] == expected
    assert draft.trial.rows_quarantined == quarantined
    assert (draft.mappings[0].confidence < 0.9) == is_doubtful


@pytest.mark.parametrize(
    ("name", "description", "symbol"),
    [
        ("flow_m3h", "", "m3/h"),
        ("maxFlow", "Units:'litres/hour'", "L/h"),
        ("p", "The pressure, in Hecto Pascals at sea level", "hPa"),
        ("wind_ms", "", "m/s"),
        ("response_time_ms", "", "ms"),
        ("runtime_min", "", "min"),
        ("temp_min", "", None),
        ("TD_DEGC", "", "degC"),
        ("VelVento_ms", "", "m/s"),
        ("price_per_m2", "", None),
        ("owners", "The ids of the owner(s)", None),
        ("radiation", "Measured in Watts per square metre", None),
        ("logged_in", "Set in a form", None),
    ],
)
def test_units(name, description, symbol):
    unit = unit_of(Field((name,), "DOUBLE", description=description))
    assert (unit and unit.symbol) == symbol


def test_nested_members_are_read_and_built(files):
    rows = files(
        "in.json",
        {
            "data": [
                {"at": {"zip": 1234, 'a "b"': "7"}, "cast": [{"n": "Al"}, {"n": "Bo"}]},
                {"at": {}, "cast": []},
            ]
        },
    )
    people = {"type": "array", "items": {"properties": {"name": {"type": "string"}}}}
    address = {"type": "object", "properties": {"code": {"type": "string"}, "floor": {"type": "integer"}}}
    goal = files("goal.json", {"properties": {"address": address, "people": people}})
    pairs = {"address.code": "at.zip", "address.floor": 'at.a "b"', "people.name": "cast.n"}
    draft = Library().draft_mappings(rows, goal, [{"target": t, "source_field": s} for t, s in pairs.items()])
    assert draft.trial.error is None
    assert draft.trial.rows == [
        {"address": {"code": "1234", "floor": 7}, "people": [{"name": "Al"}, {"name": "Bo"}]},
        {"address": None, "people": []},
    ]


@pytest.mark.parametrize(
    "text",
    [
        "纬度,经度\n39.5,-0.4\n",
        "id,where\n1,POINT (-0.4 39.5)\n",
        'id,gps\n1,"39.5, -0.4"\n',
    ],
)
def test_a_point_has_its_longitude_first(files, text):
    point = {"type": "Point", "coordinates": [2.1, 41.3]}
    draft = Library().suggest_mappings(files("in.csv", text), files("goal.json", [{"location": point}]))
    assert draft.trial.rows == [{"location": {"type": "Point", "coordinates": [-0.4, 39.5]}}]
