"""A pattern's `example.yaml`: a list of small specs, each with its input and the rows that it must give."""

import json
import math
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import duckdb
from pydantic import Field

from orchestration.config.text_files import read_text
from orchestration.config.yaml import Place, parse_yaml
from orchestration.core.json_values import jsonable
from orchestration.sql import ident, literal
from orchestration.sql.binding import first_line
from orchestration.sql.trees import Schema
from orchestration.transforms.compiler.compile import compile_transform
from orchestration.transforms.compiler.plan import FAILED_RULES, PREVIOUS, Plan, given_input
from orchestration.transforms.execution import Execution, StepRunner, columns_of
from orchestration.transforms.library.catalog import Catalog
from orchestration.transforms.library.definition import Pattern
from orchestration.transforms.spec.base import Keys, validate
from orchestration.transforms.spec.load import Transform, from_document

Rows = list[dict[str, Any]]


class Example(Keys):
    title: str
    params: Any
    input: Rows = Field(default_factory=list)
    earlier: Rows = Field(default_factory=list, description="For a history pattern: an earlier run's input.")
    links: dict[str, Rows] = Field(default_factory=dict)
    types: dict[str, str] = Field(default_factory=dict, description="By column, or by `link.column`.")
    expected: Rows
    failed_rules: dict[str, int] = Field(default_factory=dict, description="Quarantined rows, by rule.")
    tolerance: float = 1e-9


@dataclass(frozen=True)
class ExampleResult:
    plan: Plan
    rows: Rows
    quarantined: Rows
    warned: Rows

    @property
    def failed_rules(self) -> dict[str, int]:
        return dict(Counter(rule for row in self.quarantined for rule in row[FAILED_RULES]))


def examples_of(pattern: Pattern) -> list[Example]:
    path = pattern.file.with_name("example.yaml")
    if not path.is_file():
        return []
    data, place = parse_yaml(read_text(path, str(path)), str(path))
    items = data if isinstance(data, list) else [data]
    return [validate(Example, item, place / index) for index, item in enumerate(items)]


def rows_query(connection: duckdb.DuckDBPyConnection, rows: Rows, types: Schema) -> str:
    """A query that gives these JSON rows. A column's type is inferred, unless `types` has it."""
    text = literal(json.dumps(rows))
    [(structure,)] = connection.execute(f"select json_structure({text})").fetchall()
    shape = re.sub('"(UBIGINT|HUGEINT)"', '"BIGINT"', structure).replace('"NULL"', '"VARCHAR"')
    columns = (json.loads(shape)[0] if rows else {}) | types
    entries = f"from_json({text}, {literal(json.dumps([columns]))})"
    return f"select unnest(entry) from unnest({entries}) as entries(entry)"


def load_inputs(
    connection: duckdb.DuckDBPyConnection, transform: Transform, batch: dict[str, Rows], types: Schema
) -> dict[str, Schema]:
    """Make the given table of each alias. Returns their columns."""
    schemas = {}
    for alias, rows in batch.items():
        prefix = "" if alias == transform.main else f"{alias}."
        own = {k.removeprefix(prefix): v for k, v in types.items() if k.startswith(prefix)}
        query = rows_query(connection, rows, {k: v for k, v in own.items() if "." not in k})
        connection.execute(f"create table {ident(given_input(alias))} as {query}")
        schemas[alias] = columns_of(connection, query)
    return schemas


def run_on_rows(
    transform: Transform,
    batches: list[dict[str, Rows]],
    types: Schema,
    run_step: StepRunner,
) -> ExampleResult:
    """Run a transform on each batch of rows by alias in turn, and give the last run's outcome."""
    with duckdb.connect() as connection:
        for number, batch in enumerate(batches):
            connection.execute(f"create schema run_{number}; use run_{number}")
            plan = compile_transform(transform, load_inputs(connection, transform, batch, types))
            execution = Execution(connection, plan, f"run-{number + 1}", run_step)
            if number:
                execution.give(PREVIOUS, f"from run_{number - 1}.weir_result")
            connection.execute(f"create table weir_result as {execution.query(plan.target)}")
        warned = _fetch(connection, execution.query(plan.warned)) if plan.warned else []
        return ExampleResult(
            plan, _fetch(connection, "from weir_result"), _fetch(connection, execution.quarantined()), warned
        )


def _fetch(connection: duckdb.DuckDBPyConnection, query: str) -> Rows:
    relation = connection.sql(query)
    return [jsonable(dict(zip(relation.columns, row, strict=True))) for row in relation.fetchall()]


def as_transform(pattern: Pattern, example: Example, catalog: Catalog) -> Transform:
    path = pattern.file.with_name("example.yaml")
    spec = {
        "links": [{"name": name, "table": name} for name in example.links],
        "transformations": [{pattern.id: example.params}],
    }
    return from_document(spec, Place(str(path)), path, catalog)


def try_pattern(pattern: Pattern, catalog: Catalog, run_step: StepRunner) -> list[str]:
    """What is wrong with a pattern's examples."""
    examples = examples_of(pattern)
    problems = [
        f"{item.title}: {problem}"
        for item in examples
        for problem in try_example(pattern, item, catalog, run_step)
    ]
    return problems if examples else ["it has no example.yaml"]


def batches_of(transform: Transform, example: Example) -> list[dict[str, Rows]]:
    inputs = [example.earlier, example.input] if example.earlier else [example.input]
    return [({"source": rows} if transform.main else {}) | example.links for rows in inputs]


def try_example(pattern: Pattern, example: Example, catalog: Catalog, run_step: StepRunner) -> list[str]:
    """What is wrong with the example's outcome. Nothing, if it is as expected and within the contract."""
    transform = as_transform(pattern, example, catalog)
    try:
        outcome = run_on_rows(transform, batches_of(transform, example), example.types, run_step)
    except duckdb.Error as error:
        return [first_line(error)]
    problems = row_differences(outcome.rows, example.expected, example.tolerance)
    if outcome.failed_rules != example.failed_rules:
        problems.append(f"the failed rules are {outcome.failed_rules}, not {example.failed_rules}")
    taken, given = len(example.input) - len(outcome.quarantined), len(outcome.rows)
    allowed = {"same": given == taken, "fewer": given <= taken, "more": given >= taken, "any": True}
    if not allowed[pattern.output.rows]:
        problems.append(f"it promises {pattern.output.rows} rows, and gave {given} for {taken}")
    return problems


def row_differences(found: Rows, expected: Rows, tolerance: float) -> list[str]:
    """Compares rows in any order, and numbers to a tolerance."""
    extra, problems = list(found), []
    for row in expected:
        if (match := next((other for other in extra if _same(other, row, tolerance)), None)) is None:
            problems.append(f"missing row {row}")
        else:
            extra.remove(match)
    return problems + [f"unexpected row {row}" for row in extra]


def _same(one: Any, other: Any, tolerance: float) -> bool:
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_same(one[key], other[key], tolerance) for key in one)
    if type(one) in (int, float) and type(other) in (int, float):
        return math.isclose(one, other, rel_tol=0, abs_tol=tolerance)
    return type(one) is type(other) and one == other
