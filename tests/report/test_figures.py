"""Layouts, plots, grids and formats, without a workspace."""

import itertools
import random
import xml.etree.ElementTree as ET

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from orchestration.core import periods
from orchestration.core.checks import CheckResult, Failure
from orchestration.core.ledger import Ledger, Slice, Table
from orchestration.report import formats
from orchestration.report.graph import lay_out
from orchestration.report.grid import build_grids
from orchestration.report.measures import Point, Series
from orchestration.report.plot import draw

DAYS = periods.between("2025-01-01", "2026-06-30", "day")


def test_a_layout_of_240_tables_flows_left_to_right_and_no_box_meets_another_or_an_edge():
    chance = random.Random(1)
    heights = [chance.choice([32, 46, 200]) for _ in range(240)]
    edges = {(chance.randrange(max(0, n - 60), n - 20), n) for n in range(24, 240) for _ in range(2)}
    layout = lay_out(heights, edges)
    nodes = layout["nodes"]
    assert {(start, end) for start, end, _ in layout["edges"]} == edges
    for a, b in itertools.combinations(range(240), 2):
        assert nodes[a][0] != nodes[b][0] or abs(nodes[a][1] - nodes[b][1]) > (heights[a] + heights[b]) / 2
    for start, end, lanes in layout["edges"]:
        assert len(lanes) == nodes[end][0] - nodes[start][0] - 1
        for column, y in enumerate(lanes, nodes[start][0] + 1):
            assert all(abs(y - at) >= heights[n] / 2 for n, (own, at) in enumerate(nodes) if own == column)


def test_a_layout_takes_nothing_a_loop_and_a_cycle(capfd):
    assert lay_out([], []) == {"nodes": [], "edges": []}
    assert [edge[:2] for edge in lay_out([40] * 3, [(0, 0), (0, 1), (1, 0)])["edges"]] == [(0, 1), (1, 0)]
    assert capfd.readouterr() == ("", "")


@settings(max_examples=150)
@example([0.0], None)
@example([1e12, 1e12 + 1], None)
@example([-1.7e308, 1.7e308], float("inf"))
@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=5),
    st.none() | st.floats(),
)
def test_any_values_are_plotted_within_the_frame_with_distinct_ticks(values, ceiling):
    points = [Point(day, value, value, None, ceiling) for day, value in zip(DAYS, values, strict=False)]
    svg = ET.fromstring(draw(Series("a", "", (), points)).svg)
    heights = [float(mark.get("d").partition("V")[2]) for mark in svg.find(".//*[@class='marks']")]
    assert len(heights) == len(values)
    assert all(0 <= height <= 180 for height in heights)
    assert heights[values.index(max(values))] == min(heights)
    labels = [text.text for text in svg.find(".//*[@class='axis left']").iter("text")]
    assert len(set(labels)) == len(labels) > 1


def test_a_long_series_marks_only_its_outliers():
    points = [Point(day, 1, 5000.5 if day == "2026-03-04" else 2, 0, 3) for day in DAYS]
    plot = draw(Series("a", "", (), points))
    titles = [title.text for title in ET.fromstring(plot.svg).iter("title")]
    assert titles == ["2026-03-04: 1 to 5,000.5 (allowed from 0 up to 3)"]
    assert len(plot.svg) < 12_000


def grid_of(*failures):
    slices = {day: Slice(int(day != DAYS[-2]), "", "", "") for day in DAYS}
    table = Table("model", "main", "a", period="day", grain="day", slices=slices)
    return build_grids(
        Ledger(tables={"a": table}, checks=[CheckResult("c", "a", "error", failures=[*failures])])
    )["a"]


def test_a_daily_grid_has_the_newest_days_and_any_that_failed():
    grid = grid_of(
        Failure("2025-02-03", 1, "", waiver="Known."), Failure("2026-06-30", 1, "", severity="warn")
    )
    assert (grid.periods, grid.omitted) == (["2025-02-03", *DAYS[-36:]], len(DAYS) - 37)
    assert grid.headings[0] == ("Feb 2025", [("2025-02-03", "3")])
    [row] = grid.rows
    assert (row.cells[0].state, row.cells[-3:-1], row.cells[-1].state) == ("waived", ["pass", "none"], "warn")
    assert (grid.state, grid.having("waived"), grid.having("fail")) == ("warn", [row], [])


def test_a_monthly_check_of_a_daily_table_makes_its_columns_months():
    grid = grid_of(
        Failure("2025-02", 1, ""), Failure("2025-02-03", 1, "", waiver="Known."), Failure("undated", 1, "")
    )
    assert grid.periods == [*periods.between("2025-01", "2026-06", "month"), "undated"]
    assert grid.rows[0].cells[1].state == "fail"


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        (formats.number(12345678), "12,345,678"),
        (formats.number(1234.5678), "1,234.57"),
        (formats.number(2080420778.4), "2,080,420,778"),
        (formats.count(1, "row"), "1 row"),
        (formats.grouped("-70048845 to +1234567.12345%"), "-70,048,845 to +1,234,567.12345%"),
        (formats.grouped("81ad22312345 2026-07-01 007007"), "81ad22312345 2026-07-01 007007"),
        (formats.time("2026-07-04T01:30:00+02:00").striptags(), "3 Jul 2026, 23:30 UTC"),
    ],
)
def test_formats(shown, expected):
    assert shown == expected
