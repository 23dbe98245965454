"""Runs write only the rows that change, and the whole table wherever that might give other rows."""

import random

import pytest

from orchestration.core.request import RunRequest
from orchestration.runs.host import Host
from orchestration.runs.rollback import roll_back
from orchestration.workspace import Workspace
from tests.support import Space
from tests.transforms.changes.histories import counted, inputs
from tests.transforms.changes.twins import partial_writes, twin_files

NAMES = ["appended", "merged_with_deletes", "members", "versions_stamped"]
LATEST = """
    inputs: {rows: rows}
    primary_key: id
    materialization: {strategy: merge}
    quality: {dataset_rules: [{name: known, sql: "select count(*) = 0 from source where town = 'poison'"}]}
"""


@pytest.mark.slow
@pytest.mark.extended
def test_a_seeded_history_gives_the_rows_of_a_whole_rewrite(tmp_path):
    space, counts = Space.of(tmp_path, twin_files(NAMES)), []
    for number, query in enumerate(inputs(random.Random(3), 5, widens_at=3)):
        space.write("models/rows.sql", query)
        space.publish()
        for name in NAMES:
            assert counted(space.rows(f"from {name}")) == counted(space.rows(f"from {name}_whole")), number
        counts.append(partial_writes(space.ledger, NAMES))
    assert counts == [[count] * len(NAMES) for count in (0, 1, 2, 0, 1)]
    assert space.rows("from duckdb_tables() where table_name like '%dbt%'") == []


def deliver(space, *towns):
    listed = ", ".join(f"({number}, '{town}')" for number, town in enumerate(towns))
    space.write("models/rows.sql", f"select * from (values {listed}) as given (id, town)")


@pytest.fixture
def towns(build_once, tmp_path):
    def build(folder):
        space = Space.of(folder, {"transforms/latest.yaml": LATEST})
        deliver(space, "Ayr", "Ely", "Rye")
        space.publish()

    return build_once("changed_towns", build).copy(tmp_path / "shop")


def test_other_rows_stay_where_they_are_and_a_block_or_a_rollback_loses_nothing(towns):
    def stored():
        return [town for (town,) in towns.rows("select town from latest order by rowid")]

    before = stored()
    deliver(towns, "Ayr", "poison")
    assert (towns.run().outcome, stored()) == ("blocked", before)
    deliver(towns, "Ayr", "Wye")
    towns.publish()
    assert stored() == [*(town for town in before if town != "Ely"), "Wye"]
    roll_back(towns.workspace, 1, RunRequest(), Host())
    deliver(towns, "Usk")
    towns.publish()
    assert stored() == [*(town for town in before if town != "Ayr"), "Usk"]
    assert towns.ledger.seen["latest"].partial_writes == 1


@pytest.mark.slow
def test_a_new_key_a_hooks_rows_and_a_full_refresh_have_the_whole_table_written(towns):
    def published(**request):
        towns.publish(**request)
        assert towns.ledger.seen["latest"].partial_writes == 0
        return [town for (town,) in towns.rows("select town from latest order by 1")]

    deliver(towns, "Ayr")
    hook = "insert into {{ ref('latest') }} values (2, 'Rye')"
    towns.write("models/meddler.sql", f"{{{{ config(post_hook={hook!r}) }}}} from {{{{ ref('latest') }}}}")
    towns.publish()
    assert towns.rows("select count(*) from latest where id = 2") == [(2,)]
    (towns.root / "models/meddler.sql").unlink()
    assert published() == ["Ayr", "Ely", "Rye"]

    deliver(towns, "Ely")
    towns.edit("transforms/latest.yaml", "primary_key: id", "primary_key: town")
    assert published() == ["Ayr", "Ely", "Rye"]
    assert published(full_refresh=True) == ["Ely"]


@pytest.mark.slow
def test_two_rows_for_a_key_still_stop_the_run_though_one_is_stored(towns):
    towns.write("models/rows.sql", "from (values (0, 'Ayr'), (0, 'Usk')) as given (id, town)")
    assert "The merge got different rows with id = 0." in towns.run().error.cause


@pytest.mark.slow
def test_a_mutant_has_the_table_built_from_nothing(towns):
    towns.write("models/rows.sql", "from (values (0, 'Ayr'), (1, 'Usk')) as given (id, town) where id > 0")
    towns.publish()
    results = {mutant.result for mutant in Workspace.open(towns.root).mutate("rows").mutants}
    assert "survived" in results
    assert "invalid" not in results
