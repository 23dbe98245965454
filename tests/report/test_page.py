"""What the report says, in a real browser."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from orchestration.errors import WeirError
from orchestration.report.tables import STATE_TONES
from orchestration.runs.query import choose_generation
from tests.report.shop import HOSTILE, SECRET
from tests.support import Space


@pytest.fixture
def report(shop, open_page):
    return lambda name, fragment="": open_page(shop.root / f"{name}.html", fragment)


def tiles(page):
    pairs = (text.split("\n") for text in page.locator("#attention .tile").all_inner_texts())
    return {label: int(number) for number, label in pairs if number != "0"}


def banners(page):
    return page.locator("#attention .banner > b").all_inner_texts()


def test_it_opens_on_what_needs_attention(report):
    page = report("blocked")
    assert banners(page)[0] == "A run was blocked"
    assert tiles(page).items() >= {"Blocking": 1, "Waived": 1, "Blind spots": 1, "Warnings": 2}.items()
    blocking = page.locator("[data-part=blocking]")
    assert "Observed -12,345 in 2026-11" in blocking.inner_text()
    assert HOSTILE in blocking.locator(".sample").inner_text()
    assert blocking.locator(".outside").count() == 2
    assert f"A refund. {HOSTILE}" in page.locator("[data-part=waived]").inner_text()
    page.click("[data-part=blind] a")
    expect(page.locator("#drills .marked")).to_contain_text("unit_tests:")
    assert page.locator("#drills .matrix .badge").all_inner_texts() == ["warned", "warned", "blind spot"]


@pytest.mark.parametrize("name", ["empty", "incomplete", "blocked", "restored", "failed"])
def test_each_table_has_the_state_that_status_gives_it(report, shop, name):
    rows = report(name, "#tables").locator("#tables tbody tr")
    badges = rows.evaluate_all(
        "(rows) => rows.map((r) => [...r.querySelectorAll('a, .badge')].map((e) => e.textContent))"
    )
    shown = {table: state for table, *words in badges for state in words if state in STATE_TONES}
    assert shown == json.loads((shop.root / f"{name}.json").read_text())


def test_values_stay_text_and_the_policy_stops_any_other_script(report):
    page = report("blocked", "#table/sold")
    assert page.locator("img, .description a, b b").count() == 0
    for part in (
        "#blocked",
        "#checks",
        "#measures",
        "#drills",
        "#generations",
        ".description",
        ".shown .code",
    ):
        assert HOSTILE in page.locator(part).text_content()
    assert page.locator(".description strong").inner_text() == "sale"
    policy = page.locator("meta[http-equiv]").get_attribute("content")
    assert policy.startswith("default-src 'none';")
    assert [source[:8] for source in policy.partition("script-src ")[2].split()] == ["'sha256-"]


def test_tables_that_lack_periods_are_incomplete_though_every_check_passes(report):
    page = report("incomplete")
    assert banners(page) == ["3 tables are incomplete"]
    assert page.locator("[data-part=incomplete] a").all_inner_texts() == ["landing.sales", "sold", "total"]
    assert "2026-04..2026-09" in page.locator("[data-part=incomplete]").inner_text()
    assert "passed, on the periods that are built" in page.locator("[data-part=totals]").inner_text()
    page.click("[data-part=incomplete] a:text-is('total')")
    expect(page.locator(".shown .banner")).to_contain_text("Incomplete")


def test_a_block_is_over_when_its_file_is_gone(report):
    page = report("restored")
    assert (banners(page), tiles(page)) == ([], {"Waived": 1, "Blind spots": 1, "Warnings": 2})
    assert page.locator("#blocked").count() == 0


def test_a_failure_names_its_table_but_not_the_value_that_its_error_quotes(report, shop):
    page = report("failed")
    assert banners(page) == ["A run failed"]
    assert page.locator("[data-part=failed] a").all_inner_texts() == ["apart"]
    assert "apart could not be built" in page.locator("[data-part=failed]").inner_text()
    assert SECRET not in (shop.root / "failed.html").read_text()
    page = report("failed", "#table/apart")
    assert "rows that an earlier version of it built" in page.locator(".shown").inner_text()


def test_it_is_written_before_anything_is_published(report):
    page = report("empty")
    assert (banners(page), tiles(page)) == (["Nothing is published yet"], {"Not built": 4})
    assert report("empty", "#graph").locator("#graph .node").count() == 5


def test_it_claims_no_state_while_the_project_cannot_be_read(report):
    page = report("unreadable")
    assert banners(page)[-1] == "The project cannot be read now"
    assert "nowhere" in page.locator("#attention").inner_text()
    assert page.locator(".badge:text-is('current'), .tile:has-text('Stale')").count() == 0
    assert report("unreadable", "#table/sold").locator(".shown [data-check=row_ratio]").last.is_visible()


def test_a_previews_report_describes_the_preview_and_has_its_review(report, shop):
    page = report("preview")
    assert (banners(page), tiles(page)["Blocking"]) == (["This preview is blocked"], 1)
    assert page.locator("#checks .stamp").text_content().startswith("Preview wip, built ")
    assert (
        page.locator("#checks [data-check=no_negative] .fail button").get_attribute("title")[:7] == "2026-11"
    )
    assert page.locator("#blocked, .badge:text-is('current')").count() == 0
    page.click("a:text('See what it changes')")
    expect(page.locator("#review .patch")).to_contain_text("+select 2 as one")
    with pytest.raises(WeirError, match="no preview 'other'"):
        shop.workspace.report(shop.root / "other.html", preview="other")


@pytest.mark.slow
def test_a_preview_that_lifts_a_restriction_shows_no_values(tmp_path):
    schema = "models: [{name: a, columns: [{name: pay, %s data_tests: [{no_negative: {config: {severity: warn}}}]}]}]"
    restricted = schema % "config: {meta: {weir: {classification: restricted}}},"
    space = Space.of(tmp_path, {"models/a.sql": "select -70 * 1111 as pay", "models/a.yml": restricted})
    space.publish()
    space.write("models/a.yml", schema % "")
    space.write("models/a.sql", "select -70 * 1111 as pay, 1 as id")
    space.workspace.preview("open")
    assert "77770" in str(choose_generation(space.workspace, None, False, "open").ledger.checks)
    for preview in (None, "open"):
        page = Path(space.workspace.report(preview=preview).path).read_text()
        assert ("77770" in page.replace(",", ""), "lifts the restriction" in page) == (False, bool(preview))


def test_the_grid_shows_each_period_and_a_cell_opens_its_failure(report):
    page = report("blocked", "#checks")

    def signs(section, check):
        return "".join(page.locator(f"#{section} [data-check={check}] td:not(.limit)").all_text_contents())

    assert signs("checks", "row_ratio") == "✓✓✓!✓✓✓✓✓✓"
    assert signs("checks", "no_negative") == "✓✓✓✓✓✓✓✓✓W"
    assert signs("blocked", "no_negative") == "✓✓✓✓✓✓✓✓✓W✕"
    rows = page.locator("#checks [data-of=volatility] table")
    assert not rows.is_visible()
    page.click("#checks [data-check=volatility] button")
    assert HOSTILE in rows.inner_text()


def test_points_leave_the_band_just_where_the_checks_fail(report):
    page = report("blocked", "#measures")
    outside = [title[:7] for title in page.locator("#measures .outside title").all_text_contents()]
    assert sorted(outside) == ["2026-04", "2026-06", "2026-10"]
    assert page.locator("#checks .failure").count() == 3
    assert page.locator("#measures .band").count() == 4


def test_each_section_says_which_generation_it_describes(report):
    page = report("blocked")
    for section in ("tables", "graph", "checks", "measures", "lineage", "release"):
        assert page.locator(f"#{section} .heading .stamp").text_content().startswith("Generation 2, built ")
    assert page.locator("#blocked .stamp").text_content().startswith("Blocked candidate, built ")
    assert "no_negative 2026-10..2026-11" in page.locator("#generations").text_content()


def test_without_scripts_it_is_one_long_page(shop, browser):
    page = browser.new_page(java_script_enabled=False)
    page.goto((shop.root / "blocked.html").as_uri())
    assert all(
        page.locator(part).is_visible() for part in ("#attention", "#checks", "[data-table=sold] .code")
    )
    page.close()


def test_it_refuses_to_overwrite_what_is_not_a_page(shop):
    with pytest.raises(WeirError, match="HTML"):
        shop.workspace.report(shop.root / "warehouse.duckdb")
