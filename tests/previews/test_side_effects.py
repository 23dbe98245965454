"""A preview changes nothing outside itself, and a publish then does what a run would have done."""

import duckdb
import pytest

from tests.previews.support import Previewed

SPEC = """
    inputs: {sales: sales}
    mappings:
      amount: amount * 10
    """


def test_files_and_attached_databases_are_written_only_after_a_publish(store):
    with duckdb.connect(store.root / "audit.duckdb") as connection:
        connection.execute("create table seen (amount int)")
    store.write(
        "models/exported.sql",
        """
        {{ config(materialized='external', location='exported.csv') }}
        select amount from {{ ref('total') }}
        """,
    )
    hooks = [
        "create or replace table own as select 1 as one; copy (from {{ this }}) to 'hooked.csv' -- a comment",
        "attach if not exists 'audit.duckdb' as log",
    ]
    store.write("models/hooked.sql", f"{{{{ config(post_hook={hooks}) }}}} from {{{{ ref('total') }}}}")
    end_hooks = ["attach if not exists 'audit.duckdb' as log", "insert into log.seen values (1)"]
    store.edit("dbt_project.yml", "models:", f"on-run-end: {end_hooks}\nmodels:")
    before = store.outside_previews()
    result = store.preview("effects")
    assert store.outside_previews() == before
    assert [note.rpartition(": ")[2] for note in result.notes] == [
        "hooked.csv.",
        "log.seen.",
        "`totals_seen`.",
    ]
    assert store.in_preview("effects", "from own") == [(1,)]

    assert store.publish_preview("effects").outcome == "published"
    assert (store.root / "exported.csv").read_text() == "amount\n100\n"
    assert "hooked" in store.run().built
    assert (store.root / "hooked.csv").read_text() == "amount\n100\n"


@pytest.mark.slow
def test_a_preview_that_reads_what_it_left_out_cannot_be_published(store):
    store.write("passed.csv", "amount\n1\n")
    hook = "copy (from {{ this }}) to 'passed.csv'"
    store.write("models/first.sql", f"{{{{ config(post_hook=\"{hook}\") }}}} from {{{{ ref('total') }}}}")
    store.write("models/second.sql", "-- {{ ref('first') }}\nfrom './passed.csv'")
    assert not store.preview("stale").publishable
    assert "reads passed.csv" in store.publish_preview("stale").error.cause


@pytest.mark.slow
def test_a_transform_is_hydrated_for_the_workspace_only_by_the_publish(store):
    store.write("transforms/big.yaml", SPEC)
    before = store.outside_previews()
    assert "big" in store.preview("spec").built
    assert store.outside_previews() == before

    assert store.publish_preview("spec").notices == []
    assert store.seen("big") == [(100,), (200,), (300,), (400,)]
    status = store.workspace.status()
    assert (status.stale, status.not_hydrated) == ({}, {})

    store.edit("transforms/big.yaml", "* 10", "* 11")
    before = store.outside_previews()
    assert store.preview("spec").built.keys() >= {"big"}
    assert store.outside_previews() == before
    store.publish_preview("spec")
    assert (store.workspace.status().not_hydrated, store.run().built) == ({}, {})


@pytest.mark.slow
def test_a_block_that_came_after_the_preview_outlasts_its_publish(previewed):
    previewed.deliver_february(-1)
    assert previewed.run().outcome == "blocked"
    assert previewed.publish_preview("double").generation == 2
    assert [check.name for check in previewed.workspace.status().blocked] == ["no_refunds"]

    previewed.deliver_february(1)
    previewed.preview("fixed")
    assert previewed.warehouse.blocked()
    previewed.publish_preview("fixed")
    assert not previewed.warehouse.blocked()


@pytest.mark.slow
def test_the_first_generation_can_be_a_preview(tmp_path):
    space = Previewed.of(
        tmp_path / "new", {"models/one.sql": "select {{ var('n') }} as n", "models/two.sql": "select 2"}
    )
    result = space.preview("first", select="one", vars={"n": 5})
    assert [(entry.model, entry.change) for entry in result.models] == [("one", "added")]
    assert not (space.root / "warehouse.duckdb").exists()
    assert space.publish_preview("first").generation == 1
    assert (space.seen("one"), space.ledger.variables) == ([(5,)], {"n": 5})
