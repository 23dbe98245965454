import pytest

from tests.support import Space

GOOD = {"models/orders.sql": "select 1 as id"}


def with_test(test, model="orders"):
    return {"models/tests.yml": f"models: [{{name: {model}, data_tests: [{test}]}}]"}


@pytest.mark.parametrize(
    ("files", "status", "cause", "place", "fix"),
    [
        (
            {"models/bad.sql": "select nope from {{ ref('orders') }}"},
            1,
            "nope",
            "models/bad.sql",
            "Correct the model",
        ),
        (
            {"models/bad.sql": "select * from {{ ref('order') }}"},
            2,
            "ref('order')",
            "models/bad.sql",
            "'orders'",
        ),
        (with_test("row_ration"), 2, "no generic test 'row_ration'", "models/tests.yml", "'row_ratio'"),
        (
            with_test("{ceiling: {arguments: {max: 3}}}"),
            2,
            "no argument 'max'",
            "models/tests.yml",
            "column_name, max_value",
        ),
        ({"models/bad.sql": "select {{ 1 + }}"}, 2, "unexpected", "models/bad.sql", "Correct"),
        (
            {"models/bad.sql": "select * from {{ source('a', 'b') }}"},
            2,
            "'a.b'",
            "models/bad.sql",
            "sources:",
        ),
        (
            {"dbt_project.yml": "name: shop\n\tprofile: x"},
            2,
            "not valid YAML",
            "dbt_project.yml, line 2",
            "spaces",
        ),
        (
            {"models/bad.sql": "{{ config(meta={'weir': {'period': 'day'}}) }} select current_date as days"},
            1,
            "no column 'day'",
            "models/bad.sql",
            "'days'",
        ),
        (
            {"models/bad.sql": "{{ config(meta={'weir': {'period': 'p'}}) }} select 'Q3' as p"},
            1,
            "holds 'Q3'",
            "models/bad.sql",
            "2026-07",
        ),
        (
            {"models/bad.sql": "{{ config(meta={'weir': {'lookbak': 1}}) }} select 1"},
            2,
            "lookbak",
            "models/bad.sql",
            "'lookback'",
        ),
        (
            {"models/bad.py": "def model(dbt, session):\n    return 1 / 0\n"},
            1,
            "line 2: return 1 / 0",
            "models/bad.py",
            "Correct the model",
        ),
        (
            {
                "models/bad.sql": "{% do run_query('select max(id) from orders') %} select 1 as x",
                "models/blank.sql": "",
            },
            2,
            "reads orders by name",
            "models/bad.sql",
            "ref('orders')",
        ),
        (
            {"models/bad.sql": "{{ config(meta={'dagster': {'asset_key': ['orders']}}) }} select 1"},
            2,
            "same Dagster asset key",
            "models/orders.sql",
            "asset_key",
        ),
        (
            {"profiles.yml": "shop: {target: dev, outputs: {dev: {type: snowflake}}}"},
            2,
            "snowflake",
            "profiles.yml",
            "duckdb",
        ),
    ],
)
def test_a_broken_project_gets_a_cause_a_place_and_a_fix(tmp_path, files, status, cause, place, fix):
    space = Space.of(tmp_path, GOOD | files)
    result = space.run()
    assert (result.outcome, result.exit_status) == ("failed", status)
    assert cause in result.error.cause
    assert result.error.place == place
    assert fix in result.error.fix
    assert not (tmp_path / "warehouse.duckdb").exists()


@pytest.mark.parametrize(
    ("files", "why"),
    [
        (
            with_test("{not_null: {arguments: {column_name: id}}}", "order"),
            "no model 'order'. Did you mean 'orders'?",
        ),
        (with_test("row_ratio"), "orders has no period"),
    ],
)
def test_a_check_that_cannot_be_evaluated_blocks_and_says_why(tmp_path, files, why):
    result = Space.of(tmp_path, GOOD | files).run(full_refresh=True)
    [check] = result.checks
    assert result.outcome == "blocked"
    assert why in check.unknown
    assert result.advice == [
        "Correct the check, then: weir run --full-refresh",
        f"To publish without that check: weir run --full-refresh --accept {check.name} --reason WHY",
    ]


def test_the_tests_of_a_disabled_model_are_no_checks(tmp_path):
    files = with_test("{not_null: {arguments: {column_name: id}}}", "old") | {
        "models/old.sql": "{{ config(enabled=false) }} select 1 as id",
        "tests/old_is_empty.sql": "select * from {{ ref('old') }}",
    }
    assert Space.of(tmp_path, GOOD | files).publish().checks == []


def test_a_folder_that_is_no_workspace(tmp_path):
    done = Space(tmp_path).weir("run", "--json", status=2)
    assert "not a workspace" in done.err
    assert "weir init" in done.json["error"]["fix"]
    assert list(tmp_path.iterdir()) == []


def test_files_in_the_wrong_folder_are_named(tmp_path):
    files = {
        "models/rides.sql": "select station from {{ source('landing', 'rides') }}",
        "models/sources.yml": "sources: [{name: landing, tables: [{name: rides}]}]",
        "landing/Ride/1.csv": "station\nNorth\n",
        "landing/README.md": "",
    }
    space = Space.of(tmp_path, files)
    assert space.run().notices == [
        "There is no folder landing/rides/, so landing.rides has no rows.",
        "landing/Ride is not read. The files of landing.rides belong in landing/rides/.",
    ]
    (tmp_path / "landing/Ride").rename(tmp_path / "landing/rides")
    assert space.publish().notices == []
