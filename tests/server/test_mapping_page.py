"""A person maps a file and a table to a schema, in Chromium."""

import json

import pytest

from orchestration.config.yaml import parse_yaml
from tests.server.support import SECRET, Api

MARKUP = "<img src=x onerror=alert(1)>"
SCHEMA = {
    "type": "object",
    "required": ["reference"],
    "properties": {
        "reference": {"type": "string", "description": MARKUP},
        "amount": {"type": "number", "minimum": 0},
        "email": {"type": "string"},
        "note": {"type": "string"},
        "zone": {"type": "integer"},
        "qq": {"type": "string"},
        "address": {"$ref": "address.json"},
    },
}
ADDRESS = {"type": "object", "properties": {"city": {"type": "string"}}}


@pytest.mark.slow
def test_from_the_token_to_a_built_table(published_shop, tmp_path, browser):
    from playwright.sync_api import expect

    space = published_shop.copy(tmp_path / "shop")
    space.write("data/parcels.csv", f"parcel,x,town,note\nA,1,Lyon,{MARKUP}\nB,2,Porto,late\nC,3,Graz,lost\n")
    expect.set_options(timeout=120_000)
    with Api(space) as api, browser.new_context() as context:
        context.set_default_timeout(120_000)
        page, faults, addresses = context.new_page(), [], []
        page.on("pageerror", faults.append)
        page.on("request", lambda request: addresses.append(request.url))
        outcome = page.locator("#save-outcome")

        def field(name):
            return page.get_by_role("region", name=name, exact=True)

        def choose(name, source):
            field(name).get_by_label("Source of").focus()
            field(name).get_by_label("Source of").select_option(source)

        def expect_rows(accepted, quarantined):
            expect(page.locator("#rows")).to_have_attribute("aria-busy", "false")
            assert page.locator("#row-kinds .badge").all_inner_texts() == [str(accepted), str(quarantined)]

        def save_as(name):
            page.get_by_label("Name of the transform").fill(name)
            page.keyboard.press("Enter")

        page.goto(f"{api.url}/mappings#token=wrong")
        expect(page.get_by_role("alert")).to_contain_text("does not accept")
        page.goto(f"{api.url}/mappings#token={api.token}")
        expect(page).to_have_url(f"{api.url}/mappings#inputs")

        for name in ("parcels", "orders"):
            page.get_by_role("combobox", name="Find a table").fill(name)
            page.keyboard.press("Enter")
        page.get_by_label("Column 1 of the earlier inputs").select_option("x")
        page.get_by_label("Column 1 of orders").select_option("id")
        page.get_by_role("button", name="Next: the target").click()

        page.get_by_label("Text", exact=True).fill(json.dumps(SCHEMA))
        page.get_by_label("File name").fill("parcel.json")
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Suggest mappings").click()
        expect(page.get_by_role("alert")).to_contain_text("Save that file as address.json")
        file = {
            "name": "address.json",
            "mimeType": "application/json",
            "buffer": json.dumps(ADDRESS).encode(),
        }
        page.get_by_label("Files", exact=True).last.set_input_files(file)
        expect(page.locator("#upload-outcome")).to_contain_text("The target is uploads/parcel.json")
        page.get_by_role("button", name="Suggest mappings").click()

        choose("reference", "")
        expect(field("reference")).to_contain_text("required, not mapped")
        expect_rows(0, 3)
        choose("reference", "expression")
        page.get_by_label("Expression for reference").fill("'P-' || parcell")
        expect(field("reference").get_by_role("alert")).to_contain_text("Did you mean 'parcel'?")
        page.get_by_label("Expression for reference").fill("'P-' || parcel")
        choose("address.city", "column:town")
        choose("zone", "literal")
        page.get_by_label("Value of zone").fill("7")
        choose("qq", "context")
        page.get_by_label("Context value of qq").select_option("transform.name")
        field("email").get_by_label("Reviewed").check()
        expect_rows(2, 1)
        expect(field("amount")).to_contain_text("1 row quarantined by amount_range")
        expect(field("email")).to_contain_text("***")
        expect(field("note")).to_contain_text(MARKUP)
        assert SECRET not in page.content() and not page.locator("img").count()

        page.reload()
        expect(page.get_by_label("Expression for reference")).to_have_value("'P-' || parcel")
        expect_rows(2, 1)
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") == 360

        page.get_by_role("button", name="Next: save").click()
        save_as("revenue")
        expect(outcome).to_contain_text("already has a table named revenue")
        save_as("shipments")
        expect(outcome).to_contain_text("shipments is saved and hydrated")

        assert not faults and not context.cookies()
        assert all(each.startswith(api.url) and api.token not in each.partition("#")[0] for each in addresses)
        spec = parse_yaml(api.get("/transforms/shipments")["spec_text"], "spec")[0]
        assert spec["mappings"]["email"]["reviewed"] is True
        assert api.run(path="/transforms/shipments/trigger")["status"] == "completed"

    rows = space.rows(
        "select reference, amount, email, zone, qq, address ->> 'city' from shipments order by 1"
    )
    assert rows == [
        ("P-A", 10, SECRET, 7, "shipments", "Lyon"),
        ("P-B", 20, "bo@example.org", 7, "shipments", "Porto"),
    ]
