"""What is published can be read, and trouble after the publish is put right by the next run."""

import os
from pathlib import Path

import pytest

from tests.support import Space

REPORT = {
    "models/report.sql": "{{ config(materialized='external', location='out/report.csv') }} select 1 as version"
}


def test_a_view_still_binds_after_a_run_that_selects_neither_it_nor_its_renamed_parent(tmp_path):
    files = {
        "models/base.sql": "select 1 as n",
        "models/other.sql": "select 1 as n",
        "models/mart.sql": "{{ config(materialized='view') }} select * from {{ ref('base') }}",
    }
    space = Space.of(tmp_path, files)
    space.publish()
    (tmp_path / "models/base.sql").rename(tmp_path / "models/renamed.sql")
    space.edit("models/mart.sql", "'base'", "'renamed'")
    space.run(select="other")
    assert space.rows("from mart") == [(1,)]


def test_the_next_run_writes_an_external_file_that_an_interrupted_one_left_stale(tmp_path, monkeypatch):
    space, replace = Space.of(tmp_path, REPORT), os.replace
    space.publish()
    space.edit("models/report.sql", "select 1", "select 2")

    def stop_once_published(source, destination, **options):
        replace(source, destination, **options)
        if Path(destination).name == "warehouse.duckdb":
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(os, "replace", stop_once_published)
        space.run()
    assert space.rows("from report") == [(2,)]
    assert space.run().exit_status == 0
    assert (tmp_path / "out/report.csv").read_text() == "version\n2\n"


def test_the_next_run_writes_an_external_file_that_could_not_be_written(tmp_path):
    space = Space.of(tmp_path, REPORT | {"out": "A file is in the folder's place."})
    space.publish()
    (tmp_path / "out").unlink()
    assert space.run().exit_status == 0
    assert [path.read_text() for path in tmp_path.glob("out/*")] == ["version\n1\n"]


def test_a_damaged_blocked_candidate_does_not_fail_later_runs(tmp_path):
    files = {
        "models/m.sql": "select null::int as v",
        "models/m.yml": "models: [{name: m, columns: [{name: v, data_tests: [not_null]}]}]",
    }
    space = Space.of(tmp_path, files)
    assert space.run().outcome == "blocked"
    os.truncate(tmp_path / ".weir/blocked/ledger.json", 50)
    space.write("models/m.sql", "select 1 as v")
    space.publish()
    assert (space.run().outcome, space.rows("from m")) == ("unchanged", [(1,)])


def test_a_damaged_ledger_is_recovered_from_the_copy_in_its_generation(tmp_path):
    space = Space.of(tmp_path, {"models/m.sql": "select 1 as v"})
    space.publish()
    [ledger] = tmp_path.glob(".weir/generations/*/ledger.json")
    os.truncate(ledger, 100)
    result = space.run(force=True)
    assert result.exit_status == 0, result.error
    assert space.rows("from m") == [(1,)]


def test_trouble_in_cleaning_up_is_only_a_notice(tmp_path, monkeypatch):
    from orchestration.engines.warehouse import Warehouse

    monkeypatch.setattr(Warehouse, "prune", lambda *_: 1 / 0)
    result = Space.of(tmp_path, {"models/m.sql": "select 1 as n"}).publish()
    assert (result.exit_status, result.notices) == (
        0,
        ["Old generations could not be removed: division by zero"],
    )


def test_a_view_whose_table_a_hook_has_dropped_is_not_published(tmp_path):
    files = {
        "dbt_project.yml": "name: shop\nprofile: shop\non-run-end: drop table main.base",
        "models/base.sql": "{{ config(materialized='table') }} select 1 as n",
        "models/over.sql": "select * from {{ ref('base') }}",
    }
    result = Space.of(tmp_path, files).run()
    assert (result.outcome, result.generation) == ("failed", None)
    assert "The view over could no longer be read" in result.error.cause


def test_the_jinja_in_an_external_models_location_is_rendered(tmp_path):
    files = {
        "dbt_project.yml": """
            name: shop
            profile: shop
            models: {+materialized: external, +location: "{{ 'out/{{ this.name }}.csv' }}"}
        """,
        "models/first.sql": "select 1 as n",
        "models/second.py": "def model(dbt, session):\n    dbt.config(materialized='external')\n    return dbt.ref('first')\n",
    }
    Space.of(tmp_path, files).publish()
    assert {path.name: path.read_text() for path in tmp_path.glob("out/*")} == dict.fromkeys(
        ["first.csv", "second.csv"], "n\n1\n"
    )
