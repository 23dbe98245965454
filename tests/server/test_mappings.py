"""The routes of suggested mappings, and what they refuse to read or write."""

import base64
import contextlib
import json
import shutil

import pytest
import requests

from orchestration.errors import ConflictError, WeirError
from orchestration.transforms.confinement import NotAllowed
from tests.server.support import SECRET

SCHEMA = {
    "type": "object",
    "required": ["id"],
    "properties": {
        "id": {"type": "integer"},
        "amount": {"type": "number", "minimum": 0},
        "email": {"type": "string", "maxLength": 3},
        "kind": {"enum": ["ann", "bo"]},
        "count": {"type": "integer"},
        "contact": {"type": "object", "properties": {"to": {"type": "string", "maxLength": 3}}},
    },
}


def uploading(name, content, **more):
    return {"name": name, "base64": base64.b64encode(content.encode()).decode(), **more}


@pytest.fixture
def order(api):
    """A request that maps the orders to an uploaded schema."""
    path = api.post("/mappings/uploads", uploading("order.json", json.dumps(SCHEMA)), 201)["path"]
    yield {"inputs": ["orders"], "target": path}
    shutil.rmtree(api.space.root / "uploads")


@pytest.fixture(scope="module")
def shop(published_shop, tmp_path_factory):
    """A workspace with files that must not be read, and ways that lead to them."""
    space = published_shop.copy(tmp_path_factory.mktemp("files") / "shop")
    rows = f"id,email\n1,{SECRET}\n"
    for path in ("../outside.csv", ".hidden/rows.csv", ".rows.csv", "landing/people/a.csv", "feed/calls.csv"):
        space.write(path, rows)
    for path in ("../outside.json", ".weir/schema.json", "target/schema.json", "schema.json"):
        space.write(path, json.dumps(SCHEMA))
    space.write(".env", f"KEY={SECRET}")
    space.write("data/plain.csv", "id,amount\n1,2\n")
    space.write("data/.DS_Store", "x")
    space.write("refers_in.json", json.dumps({"$ref": ".weir/schema.json"}))
    space.write("refers_out.json", json.dumps({"$ref": "../outside.json"}))
    space.write("contract.yaml", "inputs: {a: orders}\nmodel: {json_schema: .weir/schema.json}")
    space.write(
        "models/sources.yml",
        """
        sources:
          - name: landing
            tables: [{name: people, config: {meta: {weir: {classification: restricted}}}}]
          - name: feed
            tables:
              - name: calls
                config: {meta: {external_location: "feed/*.csv"}}
                columns: [{name: email, config: {meta: {weir: {classification: restricted}}}}]
        """,
    )
    (space.root / "links").mkdir()
    for name, to in {"env": ".env", "out": "../outside.csv", "seed": "seeds/orders.csv"}.items():
        (space.root / "links" / f"{name}.csv").symlink_to(space.root / to)
    return space


@pytest.fixture
def inside(shop):
    with contextlib.chdir(shop.root):
        yield shop.workspace


def test_suggestions_are_corrected_and_tried(api, order):
    suggested = api.post("/transforms/suggest", order)
    found = {each["target"]: each for each in suggested["mappings"]}
    assert [found[name]["source_field"] for name in ("id", "amount")] == ["id", "amount"]
    assert SECRET not in json.dumps(suggested)

    mappings = [found["id"], found["amount"], {"target": "kind", "kind": "literal", "value": "bo"}]
    trial = api.post("/mappings/try", order | {"mappings": mappings})["trial"]
    assert (trial["rows_accepted"], trial["rows_quarantined"]) == (2, 1)
    assert [(row["amount"], row["kind"]) for row in trial["rows"]] == [(10, "bo"), (20, "bo")]


@pytest.mark.parametrize(
    "mapping",
    [
        {"target": "email", "source_field": "email"},
        {"target": "kind", "source_field": "email"},
        {"target": "count", "source_field": "email"},
        {"target": "contact.to", "expression": "upper(email)"},
        {"target": "count", "expression": "cast(email as integer)"},
        {"target": "kind", "expression": "strptime(email, '%Y')::varchar"},
    ],
    ids=str,
)
def test_no_row_reason_or_error_shows_a_restricted_value(inside, mapping):
    mappings = [{"target": "id", "source_field": "id"}, mapping]
    draft = inside.draft_mappings("orders", "schema.json", mappings, confined=True)
    assert draft.trial.error or draft.trial.rows_accepted + draft.trial.rows_quarantined == 3
    assert "example.org" not in json.dumps(draft.to_json()).lower()


@pytest.mark.parametrize(
    "path",
    [
        *("../outside.csv", "links/out.csv", "data/../../outside.csv"),
        *("./.env", "links/env.csv", ".hidden/rows.csv", "./.rows.csv", ".weir/schema.json", ".weir/*.json"),
        *("./profiles.yml", "./warehouse.duckdb", "target/schema.json", "./", "*/*.csv"),
        *("seeds/orders.csv", "links/seed.csv", "seeds/", "landing/people/a.csv", "feed/calls.csv"),
    ],
)
def test_a_private_file_is_no_input_and_no_target(inside, path):
    with pytest.raises(NotAllowed):
        inside.input_fields(path, confined=True)
    with pytest.raises(NotAllowed):
        inside.draft_mappings("orders", path, [], confined=True)
    with pytest.raises(WeirError):
        inside.transforms.land(path)


def test_an_expression_reads_only_the_inputs(inside):
    def tried(expression):
        mappings = [{"target": "email", "expression": expression}]
        return inside.draft_mappings("revenue", "schema.json", mappings, confined=True).trial

    assert "can't call read_text" in tried("(select content from read_text('.env'))").error.cause
    with pytest.raises(NotAllowed):
        tried("current_setting('home_directory')")


@pytest.mark.parametrize("target", ["refers_in.json", "refers_out.json", "contract.yaml"])
def test_a_target_cannot_refer_to_a_private_file(inside, target):
    assert inside.draft_mappings("orders", target, []).unmapped
    with pytest.raises(NotAllowed):
        inside.draft_mappings("orders", target, [], confined=True)


def test_a_folder_with_a_hidden_file_is_read_without_it(inside):
    assert [field.samples for field in inside.input_fields("data/", confined=True).fields] == [[1], [2]]


def test_the_choices_are_what_may_be_read(inside):
    found = inside.transforms.choices()
    assert [(table.name, table.rows) for table in found.tables] == [("orders", 3), ("revenue", 1)]
    files = ["contract.yaml", "refers_in.json", "refers_out.json", "schema.json", "data/plain.csv"]
    assert [file.path for file in found.files] == files


def test_the_routes_are_confined_and_choose_no_model(api, order):
    seed = {"inputs": ["seeds/orders.csv"]}
    assert "Use the table orders" in api.post("/mappings/fields", seed, 422)["error"]["fix"]
    api.post("/transforms/suggest", order | seed, 422)
    api.post("/mappings/try", order | seed | {"mappings": []}, 422)
    for key in ("model", "out", "confined"):
        assert api.post("/transforms/suggest", order | {key: "x"}, 422)["error"]["place"] == f"body.{key}"


def test_an_upload_replaces_another_only_if_asked(api, order):
    file = api.space.root / order["target"]
    api.post("/mappings/uploads", uploading("order.json", json.dumps(SCHEMA)), 201)
    api.post("/mappings/uploads", uploading("order.json", "{}"), 409)
    api.post("/mappings/uploads", {"name": "order.json", "base64": "é", "replace": True}, 422)
    assert json.loads(file.read_text()) == SCHEMA
    api.post("/mappings/uploads", uploading("order.json", "{}", replace=True), 201)
    assert file.read_text() == "{}"


@pytest.mark.parametrize(
    "name",
    ["../a.json", "/a.json", "a\\b.json", ".a.json", "profiles.yml", "a.py", "a.sql", "a" * 300 + ".json"],
)
def test_an_upload_needs_a_plain_name(inside, name):
    with pytest.raises(WeirError):
        inside.transforms.upload(name, b"{}")
    assert not (inside.root / "uploads").exists()


@pytest.mark.parametrize("name", ["orders", "revenue"])
def test_a_transform_cannot_take_the_name_of_a_seed_or_a_model(inside, name):
    with pytest.raises(ConflictError, match=f"already has a table named {name}"):
        inside.transforms.create({"inputs": {"people": "landing.people"}}, name)


@pytest.mark.slow
def test_a_file_is_landed_whole_or_not_at_all(published_shop, tmp_path):
    space = published_shop.copy(tmp_path / "shop")
    space.write("data/Día 1.csv", "day\n01/02/2026\n")
    transforms = space.workspace.transforms
    for read in ("date_order=never", "sheet=a{{ env_var('HOME') }}"):
        with pytest.raises(WeirError):
            transforms.land("data/Día 1.csv", read=read)
        assert not [*space.root.glob("landing/*"), *space.root.glob("models/landing*")]

    landed = transforms.land("data/Día 1.csv", read="date_order=dmy")
    assert (landed.path, landed.table) == ("landing/dia_1/Día 1.csv", "landing.dia_1")
    assert transforms.land(landed.path).written == []
    with pytest.raises(ConflictError):
        transforms.land("data/Día 1.csv")
    space.publish()
    assert space.rows("select day::varchar from landing.dia_1") == [("2026-02-01",)]


def test_the_page_needs_no_token_and_holds_nothing_of_the_workspace(api):
    with requests.Session() as anonymous:
        anonymous.trust_env = False
        page = anonymous.get(f"{api.url}/mappings", timeout=60)
    assert page.status_code == 200 and "Review the mappings" in page.text and not page.cookies
    assert not [text for text in (api.token, "revenue", str(api.space.root)) if text in page.text]
