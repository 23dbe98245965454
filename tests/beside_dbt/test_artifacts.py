"""Each generation's manifest.json and run_results.json, and the selectors that compare with them."""

import json
import shutil
from pathlib import Path

import jsonschema
import pytest

from orchestration.core.request import RunRequest
from orchestration.errors import WeirError
from orchestration.project import state
from orchestration.runs.host import Host
from orchestration.runs.rollback import roll_back
from tests.beside_dbt.shop import artifacts, modified, plain_dbt
from tests.support import Space

OF_ONE_RUN = {"created_at", "compiled", "compiled_code", "extra_ctes", "extra_ctes_injected"}


def test_they_are_valid_and_hold_a_result_for_each_model_and_test(published_shop):
    from dbt.artifacts.schemas.manifest import WritableManifest
    from dbt.artifacts.schemas.run import RunResultsArtifact

    found = published_shop.workspace.artifacts()
    assert (found.generation, found.path) == (2, str(published_shop.root / ".weir/artifacts/dev"))
    for kind, path in ((WritableManifest, found.manifest), (RunResultsArtifact, found.run_results)):
        text = Path(path).read_text()
        assert kind.read_and_check_versions(path).metadata.invocation_id == published_shop.ledger.run_id
        assert [word for word in ("weir_", ".weir", "candidates") if word in text] == []
        jsonschema.Draft202012Validator(kind.json_schema()).validate(json.loads(text))

    manifest, results = artifacts(published_shop)
    built = dict.fromkeys(("prices", "sales", "total", "menu", "prices_seen", "price_history"), "success")
    tests = {"has_id": "pass", "small_orders": "warn", "cheap_menu": "fail"}
    assert {name: result["status"] for name, result in results.items()} == built | tests
    assert (results["cheap_menu"]["failures"], results["has_id"]["failures"]) == (1, 0)
    assert "Waived: tea is dear" in results["cheap_menu"]["message"]
    assert [step["name"] for step in results["sales"]["timing"]] == ["compile", "execute"]
    # Only February was built and tested, and the SQL is still the whole table's.
    assert manifest["nodes"]["model.shop.sales"]["compiled_code"].endswith('"landing"."orders"')
    assert "2026" not in results["has_id"]["compiled_code"]
    assert "not in" in results["prices_seen"]["compiled_code"]


def test_the_manifest_is_the_one_that_plain_dbt_parses(shop):
    ours, _ = artifacts(shop)
    plain_dbt(shop, "parse")
    theirs = json.loads((shop.root / "target/manifest.json").read_text())

    def written(manifest, kind):
        # A hook's checksum is of dbt_project.yml, a seed's folder has been copied, and running a hook numbers it.
        left_out = {*OF_ONE_RUN, "root_path", "depends_on", "index", "supported_languages"}
        return {
            id_: {k: v for k, v in entry.items() if k not in left_out and (id_[0], k) != ("o", "checksum")}
            for id_, entry in manifest[kind].items()
        }

    for kind in ("nodes", "sources", "macros"):
        assert written(ours, kind) == written(theirs, kind)
    assert ours["parent_map"] == theirs["parent_map"]
    assert modified(shop) == []


def test_state_selects_what_was_edited_until_it_is_built(shop):
    shop.edit("models/sales.sql", "amount", "amount + 1 as amount")
    shop.edit("macros/doubled.sql", "2 *", "1 *")
    assert modified(shop) == ["menu", "sales", "total"]

    assert sorted(shop.publish(select="menu").built) == ["menu"]
    _, results = artifacts(shop)
    assert (results["sales"]["status"], results["prices"]["status"]) == ("skipped", "success")
    assert results["prices"]["message"].startswith("Not run")
    assert (results["small_orders"]["status"], results["small_orders"]["failures"]) == ("warn", 1)
    assert modified(shop, "state:modified") == ["sales"]

    assert sorted(shop.publish(select="state:modified+").built) == ["sales", "total"]
    assert shop.run(select="state:modified+").outcome == "unchanged"

    roll_back(shop.workspace, 2, RunRequest(), Host())
    linked = json.loads((shop.root / ".weir/artifacts/dev/manifest.json").read_text())
    assert "+ 1" not in linked["nodes"]["model.shop.sales"]["raw_code"]


def test_a_blocked_candidate_has_its_own_and_result_selects_by_them(shop, monkeypatch):
    monkeypatch.setenv("DBT_ENV_SECRET_KEY", "hunter2")
    shop.write("tests/never.sql", "select * from {{ ref('total') }}")
    shop.write("tests/broken.sql", "select missing from {{ ref('total') }}")
    variables = {"url": "https://me:hunter2@host", "DBT_ENV_SECRET_OTHER": "swordfish", "open": 1}
    assert shop.run(variables=variables).outcome == "blocked"

    _, results = artifacts(shop, candidate=True)
    assert (results["never"]["status"], results["broken"]["status"]) == ("fail", "error")
    arguments = json.loads(Path(shop.workspace.artifacts(candidate=True).run_results).read_text())["args"]
    assert arguments["vars"] == {"url": "***", "DBT_ENV_SECRET_OTHER": "***", "open": 1}
    assert "never" not in artifacts(shop)[1]
    assert shop.workspace.graph("result:error").order == ["total"]


def test_an_edit_that_changes_no_row_reaches_the_artifacts(shop):
    shop.edit("models/schema.yml", "- name: sales\n", "- name: sales\n    description: What was sold\n")
    assert shop.run().outcome == "unchanged"
    assert artifacts(shop)[0]["nodes"]["model.shop.sales"]["description"] == "What was sold"


def test_a_generation_without_them_says_so(shop):
    shutil.rmtree(shop.root / ".weir/generations/000002/dbt")
    with pytest.raises(WeirError, match=r"Generation 2 has no manifest\.json.*earlier release"):
        shop.workspace.artifacts()
    assert "earlier release" in shop.run(select="state:modified+").error.cause
    assert not (shop.root / ".weir/artifacts/dev").is_symlink()
    assert shop.workspace.artifacts(generation=1).generation == 1


@pytest.mark.slow
def test_a_profile_with_no_path_has_no_modified_source(meters):
    shutil.copytree(meters.root / ".weir/cache/dbt/weir_macros", meters.root / "dbt_project/macros/weir")
    meters.edit("dbt_project/models/meters/region_serving.sql", "select", "select ")
    selected = sorted(meters.workspace.graph("state:modified+").order)
    assert modified(meters) == selected == ["freshness", "region_serving"]


@pytest.mark.parametrize(
    ("arguments", "selectors", "compares"),
    [
        (["--select", "+state:modified"], "", True),
        (["--select", "tag:a,1+result:fail"], "", True),
        (["--select", "a", "--exclude", "state:old"], "", True),
        (["--select", "real_estate:x", "path:models/state"], "method: state", False),
        (["--selector", "ci"], "definition: {method: 'state', value: modified}", True),
        (["--selector", "ci"], "definition: 'tag:estate'", False),
    ],
)
def test_a_selection_that_compares_is_told_without_dbt(tmp_path, arguments, selectors, compares):
    space = Space.of(tmp_path, {"selectors.yml": selectors})
    assert state.may_compare(space.workspace, arguments) == compares
