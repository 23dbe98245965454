"""A fault in a table of the target's own database: the candidate gets a table of its own under that name."""

import contextlib
from collections.abc import Iterator

from orchestration.core.planner import Work
from orchestration.drills.catalog import NotApplicable
from orchestration.drills.delivery.interface import Delivery
from orchestration.drills.faults import HIT, IN_ORDER, Fault
from orchestration.drills.results import DrillRequest
from orchestration.drills.target import DrillTarget, choose_columns, choose_period
from orchestration.project.statement_filter import statements_filtered
from orchestration.runs.candidate import Candidate
from orchestration.runs.observer import START_HOOKS
from orchestration.runs.session import Session
from orchestration.sql import ident, statements
from orchestration.sql.reads import find_reads


class StoredDelivery(Delivery):
    @contextlib.contextmanager
    def open(self, request: DrillRequest) -> Iterator[DrillTarget]:
        baseline, node = self.baseline, self.node
        table = baseline.ledger.tables[node.name]
        if not table.stored:
            raise NotApplicable(f"{node.name} has no rows to corrupt: {baseline.builder.not_stored(node)}.")
        period = choose_period(node, table, request.period)
        target = DrillTarget(node, table, node.relation, baseline.database, node.relation, period)
        for key in baseline.builder.enforced_keys(node)[:1]:
            target.impossible["duplicated"] = (
                f"Its database refuses a second row with the same {', '.join(key)}."
            )
        choose_columns(baseline, target, request)
        yield target

    @contextlib.contextmanager
    def deliver(self, faulty: Candidate, target: DrillTarget, fault: Fault) -> Iterator[Session]:
        node = self.node
        replace_rows(faulty, target, fault, (node.catalog, node.schema, node.identifier))
        version = faulty.ledger.tables[node.name].version
        faulty.measure(node, Work(set(), whole=True)).version = version
        with statements_filtered(self._without_loading):
            yield self.session

    def _without_loading(self, unique_id: str, sql: str) -> str:
        """A start hook that loads the table would put the rows without the fault back."""
        if f"-{START_HOOKS}-" not in unique_id:
            return sql
        dialect, node = self.baseline.database.dialect.name, self.node

        def loads(text: str) -> bool:
            return any(
                write.table.name.lower() == node.identifier.lower()
                and write.table.schema.lower() in ("", node.schema.lower())
                for write in find_reads(text, dialect).writes
            )

        texts = statements.split(sql, dialect)
        kept = [text for text in texts if not loads(text)]
        return sql if kept == texts else "\n;".join(kept or ["select 1"])


def replace_rows(faulty: Candidate, target: DrillTarget, fault: Fault, place: tuple[str, str, str]) -> None:
    """Give a table of the candidate, by its catalog, schema and name, the target's rows with the fault."""
    cells = []
    for name, _ in target.table.columns:
        if name in fault.renamed and target.period:
            # A loader adds the new column, and leaves the old one to the other periods.
            cells.append(f"case when not {HIT} then {ident(name)} end as {ident(name)}")
        else:
            cells.append(f"{fault.cell(target, name)} as {ident(fault.renamed.get(name, name))}")
    for name, other in fault.renamed.items() if target.period else ():
        cells.append(f"case when {HIT} then {ident(name)} end as {ident(other)}")
    database, (catalog, schema, name) = faulty.database, place
    order = IN_ORDER if database.engine.capabilities.keeps_row_order else ""
    rows = database.scratch("weir_faulty", f"select {', '.join(cells)} from {fault.rows(target)} {order}")
    database.create(schema, name, f"select * from {rows}", catalog=catalog)
