"""Previews on Trino, where a preview shares its base's tables and only a writer may drop any."""

from dataclasses import replace

import pytest
import yaml

from orchestration.core.ledger import Ledger
from tests.previews.support import Previewed, column

pytestmark = pytest.mark.trino


@pytest.fixture
def store(cluster, tmp_path):
    with cluster.tidied():
        store = Previewed.on(cluster, tmp_path / "store")
        store.edit("dbt_project.yml", "models:", "vars: {weir: {keep_generations: 1}}\nmodels:")
        profiles = yaml.safe_load((store.root / "profiles.yml").read_text())
        profiles["shop"]["outputs"]["mine"] = cluster.target(cluster.new_schema())
        store.write("profiles.yml", yaml.safe_dump(profiles))
        store.publish()
        yield store


def owners(cluster, schema):
    """The kinds of weir's schemas that a target has: `g`, `t`, `p` or `v`."""
    names = (name for (name,) in cluster.rows(f"show schemas like '{schema}%'"))
    return {name.split("__")[1][0] for name in names if "__" in name and not name.endswith("__weir")}


@pytest.mark.extended
def test_a_preview_is_published_from_another_machine_and_another_outlives_its_base(cluster, store, tmp_path):
    store.multiply_sales(2)
    store.deliver_february(35)
    hook = f"create table {store.schema}.audit as select 1 as one"
    store.write("models/logged.sql", f"{{{{ config(post_hook='{hook}') }}}} select 1 as one")
    result = store.preview("feature/ü")
    assert (result.outcome, store.everything_seen()[1:]) == ("ready", [[(100,)], [(100,)]])
    assert column(result, "sales", "amount").by_edit.sum_after == 200
    assert f"{store.schema}.audit" in result.notes[0]
    assert ("audit",) not in cluster.rows(f"show tables from {store.schema}")
    store.warehouse.sweep_unless_busy()
    assert store.in_preview("feature/ü", "select * from total") == [(210,)]

    other = Previewed(store.elsewhere(tmp_path / "other").root)
    published = other.publish_preview("feature/ü")
    assert (published.generation, published.notices, store.workspace.previews()) == (2, [], [])
    assert store.everything_seen()[1:] == [[(210,)], [(100,), (210,)]]
    assert "v" not in owners(cluster, store.schema)
    assert store.workspace.status().stale.keys() == {"logged"}

    warehouse = store.warehouse

    def replace_and_prune_the_base(message):
        if list(warehouse.kept()) == [2]:
            with warehouse.writing(pytest.fail), warehouse.candidate("iceberg", None) as empty:
                warehouse.publish(empty, Ledger(3, 2, "another", catalog="iceberg"))
                warehouse.prune(1)

    (store.root / "models/logged.sql").unlink()
    store.edit("models/total.sql", "sum(amount)", "sum(amount) + 1")
    mine = replace(store.workspace, target="mine", progress=replace_and_prune_the_base)
    result = mine.preview("mine", base="trino")
    assert (result.error, list(store.warehouse.kept())) == (None, [3])
    assert (set(result.built), result.target_differences) == ({"total", "totals_seen"}, [])
    amount = column(mine.diff(preview="mine"), "total", "amount")
    assert (amount.sum_before, amount.sum_after) == (210, 211)

    mine.drop_preview("mine")
    store.warehouse.sweep_unless_busy()
    assert (owners(cluster, store.schema), owners(cluster, cluster.made[-1])) == ({"g"}, set())
