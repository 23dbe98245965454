"""The changes that are found are just what turns the stored table into that of a whole rewrite.

WEIR_HISTORIES=20 tries that many histories for each spec.
"""

import os
import random
from dataclasses import replace
from functools import cache

import duckdb
import pytest

from orchestration.core.folder import WorkspaceFolder
from orchestration.engines.choose import ENGINES
from orchestration.runners.steps import run_step
from orchestration.sql import ident
from orchestration.transforms.compiler.changes import ADDED, REMOVED, find_changes
from orchestration.transforms.compiler.compile import compile_transform
from orchestration.transforms.compiler.plan import PREVIOUS, given_input, given_watermark
from orchestration.transforms.execution import Execution, columns_of
from orchestration.transforms.hydration.artifacts import make_artifact
from orchestration.transforms.hydration.store import change_macro_file
from tests.transforms.changes.histories import SPECS, TYPES, counted, inputs
from tests.transforms.support import transform_of


class History:
    """A spec's table, which each run rewrites whole."""

    def __init__(self, spec):
        self.connection, self.runs, self.written_by = duckdb.connect(config={"threads": 1}), 0, None
        transform = transform_of(spec)
        self.plan_for = cache(lambda columns: compile_transform(transform, {transform.main: dict(columns)}))
        self.input = given_input(transform.main)
        self.kept = {}

    def run(self, query):
        """Compare the changes with the rewrite, if the same plan wrote the table. Return how many rows they write."""
        self.runs += 1
        db, schema = self.connection, f"run_{self.runs}"
        db.execute(f"create schema {schema}; use {schema}; create table {self.input} as {query}")
        plan = self.plan_for(tuple(columns_of(db, query).items()))
        changes = find_changes(plan, translated=False)
        execution = Execution(db, replace(plan, steps=plan.steps | changes.steps), schema, run_step)
        for name, table in self.kept.items():
            execution.give(name, f"from {table}")
        made = {PREVIOUS: plan.target} | {given_watermark(a): step for a, step in plan.watermarks.items()}
        try:
            for name, step in made.items():
                db.execute(f"create table next_{name} as {execution.query(step)}")
        except duckdb.InvalidInputException as error:
            if plan is self.written_by:
                with pytest.raises(duckdb.InvalidInputException) as raised:
                    self._stage(execution, changes)
                assert str(raised.value) == str(error)
            return 0
        written = self._compare(execution, changes) if plan is self.written_by else 0
        self.kept, self.written_by = {name: f"{schema}.next_{name}" for name in made}, plan
        return written

    def _stage(self, execution, changes):
        for step in changes.staged:
            self.connection.execute(f"create table staged_{step} as {execution.query(step)}")
            execution.replace(step, f"from staged_{step}")

    def _compare(self, execution, changes):
        def rows(query):
            return counted(
                self.connection.execute(f"select *, columns(*)::varchar from ({query})").fetchall()
            )

        self._stage(execution, changes)
        stored, found = self.kept[PREVIOUS], changes.staged[-1]
        before, after = rows(f"from {stored}"), rows(f"from next_{PREVIOUS}")
        same = "".join(f" and stored.{ident(name)} = found.{ident(name)}" for name in changes.identity)
        removed = rows(f"select stored.* from {stored} as stored join {found} as found on {REMOVED}{same}")
        added = rows(f"select * exclude ({REMOVED}, {ADDED}) from {found} where {ADDED}")
        assert (removed, added) == (before - after, after - before)
        return added.total()


@pytest.mark.parametrize("name", SPECS)
def test_seeded_histories(name):
    history, written = History(SPECS[name]), 0
    for seed in range(int(os.environ.get("WEIR_HISTORIES", "1"))):
        history.kept, history.written_by = {}, None
        written += sum(map(history.run, inputs(random.Random(f"{name} {seed}"), 8, widens_at=5)))
    assert written


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("0.0::double", "'-0.0'::double"),
        ("[interval 1 month]", "[interval 30 day]"),
        ("interval 1 month", "interval 30 day"),
        ("'a' collate nocase", "'A' collate nocase"),
        ("{a: 'NULL'}", "{a: null::varchar}"),
    ],
)
def test_values_that_only_seem_equal_are_a_change(one, other):
    history = History({"inputs": {"rows": "rows"}, "transformations": [{"upsert": {"key": "id"}}]})
    queries = (f"select 1 as id, {value} as v" for value in (one, one, other, other))
    assert list(map(history.run, queries)) == [0, 0, 1, 0]


@pytest.mark.slow
@pytest.mark.parametrize("name", SPECS)
def test_trino_can_run_the_changes_unless_the_key_is_a_float(name, tmp_path):
    transform, columns = transform_of(SPECS[name]), {key: type_.upper() for key, type_ in TYPES.items()}
    reads = {transform.main: "rows"}
    artifact = make_artifact(
        WorkspaceFolder(tmp_path, tmp_path), ENGINES["trino"], transform, reads, {"rows": columns}, "p"
    )
    assert (change_macro_file(transform.name) in artifact.files) == (name != "merged_by_number")


def test_an_unknown_member_that_looks_like_a_member_needs_a_whole_rewrite():
    step = {"scd1": {"key": "id", "surrogate_key": "sk", "unknown_member": {"surrogate_key_value": "0" * 16}}}
    plan = compile_transform(transform_of({"transformations": [step]}), {"source": {"id": "BIGINT"}})
    assert find_changes(plan, translated=False) is None
