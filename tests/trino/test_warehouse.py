"""What only Trino needs: writers on other machines, snapshots, partitions, and tables that were there before."""

import json
import threading
import time

import pytest

from orchestration.core.ledger import Ledger
from orchestration.core.request import RunRequest
from orchestration.engines.trino import state, sweep
from orchestration.engines.trino.copies import copy_table
from orchestration.errors import BuildError, WeirError
from orchestration.runs.host import Host
from orchestration.runs.query import query
from orchestration.runs.run import run
from tests.warehouse.shop import FILES, Shop

pytestmark = pytest.mark.trino


@pytest.fixture(autouse=True)
def tidied(cluster):
    with cluster.tidied():
        yield


@pytest.fixture
def empty(cluster, tmp_path):
    return Shop.on(cluster, tmp_path / "here", {})


def add(candidate, shop, value):
    if (shop.schema, "t") in candidate.tables():
        candidate.prepare_write(shop.schema, "t", keep_rows=True)
        candidate.execute(f"insert into {shop.schema}.t values ({value})")
    else:
        candidate.create(shop.schema, "t", f"select {value} as v")


def publish(shop, value, keep=3, on_wait=lambda: None):
    warehouse = shop.warehouse
    with warehouse.writing(on_wait):
        with warehouse.candidate("", warehouse.published()) as candidate:
            add(candidate, shop, value)
            warehouse.publish(candidate, Ledger(warehouse.next_number()))
        warehouse.prune(keep)


def table_of(shop, name):
    """The Iceberg table behind a published view."""
    [home] = [pin.home for key, pin in shop.warehouse.published().record.pins.items() if key.name == name]
    return home


def test_a_writer_on_another_machine_waits_for_a_live_one(empty, tmp_path, monkeypatch):
    monkeypatch.setattr(state, "LEASE_SECONDS", 8)
    warehouse, is_waiting = empty.warehouse, threading.Event()
    with warehouse.writing():
        rival = threading.Thread(
            target=publish, args=[empty.elsewhere(tmp_path / "there"), 2, 3, is_waiting.set]
        )
        rival.start()
        assert is_waiting.wait(60)
        time.sleep(10)
        with warehouse.candidate("", None) as candidate:
            add(candidate, empty, 1)
            warehouse.publish(candidate, Ledger(1))
    rival.join()
    assert (empty.seen("t"), list(empty.warehouse.kept())) == ([(1,), (2,)], [1, 2])


def test_a_writer_that_was_taken_over_can_neither_publish_nor_spoil_the_next(empty, tmp_path, monkeypatch):
    publish(empty, 1)
    monkeypatch.setattr(state, "LEASE_SECONDS", 1)
    monkeypatch.setattr(state.Lease, "_renew", lambda *_: None)
    warehouse, other = empty.warehouse, empty.elsewhere(tmp_path / "there")
    with warehouse.writing(), warehouse.candidate("", warehouse.published()) as paused:
        add(paused, empty, -1)
        publish(other, 2)
        add(paused, empty, -2)
        with pytest.raises(BuildError, match="Another writer has taken over"):
            warehouse.publish(paused, Ledger(2))
    publish(other, 3)
    assert empty.seen("t") == [(1,), (2,), (3,)]
    assert query(other.warehouse.generation(1), "select * from t")[1] == [(1,)]


def test_of_two_writers_that_read_one_state_only_one_makes_the_next(empty):
    logs = [state.StateLog(empty.warehouse.client, empty.warehouse.layout.control) for _ in range(4)]
    won = []
    racers = [
        threading.Thread(target=lambda n=n: won.append(logs[n].append(state.State(1, token=str(n)))))
        for n in range(4)
    ]
    [racer.start() for racer in racers]
    [racer.join() for racer in racers]
    assert sorted(won) == [False, False, False, True]
    assert all(logs[0].append(state.State(sequence)) for sequence in (2, 3, 4))
    assert not logs[1].append(state.State(1, token="late"))
    assert logs[1].latest().sequence == 4


def test_a_switch_that_was_cut_short_is_finished_by_the_next_writer(empty, monkeypatch):
    publish(empty, 1)
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr("orchestration.engines.trino.views.Views.show", interrupt)
        publish(empty, 2)
    assert (empty.seen("t"), empty.rows("select count(*) from t")) == ([(1,)], [(2,)])
    with empty.warehouse.writing():
        [(schema,)] = empty.cluster.rows(f"select schema_name from {empty.schema}__weir.published")
    assert empty.seen("t") == sorted(empty.cluster.rows(f"select * from {schema}.t")) == [(1,), (2,)]


def test_a_published_view_that_was_replaced_is_mended_and_a_table_is_refused(empty):
    publish(empty, 1)
    empty.cluster.rows(f"create or replace view {empty.schema}.t as select 99 as v")
    with (warehouse := empty.warehouse).writing():
        assert warehouse.notices == [f"These views did not show generation 1, and now do: {empty.schema}.t."]
    assert empty.seen("t") == [(1,)]
    empty.cluster.rows(f"drop view {empty.schema}.t")
    empty.cluster.rows(f"create table {empty.schema}.t as select 99 as v")
    with pytest.raises(WeirError, match="a table that it did not make"):
        publish(empty, 2)
    assert (empty.seen("t"), list(empty.warehouse.kept())) == ([(99,)], [1])


def test_a_copy_keeps_not_null_and_the_partitioning(empty):
    client, schema = empty.warehouse.client, empty.schema
    client.create_schema(schema)
    client.fetch(
        f"""create table {schema}.a ("a b" int not null, d date) with (partitioning = array['month(d)'])"""
    )
    client.fetch(f"insert into {schema}.a values (1, null)")
    copy_table(client, (schema, "a"), (schema, "b"), f"select * from {schema}.a")
    assert empty.seen("b") == [(1, None)]
    assert "month(d)" in client.fetch(f"show create table {schema}.b")[0][0]
    with pytest.raises(Exception, match="NOT NULL"):
        client.fetch(f"insert into {schema}.b values (null, null)")


def interrupt(views, generation, pins, earlier):
    if earlier:
        raise KeyboardInterrupt
    return []


def test_pruning_expires_only_snapshots_older_than_every_kept_generation(empty, monkeypatch):
    empty.edit(
        "profiles.yml",
        "      type: trino",
        "      type: trino\n      session_properties: {iceberg.expire_snapshots_min_retention: 0s}",
    )
    monkeypatch.setattr(sweep, "EXPIRY_MARGIN_SECONDS", 5)
    publish(empty, 1, keep=2)
    time.sleep(12)
    publish(empty, 2, keep=2)
    publish(empty, 3, keep=2)
    kept = empty.warehouse.kept().values()
    held = {
        row[0] for row in empty.cluster.rows(f'select snapshot_id from {table_of(empty, "t")}."t$snapshots"')
    }
    assert held == {pin.snapshot for each in kept for key, pin in each.record.pins.items() if key.name == "t"}
    assert [query(each, "select sum(v) from t")[1] for each in kept] == [[(3,)], [(6,)]]
    schemas = [name for (name,) in empty.cluster.rows(f"show schemas like '{empty.schema}%'")]
    assert {name.split("__")[1][:2] for name in schemas if "__g" in name} == {"g2", "g3"}


def test_pruning_spares_the_files_of_a_generation_that_was_rolled_back(empty, monkeypatch):
    lenient = "      session_properties: {iceberg.expire_snapshots_min_retention: 0s}\n      type: trino"
    empty.edit("profiles.yml", "      type: trino", lenient)
    monkeypatch.setattr(sweep, "EXPIRY_MARGIN_SECONDS", 5)
    publish(empty, 1, keep=9)
    publish(empty, 2, keep=9)
    time.sleep(12)
    publish(empty, 3, keep=9)
    with (warehouse := empty.warehouse).writing():
        warehouse.point_at(warehouse.generation(1))
    publish(empty, 4, keep=2)
    sums = {number: query(each, "select sum(v) from t")[1] for number, each in empty.warehouse.kept().items()}
    assert sums == {3: [(6,)], 4: [(5,)]}


def test_sources_that_move_under_a_run_and_a_snapshot_that_failed(cluster, tmp_path):
    raw = cluster.new_schema()
    cluster.rows(f"create schema {raw}")
    cluster.rows(f"create table {raw}.people as select 1 as id, 'a' as name")
    cluster.rows(f"create table {raw}.loads as select 0 as n")
    unread = "{name: unread, database: no_such_catalog, tables: [{name: t}]}"
    files = {
        "dbt_project.yml": f"name: shop\nprofile: shop\non-run-start: insert into {raw}.loads values (1)",
        "models/sources.yml": f"sources: [{{name: raw, schema: {raw}, tables: [{{name: people}}, {{name: loads}}]}}, {unread}]",
        "models/loaded.sql": "select sum(n) as n from {{ source('raw', 'loads') }}",
        "snapshots/kept.sql": "{% snapshot kept %}{{ config(unique_key='id', strategy='check', check_cols=['name']) }}\nselect * from {{ source('raw', 'people') }}{% endsnapshot %}",
    }
    shop = Shop.on(cluster, tmp_path, files)
    shop.publish()
    cluster.rows(f"insert into {raw}.people values (1, 'b'), (1, 'c')")
    assert "kept could not be built" in shop.run().error.cause

    cluster.rows(f"delete from {raw}.people where name <> 'b'")
    cluster.rows(f"alter table {raw}.people add column age integer")
    shop.publish()
    assert (shop.seen("loaded"), shop.seen("kept", "name, age")) == ([(3,)], [("a", None), ("b", None)])

    asks = "{% if execute %}{% do run_query('select * from ' ~ target.schema ~ '.loaded') %}{% endif %}"
    shop.write("tests/peeks.sql", asks + "select * from {{ ref('loaded') }} where false")
    assert "without ref() or source()" in shop.run().error.cause


def test_a_newer_state_is_refused_and_left_as_it_is(empty):
    control = f"{empty.schema}__weir"
    empty.cluster.rows(f"create schema {control}")
    empty.cluster.rows(f"""create view {control}.state_0000000001 as select '{{"format": 2}}' as state""")
    with pytest.raises(WeirError, match="newer weir"):
        publish(empty, 1)
    assert empty.cluster.rows(f"show tables from {control}") == [("state_0000000001",)]


def test_a_project_that_plain_dbt_built_is_moved_aside_and_keeps_its_history(cluster, tmp_path):
    by_name = "-- depends_on: {{ ref('sales') }}\nselect count(*) as n from sales"
    shop = Shop.on(cluster, tmp_path, FILES | {"models/by_name.sql": by_name})
    table = f"iceberg.{shop.schema}.totals_seen"
    cluster.rows(f"create schema {shop.schema}")
    cluster.rows(f"create table {table} as select bigint '7' as amount")
    refused = shop.run()
    assert (refused.exit_status, shop.seen("totals_seen")) == (2, [(7,)])
    cluster.rows(refused.error.fix.split("`")[3])
    shop.publish()
    assert shop.seen("totals_seen") == [(100,), (7,)]

    home = table_of(shop, "sales")
    files = f'select file_path from {home}."sales$files"'
    assert "month(day)" in cluster.rows(f"show create table {home}.sales")[0][0]
    before = set(cluster.rows(files))
    shop.write("landing/orders/2026-02.csv", "id,day,amount\n3,2026-02-01,30\n5,2026-02-02,1\n")
    shop.publish()
    after = set(cluster.rows(files))
    assert (table_of(shop, "sales"), len(before), len(after), len(before & after)) == (home, 3, 3, 2)
    assert shop.seen("by_name") == [(5,)]


def test_landed_values_and_dbts_materializations_are_as_on_duckdb(cluster, tmp_path):
    row = {
        "Id": 1, "big": 2**63 - 1, "price": "12.345", "ratio": 0.1, "ok": True, "day": "0999-02-03", "small": 7,
        "at": "2026-07-01 01:02:03.456789", "zoned": "2026-07-01 23:30:00.000001-05:00", "clock": "01:02:03.5",
        "text": "naïve 'x' \"y\" ; {{ z }}", "tags": ["a", None], "inner": {"a b": 1, "on": "2026-01-02"},
    }  # fmt: skip
    types = {
        "price": "decimal(9,3)",
        "at": "timestamp",
        "zoned": "timestamptz",
        "clock": "time",
        "small": "smallint",
    }
    columns = [{"name": name, "data_type": type_} for name, type_ in (types | {"day": "date"}).items()]
    files = {
        "models/sources.yml": json.dumps(
            {"sources": [{"name": "landing", "tables": [{"name": "odd", "columns": columns}]}]}
        ),
        "landing/odd/a.jsonl": json.dumps(row) + "\n" + json.dumps({"Id": 2}) + "\n",
        "seeds/colors.csv": "id,color\n1,red\n",
        "models/plain.sql": "{{ config(schema='marts') }} select * from {{ source('landing', 'odd') }}",
        "models/copied.py": "def model(dbt, session):\n    return dbt.ref('plain')\n",
        "models/merged.sql": "{{ config(materialized='incremental', unique_key='id', incremental_strategy='merge') }}\nselect * from {{ ref('colors') }}",
        "models/hooked.sql": "{{ config(post_hook='alter table {{ this }} drop column color') }} select * from {{ ref('colors') }}",
        "models/logged.sql": "{{ config(post_hook=['create table if not exists {{ this.schema }}.audit (n bigint)', 'insert into {{ this.schema }}.audit select count(*) from {{ this }}']) }} select * from {{ ref('colors') }}",
        "snapshots/kept.sql": "{% snapshot kept %}{{ config(unique_key='id', strategy='check', check_cols='all') }}\nselect * from {{ ref('colors') }}{% endsnapshot %}",
    }
    seen = []
    for shop in (Shop.on(None, tmp_path / "duckdb", files), Shop.on(cluster, tmp_path / "trino", files)):
        shop.publish()
        shop.write("seeds/colors.csv", "id,color\n1,blue\n2,green\n")
        shop.publish()
        listed = ", ".join(f'"{name}"' for name in row if name != "inner") + ', "inner"."a b"'
        queries = [
            f"{listed} from copied",
            "* from merged",
            "* from hooked",
            "* from audit",
            "id, color, dbt_valid_to is null from kept",
        ]
        seen.append([sorted(shop.rows(f"select {sql}")) for sql in queries])
        shop.write("seeds/colors.csv", "id,color\n2,grey\n")
        shop.publish(full_refresh=True)
        seen[-1] += [sorted(shop.rows(f"select id, color from {table}")) for table in ("merged", "kept")]
    assert seen[0] == seen[1]
    assert seen[1][-2:] == [[(2, "grey")], [(1, "blue"), (1, "red"), (2, "green"), (2, "grey")]]
    assert seen[1][0][0][7:9] == ("2026-07-01T01:02:03.456789", "2026-07-02T04:30:00.000001+00:00")
    assert cluster.rows(f"select count(*) from {shop.schema}_marts.plain") == [(2,)]
    assert not list((tmp_path / "trino/.weir/candidates").iterdir())


@pytest.mark.kills_worker
@pytest.mark.extended
def test_a_run_whose_worker_is_killed_fails_clearly_and_can_be_run_again(cluster, tmp_path):
    shop = Shop.on(cluster, tmp_path)
    shop.publish()
    before = shop.everything_seen()
    shop.deliver_february(31)

    def kill_in_mid_build(message):
        if message.startswith("Building totals_seen"):
            cluster.node("stop", "worker")

    try:
        result = run(shop.workspace, RunRequest(), Host(kill_in_mid_build))
    finally:
        cluster.node("start", "worker")
    assert (result.outcome, result.exit_status) == ("failed", 1)
    assert result.error.cause.startswith("Trino failed (")
    assert "workers" in result.error.fix
    assert shop.everything_seen() == before
    shop.publish()
    assert shop.everything_seen()[1:] == [[(101,)], [(100,), (101,)]]
