"""dbt's hooks, constraints, variables and flags keep their meaning, and no setting is dropped in silence."""

import pytest

from tests.support import Space

THREE_MODELS = {f"models/{name}.sql": "select 1 as id" for name in "abc"}


def test_the_end_hook_sees_the_results_of_models_and_tests(tmp_path):
    files = {
        "dbt_project.yml": """
            name: shop
            profile: shop
            on-run-end: >
              create or replace table main.audit as
              select '{{ results | map(attribute='node.name') | sort | join('+') }}' as seen
        """,
        "models/m.sql": "select 1 as id",
        "models/m.yml": "models: [{name: m, columns: [{name: id, data_tests: [not_null]}]}]",
    }
    space = Space.of(tmp_path, files)
    space.publish()
    assert space.rows("from audit") == [("m+not_null_m_id",)]


def test_a_new_constraint_is_enforced_on_rows_that_have_not_changed(tmp_path):
    files = {
        "models/m.sql": "select * from (values (1, 10), (2, null)) t(id, amount)",
        "models/m.yml": """
            models:
              - name: m
                config: {contract: {enforced: true}}
                columns: [{name: id, data_type: int}, {name: amount, data_type: int}]
        """,
    }
    space = Space.of(tmp_path, files)
    space.publish()
    space.edit("models/m.yml", "name: amount,", "name: amount, constraints: [{type: not_null}],")
    result = space.run()
    assert result.exit_status == 1
    assert "NOT NULL" in str(result.error)


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("DBT_EMPTY", "true"),
        pytest.param("DBT_ENGINE_EMPTY", "true", marks=pytest.mark.slow),
        pytest.param("DBT_SAMPLE", "{start: '2026-01-01', end: '2026-02-01'}", marks=pytest.mark.slow),
    ],
)
def test_what_a_variable_of_dbt_cut_short_does_not_pass_for_the_whole(tmp_path, monkeypatch, variable, value):
    files = {
        "seeds/orders.csv": "id,amount,sold\n1,10,2026-01-05 00:00:00\n2,25,2026-03-05 00:00:00\n",
        "models/stg.sql": "{{ config(event_time='sold') }} select * from {{ ref('orders') }}",
        "models/total.sql": "select coalesce(sum(amount), 0) as total from {{ ref('stg') }}",
    }
    space = Space.of(tmp_path, files)
    with monkeypatch.context() as patch:
        patch.setenv(variable, value)
        space.run()
    space.run()
    assert space.rows("from total") == [(35,)]


def test_repeated_select_flags_add_up(tmp_path):
    space = Space.of(tmp_path, THREE_MODELS)
    space.weir("run", "-s", "a", "-s", "b")
    assert sorted(space.ledger.tables) == ["a", "b"]


def test_a_run_takes_exclusions_and_named_selectors(tmp_path):
    selectors = "selectors: [{name: just_b, definition: {method: fqn, value: b}}]"
    space = Space.of(tmp_path, THREE_MODELS | {"selectors.yml": selectors})
    assert list(space.publish(select=["a", "b"], exclude=["b"], threads=2).built) == ["a"]
    assert list(space.publish(selector="just_b").built) == ["b"]


def test_a_misspelt_setting_stops_the_run(tmp_path):
    model = "{{ config(meta={'weir': {'calssification': 'restricted'}}) }} select 1 as id"
    result = Space.of(tmp_path, {"models/m.sql": model}).run()
    assert result.outcome == "failed"
    assert "calssification" in str(result.error)
    assert "classification" in str(result.error)


def test_any_other_unknown_setting_gets_a_notice(tmp_path):
    model = "{{ config(meta={'weir': {'xyzzy': 1}}) }} select 1 as id"
    assert "xyzzy" in " ".join(Space.of(tmp_path, {"models/m.sql": model}).publish().notices)


def test_a_test_of_a_model_that_is_long_gone_warns_and_one_that_was_in_force_blocks(tmp_path):
    tested = "{name: %s, columns: [{name: id, data_tests: [not_null]}]}"
    files = {
        "models/orders.sql": "select 1 as id",
        "models/tests.yml": f"models: [{tested % 'orders'}, {tested % 'legacy_feed'}]",
    }
    space = Space.of(tmp_path, files)
    [unknown] = [check for check in space.publish().checks if not check.passed]
    assert (unknown.severity, "no model 'legacy_feed'" in unknown.unknown) == ("warn", True)

    (tmp_path / "models/orders.sql").rename(tmp_path / "models/purchases.sql")
    assert [check.name for check in space.run().checks if check.blocking] == ["not_null_orders_id"]


def test_a_model_that_is_upstream_anyway_may_be_read_by_name(tmp_path):
    files = {
        "models/base.sql": "select 1 as n",
        "models/middle.sql": "select count(*) as rows_seen from {{ ref('base') }}",
        "models/top.sql": "select n from {{ ref('middle') }}, main.base",
    }
    space = Space.of(tmp_path, files)
    space.publish()
    space.write("models/base.sql", "select 2 as n")
    space.publish()
    assert space.rows("from top") == [(2,)]


@pytest.mark.slow
def test_a_foreign_key_to_a_ref_is_enforced_and_an_unrelated_edit_leaves_it_alone(tmp_path):
    files = {
        "models/parent.sql": "{{ config(materialized='incremental', unique_key='id') }} select 1 as id",
        "models/child.sql": "{{ config(materialized='incremental') }} select 1 as id where not {{ is_incremental() }}",
        "models/contracts.yml": """
            models:
              - name: parent
                config: {contract: {enforced: true}, on_schema_change: fail}
                columns: [{name: id, data_type: int, constraints: [{type: primary_key}]}]
              - name: child
                config: {contract: {enforced: true}, on_schema_change: fail}
                columns:
                  - {name: id, data_type: int, constraints: [{type: foreign_key, to: ref('parent'), to_columns: [id]}]}
        """,
    }
    space = Space.of(tmp_path, files)
    space.publish()
    space.write("models/other.sql", "select 1 as n")
    assert list(space.publish().built) == ["other"]
    space.write("models/child.sql", "{{ config(materialized='incremental') }} select 2 as id")
    assert "foreign key" in space.run().error.cause
