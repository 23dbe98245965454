"""The examples of docs/runners.md, as a workspace."""

import re

import pytest

from orchestration.lineage.field_graph import DOCUMENT, FieldGraph
from tests.support import ROOT, Space

FILES = dict(
    re.findall(r"^`(\S+)`:\n\n```\w+\n(.*?)```", (ROOT / "docs/runners.md").read_text(), re.M | re.S)
)
DATA = {
    "models/sources.yml": "sources: [{name: landing, schema: landing, tables: [{name: orders}]}]",
    "landing/orders/1.csv": "id,ordered,currency,amount\n"
    "1,2026-07-05,USD,250\n2,2026-07-05,CHF,5\n3,2026-07-05,USD,\n",
    "transforms/eurofxref-hist.csv": "Date,USD,CHF,\n2026-07-03,1.25,N/A,\n",
}
OTHER_CLIENT = """
    import dagster as dg
    from orchestration.defs.launcher import Launcher

    class Elsewhere(Launcher):
        def launch(self, context, job, extras):
            client = dg.PipesSubprocessClient(context_injector=dg.PipesEnvContextInjector(), env=self.env)
            return client.run(context=context, command=["env", "WHERE=elsewhere", *self.command], extras=extras)

    launcher = Elsewhere()
"""


@pytest.fixture(scope="session")
def published(build_once):
    return build_once("runners", lambda folder: Space.of(folder, FILES | DATA).publish())


@pytest.fixture
def space(published, tmp_path):
    return published.copy(tmp_path / "space")


def latest(space, name):
    import dagster as dg

    with space.instance() as instance:
        return instance.get_latest_materialization_event(
            dg.AssetKey(space.ledger.tables[name].asset_key)
        ).asset_materialization


def test_a_runners_output_meets_the_specs_rules_and_feeds_other_transforms(published):
    assert published.rows("select id, is_large from scored order by id") == [(1, True), (2, False)]
    assert published.rows("select id from scored_quarantine") == [(3,)]
    assert published.rows("select id, amount_eur from in_euros") == [(1, 200)]
    assert published.rows("select id, _failed_rules from in_euros_quarantine") == [(2, ["amount_rate"])]


def test_emitted_lineage_joins_the_field_graph(published):
    table = FieldGraph(published.ledger.documents[DOCUMENT]).table("scored__step_1_python")
    assert [edge[1:3] for edge in table.traced.fields["is_large"]] == [("amount", "TRANSFORMATION")]
    assert not table.traced.unknown


def test_a_log_only_transform_has_no_table_check_or_lineage(published):
    ledger = published.ledger
    names = [*ledger.tables, *published.session().project.nodes, *(check.model for check in ledger.checks)]
    assert [name for name in names if "report" in name] == []
    assert "report" not in str(ledger.documents[DOCUMENT])


def test_the_checksum_is_the_data_version(space):
    before = space.ledger.tables["scored"].checksum
    space.edit("transforms/score.py", "write(orders)", "write(orders[::-1])")
    result = space.run()
    assert "scored__step_1_python" in result.built
    assert "in_euros" not in result.built
    assert space.ledger.tables["scored"].checksum == before


@pytest.mark.slow
def test_a_runner_that_fails_or_breaks_a_check_publishes_nothing(space):
    generation = space.ledger.generation
    space.edit("transforms/score.py", "runner.target.write(orders)", "pass")
    result = space.run()
    assert result.outcome == "failed"
    assert "scored ended without writing its target." in str(result.error)
    space.edit(
        "transforms/score.py", "    pass\n", "    runner.target.write(orders); runner.target.write(orders)\n"
    )
    space.write("tests/once.sql", "select id from {{ ref('scored') }} group by id having count(*) > 1")
    assert (space.run().outcome, space.ledger.generation) == ("blocked", generation)


@pytest.mark.slow
def test_new_rates_in_the_file_are_picked_up(space):
    space.edit("transforms/eurofxref-hist.csv", "N/A", "0.5")
    space.publish()
    assert space.rows("select id, amount_eur from in_euros order by id") == [(1, 200), (2, 10)]


@pytest.mark.slow
def test_the_command_runs_runners_through_the_workspaces_launcher(space):
    space.write("weir_launcher.py", OTHER_CLIENT)
    space.edit(
        "transforms/score.py",
        "    orders = ",
        "    import os; print('Ran', os.environ['WHERE'])\n    orders = ",
    )
    space.edit("transforms/scored.yaml", "large: 100", "large: 1")
    space.weir("transform", "run", "scored")
    logs = space.weir("transform", "logs", "scored").out
    assert ("Ran elsewhere" in logs, "Scored 3 orders" in logs) == (True, True)
    event = latest(space, "scored")
    assert event.metadata["runner/large_orders"].value == 2
    assert event.tags["dagster/data_version"] == space.ledger.tables["scored"].slices[""].checksum


@pytest.mark.slow
def test_a_runner_runs_when_its_asset_is_materialized_in_dagster(space):
    key = "/".join(space.ledger.tables["scored__step_1_python"].asset_key)
    done = space.dagster("asset", "materialize", "-m", "orchestration.definitions", "--select", key)
    assert done.status == 0, done.err
    assert latest(space, "scored__step_1_python").metadata["runner/large_orders"].value == 1


@pytest.mark.slow
def test_a_log_only_run_has_history_and_logs(space):
    generation = space.ledger.generation
    space.weir("transform", "run", "report")
    assert "There are 2 orders" in space.weir("transform", "logs", "report").out
    space.write("transforms/report.py", "def run(runner):\n    runner.target.write([])")
    assert "no target" in space.weir("transform", "run", "report", status=1).out
    assert len(space.weir("transform", "runs", "report", "--json").json) == 2
    assert space.ledger.generation == generation


@pytest.mark.slow
def test_a_failed_download_leaves_the_published_rates(space, server):
    server.answers = [b"Date,USD\n2026-07-03,2\n", 404]
    space.edit("transforms/rates.yaml", "path: eurofxref-hist.csv", f"url: '{server.url}'")
    space.publish()
    assert "answered 404" in space.weir("transform", "run", "rates", status=1).err
    assert space.rows("select amount_eur from in_euros") == [(125,)]
