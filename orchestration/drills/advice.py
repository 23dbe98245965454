"""The check that would close a blind spot, as YAML for the project's own files."""

import math
from itertools import pairwise
from typing import Any

import yaml

from orchestration.core import periods
from orchestration.drills.catalog import UNIT_FACTOR
from orchestration.drills.mutations import Mutation
from orchestration.drills.target import DrillTarget
from orchestration.drills.unit_example import unit_test_for
from orchestration.landing.spec import TableSpec
from orchestration.runs.candidate import Candidate
from orchestration.runs.session import Session
from orchestration.sql import ident

_STEADY = 0.02
_NOTICED_BY = {
    "duplicated": "duplicate_keys_identical",
    "schema_changed": "missing_columns",
    "type_drift": "type_drift",
}


def for_data_fault(name: str, baseline: Candidate, target: DrillTarget) -> dict[str, str]:
    """Suggest a check for a fault in the data. The YAML is the source's table entry, with only what to add."""
    if name in _NOTICED_BY and target.spec:
        why, addition = _input_check(name, target, target.spec)
    elif name == "duplicated":
        why, addition = (
            "With a key, rows that arrive twice are seen.",
            _test("key_unique", columns=target.key),
        )
    elif name in _NOTICED_BY:
        why, addition = (
            "A test of the column fails if it changes.",
            _test("no_negative", column_name=target.column),
        )
    elif name == "unit_changed":
        why, addition = _bounds(baseline, target)
    else:
        why, addition = _volume(name, baseline, target)
    source, _, table = target.node.name.rpartition(".")
    entries = [{"name": table, **addition}]
    document = (
        {"sources": [{"name": source, "tables": entries}]} if target.node.is_source else {"seeds": entries}
    )
    return {"why": why, "file": target.node.path.replace(".csv", ".yml"), "yaml": _dump(document)}


def for_rule_fault(name: str, session: Session, baseline: Candidate, mutation: Mutation) -> dict[str, str]:
    test, is_filled = unit_test_for(
        session, baseline, mutation, f"{mutation.model.name}_is_not_{name.partition('_')[0]}"
    )
    why = (
        "Only a unit test sees a wrong rule. This is what the model gives today for a few real rows: "
        "make sure that it is right, and that the rows may be committed."
        if is_filled
        else "Only a unit test sees a wrong rule. Fill in a few rows, and what the model should give for them."
    )
    file = mutation.model.path.rpartition(".")[0] + ".yml"
    return {"why": why, "file": file, "yaml": _dump({"unit_tests": [test]})}


def _dump(document: dict[str, Any]) -> str:
    return yaml.safe_dump(document, sort_keys=False, default_flow_style=None, allow_unicode=True, width=100)


def _input_check(name: str, target: DrillTarget, spec: TableSpec) -> tuple[str, dict[str, Any]]:
    check = _NOTICED_BY[name]
    settings: dict[str, Any] = {}
    addition: dict[str, Any] = {}
    if name == "duplicated":
        why = "With a key, the input checks see rows that arrive twice."
        settings["key"] = list(spec.key) or target.key
    else:
        why = "With the column and its type declared, the input checks see it change."
        column = target.column or ""
        addition["columns"] = [{"name": column, "data_type": (target.table.type_of(column) or "").lower()}]
    if name != "schema_changed" or check in spec.severity:
        settings["severity"] = spec.severity | {check: "error"}
    return why, ({"config": {"meta": {"weir": settings}}} if settings else {}) | addition


def _bounds(baseline: Candidate, target: DrillTarget) -> tuple[str, dict[str, Any]]:
    query = f"select cast(max({ident(target.measure or '')}) as double) from"
    ((largest,),) = baseline.database.fetch(f"{query} {target.relation}")
    ((drilled,),) = target.local.fetch(f"{query} {target.rows}")
    if not drilled or drilled <= 0:
        return "A change of unit moves a period's total.", _test("volatility", column_name=target.measure)
    limit = 10 ** math.ceil(math.log10(largest * 2))
    limit = limit if limit < drilled * UNIT_FACTOR else largest
    why = f"A change of unit goes far above the largest {target.measure} so far."
    return why, _test("ceiling", column_name=target.measure, max_value=limit)


def _volume(name: str, baseline: Candidate, target: DrillTarget) -> tuple[str, dict[str, Any]]:
    table = target.table
    dated = [period for period in table.periods if periods.is_period(period)]
    counts = [table.slices[period].rows for period in dated]
    is_unbroken = len(dated) > 2 and len(periods.ranges(dated)) == 1
    if is_unbroken and name == "missing_partition" and target.group:
        cell = f"({ident(target.group)}, substr(cast({ident(table.period or '')} as varchar), 1, {len(dated[0])}))"
        query = f"select count(distinct {cell}), count(distinct {ident(target.group)}) from {table.relation}"
        ((cells, groups),) = baseline.database.fetch(query)
        if cells == groups * len(dated):
            why = f"Every {target.group} has had rows in every period."
            return why, _test("cell_completeness", group_column=target.group)
    if is_unbroken and all(abs(later - earlier) <= _STEADY * earlier for earlier, later in pairwise(counts)):
        return "Every period has had about as many rows as the one before.", _test(
            "row_ratio", tolerance=_STEADY
        )
    why = (
        "The table has no steady count per period, so this only keeps it from falling below today's rows. "
        "A relationships test from a table that refers to it would guard new deliveries too."
    )
    return why, _test("min_rows", rows=table.rows)


def _test(name: str, **arguments: Any) -> dict[str, Any]:
    return {"data_tests": [{name: {"arguments": arguments}}]}
