"""Drills on Trino give what they give on DuckDB."""

import pytest
import yaml

from orchestration.drills.results import DrillRequest
from orchestration.drills.run import run_drills
from orchestration.engines.trino.client import Client
from tests.drills.known_answers import EXPECTED, answers
from tests.support import Space

pytestmark = pytest.mark.trino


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
    assert [row["buyer"] for row in test["given"][0]["rows"]] == ["value_1", "value_2"]
