"""What the real command leaves in Dagster."""

import dagster as dg
import pytest
from dagster._core.definitions.data_version import CachingStaleStatusResolver
from dagster._core.loader import LoadingContextForTest

from orchestration.defs.location import build_definitions
from orchestration.sample.meters import write_meters
from tests.support import MONTHS, SERVING

CONSUMPTION = dg.AssetKey("consumption")


def materializations(instance, key=CONSUMPTION):
    return [record.asset_materialization for record in instance.fetch_materializations(key, 500).records]


def data_versions(instance):
    return {
        event.partition: event.tags["dagster/data_version"] for event in reversed(materializations(instance))
    }


def published_versions(space):
    table = space.ledger.tables["consumption"]
    return {period: table.slices[period].checksum for period in table.periods}


def latest_checks(instance, name):
    history = instance.event_log_storage.get_asset_check_execution_history(
        dg.AssetCheckKey(CONSUMPTION, name), 500
    )
    return {record.partition: record.evaluation for record in reversed(history)}


def red(instance, name):
    return [
        period
        for period, evaluation in sorted(latest_checks(instance, name).items())
        if not evaluation.passed
    ]


def unsynced(space, instance):
    graph = build_definitions(space.workspace).resolve_asset_graph()
    resolver = CachingStaleStatusResolver(instance, graph, LoadingContextForTest(instance))
    keys = [(dg.AssetKey(name), p) for name in ("consumption", "region_type") for p in MONTHS]
    keys += [(dg.AssetKey(name), None) for name in ("region_serving", "freshness")]
    return [(key, period) for key, period in keys if resolver.get_status(key, period).value != "FRESH"]


def test_a_published_run_is_green_for_every_month(published_sample):
    with published_sample.instance() as instance:
        assert data_versions(instance) == published_versions(published_sample)
        july = next(event for event in materializations(instance) if event.partition == "2026-07")
        assert (
            july.metadata["dagster/row_count"].value,
            july.metadata["dagster/partition_row_count"].value,
        ) == (2200, 200)
        assert (sorted(latest_checks(instance, "ceiling")), red(instance, "ceiling")) == (MONTHS, [])
        assert instance.get_run_by_id(published_sample.ledger.run_id).is_success
        assert unsynced(published_sample, instance) == []


def test_an_assets_latest_materialization_has_its_columns_and_their_lineage(published_sample):
    with published_sample.instance() as instance:
        metadata = materializations(instance)[0].metadata
    assert metadata["dagster/column_schema"].value.columns[-1].name == "consumption_m3"
    assert "consumption_m3" in metadata["dagster/column_lineage"].value.deps_by_column


def test_a_corrupt_july_is_blocked_red_and_not_materialized(sample):
    link = sample.root / "warehouse.duckdb"
    before = link.readlink(), link.read_bytes()
    sample.change_indexes("2026-07", lambda index: index * 1000)
    text = sample.weir("run", status=1).out
    assert "FAIL ceiling on consumption: 2026-07, 200 rows" in text
    assert "FAIL no_negative on consumption: 2026-08, 200 rows" in text
    assert "WARN volatility on region_period: 2026-07..2026-08" in text
    assert (link.readlink(), link.read_bytes()) == before
    bad = sample.weir(
        "query", "--candidate", "--json", "select count(*) as n from consumption where consumption_m3 > 200"
    )
    assert bad.json == [{"n": 200}]
    assert [check["name"] for check in sample.weir("status", "--json").json["blocked"]] == [
        "ceiling",
        "no_negative",
    ]
    with sample.instance() as instance:
        assert len(materializations(instance)) == 12
        assert (red(instance, "ceiling"), red(instance, "no_negative")) == (["2026-07"], ["2026-08"])
        metadata = latest_checks(instance, "ceiling")["2026-07"].metadata
        assert (metadata["threshold"].value, len(metadata["sample"].value)) == ("at most 200", 5)
        assert instance.get_runs(limit=1)[0].is_failure

    sample.change_indexes("2026-07", lambda index: index // 1000)
    assert sample.weir("run", "--json").json["outcome"] == "unchanged"
    assert [entry["outcome"] for entry in sample.weir("history", "--json").json] == ["published", "blocked"]
    with sample.instance() as instance:
        assert red(instance, "ceiling") == []


@pytest.mark.slow
def test_after_a_rollback_dagster_and_status_agree_with_what_is_published(sample):
    first = published_versions(sample)
    write_meters(sample.root / "landing", months=13, correction=False)
    (sample.root / "landing/corrections/2026-12.csv").unlink()
    sample.change_indexes("2026-07", lambda index: index + 1)
    sample.publish()
    # That run told Dagster nothing, as if it had been killed after publishing. The next one makes up for it.
    assert sample.weir("run", "--json").json["outcome"] == "unchanged"
    with sample.instance() as instance:
        assert data_versions(instance) == published_versions(sample) != first

    assert sample.weir("rollback", "--json").json["generation"] == 1
    assert sample.serving() == SERVING
    shown = sample.weir("status", "--json").json
    assert (shown["generation"], shown["stale"]["deduplicated"]) == (1, ["2026-07", "2027-01"])
    with sample.instance() as instance:
        assert data_versions(instance) == first
        assert unsynced(sample, instance) == []
    assert "none to go back to" in sample.weir("rollback", status=2).err


@pytest.mark.parametrize("limit", [pytest.param(200, marks=pytest.mark.extended), 48])
@pytest.mark.slow
def test_both_ways_to_check_in_ci_build_nothing_and_fail_on_an_error(sample, limit):
    sample.edit("dbt_project/models/meters/consumption.yml", "max_value: 200", f"max_value: {limit}")
    checks = sample.weir("check", "--json", status=int(limit < 200)).json["checks"]
    assert [check["name"] for check in checks if check["blocking"]] == ["ceiling"] * (limit < 200)
    assert sample.dagster(
        "job", "execute", "-j", "asset_checks", "-m", "orchestration.definitions"
    ).status == (limit < 200)
    assert list(sample.warehouse.kept()) == [1]
    with sample.instance() as instance:
        assert len(materializations(instance)) == 12
        assert bool(red(instance, "ceiling")) == (limit < 200)


@pytest.mark.slow
@pytest.mark.extended
def test_dagsters_own_materialize_command_goes_through_the_gate(sample):
    command = [
        "asset",
        "materialize",
        "-m",
        "orchestration.definitions",
        "--select",
        "tag:meters",
        "--partition",
        "2026-07",
    ]
    assert sample.dagster(*command).status == 0
    with sample.instance() as instance:
        latest = materializations(instance)[0]
        assert latest.metadata["skipped"].value
        assert latest.tags["dagster/data_version"] == published_versions(sample)[latest.partition]
    sample.change_indexes("2026-07", lambda index: index * 1000)
    assert sample.dagster(*command).status != 0
    assert list(sample.warehouse.kept()) == [1]
