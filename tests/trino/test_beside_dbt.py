"""Artifacts, `weir dbt` and backups on Trino, in one scenario."""

import json
from pathlib import Path

import pytest

from orchestration.runs.restore import restore
from tests.beside_dbt.shop import artifacts
from tests.warehouse.shop import Shop

pytestmark = pytest.mark.trino


@pytest.mark.extended
def test_another_machine_reads_the_artifacts_and_the_published_generation(cluster, tmp_path):
    with cluster.tidied():
        shop = Shop.on(cluster, tmp_path / "shop")
        shop.publish()
        shop.edit("models/sources.yml", "- name: sales\n", "- name: sales\n    description: What was sold\n")
        assert shop.run().outcome == "unchanged"
        made = shop.workspace.backup(tmp_path / "b.zip")
        assert made.targets == [] and "'trino'" in made.left_out[0] and made.notices

        other = shop.elsewhere(tmp_path / "other")
        assert restore(other.workspace, tmp_path / "b.zip").targets == []
        manifest, results = artifacts(other)
        sales = manifest["nodes"]["model.shop.sales"]
        assert (sales["schema"], sales["description"]) == (shop.schema, "What was sold")
        assert [result["status"] for result in results.values()] == ["success"] * 3 + ["pass"]
        folder = Path(other.workspace.artifacts().path)
        assert not any(f"{shop.schema}__" in path.read_text() for path in folder.iterdir())

        other.edit("models/total.sql", "sum(", "max(")
        assert other.workspace.graph("state:modified+").order == ["total", "totals_seen"]
        shown = other.workspace.dbt("show -s sales total --indirect-selection empty").result.results
        assert [len(result.agate_table.rows) for result in shown] == [4, 1]
        writing = f"{{% do run_query('drop view {shop.schema}.total') %}}"
        assert other.workspace.dbt(["compile", "--inline", writing]).status == 2
        assert other.seen("total") == [(100,)]
        assert other.workspace.dbt("docs generate").status == 0
        catalog = json.loads((other.root / "target/catalog.json").read_text())
        assert (len(catalog["nodes"]), list(catalog["sources"])) == (3, ["source.shop.landing.orders"])
