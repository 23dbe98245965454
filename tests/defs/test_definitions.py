import dagster as dg
import pytest

from orchestration.core.request import RunRequest
from orchestration.defs.location import build_definitions
from orchestration.runs.host import Host
from orchestration.runs.rollback import roll_back
from tests.support import MONTHS, Space

PARENTS = {
    "raw_reading": {"landing/readings"},
    "screened": {"raw_reading"},
    "deduplicated": {"screened"},
    "correction": {"screened", "landing/corrections"},
    "consumption": {"deduplicated", "correction"},
    "region_period": {"consumption"},
    "type_period": {"consumption"},
    "subscriber_yearly": {"consumption"},
    "region_serving": {"region_period"},
    "region_type": {"region_period", "type_period"},
    "freshness": {"raw_reading", "region_serving"},
}


@pytest.fixture(scope="module")
def definitions(published_meters):
    return build_definitions(published_meters.workspace)


def test_the_asset_graph_follows_ref(definitions):
    graph = definitions.resolve_asset_graph()
    nodes = {name: graph.get(dg.AssetKey(name)) for name in PARENTS}
    assert {
        name: {key.to_user_string() for key in node.parent_keys} for name, node in nodes.items()
    } == PARENTS
    assert {name for name, node in nodes.items() if not node.partitions_def} == {
        "subscriber_yearly",
        "region_serving",
        "freshness",
    }
    assert nodes["consumption"].partitions_def.get_partition_keys()[:12] == MONTHS


def test_only_consumption_maps_to_the_month_before(definitions):
    graph = definitions.resolve_asset_graph()

    def read(model, parent, month):
        key, parent_key = dg.AssetKey(model), dg.AssetKey(parent)
        partitions = graph.get(key).partitions_def
        mapped = graph.get_partition_mapping(
            key, parent_key
        ).get_upstream_mapped_partitions_result_for_partitions(
            partitions.subset_with_partition_keys([month]), partitions, graph.get(parent_key).partitions_def
        )
        return sorted(mapped.partitions_subset.get_partition_keys())

    assert read("consumption", "deduplicated", "2026-08") == ["2026-07", "2026-08"]
    assert read("consumption", "deduplicated", "2026-01") == ["2026-01"]
    assert read("region_period", "consumption", "2026-08") == ["2026-08"]


def test_an_asset_shows_its_description_sql_columns_and_rule(definitions, published_meters):
    node = definitions.resolve_asset_graph().get(dg.AssetKey("consumption"))
    assert "corrected index" in node.description
    assert "ref('deduplicated')" in node.description
    assert node.metadata["dagster/column_schema"].columns[-1].type == "DECIMAL(18,6)"
    assert [node.code_version] == list(published_meters.ledger.tables["consumption"].rules)
    assert {"key_unique", "no_negative", "ceiling", "row_ratio", "consumption_rule"} <= {
        key.name for key in node.check_keys
    }


def test_a_users_asset_reads_the_published_warehouse_and_cannot_write(definitions):
    with definitions.resources["warehouse"].get_connection() as connection:
        assert connection.execute("select count(*) from region_serving").fetchall() == [(5,)]
        with pytest.raises(Exception, match="read-only"):
            connection.execute("create table t as select 1")


def test_both_grains_future_periods_and_different_lookbacks_load_and_run(tmp_path):
    def model(sql, **settings):
        return f"{{{{ config(meta={{'weir': {settings}}}) }}}} {sql}"

    source = "{name: days, config: {meta: {weir: {period: day, grain: day}}}, columns: [{name: day, data_type: date}]}"
    days = "from {{ source('landing', 'days') }}"
    space = Space.of(
        tmp_path,
        {
            "models/s.yml": f"sources: [{{name: landing, tables: [{source}]}}]",
            "models/a.sql": model(f"select day {days}", period="day", grain="day", lookback=1),
            "models/b.sql": model(f"select day {days}", period="day", grain="day", lookback=2),
            "models/c.sql": model("select day from {{ ref('a') }}", period="day"),
            "landing/days/a.csv": "day\n2040-02-29\n",
        },
    )
    definitions = build_definitions(space.workspace)
    dg.Definitions.validate_loadable(definitions)
    assert (
        definitions.resolve_job_def("backfill_daily").partitions_def.get_last_partition_key() == "2040-02-29"
    )
    assert definitions.resolve_job_def("backfill").execute_in_process(partition_key="2040-02").success
    assert space.rows("from c") == [("2040-02-29",)]


def tick(definitions, cursor):
    context = dg.build_sensor_context(cursor=cursor)
    result = definitions.resolve_sensor_def("landing_files")(context)
    return result, context.cursor


def test_the_sensor_waits_for_a_complete_file_and_respects_a_rollback(meters):
    meters.edit("dbt_project/dbt_project.yml", "vars:\n", "vars:\n  weir: {settle_seconds: 0}\n")
    definitions = build_definitions(meters.workspace)
    idle, cursor = tick(definitions, None)
    assert "No new" in idle.skip_message
    for _ in range(2):
        meters.change_indexes("2026-07", lambda index: index + 1)
        waiting, cursor = tick(definitions, cursor)
        assert "until they are complete" in waiting.skip_message
    started, cursor = tick(definitions, cursor)
    assert isinstance(started, dg.RunRequest)
    assert isinstance(tick(definitions, cursor)[0], dg.SkipReason)

    schedule = definitions.resolve_schedule_def("monthly")
    assert isinstance(schedule(), dg.RunRequest)
    meters.publish()
    roll_back(meters.workspace, None, RunRequest(), Host())
    meters.change_indexes("2026-03", lambda index: index + 1)
    for _ in range(2):
        held, cursor = tick(definitions, cursor)
        assert "2026-07.csv of landing.readings was rolled back" in held.skip_message
    assert "rolled back" in schedule().skip_message

    meters.change_indexes("2026-07", lambda index: index - 2)
    assert isinstance(tick(definitions, tick(definitions, cursor)[1])[0], dg.RunRequest)
