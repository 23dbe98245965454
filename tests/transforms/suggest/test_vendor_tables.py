"""A vendor's table against a schema that has descriptions, units and limits, and no example rows."""

import pytest

from orchestration import Library
from orchestration.transforms.suggest.matching.words import meanings_in

NUMBER, MOMENT = {"type": "number"}, {"type": "string", "format": "date-time"}
FRACTION = NUMBER | {"minimum": 0, "maximum": 1}
POINT = {"type": "object", "properties": {"type": {"enum": ["Point"]}, "coordinates": {"type": "array"}}}
STEPS = range(12)


@pytest.fixture
def suggested(files):
    """Give the mappings, by target field, of some columns to some properties."""

    def suggest(columns, properties, required=()):
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        goal = files("goal.json", {"properties": properties, "required": list(required)})
        return {
            each.target: each for each in Library().suggest_mappings(files("in.json", rows), goal).mappings
        }

    return suggest


def rising(start, step):
    return [round(start + step * n, 6) for n in STEPS]


@pytest.mark.parametrize(
    ("name", "meanings"),
    [
        ("Windgeschw", {"wind", "speed"}),
        ("Niederschlagshöhe", {"precipitation", "height"}),
        ("Seriennr", {"serial", "number"}),
        ("Durchfl", {"flow"}),
        ("влажности", {"humidity"}),
        ("plan", set()),
    ],
)
def test_compounds_and_shortened_words_are_read(name, meanings):
    assert meanings_in(name) == meanings


def test_a_unit_tells_what_a_terse_name_measures(suggested):
    found = suggested(
        {"P_kPa": rising(99, 0.3), "T (°F)": rising(40, 1.5), "wind_kt": rising(1, 1.5)},
        {
            "temperature": NUMBER | {"description": "In degrees Celsius. Units:'degC'"},
            "windDirection": NUMBER,
            "windSpeed": NUMBER,
            "airPressure": NUMBER | {"description": "Units:'hPa'"},
        },
    )
    assert {name: each.source_field for name, each in found.items()} == {
        "temperature": "T (°F)",
        "windSpeed": "wind_kt",
        "airPressure": "P_kPa",
    }


def test_limits_choose_between_like_names(suggested):
    columns = {"wind_1": rising(400, 90), "wind_2": rising(5, 31)}
    found = suggested(columns, {"windDirection": NUMBER | {"minimum": 0, "maximum": 360}})
    assert found["windDirection"].source_field == "wind_2"


@pytest.mark.parametrize("times", [[f"2026-03-{n + 1:02} 10:00:00" for n in STEPS], rising(1700000000, 600)])
def test_the_only_time_and_the_first_key_fill_required_fields(suggested, times):
    found = suggested(
        {"asema": [f"FI{100 + n}" for n in STEPS], "aika": times, "arvo": rising(1, 0.5)},
        {"id": {"type": "string"}, "dateCreated": MOMENT, "dateObserved": MOMENT},
        ["id", "dateObserved"],
    )
    assert {name: each.source_field for name, each in found.items()} == {
        "id": "asema",
        "dateObserved": "aika",
    }
    assert found["dateObserved"].confidence >= 0.5


@pytest.mark.parametrize(
    ("columns", "required", "expected"),
    [
        ({"Länge": rising(13, 0.1), "Breite": rising(52, 0.1)}, True, ["Breite", "Länge"]),
        ({"breedte": rising(52, 0.01234), "lengte": rising(4, 0.01234)}, False, ["breedte", "lengte"]),
        ({"c1": rising(139, 0.01234), "c2": rising(35, 0.01234)}, True, ["c2", "c1"]),
        ({"Breite": rising(52, 0.1), "Länge": rising(13, 0.1)}, False, None),
        ({"Breite_cm": rising(52, 0.1), "Länge_cm": rising(13, 0.1)}, True, None),
        ({"width": rising(52, 0.01234), "length": rising(13, 0.01234)}, True, None),
        ({"c1": rising(52, 0.1), "c2": rising(13, 0.1)}, True, None),
    ],
)
def test_weak_names_make_a_point_only_with_other_signs(suggested, columns, required, expected):
    found = suggested(columns, {"location": POINT}, ["location"] * required).get("location")
    assert (found and found.source_fields) == expected
    assert found is None or 0.5 <= found.confidence < 0.9


@pytest.mark.parametrize(
    ("name", "values", "schema", "expected"),
    [
        ("humidity", [55, 80, 101, 999, 20], FRACTION, [0.55, 0.8, 0.2]),
        ("humidity", [0.5, 0.75, 1.5], FRACTION, [0.5, 0.75]),
        ("humidity", [0.5, 0.75], NUMBER | {"description": "Units:'percent'"}, [50, 75]),
    ],
)
def test_most_values_decide_between_percent_and_a_fraction(mapped, name, values, schema, expected):
    draft = mapped(name, values, "x", schema)
    assert [row["x"] for row in draft.trial.rows] == expected
    assert draft.mappings[0].confidence < 0.9


def test_example_rows_show_a_fraction_only_for_a_share(files):
    given, goal = {"humidity": 55, "rain": 3.5}, {"humidity": 0.4, "rain": 0.5}
    mappings = [{"target": name, "source_field": name} for name in given]
    draft = Library().draft_mappings(files("in.json", [given]), files("goal.json", [goal]), mappings)
    assert draft.trial.rows == [{"humidity": 0.55, "rain": 3.5}]


@pytest.mark.parametrize(
    ("name", "values", "schema", "is_outside"),
    [
        ("humidity", [550, 800, 1], FRACTION, True),
        ("depth_km", [1, 2, 0.01], NUMBER | {"maximum": 100, "description": "Units:'m'"}, True),
        ("depth_mm", [1000, 2000], NUMBER | {"maximum": 100, "description": "Units:'m'"}, False),
    ],
)
def test_values_that_come_out_beyond_the_limits_are_reported(mapped, name, values, schema, is_outside):
    [found] = mapped(name, values, "x", schema).mappings
    assert ("67% of its sample values are outside the target's limits" in found.why) == is_outside
    assert (found.confidence <= 0.5) == is_outside
