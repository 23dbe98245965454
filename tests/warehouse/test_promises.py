"""The warehouse's promises, on each engine. A run on Trino takes seconds, so each test follows a story."""

import contextlib
from datetime import date

import duckdb
import pytest

from orchestration.core.ledger import Ledger
from orchestration.core.request import RunRequest
from orchestration.engines.period_column import PeriodColumn, measure
from orchestration.errors import WeirError
from orchestration.runs import pipeline
from orchestration.runs.change_review.results import RowChanges
from orchestration.runs.check import check_published
from orchestration.runs.diff import diff
from orchestration.runs.host import Host
from orchestration.runs.query import query
from orchestration.runs.rollback import roll_back
from orchestration.runs.run import run
from orchestration.runs.status import status
from tests.support import failed
from tests.trino.cluster import Cluster
from tests.warehouse.shop import Shop


@pytest.fixture(scope="module", params=["duckdb", pytest.param("trino", marks=pytest.mark.trino)])
def cluster(request):
    return Cluster.find() if request.param == "trino" else None


@pytest.fixture(autouse=True)
def tidied(cluster):
    with cluster.tidied() if cluster else contextlib.nullcontext():
        yield


@pytest.fixture
def shop(cluster, tmp_path):
    shop = Shop.on(cluster, tmp_path / "shop")
    shop.publish()
    return shop


def test_a_period_is_rebuilt_alone_then_compared_and_rolled_back(shop):
    first = shop.everything_seen()
    assert first[1:] == [[(100,)], [(100,)]]
    assert (shop.run().outcome, shop.run().built) == ("unchanged", {})

    shop.deliver_february(35)
    assert status(shop.session()).stale["sales"] == ["2026-02"]
    assert shop.everything_seen() == first
    result = shop.publish()
    assert (result.generation, result.built["sales"]) == (2, ["2026-02"])
    assert shop.everything_seen()[1:] == [[(105,)], [(100,), (105,)]]

    warehouse = shop.warehouse
    changes = {entry.model: entry for entry in diff(warehouse, *warehouse.kept().values(), 20)}
    assert changes["sales"].periods == [RowChanges("2026-02", changed=1)]
    [change] = changes["sales"].values
    assert (change["before"]["amount"], change["after"]["amount"], change["columns"]) == (30, 35, ["amount"])
    assert query(warehouse.generation(1), "select * from total")[1] == [(100,)]

    assert roll_back(shop.workspace, None, RunRequest(), Host()).generation == 1
    assert shop.everything_seen() == first
    shop.deliver_february(36)
    assert shop.publish().generation == 3
    assert shop.everything_seen()[1:] == [[(106,)], [(100,), (106,)]]
    outcomes = [(entry.outcome, entry.generation) for entry in shop.warehouse.history()]
    assert outcomes == [("published", 1), ("published", 2), ("rolled_back", 1), ("published", 3)]
    assert shop.rows("select generation, previous from weir_ledger.generation") == [(3, 1)]


def test_no_reader_sees_a_candidate_and_a_blocked_one_leaves_no_trace(shop):
    before, during = shop.everything_seen(), []

    def look(message):
        if message.startswith("Evaluating"):
            during.append(shop.everything_seen())

    shop.deliver_february(-30)
    shop.edit("models/totals_seen.sql", "select amount", "select amount, 1 as added")
    result = run(shop.workspace, RunRequest(), Host(look))
    assert (result.outcome, failed(result)["no_refunds"]) == ("blocked", ["2026-02"])
    assert during == [before] == [shop.everything_seen()]
    assert shop.rows("select * from total", candidate=True) == [(40,)]
    [failing] = [check for check in result.checks if check.blocking]
    assert shop.rows(f"select id from {failing.rows_table}", candidate=True) == [(3,)]

    shop.deliver_february(30)
    shop.edit("models/totals_seen.sql", ", 1 as added", "")
    shop.write("landing/orders/2026-03.csv", "id,day,amount\n4,2026-03-09,41\n")
    assert shop.publish().built["sales"] == ["2026-03"]
    assert shop.seen("sales", "amount") == [(10,), (20,), (30,), (41,)]
    assert shop.seen("totals_seen") == [(100,), (101,)]
    assert shop.warehouse.blocked() is None
    assert check_published(shop.workspace, RunRequest(), Host()).outcome == "unchanged"


def test_a_failed_run_publishes_nothing_and_a_model_can_change_its_columns_or_go(shop):
    before = shop.everything_seen()
    shop.deliver_february(31)
    shop.write("models/late.sql", "select no_such_column from {{ ref('totals_seen') }}")
    result = shop.run()
    assert (result.outcome, result.exit_status) == ("failed", 1)
    assert "no_such_column" in result.error.cause
    assert shop.everything_seen() == before

    (shop.root / "models/late.sql").unlink()
    shop.edit("models/sales.sql", "select id,", "select id, 'eur' as currency,")
    shop.publish()
    assert shop.seen("sales")[2] == (3, "eur", date(2026, 2, 1), 31)
    assert shop.seen("totals_seen") == [(100,), (101,)]
    assert query(shop.warehouse.generation(1), "select * from sales")[0] == ["id", "day", "amount"]

    for model in ("totals_seen", "total"):
        (shop.root / f"models/{model}.sql").unlink()
    shop.publish()
    assert shop.seen("totals_seen") == [(100,), (101,)]
    with pytest.raises(Exception, match="does not exist"):
        shop.seen("total")


def test_a_killed_run_leaves_no_lock_and_no_damage(shop):
    before = shop.everything_seen()
    shop.deliver_february(31)
    shop.run_and_kill("orchestration.runs.pipeline", "build", after=True)
    assert shop.everything_seen() == before

    shop.deliver_february(32)
    shop.run_and_kill("orchestration.runs.run", "_tidy_up", after=False)
    assert shop.run().outcome == "unchanged"
    assert shop.everything_seen()[1:] == [[(102,)], [(100,), (102,)]]
    assert [entry.generation for entry in shop.warehouse.history()] == [1, 2]


def test_two_writers_queue(shop):
    shop.deliver_february(31)
    runs = [shop.start("run") for _ in range(2)]
    endings = sorted("Published generation 2" in each.communicate()[0] for each in runs)
    assert ([each.returncode for each in runs], endings) == ([0, 0], [False, True])
    assert shop.seen("totals_seen") == [(100,), (101,)]


def test_a_limited_run_and_a_backfill_end_where_a_full_build_would(shop):
    for month in ("02", "03"):
        (shop.root / f"landing/orders/2026-{month}.csv").unlink()
    shop.write("landing/orders/both.csv", "id,day,amount\n3,2026-02-01,33\n4,2026-03-09,44\n")
    shop.write("landing/orders/2026-03.csv", "id,day,amount\n4,2026-03-09,40\n")
    shop.publish(period="2026-02")
    assert shop.seen("sales", "amount") == [(10,), (20,), (33,), (40,)]

    (shop.root / "landing/orders/2026-03.csv").unlink()
    shop.publish()
    assert shop.seen("sales", "amount") == [(10,), (20,), (33,), (44,)]

    again = shop.run(period="2026-01..2026-02", force=True)
    assert (again.outcome, again.skipped["sales"]) == ("unchanged", ["2026-01", "2026-02"])
    assert shop.run().built == {}


def test_a_source_in_the_engine_is_followed_by_period_and_never_written(cluster, tmp_path):
    schema = cluster.new_schema() if cluster else "raw"
    files = {
        "models/sources.yml": f"""
            sources:
              - name: raw
                schema: {schema}
                tables: [{{name: visits, config: {{meta: {{weir: {{period: month}}}}}}}}]
            """,
        "models/counts.sql": """
            {{ config(meta={'weir': {'period': 'month'}}) }}
            select month, count(*) as visits from {{ source('raw', 'visits') }} group by month
            """,
        "profiles.yml": "shop: {target: dev, outputs: {dev: {type: duckdb, path: own.duckdb}}}",
    }
    shop = Shop.on(cluster, tmp_path, files)

    def as_owner(sql):
        if cluster:
            return cluster.rows(sql)
        with duckdb.connect(tmp_path / "own.duckdb") as connection:
            return connection.execute(sql).fetchall()

    assert "has no rows to read" in shop.run().error.cause
    as_owner(f"create schema {schema}")
    as_owner(f"create table {schema}.visits as select * from (values ('2026-01'), ('2026-02')) as t (month)")
    shop.publish()
    assert shop.run().built == {}
    as_owner(f"insert into {schema}.visits values ('2026-02')")
    assert shop.rows(f"select count(*) from {schema}.visits") == [(2,)]
    assert shop.publish().built == {"counts": ["2026-02"]}
    assert shop.seen("counts") == [("2026-01", 1), ("2026-02", 2)]

    shop.write("models/sources.yml", "sources: []")
    shop.write("models/counts.sql", "select 1 as one")
    shop.publish()
    assert as_owner(f"select count(*) from {schema}.visits") == [(3,)]


def test_pruning_leaves_each_kept_generation_whole_and_none_can_be_changed(cluster, tmp_path):
    shop = Shop.on(cluster, tmp_path, {})
    home = shop.schema or "main"
    for number in range(1, 5):
        warehouse = shop.warehouse
        with warehouse.writing():
            with warehouse.candidate("warehouse", warehouse.published()) as candidate:
                if number == 1:
                    candidate.create(home, "still", "select 0 as v")
                    candidate.create(home, "grown", "select 1 as v")
                else:
                    candidate.prepare_write(home, "grown", keep_rows=True)
                    candidate.execute(f"insert into {home}.grown values ({number})")
                warehouse.publish(candidate, Ledger(number, number - 1, catalog="warehouse"))
            warehouse.prune(2)
    kept = shop.warehouse.kept()
    sums = "select (select sum(v) from grown), (select count(*) from still)"
    assert {number: query(each, sums)[1] for number, each in kept.items()} == {3: [(6, 1)], 4: [(10, 1)]}
    for statement in ("delete from grown", "drop view still", "select 1; delete from grown"):
        with pytest.raises(WeirError, match=r"cannot be changed|2 statements"):
            query(kept[4], statement)
    assert shop.seen("grown", "sum(v)") == [(10,)]


def test_a_fork_changes_neither_its_candidate_nor_the_generation(shop):
    session = shop.session()
    with pipeline.open_candidate(session) as candidate, pipeline.fork(session, candidate) as fork:
        sales = candidate.project.nodes["sales"]
        fork.database.prepare_write(sales.schema, sales.identifier, keep_rows=True)
        fork.database.execute(f"delete from {sales.relation} where id > 1")
        counts = [each.database.fetch(f"select count(*) from {sales.relation}") for each in (fork, candidate)]
    assert (counts, len(shop.seen("sales"))) == ([[(1,)], [(4,)]], 4)


@pytest.fixture(scope="module")
def database(cluster, tmp_path_factory):
    with Shop.on(cluster, tmp_path_factory.mktemp("empty"), {}).warehouse.candidate(
        "warehouse", None
    ) as empty:
        yield empty


def checksum(database, values):
    names = "ab"[: len(database.columns(f"(values {values})"))]
    relation = f"(select * from (values {values}) as t ({', '.join(names)}))"
    return measure(database, relation, database.columns(relation))[""].checksum


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("(1, 'a'), (2, 'b')", "(1, 'b'), (2, 'a')"),
        ("(1, 2)", "(2, 1)"),
        ("(0), (1)", "(null), (1)"),
        ("(''), ('x')", "(null), ('x')"),
        ("(1), (2)", "(1), (2), (2)"),
        ("(1), (1), (2)", "(1), (2), (2)"),
        ("(1), (1), (3), (3)", "(2), (2), (3), (3)"),
        ("('ab', 'c')", "('a', 'bc')"),
        ("(1, array['a, b'])", "(1, array['a', 'b'])"),
        ("(1, array[1, 2])", "(1, array[2, 1])"),
        ("(1, array[1]), (2, array[])", "(1, array[1]), (2, null)"),
        ("(1, map(array['a'], array[1]))", "(1, map(array['a'], array[2]))"),
        ("(1, cast(row(1, 2) as row(a int, b int)))", "(1, cast(row(2, 1) as row(a int, b int)))"),
        ("(cast(1 as integer))", "(cast(1 as bigint))"),
        ("(cast(123456.78 as real))", "(cast(123456.81 as real))"),
        ("(1e-1 + 2e-1)", "(3e-1)"),
        ("(timestamp '2026-01-01 00:00:00.000001')", "(timestamp '2026-01-01 00:00:00.000002')"),
    ],
)
def test_different_rows_have_different_checksums(database, one, other):
    assert checksum(database, one) != checksum(database, other)


def test_the_order_of_rows_does_not_count(database):
    rows = ["(1, 'a')", "(2, null)", "(2, null)"]
    assert checksum(database, ", ".join(rows)) == checksum(database, ", ".join(reversed(rows)))


@pytest.mark.parametrize("type_", ["VARCHAR", "DATE", "TIMESTAMP", "TIMESTAMP WITH TIME ZONE"])
def test_a_window_holds_exactly_its_periods(database, type_):
    days = ("2026-11-30 23:59:59", "2026-12-01 00:00:00", "2027-01-31 23:59:59", "2027-02-01 00:00:00")
    values = ", ".join([*(f"(timestamp '{day}')" for day in days), "(null)"])
    relation = f"(select cast(moment as {database.type(type_)}) as at_ from (values {values}) as t (moment))"
    column = PeriodColumn("at_", type_, "month")
    found = measure(database, relation, [("at_", type_)], column, ["2026-12", "2027-01", "undated"])
    assert {period: part.rows for period, part in found.items()} == {"2026-12": 1, "2027-01": 1, "undated": 1}
