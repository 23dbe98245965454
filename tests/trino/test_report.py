"""The report of a generation on Trino."""

import pytest

from orchestration.report.page import write_report
from orchestration.report.table_plots import plot_tables

pytestmark = pytest.mark.trino


def test_the_page_has_the_sections_and_the_plots_that_it_has_on_duckdb(
    trino_sample, published_sample, tmp_path
):
    spaces = (trino_sample, published_sample)
    here, there = (plot_tables(s.warehouse.published(), s.session().project, s.ledger.tables) for s in spaces)
    assert here == there
    assert here["consumption"].plots
    here, there = (write_report(space.workspace, tmp_path / "page.html") for space in spaces)
    assert here == there
