"""The report, in a real browser."""

import pytest

from orchestration.core.request import RunRequest
from orchestration.drills.results import DrillRequest
from orchestration.drills.run import run_drills
from orchestration.errors import WeirError
from orchestration.report.graph import lay_out
from orchestration.report.page import write_report
from orchestration.runs.run import run
from orchestration.workspace import Workspace

HOSTILE = "</title></svg><img src=x onerror=alert(1)><script>alert(2)</script>{{7*7}}"
SOURCES = """
sources:
  - name: landing
    tables: [{name: sales, config: {meta: {weir: {period: month, key: [id, month]}}}}]
models:
  - name: sold
    config: {meta: {weir: {period: month}}}
    data_tests: [{row_ratio: {config: {severity: warn}}}]
    columns:
      - name: amount
        data_tests:
          - no_negative
          - volatility: {arguments: {group_column: shop, window: 5}, config: {severity: warn}}
"""


def deliver(root, month, rows, amount):
    lines = [
        f"{n},2026-{month:02},{HOSTILE if n % 2 else 'north'},{amount if n % 2 else 5}\n" for n in range(rows)
    ]
    (root / f"landing/sales/{month}.csv").write_text("id,month,shop,amount\n" + "".join(lines))


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """Growth of 3% a month, a short April and a jump in June; then a blocked October."""
    root = tmp_path_factory.mktemp("report")
    (root / "models").mkdir()
    (root / "landing/sales").mkdir(parents=True)
    (root / "dbt_project.yml").write_text("name: shop\nprofile: shop\n")
    (root / "models/schema.yml").write_text(SOURCES)
    (root / "models/sold.sql").write_text(
        "select id, month, shop, amount from {{ source('landing', 'sales') }}"
    )
    for month in range(1, 10):
        deliver(root, month, 200 if month == 4 else round(200 * 1.03**month), 9 if month == 6 else 5)
    workspace = Workspace.open(root)
    assert run(workspace, RunRequest()).outcome == "published"
    run_drills(
        workspace, DrillRequest(["duplicated", "missing_partition", "scaled_measure"], group_value=HOSTILE)
    )
    deliver(root, 10, 269, -1)
    assert run(workspace, RunRequest()).outcome == "blocked"
    write_report(workspace, root / "report.html")
    return root / "report.html"


@pytest.fixture(scope="module")
def opened(report, browser):
    page, events = browser.new_page(), []
    page.on("request", lambda request: events.append(request.url))
    for kind in ("console", "pageerror", "dialog"):
        page.on(kind, lambda event: events.append(event))
    page.goto(report.as_uri())
    yield page, events
    page.close()


@pytest.fixture
def page(opened):
    return opened[0]


def test_it_loads_nothing_and_values_stay_text(opened, report):
    page, events = opened
    assert events == [report.as_uri()]
    assert page.locator("img").count() == 0
    for section in ("blocked", "checks", "measures", "drills"):
        assert HOSTILE in page.locator(f"#{section}").text_content()


def test_the_grid_shows_each_period_and_a_failure_unfolds(page):
    cells = page.locator('#checks [data-check="sold.row_ratio"] .cell')
    assert "".join(cells.all_inner_texts()) == "!✓✓✓!✓✓✓✓✓"
    rows = page.locator("#checks .failure", has_text="volatility 2026-06").locator("table")
    assert not rows.is_visible()
    page.locator('#checks [data-check="sold.volatility"] a').last.click()
    assert HOSTILE in rows.inner_text()
    assert (
        page.locator('#blocked [data-check="sold.no_negative"] .fail')
        .last.get_attribute("title")
        .startswith("2026-10")
    )


def test_points_leave_the_band_just_where_the_checks_fail(page):
    outside = [title[:7] for title in page.locator("#measures .outside title").all_text_contents()]
    assert sorted(outside) == ["2026-04", "2026-06"]
    assert page.locator("#checks .failure").count() == 2
    assert page.locator("#measures .band").count() == 4


def test_the_graph_the_drills_and_the_generations(page):
    assert page.locator("#graph .node text").all_text_contents() == ["landing.sales", "sold"]
    assert page.locator("#graph .node.warn text").text_content() == "sold"
    assert page.locator("#drills .matrix .badge").all_inner_texts() == ["warned", "warned", "blind spot"]
    assert "unit_tests:" in page.locator("#drills pre").text_content()
    assert "no_negative 2026-10" in page.locator("#generations").inner_text()


def test_it_fits_a_phone(page):
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_it_refuses_to_overwrite_what_is_not_a_page(report):
    with pytest.raises(WeirError, match="HTML"):
        write_report(Workspace.open(report.parent), report.parent / "warehouse.duckdb")


def test_a_layout_flows_left_to_right_with_no_box_on_another():
    edges = [("a", "b"), ("b", "c"), ("a", "c"), ("a", "d"), ("e", "c")]
    boxes = {box.name: box for box in lay_out("abcdef", edges).boxes}
    assert all(boxes[start].x + boxes[start].width < boxes[end].x for start, end in edges)
    assert len({(box.x, box.y) for box in boxes.values()}) == 6
