"""Drills on Trino give what they give on DuckDB."""

import re

import pytest
import yaml

from orchestration.drills.catalog import DATA_DRILLS
from orchestration.drills.results import DrillRequest
from orchestration.drills.run import open_drills, run_drills
from orchestration.engines.trino.client import Client
from tests.drills.known_answers import EXPECTED, answers
from tests.support import Space

pytestmark = pytest.mark.trino


@pytest.mark.extended
def test_the_sample_gives_the_known_answers_and_its_rows_stay_in_trino(trino_sample, cluster, monkeypatch):
    def schemas():
        own = trino_sample.warehouse.layout.schema
        return [name for (name,) in cluster.rows("show schemas") if name.startswith(own)]

    def counted(client, sql, fetch=Client.fetch_typed):
        columns, rows = fetch(client, sql)
        fetched.append(len(rows) if "subscriber" in dict(columns) else 0)
        return columns, rows

    before, fetched = schemas(), []
    monkeypatch.setattr(Client, "fetch_typed", counted)
    drills = run_drills(trino_sample.workspace, DrillRequest(list(EXPECTED))).drills
    assert answers(map(vars, drills)) == EXPECTED
    assert [drill.rows_affected for drill in drills] == [40, 60, 200, 200, 46, 200]
    assert [drill.verdict for drill in drills] == [
        "blocked",
        "warned",
        "blocked",
        "blocked",
        "blocked",
        "warned",
    ]
    assert 0 < max(fetched) < 200, "only samples of failing rows"
    assert schemas() == before


@pytest.mark.extended
def test_blind_spots_get_the_same_advice_on_both_engines(cluster, tmp_path):
    sources = """
        sources:
          - name: landing
            tables:
              - name: sales
                columns:
                  - name: buyer
                    config: {meta: {weir: {classification: restricted}}}
    """
    files = {
        "models/sources.yml": sources,
        "models/daily.sql": """
            select day, sum(amount) * 1e0 as amount, array_agg(buyer order by buyer) as buyers
            from {{ source('landing', 'sales') }} group by day""",
        "landing/sales/all.csv": "buyer,day,Amount\n"
        + "".join(f"b{n},2026-02-0{1 + n % 3},{n + 1}\n" for n in range(6)),
    }
    spaces = Space.of(tmp_path / "trino", files), Space.of(tmp_path / "duckdb", files)
    cluster.adopt(spaces[0])
    request = DrillRequest(["unit_changed", "shifted_period", "scaled_measure"])
    here, there = (run_drills(space.workspace, request) for space in spaces)
    assert here.chosen == there.chosen
    assert [drill.verdict for drill in here.drills] == ["BLIND SPOT"] * 3
    assert [drill.advice["yaml"].lower() for drill in here.drills] == [
        d.advice["yaml"].lower() for d in there.drills
    ]
    [test] = yaml.safe_load(here.drills[2].advice["yaml"])["unit_tests"]
    assert test["given"][0]["rows"] and not re.search(r"\bb\d", str(test))


@pytest.mark.parametrize(
    "names",
    [["unit_changed"], pytest.param(list(DATA_DRILLS), marks=pytest.mark.extended)],
    ids=["one", "all"],
)
def test_an_iceberg_source_and_a_seed_are_drilled_and_the_catalog_is_left_alone(cluster, tmp_path, names):
    raw = cluster.new_schema()
    cluster.rows(f"create schema {raw}")
    cluster.rows(
        f"create table {raw}.sales as select n as id, date '2026-01-01' + interval '31' day * (n % 3) as day, "
        "if(n < 15, 'a', 'b') as shop, cast(n as decimal(4, 1)) as amount, array[n] as tags "
        "from unnest(sequence(0, 29)) as numbers (n)"
    )
    table = "{name: sales, config: {meta: {weir: {period: day}}}}"
    files = {
        "models/sources.yml": f"sources: [{{name: raw, schema: {raw}, tables: [{table}]}}]",
        "seeds/rates.csv": "shop,rate\na,1\nb,2\n",
        "models/total.sql": "select sum(amount * rate) as total "
        "from {{ source('raw', 'sales') }} join {{ ref('rates') }} using (shop)",
    }
    space = Space.of(tmp_path, files)
    own, totals = cluster.adopt(space), {}

    def catalog():
        schemas = [name for (name,) in cluster.rows("show schemas") if name.startswith((raw, own))]
        return schemas, cluster.rows(f'select snapshot_id from {raw}."sales$snapshots"')

    def note(trial):
        [(totals[trial.drill.source, trial.drill.name],)] = trial.faulty.database.fetch(
            f"select total from {trial.reached[-1].relation}"
        )

    before = catalog()
    with open_drills(space.workspace, DrillRequest(names)) as drilling:
        drills = drilling.run(note).drills
    # The total is 105 + 2 * 330, of which February has 35 + 2 * 110.
    expected = {
        ("raw.sales", "late_arrival"): 765 - 1 - 4,
        ("raw.sales", "duplicated"): 765 + 1 + 4 + 7,
        ("raw.sales", "schema_changed"): 765 - 255,
        ("raw.sales", "unit_changed"): 765 + 255 * 999,
        ("raw.sales", "missing_partition"): 765 - 220,
        ("rates", "late_arrival"): 660,
        ("rates", "duplicated"): 870,
        ("rates", "unit_changed"): 765_000,
        ("rates", "missing_partition"): 105,
    }
    assert totals == {key: total for key, total in expected.items() if key[1] in names}
    assert all(drill.blind_spot or drill.first_caught_at == "total" for drill in drills)
    assert catalog() == before


@pytest.mark.extended
def test_suggested_checks_close_the_gaps_and_pass(cluster, tmp_path):
    files = {
        "seeds/sales.csv": "id,amount\n" + "".join(f"{n},{n * 10}\n" for n in range(1, 9)),
        "models/large.sql": "select id, amount from {{ ref('sales') }} where amount >= 40",
    }
    space = Space.of(tmp_path, files)
    cluster.adopt(space)
    found = space.workspace.suggest("large", write=True)
    assert (found.score_before, found.score_after, found.gaps) == (0, 1, [])
    assert [check.passed for check in space.publish().checks if check.kind == "unit"] == [True]
