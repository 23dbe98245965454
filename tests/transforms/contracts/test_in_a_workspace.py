"""Contracts as dbt models, over several runs."""

import json

import pytest

from tests.support import Space
from tests.transforms.contracts.examples import AFTER_DELIVERY, DELIVERY, FILES, LANDED

pytestmark = pytest.mark.slow

SOURCES = json.dumps({"sources": [{"name": "landing", "tables": [{"name": name} for name in LANDED]}]})


@pytest.fixture
def space(build_once, tmp_path):
    def build(folder):
        Space.of(folder, FILES | {"models/sources.yml": SOURCES}).publish()

    return build_once("contracts", build).copy(tmp_path / "shop")


def test_a_second_delivery_is_read_once_and_what_is_left_unread_is_reported(space):
    for path, text in DELIVERY.items():
        space.write(path, text)
    result = space.publish()
    assert {
        sql: [list(row) for row in space.rows(f"{sql} order by 1")] for sql in AFTER_DELIVERY
    } == AFTER_DELIVERY
    warned = {(check.model, check.name) for check in result.checks if not check.passed}
    assert warned == {
        ("members", "has_at"),
        ("members", "source_behind_watermark"),
        ("sold", "source_behind_watermark"),
    }
    assert space.run().outcome == "unchanged"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("{name: id, type: int}", "{name: id, type: smallint}", "would change 'id' from INTEGER to SMALLINT"),
        ("masking: partial", "masking: hash", "stored rows have 'phone' masked in another way"),
    ],
)
def test_a_change_that_the_stored_rows_cannot_follow_needs_a_full_refresh(space, old, new, cause):
    space.edit("transforms/members.olc.yaml", old, new)
    space.workspace.transforms.hydrate("members")
    result = space.run(select="members")
    assert (result.outcome, cause in str(result.error)) == ("failed", True)
    space.publish(select="members", full_refresh=True)
    assert space.rows("select id from members") == [(1,)]


def test_external_logic_runs_only_once_the_project_lists_its_transform(tmp_path):
    files = {
        "models/given.sql": "select 2 as n",
        "transforms/doubled.olc.yaml": """
            version: 1.0.0
            dataset: given
            external_logic: {path: job.py, engine: duckdb}
        """,
        "transforms/job.py": f"""
            open({str(tmp_path / "ran")!r}, "w").close()

            def run(frame):
                return frame.select("n * 2 as n")
        """,
    }
    space = Space.of(tmp_path, files)
    project = (tmp_path / "dbt_project.yml").read_text()
    space.write("dbt_project.yml", f"{project}vars: {{weir: {{allow_external_logic: [other]}}}}")
    assert "list doubled under `vars.weir.allow_external_logic`" in str(space.run().error)
    assert not (tmp_path / "ran").exists()
    space.edit("dbt_project.yml", "[other]", "[doubled]")
    space.publish()
    assert space.rows("from doubled") == [(4,)]
