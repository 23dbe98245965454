import pytest

from orchestration.errors import WeirError
from orchestration.sample.init import init_workspace
from orchestration.sample.meters import write_meters
from tests.support import ROOT, SERVING, SERVING_UNCORRECTED, failed, shared

SIX = {"key_unique", "no_negative", "ceiling", "row_ratio", "cell_completeness", "volatility"}


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


def test_the_sample_serves_the_right_values_and_warns_of_december(published_sample):
    assert published_sample.serving() == SERVING
    assert failed(published_sample.ledger) == {"volatility": ["2026-12"]}
    assert published_sample.rows(
        "select (select count(*) from consumption), count(*) from region_period"
    ) == [(2200, 55)]
    assert published_sample.rows("from freshness") == [(2400, 5)]


def test_without_the_correction_every_check_passes(published_meters):
    assert published_meters.serving() == SERVING_UNCORRECTED
    assert failed(published_meters.ledger) == {}
    assert {check.name for check in published_meters.ledger.checks if check.kind == "output"} == SIX


def test_the_checkouts_landing_files_are_what_init_writes(published_sample):
    assert files(ROOT / "landing") == files(published_sample.root / "landing")


def test_the_generator_gives_the_reference_readings(published_sample):
    reference = shared("meters/readings.csv").read_text().splitlines()[1:]
    paths = (published_sample.root / "landing/readings").iterdir()
    assert sorted(line for path in paths for line in path.read_text().splitlines()[1:]) == sorted(reference)


def test_a_larger_source_starts_with_the_smaller(tmp_path, published_sample):
    write_meters(tmp_path, 1200, months=13)
    lines = (tmp_path / "readings/2026-07.csv").read_text().splitlines()
    assert lines[:201] == (published_sample.root / "landing/readings/2026-07.csv").read_text().splitlines()
    assert lines[-1].startswith("A1200,")
    assert (tmp_path / "readings/2027-01.csv").exists()


def test_init_overwrites_nothing(published_sample):
    with pytest.raises(WeirError, match="nothing is overwritten"):
        init_workspace(published_sample.root)


def test_only_the_unit_test_sees_a_shifted_period(meters):
    earlier = "strftime(cast(period || '-01' as date) - interval 1 month, '%Y-%m') as period"
    path = "dbt_project/models/meters/consumption.sql"
    meters.edit(
        path,
        "    period,\n    region,\n    type,\n    cast(",
        f"    {earlier},\n    region,\n    type,\n    cast(",
    )
    result = meters.run()
    assert (result.outcome, list(failed(result))) == ("blocked", ["consumption_rule"])
    assert (
        dict(meters.rows("select region, avg_m3 from region_serving", candidate=True)) == SERVING_UNCORRECTED
    )


def test_rule_versions_are_those_of_the_first_release(published_sample):
    """Others would rebuild users' tables on an upgrade, and void their waivers and reviews."""
    project = published_sample.session().project
    models = {
        "consumption": "81ad223b8a87cafa",
        "region_customers": "9585acd3c150ff56",
        "work_order_events": "e01fa5800fb1999d",
        "work_orders": "2992630b818a7f4c",
    }
    assert {name: project.nodes[name].rule for name in models} == models
    assert {check.name: check.rule for check in project.checks if check.expectation} == {
        "ceiling": "45c5dfd52f803ef3",
        "key_unique": "e2dda6497be84154",
        "no_negative": "87aa5b94dce88578",
        "row_ratio": "5939a435bab03ecf",
        "cell_completeness": "227f8a2d33d1a23c",
        "volatility": "a6d792b5ea879ed5",
    }
