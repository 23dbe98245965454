"""`weir transform suggest` on files, with no embedding model."""

import random

import duckdb
import pytest

from orchestration import Library
from orchestration.errors import WeirError
from orchestration.transforms.suggest.matching import embedding
from tests.support import Space, shared

CITIES = ["Lyon", "Paris", "Nice", "Lille", "Nantes"]
CONTRACT = """
version: 1.0.0
model:
  fields:
    - {name: order_id, type: long, required: true}
    - {name: total_amount, type: double, min: 0}
    - {name: customer_email, type: string, pii: true}
    - {name: kind, type: string, accepted_values: [order]}
    - {name: loaded_at, type: timestamp}
    - {name: shoe_size, type: int}
quality:
  row_rules: [{name: small, sql: total_amount < 100}]
"""
ORDERS = "ord_id,cust_id,tot_amt\n1,7,9.5\n2,8,-1\n3,7,250\n"
CUSTOMERS = "id,e_mail\n7,ann@example.com\n8,bob@example.com\n"


def people(header, numbers):
    def row(n):
        chance = random.Random(n)
        return f"user{n}@example.com,{chance.choice(CITIES)},{chance.randint(1950, 2005)}-03-1{n % 9},{chance.randint(150, 199)}"

    return "\n".join([header, *map(row, numbers)]) + "\n"


def sources(draft):
    return {each.target: each.source_field or each.value for each in draft.mappings}


@pytest.mark.parametrize(
    "header",
    ["eml,cty,dob,ht", "col1,col2,col3,col4", "邮箱,城市,出生日期,身高", "Почта,Город,Дата рождения,Рост"],
)
def test_columns_are_matched_whatever_they_are_called(files, header):
    goal = files("goal.csv", people("email,city,birth_date,height", range(100, 160)))
    draft = Library().suggest_mappings(files("in.csv", people(header, range(60))), goal)
    assert sources(draft) == dict(
        zip(["email", "city", "birth_date", "height"], header.split(","), strict=True)
    )
    assert (draft.trial.rows_accepted, draft.model) == (60, None)


def test_rows_in_common_tell_like_columns_apart(files):
    rows = [(f"part {chr(97 + n % 26)}{n}", *random.Random(n).sample(range(100), 3)) for n in range(50)]
    given = files("in.json", [dict(zip(["c1", "c2", "c3", "c4"], row, strict=True)) for row in rows])
    goal = files("goal.json", [{"part": a, "width": d, "height": b, "depth": c} for a, b, c, d in rows[10:]])
    assert sources(Library().suggest_mappings(given, goal)) == {
        "part": "c1",
        "width": "c4",
        "height": "c2",
        "depth": "c3",
    }


def test_a_contract_with_a_join_gives_a_spec_that_applies(files, tmp_path):
    given = {"orders": files("orders.csv", ORDERS), "customers": files("customers.csv", CUSTOMERS)}
    draft = Library().suggest_mappings(given, files("goal.yaml", CONTRACT), out=tmp_path / "specs/sales.yaml")
    assert sources(draft) == {
        "order_id": "ord_id",
        "total_amount": "tot_amt",
        "customer_email": "e_mail",
        "kind": "order",
        "loaded_at": "run.started_at",
    }
    assert (draft.unmapped, draft.joins[0].on, draft.joins[0].key) == (["shoe_size"], ["cust_id"], ["id"])
    assert (draft.trial.rows_accepted, draft.trial.rows_quarantined) == (1, 2)
    assert "ann@" not in str(draft.to_json())
    applied = Library().apply(draft.file, given, tmp_path / "out")
    assert applied.failed_rules == draft.trial.failed_rules
    assert duckdb.sql(f"select order_id, customer_email from '{applied.files['accepted']}'").fetchall() == [
        (1, "ann@example.com")
    ]


def test_an_unmapped_field_is_not_filled_by_name(files):
    draft = Library().draft_mappings(
        files("in.csv", "a,b\n1,2\n"),
        files("goal.csv", "a,b\n3,4\n"),
        [{"target": "a", "expression": "b * 2"}],
    )
    assert draft.trial.rows == [{"a": 4, "b": None}]


def test_dates_in_doubt_are_matched_but_not_guessed(files):
    given, goal = (
        files("in.csv", "day,n\n01/02/2024,1\n03/04/2024,2\n"),
        files("goal.csv", "day\n2024-05-06\n"),
    )
    draft = Library().suggest_mappings(given, goal)
    assert sources(draft) == {"day": "day"}
    assert "--read date_order" in draft.trial.error.fix
    assert Library().suggest_mappings(given, goal, read={"date_order": "dmy"}).trial.rows[0] == {
        "day": "2024-02-01"
    }


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"joins": "customers:nope=id"}, "no column 'nope'"),
        ({"joins": "orders:id"}, "no input of its own"),
        ({"joins": "cust_id=id"}, "is not ALIAS:"),
        ({"mappings": [{"target": "kin"}]}, "no field 'kin'"),
        ({"mappings": [{"target": "kind", "source_field": "x"}]}, "no field 'x'"),
        ({"mappings": [{"target": "kind", "kind": "guess"}]}, "Input should be"),
        ({"out": "goal.yaml"}, "already there"),
        ({"out": "goal.yaml", "overwrite": True}, "its own target"),
        ({"confined": True}, "may not read a file"),
    ],
)
def test_bad_requests(files, tmp_path, monkeypatch, options, said):
    monkeypatch.chdir(tmp_path)
    given = [files("orders.csv", ORDERS), files("customers.csv", CUSTOMERS)]
    with pytest.raises(WeirError, match=said):
        Library().draft_mappings(given, files("goal.yaml", CONTRACT), **{"mappings": []} | options)


def test_without_the_extra_it_says_so_unless_a_model_was_named(files, monkeypatch):
    monkeypatch.delenv("WEIR_EMBEDDING_MODEL")
    monkeypatch.setattr(embedding, "_PACKAGES", ("no_such_package",))
    given = files("in.csv", ORDERS)
    assert "make install-all" in Library().suggest_mappings(given, given).notes[0]
    with pytest.raises(WeirError, match="not installed"):
        Library().suggest_mappings(given, given, model="some/model")


def test_the_command_maps_a_vendor_to_a_fiware_schema(files, tmp_path):
    schema = shared("contracts/fiware/WaterConsumptionObserved.schema.json")
    given = files("in.csv", "meter_id,consumption_l,max_flow_m3h,tamper,lat,lon\nM1,12000,0.5,Y,39.5,-0.4\n")
    found = (
        Space(tmp_path)
        .weir("transform", "suggest", "--input", str(given), "--target", str(schema), "--json")
        .json
    )
    assert {"target", "kind", "source_field", "confidence", "why"} <= found["mappings"][0].keys()
    assert {name: value for name, value in found["trial"]["rows"][0].items() if value is not None} == {
        "id": "M1",
        "type": "WaterConsumptionObserved",
        "location": {"type": "Point", "coordinates": [-0.4, 39.5]},
        "waterConsumption": 12,
        "maxFlow": 500,
        "alarmTamper": 1,
    }


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("no_rows.csv", "id,name\n"),
        ("odd_names.csv", ',%,"a ""b""",select,{{ x }}\n0,1,x,y,z\n1,2,u,v,w\n'),
        ("empty_values.json", [{"id": 1, "a": None, "b": [], "c": {}, "d": [[1], []]}] * 2),
        ("mixed.json", [{"id": 1, "a": "x", "b": {"c": 1e308}}, {"id": 2, "a": ["y"], "b": {"c": "no"}}]),
        ("wide.json", {"rows": [{f"key_{n}": n + row for n in range(45)} for row in range(2)]}),
    ],
)
def test_an_odd_file_maps_to_itself(files, name, content):
    given = files(name, content)
    draft = Library().suggest_mappings(given, given)
    assert (draft.trial.error, draft.trial.rows_quarantined) == (None, 0)
    assert draft.mappings and all(each.target == each.source_field for each in draft.mappings)


@pytest.mark.parametrize(
    "schema",
    [
        '{"properties": {"a": {"type": "string"},}}',
        '{"type": "OBJECT", "properties": {"a": {"type": "string"}}}',
    ],
)
def test_a_faulty_schema_is_not_taken_for_an_example_row(files, schema):
    with pytest.raises(WeirError, match=r"goal\.json"):
        Library().suggest_mappings(files("in.csv", "a\nx\n"), files("goal.json", schema))
