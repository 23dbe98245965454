"""The report of a generation on Trino."""

import pytest

from orchestration.report import sections
from orchestration.report.page import write_report

pytestmark = pytest.mark.trino


def test_the_page_has_the_sections_and_the_plots_that_it_has_on_duckdb(
    trino_sample, published_sample, tmp_path
):
    spaces = (trino_sample, published_sample)
    here, there = (sections.checked_measures(s.warehouse.published(), s.session().project) for s in spaces)
    assert here == there
    assert here["blocks"][1]["plots"]
    here, there = (write_report(space.workspace, tmp_path / "page.html") for space in spaces)
    assert here == there
