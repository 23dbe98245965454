"""A faulty candidate against the baseline one: which failures are new, and which values differ."""

import re
from collections.abc import Container
from dataclasses import replace

from orchestration.core.checks import DRIFT, CheckResult
from orchestration.core.ledger import Ledger, Table
from orchestration.core.periods import WHOLE
from orchestration.core.project import Node, Project
from orchestration.drills.drift_findings import caused_by_fault
from orchestration.engines.database import Database
from orchestration.landing.spec import BOOKKEEPING
from orchestration.runs.candidate import Candidate
from orchestration.sql import ident
from orchestration.sql.clock import may_read_time
from orchestration.sql.type_names import family

_DIGITS = 11
_MART_FOLDER = re.compile(r"(?i)/(marts?|gold|reporting)/(?!(.*/)?(intermediate|staging)/)")
_MART_NAME = re.compile(r"(?i)(fct|fact|dim|mart|rpt)_")


def new_failures(baseline: Ledger, faulty: Ledger, period: str | None) -> list[CheckResult]:
    """Each check with only the failures that the fault caused.

    A period that fails without the fault too does not count, unless it is the drilled one and fails in more rows.
    Weir's own checks on rules are left out: they say that code changed, not that a value is wrong.
    """
    before = {
        (check.model, check.name, f.period): f.rows for check in baseline.checks for f in check.failures
    }
    found = []
    for check in (check for check in faulty.checks if check.kind != "rule"):
        failures = [
            replace(failure, waiver=None)
            for failure in check.failures
            if (rows := before.get((check.model, check.name, failure.period))) is None
            or (failure.period in (period, WHOLE) and failure.rows > rows)
        ]
        if check.name == DRIFT and check.model in faulty.profiles and not check.unknown:
            failures = caused_by_fault(baseline, faulty, check)
        if failures:
            found.append(replace(check, failures=failures))
    return found


def serving_models(project: Project, models: list[Node]) -> list[Node]:
    """Those marked `serving`; or else those that an exposure reads; or else the marts, and all that no model reads."""
    exposed = {name for exposure in project.exposures for name in exposure.parents}
    return (
        [node for node in models if node.settings.get("serving")]
        or [node for node in models if node.name in exposed]
        or [node for node in models if not project.children[node.name] or _is_taken_for_mart(project, node)]
    )


def _is_taken_for_mart(project: Project, node: Node) -> bool:
    """Where a project does not say what people read, dbt's conventions do. One mart often reads another."""
    is_like_one = node.kind == "model" and (_MART_FOLDER.search(node.path) or _MART_NAME.match(node.name))
    return bool(is_like_one) and not (
        project.exposures or any(n.settings.get("serving") for n in project.models)
    )


def output_models(project: Project, models: list[Node]) -> list[Node]:
    """The models that are there to be read, and not only as steps."""
    shown = {node.name for node in serving_models(project, models)}
    shown |= {name for exposure in project.exposures for name in exposure.parents}
    return [node for node in models if node.name in shown or not project.children[node.name]]


def values_differ(baseline: Candidate, faulty: Candidate, node: Node, ignored: Container[str] = ()) -> bool:
    """A new type, a row's file, the time of the build and noise in a float's last digits do not count."""
    before, after = baseline.ledger.tables[node.name], faulty.ledger.tables[node.name]
    if before.checksum == after.checksum or not (before.stored and after.stored):
        return before.checksum != after.checksum
    is_stamped = any(may_read_time(model.raw_code) for model in baseline.project.models)
    stamps = {name for name, kind in before.columns if is_stamped and kind.startswith("TIMESTAMP")}
    names = [
        name
        for name, _ in before.columns
        if name not in BOOKKEEPING and name not in stamps - {node.period} and name not in ignored
    ]
    if before.rows != after.rows or any(after.type_of(name) is None for name in names):
        return True
    return bool(names and _differing(baseline, faulty, node, [names]))


def differing_columns(baseline: Candidate, other: Candidate, node: Node) -> set[str]:
    """Name the columns that hold other values in another build of a table."""
    before, after = baseline.ledger.tables[node.name], other.ledger.tables[node.name]
    groups = [[name] for name, _ in before.columns if after.type_of(name)]
    if before.checksum == after.checksum or not groups:
        return set()
    return {name for [name] in _differing(baseline, other, node, groups)}


def _differing(baseline: Candidate, other: Candidate, node: Node, groups: list[list[str]]) -> list[list[str]]:
    """Keep the groups of columns whose rows are not the same in both."""
    before, after = baseline.ledger.tables[node.name], other.ledger.tables[node.name]

    def checksums(database: Database, table: Table) -> tuple[object, ...]:
        cells: dict[str, tuple[str, str]] = {}
        for name in (name for group in groups for name in group):
            cell, kind = ident(name), table.type_of(name) or ""
            kinds = {before.type_of(name), after.type_of(name)}
            if kinds & {"FLOAT", "DOUBLE"} and family(before.type_of(name) or "") == "number":
                cell, kind = database.dialect.significant(cell, _DIGITS), "VARCHAR"
            elif len(kinds) > 1:
                cell, kind = database.dialect.as_text(cell, kind), "VARCHAR"
            cells[name] = f"{cell} as {ident(name)}", kind
        totals = ", ".join(f"sum({database.row_hash([(n, cells[n][1]) for n in group])})" for group in groups)
        listed = ", ".join(cell for cell, _ in cells.values())
        return database.fetch(f"select {totals} from (select {listed} from {table.relation})")[0]

    pairs = zip(groups, checksums(baseline.database, before), checksums(other.database, after), strict=True)
    return [group for group, first, second in pairs if first != second]
