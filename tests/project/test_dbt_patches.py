"""The private behaviour of dbt that weir relies on. If an upgrade of dbt breaks one of these, start here."""

import duckdb
import pytest

from orchestration.project.invocation import EventKind, Invocation
from tests.support import Space

FILES = {
    "dbt_project.yml": """
        name: shop
        profile: shop
        models: {+materialized: table}
        on-run-start: "create table started as select 1"
        on-run-end: "create table ended as select '{{ results | map(attribute='node.name') | join(',') }}' as seen"
    """,
    "models/asks.sql": """
        {% do run_query('select 41') %}{% do adapter.get_relation(this.database, 'raw', 'orders') %}
        select '{{ env_var('SHOP_NAME', 'x') }}' as name, '{{ flags.WHICH }}' as command, '{{ model.tags }}' as tags
    """,
    "models/rewritten.sql": "select 1 as n",
    "models/skipped.sql": "select 1 as n",
    "models/stopped.sql": "select 1 as n",
    "tests/passes.sql": "select 1 from {{ ref('asks') }} where false",
}


class Recorder:
    def __init__(self):
        self.heard = []

    def statement(self, unique_id, sql):
        self.heard.append((unique_id, "statement", sql.rpartition("*/")[2].strip()))

    def lookup(self, unique_id, schema, name):
        self.heard.append((unique_id, "lookup", f"{schema}.{name}"))

    def variable(self, unique_id, name):
        self.heard.append((unique_id, "variable", name))


@pytest.fixture(scope="module")
def invoked(tmp_path_factory):
    root = tmp_path_factory.mktemp("patches")
    dbt, recorder, held = Space.of(root, FILES).session().loader.runner(), Recorder(), []
    path, models = root / "warehouse.duckdb", [id_ for id_ in dbt.manifest.nodes if id_.startswith("model.")]

    def on_event(event):
        if event.kind in (EventKind.EXECUTING, EventKind.FINISHED, EventKind.HOOK_FINISHED):
            recorder.heard.append((event.unique_id, event.kind, ""))
        if event.kind == EventKind.EXECUTING and event.unique_id.endswith("rewritten"):
            building.edits.entry(event.unique_id).code = "select 2 as n"
        if event.kind == EventKind.EXECUTING and event.unique_id.endswith("skipped"):
            building.edits.entry(event.unique_id).skip()
        if event.kind == EventKind.EXECUTING and event.unique_id.endswith("stopped"):
            raise ValueError("stopped by a callback")

    with Invocation(dbt, models) as building:
        building.listen(recorder)
        building.defer_end_hooks(held)
        outcomes = building.run("run", path, on_event)
    with Invocation(dbt, ["test.shop.passes"]) as testing:
        testing.give_end_hooks(held)
        testing.edits.silence_start_hooks()
        testing.run("test", path)
    dbt.release()
    with duckdb.connect(path, read_only=True) as connection:
        names = [name for (name,) in connection.execute("show tables").fetchall()]
        tables = {name: connection.execute(f"from {name}").fetchall() for name in names}
    return recorder.heard, outcomes, tables


def test_what_jinja_reads_is_heard_before_the_node_executes(invoked):
    heard = [entry[1:] for entry in invoked[0] if entry[0] == "model.shop.asks"]
    executing = heard.index(("NodeExecuting", ""))
    assert heard[:executing] == [
        ("statement", "select 41"),
        ("lookup", "raw.orders"),
        ("variable", "SHOP_NAME"),
    ]
    assert heard[-1] == ("NodeFinished", "")


def test_a_hooks_statement_is_heard_under_an_id_that_names_its_kind(invoked):
    hook = "operation.shop.shop-on-run-start-0"
    assert [entry for entry in invoked[0] if entry[0]][:2] == [
        (hook, "statement", "create table started as select 1"),
        (hook, "LogHookEndLine", ""),
    ]


def test_dbt_reads_the_code_and_the_materialization_after_it_announces_the_node(invoked):
    assert (invoked[2]["rewritten"], "skipped" in invoked[2]) == ([(2,)], False)


def test_an_error_in_a_callback_fails_the_node_before_it_runs(invoked):
    assert (invoked[1]["model.shop.stopped"].status, "stopped" in invoked[2]) == ("error", False)


def test_jinja_sees_a_build_and_no_tag_of_weirs(invoked):
    assert invoked[2]["asks"] == [("x", "build", "[]")]


def test_the_end_hook_runs_once_with_the_results_of_both_invocations(invoked):
    [(seen,)] = invoked[2]["ended"]
    assert sorted(seen.split(",")) == ["asks", "passes", "rewritten", "skipped", "stopped"]
