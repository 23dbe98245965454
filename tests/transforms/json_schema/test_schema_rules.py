"""What a JSON Schema's rules say of a row, how columns become JSON, and what is refused or reported."""

import json

import pytest

from orchestration.errors import WeirError
from orchestration.runs.apply import apply
from tests.transforms.support import read_parquet, run_on_rows, transform_of

POINT = {
    "type": "object",
    "required": ["type", "at"],
    "properties": {
        "type": {"const": "Point"},
        "at": {"type": "array", "minItems": 2, "items": {"type": "number"}},
        "name": {"type": "string"},
    },
}
NOWHERE = {"type": "object", "required": ["type"], "properties": {"type": {"const": "Nowhere"}}}
METER = {
    "properties": {
        "id": {"anyOf": [{"type": "string", "pattern": "^m"}, {"type": "string", "format": "uri"}]},
        "place": {"oneOf": [POINT, NOWHERE]},
        "level": {"oneOf": [{"type": "string", "enum": ["low"]}, {"type": "number", "minimum": 0}]},
        "seen": {"type": "string", "format": "date-time"},
        "price": {"type": "number", "multipleOf": 0.01},
    },
    "dependentRequired": {"price": ["seen"]},
}


def target(folder, schema, **spec):
    (folder / "row.json").write_text(json.dumps(schema))
    return transform_of(spec | {"model": {"json_schema": "row.json", **spec.get("model", {})}}, folder)


def applied(folder, schema, rows, file="rows.jsonl", **spec):
    """The accepted rows, the reasons of the others, and the notes."""
    text = rows if isinstance(rows, str) else "".join(json.dumps(row) + "\n" for row in rows)
    (folder / file).write_text(text)
    result = apply(target(folder, schema, **spec), [str(folder / file)], folder / "out")
    rejected = read_parquet(folder / "out/quarantined.parquet")
    reasons = sorted((*row["_failed_rules"], row["_invalid_values"]) for row in rejected)
    return read_parquet(folder / "out/accepted.parquet"), reasons, result.notes


def test_a_reason_names_the_field_and_what_is_wrong(tmp_path):
    rows = [
        {"id": "m1", "seen": "2026-07-14T10:00:00+02:00", "price": 19.99},
        {"id": "x"},
        {"id": 42},
        {"place": 42},
        {"place": {"type": "Banana"}},
        {"place": {"type": "Point", "at": [1, "2"]}},
        {"place": {"type": "Point", "at": [1, 2], "name": None}},
        {"level": "0.5"},
        {"level": -1, "price": 0.001},
        {"seen": "2026-07-14"},
    ]
    accepted, reasons, notes = applied(tmp_path, METER, rows)
    assert [(row["id"], row["seen"][:16].replace("T", " ")) for row in accepted] == [
        ("m1", "2026-07-14 08:00")
    ]
    assert reasons == [
        ("id_schema", "id: does not match ^m, and is not a valid uri"),
        ("id_type", "id: 42"),
        ("level_schema", 'level: is not "low"'),
        (
            *("level_schema", "price_schema", "schema"),
            "level: is less than 0; price: is not a multiple of 0.01; row: seen is required with price",
        ),
        ("place_schema", "place: at[*] is not a number"),
        ("place_schema", "place: is not an object"),
        ("place_schema", "place: name is not a string"),
        ("place_schema", 'place: type is not one of "Point", "Nowhere"'),
        ("seen_type", 'seen: "2026-07-14"'),
    ]
    assert notes == []


def test_text_is_read_as_the_kind_that_its_property_allows(tmp_path):
    text = 'id,level,place\nm1,low,\nm2,0.5,"{""type"": ""Nowhere""}"\nm3,-1,\nm4,high,\n'
    accepted, reasons, _ = applied(tmp_path, METER, text, "rows.csv")
    assert [row["id"] for row in accepted] == ["m1", "m2"]
    assert [reason for _, reason in reasons] == ["level: is less than 0", 'level: is not "low"']


def test_a_property_of_several_types_keeps_the_one_type_that_a_file_has(tmp_path):
    assert applied(tmp_path, METER, [{"level": 0.5}])[0][0]["level"] == 0.5
    assert applied(tmp_path, METER, [{"level": "low"}])[0][0]["level"] == "low"


def test_a_mapping_converts_a_json_files_value(tmp_path):
    schema, rows = {"properties": {"n": {"type": "integer"}}}, [{"n": "7"}]
    assert applied(tmp_path, schema, rows)[:2] == ([], [("n_type", 'n: "7"')])
    assert applied(tmp_path, schema, rows, mappings={"n": "n"})[:2] == ([{"n": 7}], [])


@pytest.mark.parametrize("mappings", [{}, {"place": "place"}])
def test_a_structs_null_member_is_absent_from_the_json(tmp_path, mappings):
    places = [{"type": "Point", "at": [1, 2], "name": 'a "b"'}, {"type": "Nowhere"}, {"type": "Point"}]
    transform = target(tmp_path, METER, mappings=mappings)
    outcome = run_on_rows(transform, [{"source": [{"place": place} for place in places]}])
    assert [json.loads(row["place"]) for row in outcome.rows] == places[:2]
    assert [row["_invalid_values"] for row in outcome.quarantined] == ["place: at is required"]


def test_a_required_property_that_allows_null_is_null_where_it_has_no_value(tmp_path):
    own = {"properties": {"note": {"type": ["string", "null"]}, "n": {}}, "required": ["note"]}
    schema = own | {"if": {"properties": {"note": {"type": "null"}}}, "then": {"required": ["n"]}}
    accepted, reasons, _ = applied(tmp_path, schema, [{"note": None, "n": 1}, {"note": None}, {"note": "a"}])
    assert (len(accepted), reasons) == (2, [("schema", "row: n is required")])


def test_columns_that_the_policy_drops_are_no_additional_properties(tmp_path):
    schema, rows = {"properties": {"a": {}}, "additionalProperties": False}, [{"a": 1, "b": 2}]
    assert applied(tmp_path, schema, rows)[1] == [("schema", "row: b is not allowed")]
    assert applied(tmp_path, schema, rows, schema_policy={"unknown_fields": "drop"})[0] == [{"a": 1}]


def test_what_lies_deeper_than_a_recursive_schema_is_unrolled_is_never_accepted(tmp_path):
    def chain(length, end):
        return {"next": chain(length - 1, end)} if length else end

    link = {"type": "object", "properties": {"next": {"$ref": "#/$defs/link"}}}
    schema = {"$defs": {"link": link}, "properties": {"a": {"$ref": "#/$defs/link"}, "b": {"not": link}}}
    rows = [{"a": chain(7, {})}, {"a": chain(2, 1)}, {"a": chain(12, 1)}, {"b": chain(12, {})}]
    accepted, reasons, notes = applied(tmp_path, schema, rows)
    assert len(accepted) == 1
    assert [reason.rpartition("next ")[2] for _, reason in reasons] == [
        "is not an object",
        *["is nested more deeply than weir checks"] * 2,
    ]
    assert "refers to itself" in notes[0]


def test_each_draft_is_read_by_its_own_rules_and_what_checks_nothing_is_reported(tmp_path):
    schema = {
        "$schema": "http://json-schema.org/draft-04/schema#",
        "definitions": {"n": {"type": "number", "minimum": 0, "exclusiveMinimum": True}},
        "properties": {
            "n": {"$ref": "#/definitions/n", "maximum": 1},
            "pair": {"items": [{"type": "string"}], "additionalItems": False},
            "code": {"type": "string", "format": "iban", "maxLenght": 1, "x-unit": "m"},
            "own": {"type": "string", "minLength": 5},
        },
        "dependencies": {"code": ["n"]},
    }
    rows = [{"n": 5, "code": "abc", "own": "a"}, {"n": 0}, {"pair": ["a", "b"]}, {"code": "a"}]
    model = {"fields": [{"name": "own", "type": "string"}]}
    accepted, reasons, notes = applied(tmp_path, schema, rows, model=model)
    assert (len(accepted), [rule for rule, _ in reasons]) == (1, ["n_open_range", "pair_schema", "schema"])
    for note, word in zip(notes, ["`maximum`", "`maxLenght`", "'iban'", "'own'"], strict=True):
        assert word in note
        assert "not checked" in note


def test_a_reference_is_found_by_its_path_and_never_taken_for_the_schema_itself(tmp_path):
    schema = {"$id": "https://example.org/a/row.json", "properties": {"n": {"$ref": "../b/row.json"}}}
    with pytest.raises(WeirError, match=r"Save that file as b/row\.json"):
        target(tmp_path, schema)
    (tmp_path / "b").mkdir()
    (tmp_path / "b/row.json").write_text('{"type": "integer", "maximum": 1}')
    assert applied(tmp_path, schema, [{"n": 2}])[1] == [("n_range", "n: is more than 1")]


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ({"properties": {"a": {"items": {"pattern": r"(a)\1"}}}}, "row.json#/properties/a/items"),
        ({"properties": {"a": {"items": {"minimum": "1"}}}}, "`minimum` must be a number"),
        ({"properties": {"a": {"type": "text"}}}, "`type` must be one or more of"),
        ({"properties": {"a": {"$ref": "#/$defs/b"}}}, "has nothing at #/$defs/b"),
        ({"properties": {"a": {"$ref": "#/properties/a"}}}, "go round in a circle"),
        ({"properties": {"a": {}, "A": {}}}, "differ only in case"),
        ({"properties": {"a": {}}, "enum": [{"a": [1]}]}, "on a whole row"),
        ({"$schema": "http://json-schema.org/draft-03/schema#", "properties": {"a": {}}}, "draft 3"),
        ({"type": "array"}, "not a JSON Schema of an object"),
        ([], "not a JSON Schema of an object"),
    ],
)
def test_refusals(tmp_path, schema, cause):
    with pytest.raises(WeirError) as raised:
        run_on_rows(target(tmp_path, schema), [{"source": [{"a": [["x"]]}]}])
    assert cause in str(raised.value)
