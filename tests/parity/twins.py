"""Plays a history on two copies of a project, one under weir and one under plain `dbt build`.

Two of weir's differences from dbt are on purpose, and the comparison allows for them:

- weir drops the table of a removed model, so only the tables that dbt has just built are compared.
- A blocked run publishes nothing. Its candidate is compared, and dbt's database is then put back as it was.
"""

import contextlib
import json
import os
import shutil
from collections import Counter
from dataclasses import dataclass
from unittest import mock

import duckdb

from orchestration.core.json_values import jsonable
from orchestration.engines.database import DatabaseError
from tests.parity.histories import COLUMNS
from tests.support import Space

_WITHOUT_CLOCK = "* exclude (dbt_scd_id, dbt_updated_at, dbt_valid_from, dbt_valid_to), dbt_valid_to is null"
QUIET = [
    "--log-level",
    "none",
    "--log-level-file",
    "none",
    "--no-write-json",
    "--no-send-anonymous-usage-stats",
]


@dataclass
class Built:
    """What plain dbt made of one step."""

    answers: dict[tuple[str, str], list[tuple]]
    """Rows, by a label and the query that gave them."""
    tests: dict[str, str]

    @property
    def has_failed(self):
        return any(outcome.startswith("fail") for outcome in self.tests.values())


class _Copy:
    """A copy of the project. What a step leaves as it was is not written again, so it keeps its time."""

    def __init__(self, root, loaded_schema):
        self.space = Space(root)
        self._schema, self._files, self._tables = loaded_schema, {}, {}

    def database(self, step):
        return self.space.root / f"{step.target}.duckdb"

    def update(self, step):
        for path in self._files.keys() - step.files.keys():
            (self.space.root / path).unlink()
        for path, text in step.files.items() - self._files.items():
            self.space.write(path, text)
        self._files = step.files
        for table, rows in step.tables.items():
            if self._schema and self._tables.get((step.target, table)) != rows:
                self._load(self.database(step), table, rows)
                self._tables[step.target, table] = rows

    def _load(self, database, table, rows):
        columns = ", ".join(f"{name} {type_}" for name, type_ in COLUMNS[table].items())
        values = ", ".join(str(tuple(map(str, row))) for row in rows)
        with duckdb.connect(database) as connection:
            connection.execute(
                f"create schema if not exists {self._schema};"
                f"create or replace table {self._schema}.{table} ({columns});"
                f"insert into {self._schema}.{table} values {values}"
            )


def first_difference(history, folder):
    """A report of the first step after which weir and dbt differ, or None."""
    ours = _Copy(folder / "weir", {"stored": "raw"}.get(history.origin))
    theirs = _Copy(folder / "dbt", {"stored": "raw", "landing": "landing"}.get(history.origin))
    for number, step in enumerate(history.steps):
        try:
            ours.update(step)
            theirs.update(step)
            with mock.patch.dict(os.environ, step.environment):
                built = _build_with_dbt(theirs, step)
                target = None if step.target == "dev" else step.target
                result = ours.space.run(target=target, variables=step.variables)
                differences = list(_differences(ours.space, result, built))
        except Exception as error:
            error.add_note(history.describe(number))
            raise
        if differences:
            return "\n".join([history.describe(number), *differences, f"The two projects are in {folder}"])
    return None


def _build_with_dbt(copy, step):
    from dbt.adapters.duckdb.connections import DuckDBConnectionManager
    from dbt.cli.main import dbtRunner

    root, database = copy.space.root, copy.database(step)
    duckdb.connect(database).close()
    before = shutil.copy(database, root / "before")
    options = ["--project-dir", str(root), "--profiles-dir", str(root), "--vars", json.dumps(step.variables)]
    options += ["--target", step.target, "--target-path", f"target/{step.target}", *QUIET]
    with contextlib.chdir(root):
        DuckDBConnectionManager.close_all_connections()
        invoked = dbtRunner().invoke(["build", *options])
        DuckDBConnectionManager.close_all_connections()
        if invoked.exception:
            raise invoked.exception
        results = invoked.result.results
        errors = {r.node.name: r.message for r in results if r.status in ("error", "skipped")}
        assert not errors, f"The generated project is at fault, as plain dbt cannot build it: {errors}"
        with duckdb.connect(database) as connection:
            answers = {
                (label, sql): connection.execute(sql).fetchall()
                for result in results
                for label, sql in _questions(result.node)
            }
    tests = {r.node.name: _outcome(r.status, r.failures) for r in results if r.node.resource_type == "test"}
    built = Built(answers, tests)
    if built.has_failed:
        shutil.copy(before, database)
    return built


def _questions(node):
    if node.resource_type in ("model", "seed", "snapshot") and node.config.materialized != "ephemeral":
        query = f"select {_WITHOUT_CLOCK if node.resource_type == 'snapshot' else '*'} from {node.schema}.{node.alias}"
        yield f"The rows of {node.name}", query
        described = f"select column_name, column_type from (describe {query})"
        yield f"The columns of {node.name}", f"select row_number() over (), * from ({described})"


def _outcome(status, failures):
    return "pass" if status == "pass" else f"{status} with {failures} rows"


def _differences(space, result, built):
    expected = ("blocked",) if built.has_failed else ("published", "unchanged")
    if result.outcome not in expected:
        cause = result.error or [check for check in result.checks if check.blocking]
        yield f"weir's outcome is {result.outcome}, and should be {' or '.join(expected)}: {cause}"
        return

    generation = (
        space.warehouse.require_blocked() if built.has_failed else space.warehouse.require_published()
    )
    with generation.read() as database:
        for (label, sql), rows in built.answers.items():
            try:
                ours, theirs = _counted(database.fetch(sql)), _counted(rows)
            except DatabaseError as error:
                yield f"{label} cannot be read: {error}"
                continue
            if ours != theirs:
                yield f"{label} differ:"
                yield from (f"  only weir: {row}" for row in sorted((ours - theirs).elements(), key=str))
                yield from (f"  only dbt:  {row}" for row in sorted((theirs - ours).elements(), key=str))

    tests = {check.name: _check_outcome(check) for check in result.checks if check.name.startswith("t_")}
    for name in sorted(tests.keys() | built.tests.keys()):
        if tests.get(name) != built.tests.get(name):
            yield f"The test {name} differs. weir: {tests.get(name)}. dbt: {built.tests.get(name)}."


def _counted(rows):
    return Counter(tuple(jsonable(row)) for row in rows)


def _check_outcome(check):
    if check.unknown:
        return f"unknown, as {check.unknown}"
    return _outcome("pass" if check.passed else "fail" if check.blocking else "warn", check.rows)
