"""A faulty candidate against the baseline one: which failures are new, and which values differ."""

from dataclasses import replace

from orchestration.core.checks import CheckResult
from orchestration.core.ledger import Table
from orchestration.core.periods import WHOLE
from orchestration.core.project import Node, Project
from orchestration.engines.database import Database
from orchestration.landing.spec import BOOKKEEPING
from orchestration.runs.candidate import Candidate
from orchestration.sql import ident
from orchestration.sql.clock import may_read_time
from orchestration.sql.type_names import family

_DIGITS = 11


def new_failures(
    baseline: list[CheckResult], faulty: list[CheckResult], period: str | None
) -> list[CheckResult]:
    """Each check with only the failures that the fault caused.

    A period that fails without the fault too does not count, unless it is the drilled one and fails in more rows.
    Weir's own checks on rules are left out: they say that code changed, not that a value is wrong.
    """
    before = {(check.model, check.name, f.period): f.rows for check in baseline for f in check.failures}
    found = []
    for check in (check for check in faulty if check.kind != "rule"):
        failures = [
            replace(failure, waiver=None)
            for failure in check.failures
            if (rows := before.get((check.model, check.name, failure.period))) is None
            or (failure.period in (period, WHOLE) and failure.rows > rows)
        ]
        if failures:
            found.append(replace(check, failures=failures))
    return found


def serving_models(project: Project, models: list[Node]) -> list[Node]:
    """Those marked `serving`; or else those that an exposure reads; or else those that no model reads."""
    exposed = {name for exposure in project.exposures for name in exposure.parents}
    return (
        [node for node in models if node.settings.get("serving")]
        or [node for node in models if node.name in exposed]
        or [node for node in models if not project.children[node.name]]
    )


def output_models(project: Project, models: list[Node]) -> list[Node]:
    """The models that are there to be read, and not only as steps."""
    shown = {node.name for node in serving_models(project, models)}
    shown |= {name for exposure in project.exposures for name in exposure.parents}
    return [node for node in models if node.name in shown or not project.children[node.name]]


def values_differ(baseline: Candidate, faulty: Candidate, node: Node) -> bool:
    """A new type, a row's file, the time of the build and noise in a float's last digits do not count."""
    before, after = baseline.ledger.tables[node.name], faulty.ledger.tables[node.name]
    if before.checksum == after.checksum:
        return False
    is_stamped = any(may_read_time(model.raw_code) for model in baseline.project.models)
    stamps = {name for name, kind in before.columns if is_stamped and kind.startswith("TIMESTAMP")}
    names = [
        name for name, _ in before.columns if name not in BOOKKEEPING and name not in stamps - {node.period}
    ]
    if before.rows != after.rows or any(after.type_of(name) is None for name in names):
        return True
    floats = {
        name
        for name in names
        if {before.type_of(name), after.type_of(name)} & {"FLOAT", "DOUBLE"}
        and family(before.type_of(name) or "") == "number"
    }
    retyped = {name for name in names if before.type_of(name) != after.type_of(name)}

    def checksum(database: Database, table: Table) -> object:
        cells: dict[str, tuple[str, str]] = {}
        for name in names:
            cell, kind = ident(name), table.type_of(name) or ""
            if name in floats:
                cell, kind = database.dialect.significant(cell, _DIGITS), "VARCHAR"
            elif name in retyped:
                cell, kind = database.dialect.as_text(cell, kind), "VARCHAR"
            cells[name] = f"{cell} as {ident(name)}", kind
        total = database.row_hash([(name, kind) for name, (_, kind) in cells.items()])
        listed = ", ".join(cell for cell, _ in cells.values())
        return database.fetch(f"select sum({total}) from (select {listed} from {table.relation})")

    return bool(names) and checksum(baseline.database, before) != checksum(faulty.database, after)
