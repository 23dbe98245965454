"""A fault in a source outside the warehouse: dbt reads a faulty copy in place of its files or its database."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from orchestration.core.ledger import Measure, Slice, Table
from orchestration.core.periods import WHOLE
from orchestration.core.planner import Work
from orchestration.core.project import Node
from orchestration.core.storage import digest
from orchestration.drills.catalog import NotApplicable
from orchestration.drills.delivery.interface import Delivery
from orchestration.drills.delivery.stored import replace_rows
from orchestration.drills.faults import Fault
from orchestration.drills.results import DrillRequest
from orchestration.drills.target import DrillTarget, choose_columns, choose_period
from orchestration.runs.candidate import Candidate
from orchestration.runs.previews.outside_writes import OutsideWrites
from orchestration.runs.session import Session
from orchestration.sql import ident

_CSV = re.compile(r"(?i)\bread_csv|\.[ct]sv(\.\w+)?'")
_SETS_COLUMNS = re.compile(
    r"(?i)\bselect\b|\b(columns|names|column_names|schema|all_varchar)\s*:?=|types\s*:?=\s*\[|header\s*:?=\s*(false|0)"
)
_PATH = re.compile(r"'([^'*?]+)'")


def relation_of(node: Node) -> str:
    """Where a drill's candidates have a table's rows. An external source is there once it has been drilled."""
    return ident(_schema_of_copy(node), node.identifier) if node.origin == "external" else node.relation


def _schema_of_copy(node: Node) -> str:
    return f"weir_drill_{digest(node.name)[:8]}"


class ExternalDelivery(Delivery):
    needs_control = True

    def __init__(self, session: Session, baseline: Candidate, node: Node) -> None:
        super().__init__(session, baseline, node)
        self._entry = baseline.invocation([]).edits.entry(node.unique_id)
        self._location = self._entry.external_location or ""

    @contextlib.contextmanager
    def open(self, request: DrillRequest) -> Iterator[DrillTarget]:
        node, database, relation = self.node, self.baseline.database, relation_of(self.node)
        self._copy()
        [(rows,)] = database.fetch(f"select count(*) from {relation}")
        table = Table(node.kind, _schema_of_copy(node), node.identifier, columns=database.columns(relation))
        table.slices[WHOLE] = Slice(rows, "", "", "")
        period, is_typed = choose_period(node, table, request.period), not _CSV.search(self._location)
        target = DrillTarget(node, table, relation, database, relation, period, is_typed=is_typed)
        choose_columns(self.baseline, target, request)
        arguments = self._location.partition(",")[2]
        is_named = target.column and re.search(rf"(?i)\b{re.escape(target.column)}\b", arguments)
        if is_named or _SETS_COLUMNS.search(re.sub(r"'[^']*'", "''", self._location)):
            reason = "Its external_location sets the columns' names or types, whatever the files hold."
            target.impossible = dict.fromkeys(["schema_changed", "type_drift"], reason)
        yield target

    def _copy(self) -> None:
        """Have dbt copy the rows into the baseline, as only its connection has the attachments and plugins.

        The query takes the place of a model's code, and that model's table is left alone.
        """
        baseline, node = self.baseline, self.node
        hosts = (n for n in baseline.project.models if n.kind == "model" and not n.microbatch)
        if (host := next(hosts, None)) is None:
            raise NotApplicable(f"The project has no plain model through which to read {node.name}.")
        baseline.database.prepare_write(_schema_of_copy(node), node.identifier, keep_rows=False)
        create = f"create or replace table {relation_of(node)} as select * from "
        code = f"{{% do run_query({create!r} ~ source{self._entry.source_names!r}) %}}"
        with baseline.invocation([host.unique_id]) as invocation, OutsideWrites(baseline).left_out():
            invocation.defer_end_hooks([])
            invocation.edits.select([], {host.unique_id: code})
            entry = invocation.edits.entry(host.unique_id)
            entry.treat_as_sql()
            entry.skip()
            outcome = baseline.builder.run_dbt(invocation, "run", lambda _: None)[host.unique_id]
        if outcome.status != "success":
            raise NotApplicable(f"{node.name} could not be read: {' '.join(outcome.message.split())}")

    @contextlib.contextmanager
    def deliver(self, faulty: Candidate, target: DrillTarget, fault: Fault) -> Iterator[Session]:
        node, database, schema = self.node, faulty.database, _schema_of_copy(self.node)
        replace_rows(faulty, target, fault, ("", schema, node.identifier))
        # SQL may qualify a file's columns by the name of the file.
        path = _PATH.fullmatch(self._location)
        name = (PurePosixPath(path[1]).name.partition(".")[0] if path else "") or node.identifier
        if name.lower() != node.identifier.lower():
            database.execute(f"create view {ident(schema, name)} as select * from {relation_of(node)}")
        faulty.manifest_changes.append(
            lambda edits: edits.entry(node.unique_id).read_from(database.catalog, schema, name)
        )
        if node.location:
            # The drift check reads the source by this, and not through dbt.
            moved = replace(node, location=relation_of(node))
            faulty.project = replace(faulty.project, nodes=faulty.project.nodes | {node.name: moved})
        before = faulty.ledger.tables[node.name]
        changed = faulty.planner.record(node, Work({WHOLE}, whole=True), [], {WHOLE: Measure(1, "drill")})
        faulty.ledger.tables[node.name] = replace(changed, version=before.version)
        yield self.session
