"""Getting about in the report: links, history, search, the keyboard and the graphs."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from orchestration.lineage.field_graph import FieldGraph
from orchestration.lineage.generations import impact_of
from orchestration.report.formats import link
from tests.report.shop import ODD_COLUMN

VISIT = """(address) => new Promise((done) => {
  addEventListener("hashchange", () => done(), { once: true });
  location.hash = address;
})"""


@pytest.fixture
def report(shop, open_page):
    return lambda fragment="": open_page(shop.root / "blocked.html", fragment)


def title(page):
    return page.locator(".shown h1")


def nodes(page):
    return page.locator(".shown .node b")


def test_a_tables_page_has_its_parts_and_back_returns_to_the_same_place(report):
    page = report("#table/sold")
    headings = [text.split("\n")[0] for text in page.locator(".shown h2").all_inner_texts()]
    assert headings == ["Checks of the blocked run", "Checks", "Measures", "Neighbours", "Columns", "SQL"]
    assert page.locator(".shown [data-copy='plots/sold'] svg").count() == 4
    expect(nodes(page)).to_have_text(["landing.sales", "sold", "total"])
    nodes(page).last.scroll_into_view_if_needed()
    top = page.evaluate("scrollY")
    nodes(page).last.click()
    expect(nodes(page)).to_have_text(["sold", "total", "board_pack"])
    page.go_back()
    expect(title(page)).to_have_text("sold")
    assert page.evaluate("scrollY") == top > 0


def test_every_link_leads_somewhere_and_every_page_fits_a_phone(report):
    page = report("#not-found")
    page.set_viewport_size({"width": 360, "height": 700})
    addresses = page.evaluate("[...new Set([...document.links].map((a) => a.hash))].filter(Boolean)")
    assert link("lineage", "total", ODD_COLUMN) in addresses
    for address in addresses:
        page.evaluate(VISIT, address)
        shown = page.evaluate("[document.querySelector('.shown').id, document.documentElement.scrollWidth]")
        assert (shown[0] != "not-found", shown[1]) == (True, 360), address
    for address in ("#table/gone", "#graph/gone", "#lineage/sold/gone", "#%", "#constructor"):
        page.evaluate(VISIT, address)
        expect(title(page)).to_have_text("Not in this report")


def test_search_works_from_the_keyboard(report):
    page = report()
    for query, found in [
        ("SOLD", "sold\ntable"),
        ("sterling", "amount\ncolumn of sold"),
        ("sales.amount", "amount\ncolumn of landing.sales"),
        ("volat", "volatility\ncheck on sold"),
        ("board", "board_pack\nexposure"),
        ("(.*zzz", "Nothing matches."),
    ]:
        page.fill("#search", query)
        assert page.locator("#results > *").first.inner_text() == found
    page = report()
    page.keyboard.press("/")
    page.keyboard.type("amount")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(title(page)).to_have_text("sold")
    expect(title(page)).to_be_focused()
    expect(page.locator(".marked[data-column=amount]")).to_be_in_viewport()


def test_failures_only_hides_what_passes_and_is_part_of_the_address(report):
    page = report("#checks")
    rows = page.locator("#checks [data-check]:visible")
    assert rows.count() > 3
    page.check("#failures-only")
    assert rows.count() == 3
    page.click("nav a[href='#graph']")
    expect(nodes(page)).to_have_text(["landing.sales", "sold", "total"])
    assert page.url.endswith("#graph?failures")
    assert report("#tables?failures").locator("#tables tbody tr:visible").count() == 3


def test_the_graph_focuses_zooms_and_pans(report):
    page = report("#graph")
    page.set_viewport_size({"width": 900, "height": 700})
    assert sorted(nodes(page).all_inner_texts()) == ["apart", "board_pack", "landing.sales", "sold", "total"]
    assert page.locator("#graph .node.fail b").inner_text() == "sold"
    page.locator("#graph .node", has_text="total").press("Enter")
    expect(nodes(page)).to_have_text(["landing.sales", "sold", "total", "board_pack"])
    page.select_option("#graph select", label="Neighbours")
    expect(nodes(page)).to_have_text(["sold", "total", "board_pack"])

    focus = page.locator("#graph .node[aria-current]")
    expect(focus).to_be_focused()
    page.keyboard.press("0")
    before = focus.bounding_box()
    for key in "+++":
        page.keyboard.press(key)
    zoomed = focus.bounding_box()
    assert zoomed["width"] == pytest.approx(2 * before["width"], rel=0.05)
    page.mouse.move(zoomed["x"] + 60, zoomed["y"] + 10)
    page.mouse.down()
    page.mouse.move(zoomed["x"] + 40, zoomed["y"] + 10, steps=4)
    page.mouse.up()
    assert focus.bounding_box()["x"] == pytest.approx(zoomed["x"] - 20, abs=2)
    page.click("#graph button:text('Fit')")
    assert focus.bounding_box() == before
    focus.click()
    expect(title(page)).to_have_text("total")


@pytest.mark.parametrize("size", [(1280, 720), (360, 700)])
def test_a_fields_answer_and_its_exposures_are_in_view(report, size):
    page = report()
    page.set_viewport_size({"width": size[0], "height": size[1]})
    page.evaluate(VISIT, "#lineage")
    page.click("#lineage [href='#lineage/sold/amount']")
    expect(page.locator("[data-list=down] a")).to_have_text([f"total.{ODD_COLUMN}"])
    assert page.evaluate("scrollY") == 0
    for part in (".answer h2", "[data-list=exposures] a:text('board_pack')", ".fields [aria-current]"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.9)
    page.fill("#lineage input", "apart.one")
    page.press("#lineage input", "Enter")
    expect(page.locator(".answer h2")).to_have_text("apart.one")
    assert page.locator("[data-list=exposures] a").count() == 0


def test_the_field_graph_answers_as_the_command_does(published_sample, open_page, tmp_path):
    ledger = published_sample.ledger
    page = open_page(Path(published_sample.workspace.report(tmp_path / "page.html").path))
    listed = """() => Object.fromEntries([...document.querySelectorAll("[data-list]")].map((list) => [
      list.dataset.list, Object.fromEntries([...list.querySelectorAll("li")].map((li) => [...li.children].map((e) => e.textContent)))
    ]))"""
    fields = [(table.name, column) for table in FieldGraph.stored_in(ledger) for column in table.columns]
    fields = [field for n, field in enumerate(fields) if n % 6 == 0 or field[0] == "landing.payments"]
    ask = f"async (all) => {{ const found = []; for (const a of all) {{ await ({VISIT})(a); found.push(({listed})()) }} return found }}"
    answers = page.evaluate(ask, [link("lineage", *field) for field in fields])
    for field, shown in zip(fields, answers, strict=True):
        forward, backward = (impact_of(ledger, ".".join(field), upstream=way) for way in (False, True))
        types = {f["field"]: ", ".join(f["via"]).lower().replace("_", " ") for f in forward["fields"]}
        assert shown["down"] == types, field
        assert set(shown["up"]) == {entry["field"] for entry in backward["fields"]}, field
        assert set(shown.get("maybe", ())) == {entry["field"] for entry in forward["unknown"]}, field
        certain = {name: "may be" not in note for name, note in shown["exposures"].items()}
        assert certain == {each["name"]: each["certain"] for each in forward["consumers"]}, field
    assert all(any(shown.get(kind) for shown in answers) for kind in ("up", "down", "maybe", "exposures"))
