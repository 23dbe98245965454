"""The drills on the sample, against its known answers."""

import hashlib

import dagster as dg
import pytest
import yaml

from orchestration.defs.location import build_definitions
from orchestration.drills.results import DrillRequest, load_drills
from orchestration.drills.run import run_drills
from orchestration.errors import UsageError
from orchestration.sample.init import init_workspace
from tests.drills.known_answers import EXPECTED, answers
from tests.support import Space


def contents(workspace):
    kept = [workspace.landing_dir, workspace.state_dir / "generations", workspace.state_dir / "candidates"]
    files = [workspace.state_dir / "journal.jsonl", *(path for folder in kept for path in folder.rglob("*"))]
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in files if path.is_file()}


@pytest.fixture(scope="module")
def published(published_sample, tmp_path_factory):
    workspace = published_sample.copy(tmp_path_factory.mktemp("drills") / "sample").workspace
    return workspace, contents(workspace)


@pytest.fixture(scope="module")
def drilled(published):
    return run_drills(published[0], DrillRequest(source="readings"))


def test_no_input_check_fires_on_the_sound_sample(published_sample):
    inputs = [check for check in published_sample.ledger.checks if check.kind == "input"]
    assert inputs
    assert [check.name for check in inputs if not check.passed] == []


def test_the_six_classes_give_the_known_answers(drilled):
    assert (drilled.source, drilled.period) == ("readings", "2026-07")
    assert answers(map(vars, drilled.drills)) == EXPECTED
    assert [drill.rows_affected for drill in drilled.drills[:6]] == [40, 60, 200, 200, 46, 200]


def test_every_fault_is_caught_and_input_checks_see_what_the_models_absorb(drilled):
    found = {d.name: (d.verdict, d.first_caught_at, d.input_checks) for d in drilled.drills[:6]}
    assert found == {
        "late_arrival": ("blocked", "landing.readings", ["drift"]),
        "duplicated": ("warned", "landing.readings", ["duplicate_keys_identical", "drift"]),
        "schema_changed": ("blocked", "landing.readings", ["missing_columns", "unexpected_columns", "drift"]),
        "unit_changed": ("blocked", "landing.readings", ["drift"]),
        "missing_partition": ("blocked", "landing.readings", ["drift"]),
        "type_drift": ("warned", "landing.readings", ["type_drift"]),
    }
    assert drilled.exit_status == 0


def test_the_unit_test_catches_both_rule_faults(drilled):
    shifted, scaled = drilled.drills[6:]
    assert shifted.unit_tests == scaled.unit_tests == ["consumption_rule"]
    assert (shifted.serving_changed, scaled.serving_changed, scaled.output_checks) == (False, True, [])


def test_drills_leave_only_their_findings(published, drilled):
    workspace, before = published
    assert contents(workspace) == before
    assert [drill.name for drill in load_drills(workspace)] == [drill.name for drill in drilled.drills]


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"names": ["late_arival"]}, "Did you mean 'late_arrival'"),
        ({"source": "reading"}, "Did you mean 'readings'"),
        ({"period": "2027-01"}, r"2026-01\.\.2026-12"),
        ({"measure": "indx"}, "Did you mean 'index'"),
        ({"group_value": "nort"}, "Did you mean 'north'"),
        ({"names": ["unit_changed"], "measure": "unit"}, "no numeric measure"),
    ],
)
def test_a_bad_request_is_refused(published, asked, message):
    with pytest.raises(UsageError, match=message):
        run_drills(published[0], DrillRequest(**asked))


def test_a_dagster_job_materializes_one_period_of_its_drill_and_nothing_else(published):
    workspace, before = published
    job = build_definitions(workspace).resolve_job_def("drill_missing_partition")
    result = job.execute_in_process(partition_key="2026-03")
    (event,) = result.get_asset_materialization_events()
    assert (event.asset_key, event.partition) == (dg.AssetKey(["drills", "missing_partition"]), "2026-03")
    findings = {
        found["check"]: found["periods"] for found in event.materialization.metadata["findings"].value
    }
    assert findings["cell_completeness"] == ["2026-03", "2026-04"]
    assert not result.get_asset_check_evaluations()
    assert contents(workspace) == before


@pytest.mark.slow
def test_the_command_gives_the_same_without_the_correction_and_before_any_run(tmp_path):
    init_workspace(tmp_path / "sample", correction=False)
    space = Space(tmp_path / "sample")
    assert answers(space.weir("drill", *EXPECTED, "--json").json["drills"]) == EXPECTED
    assert not space.workspace.published_path.exists()


@pytest.mark.slow
def test_without_its_checks_the_sample_has_blind_spots_and_the_command_exits_1(sample):
    for name in ("consumption.yml", "region_period.yml", "_unit_tests.yml"):
        (sample.root / "dbt_project/models/meters" / name).unlink()
    sample.edit("dbt_project/dbt_project.yml", "    weir:\n", "    weir:\n      drift: false\n")
    done = sample.weir("drill", "--model", "consumption", status=1)
    blind = {drill.name for drill in load_drills(sample.workspace) if drill.blind_spot}
    assert blind == {"late_arrival", "unit_changed", "missing_partition", "shifted_period", "scaled_measure"}
    for check in ("row_ratio:", "ceiling:", "cell_completeness:", "consumption_is_not_scaled"):
        assert check in done.out
    assert "drills" in sample.weir("report", "--json").json["sections"]
    assert "Blind spot: unit_changed" in (sample.root / "report.html").read_text()


@pytest.mark.slow
def test_a_suggested_unit_test_holds_no_classified_value_and_catches_its_fault(sample):
    for path in (sample.root / "dbt_project/models/payments").glob("*.yml"):
        document = yaml.safe_load(path.read_text())
        document.pop("unit_tests", None)
        path.write_text(yaml.safe_dump(document))
    request = DrillRequest(["scaled_measure"], model="clean_payments")
    (drill,) = run_drills(sample.workspace, request).drills
    assert "amount_cents" in drill.advice["yaml"]
    assert "@" not in drill.advice["yaml"]
    sample.write("dbt_project/models/payments/suggested.yml", drill.advice["yaml"])
    (drill,) = run_drills(sample.workspace, request).drills
    assert drill.unit_tests == ["clean_payments_is_not_scaled"]
