"""Lineage on Trino: the extractor against the server, and the sample against its lineage on DuckDB."""

import random
import re
from collections import Counter
from functools import cache
from pathlib import Path

import duckdb
import pytest

from orchestration.engines.trino.tracing import TrinoTracing
from orchestration.engines.trino.types import to_trino
from orchestration.lineage.export import export
from orchestration.lineage.extract.catalog import SqlCatalog, SqlTable
from orchestration.lineage.extract.outputs import trace_sql
from orchestration.lineage.generations import graph_of, impact_of
from orchestration.lineage.masking import MASK
from orchestration.sql.nested_types import nesting
from tests.lineage.labelled import labels, read_cases
from tests.lineage.oracle import SCHEMA
from tests.support import Space

pytestmark = pytest.mark.trino

CASES = read_cases(Path(__file__).with_name("lineage_cases.txt"))


@pytest.fixture(scope="module")
def catalog():
    tables = [SqlTable(name, ("iceberg", "shop", name), columns) for name, columns in SCHEMA.items()]
    return SqlCatalog(tables, TrinoTracing(), home=("iceberg", "shop"))


def random_value(kind, rng):
    nest, parts = nesting(kind)
    if nest:
        inner = ", ".join(random_value(part, rng) for _, part in parts * (2 if nest == "array" else 1))
        return f"array[{inner}]" if nest == "array" else f"cast(row({inner}) as {to_trino(kind)})"
    number = rng.randrange(4)
    return {
        "INTEGER": f"{number}",
        "VARCHAR": f"'{'abcd'[number]}'",
        "DATE": f"date '2026-0{number + 1}-01'",
    }[kind]


def outputs(cluster, sql, named, kept):
    """Each output's values, when every column but those `kept` has other data."""
    tables = []
    for table in dict.fromkeys(table for table, _ in named):
        seeds = {c: random.Random(f"{t}{c}{(t, c) in kept}") for t, c in named if t == table}
        rows = (", ".join(random_value(SCHEMA[table][c], rng) for c, rng in seeds.items()) for _ in range(6))
        tables.append(f"{table} ({', '.join(seeds)}) as (values ({'), ('.join(rows)}))")
    rows = cluster.rows(f"with {', '.join(tables)} {sql}" if tables else sql)
    return [Counter(map(repr, column)) for column in zip(*rows, strict=True)]


def missed(cluster, sql, names, traced):
    """The outputs that move with some input to which they have no edge."""
    words = set(re.findall(r"\w+", sql))
    named = [(t, c) for t in SCHEMA if t in words for c in SCHEMA[t] if c in words or "select *" in sql]
    values = cache(lambda kept: outputs(cluster, sql, named, kept))
    before = values(frozenset(named))
    assert len(before) == len(names)
    inputs = {name: frozenset(e[:2] for e in (*edges, *traced.rows)) for name, edges in traced.fields.items()}
    return [
        name
        for at, name in enumerate(names)
        if name in inputs and values(inputs[name].intersection(named))[at : at + 1] != [before[at]]
    ]


@pytest.mark.parametrize(("sql", "expected"), CASES, ids=[sql[:70] for sql, _ in CASES])
def test_case(sql, expected, cluster, catalog):
    names = [name for name in expected if name != "rows"]
    traced = trace_sql(sql, catalog, names)
    assert labels(traced) == expected, traced.unknown
    assert missed(cluster, sql, names, traced) == []


def test_the_server_shows_a_missing_edge(cluster, catalog):
    sql = "select sum(price) as p from orders where state = 'a'"
    assert missed(cluster, sql, ["p"], trace_sql("select sum(price) as p from orders", catalog)) == ["p"]


def test_a_name_is_looked_for_in_the_targets_catalog_and_schema_and_nowhere_else():
    paths = {"own": "iceberg.shop.t", "landed": "iceberg.landing.t", "foreign": "hive.shop.t"}
    tables = [SqlTable(name, tuple(path.split(".")), {"a": "INTEGER"}) for name, path in paths.items()]
    catalog = SqlCatalog(tables, TrinoTracing(), home=("iceberg", "shop"))
    for written, table in {
        "T": "own",
        "shop.t": "own",
        "landing.t": "landed",
        '"HIVE".shop.t': "foreign",
    }.items():
        assert trace_sql(f"select a from {written}", catalog).fields["a"][0].table == table
    for written in ("hive.t", "main.t", "hive.landing.t"):
        assert written in trace_sql(f"select a from {written}", catalog, ["a"]).unknown["a"]


def test_a_subquery_that_is_not_lateral_reads_the_outer_query_and_not_its_neighbour(catalog):
    traced = trace_sql(
        "select (select max(v) from returns, (select price as v) as s) as m from orders", catalog
    )
    assert labels(traced) == {"m": {"o.price:A"}}


def test_a_hash_masks_and_a_plugins_aggregate_keeps_its_clauses(catalog):
    traced = trace_sql("select to_hex(xxhash64(to_utf8(email))) as h from buyers", catalog)
    assert [edge.masking for edge in traced.fields["h"]] == [True]
    sql = "select ours(id) filter (where tax > 1) as a, ours(id order by day) as b from orders"
    assert labels(trace_sql(sql, catalog)) == {"a": {"o.id:A", "o.tax:C"}, "b": {"o.id:A", "o.day:S"}}


def test_the_samples_edges_classes_and_review_are_those_on_duckdb(trino_sample, published_sample):
    here, there = (space.weir("lineage", "--json").json for space in (trino_sample, published_sample))
    assert here["passed"]
    for part in ("edges", "unknown", "coverage", "access"):
        assert here[part] == there[part]
    assert [table["columns"] for table in here["tables"]] == [table["columns"] for table in there["tables"]]
    [review] = here["reviews"]
    assert (review["covers"], review["review"]["by"]) == (there["reviews"][0]["covers"], "customer-analytics")
    for field in ("payments.status", "readings.index"):
        answers = [
            impact_of(space.ledger, field, upstream=False) for space in (trino_sample, published_sample)
        ]
        assert answers[0]["fields"] == answers[1]["fields"]
        assert answers[0]["checks"] == answers[1]["checks"]


def test_openlineage_names_each_dataset_as_trinos_clients_read_it(trino_sample, cluster):
    events = trino_sample.weir("lineage", "--openlineage", "--namespace", "nightly", "--json").json
    event = next(e for e in events if e["job"]["name"] == "clean_payments" and e["eventType"] == "COMPLETE")
    assert event["job"]["namespace"] == "nightly"
    [source] = event["outputs"][0]["facets"]["columnLineage"]["fields"]["paid_on"]["inputFields"]
    for dataset in (source, *event["inputs"], *event["outputs"]):
        assert dataset["namespace"] == f"trino://127.0.0.1:{cluster.port}"
        assert cluster.rows(f"select paid_on from {dataset['name']} limit 1")


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_an_export_is_the_same_as_duckdbs(kind, trino_sample, published_sample, tmp_path):
    found = []
    for space, out in ((trino_sample, tmp_path / "trino"), (published_sample, tmp_path / "duckdb")):
        manifest = export(space.warehouse.require_published(), "partners", out, kind)
        assert sorted(path.name for path in out.iterdir()) == ["manifest.json", f"revenue_mart.{kind}"]
        rows = duckdb.sql(f"from '{out}/revenue_mart.{kind}'")
        found.append((manifest, rows.types, rows.fetchall()))
    assert found[0] == found[1]
    assert found[0][0]["models"]["revenue_mart"]["rows"] > 0


@pytest.mark.extended
def test_verification_and_the_release_rules_with_a_source_in_another_catalog(cluster, tmp_path):
    schema = cluster.new_schema()
    cluster.rows(f"create schema hive.{schema}")
    cluster.rows(
        f"create table hive.{schema}.people as select 'p' || cast(n as varchar) as email, cast(n as smallint) as age "
        "from unnest(sequence(1, 6)) as numbers (n)"
    )
    settings = f"""
        sources:
          - name: crm
            database: hive
            schema: {schema}
            tables:
              - name: people
                columns:
                  - name: email
                    config: {{meta: {{weir: {{classification: restricted}}}}}}
        models:
          - name: older
            config:
              meta:
                weir: {{release: {{audiences: [all], access: {{who: []}}, small_groups: {{count: age, k: 3}}}}}}
    """
    older = "select upper(email) as who, age + 0 as age from {{ source('crm', 'people') }} where age > 1"
    files = {
        "tests/choking.sql": "select * from {{ ref('older') }} where cast(who as date) is null",
        "models/all.yml": settings,
        "models/ages.sql": "select age from {{ ref('older') }}",
        "models/total.py": "def model(dbt, session):\n    return dbt.ref('ages').aggregate('sum(age)::bigint as age')\n",
        "models/older.sql": older,
        "lineage/policy.yml": "audiences: {all: }",
    }
    space = Space.of(tmp_path, files)
    cluster.adopt(space, schema)
    blocking = {check.name: check.failures[0] for check in space.run().checks if check.blocking}
    assert set(blocking) == {"restricted_release", "small_groups", "choking"}
    assert blocking["choking"].detail.endswith(f"cannot be cast to date: {MASK}")
    assert blocking["small_groups"].sample == [{"age": 2}]

    space.weir("review", "older.who", "--by", "privacy", "--reason", "Withheld.")
    space.edit("models/all.yml", "k: 3", "k: 3, action: suppress")
    (tmp_path / "tests/choking.sql").unlink()
    space.publish()
    assert graph_of(space.ledger).table("older").classes == {"who": "restricted"}
    space.weir("export", "--audience", "all", "--format", "csv", tmp_path / "out")
    assert (tmp_path / "out/older.csv").read_text().split() == ["age", "3", "4", "5", "6"]
    found = space.weir("lineage", "--verify", "--json").json["verification"]
    assert {(edge["input"], edge["output"], edge["status"]) for edge in found["edges"]} == {
        ("crm.people.email", "older.who", "confirmed"),
        ("crm.people.age", "older.age", "confirmed"),
        ("crm.people.age", "older.*", "confirmed"),
        ("older.age", "ages.age", "confirmed"),
    }
    assert not any(experiment["did_not_build"] for experiment in found["experiments"])
    moved = {e["field"]: {output["field"] for output in e["outputs"]} for e in found["experiments"]}
    assert (moved["crm.people.email"], "total.age" in moved["crm.people.age"]) == ({"older.who"}, True)
    assert cluster.rows(f"select sum(age) from hive.{schema}.people") == [(21,)]
