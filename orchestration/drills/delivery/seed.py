"""A fault in a seed: a scratch copy of its CSV file, which dbt loads, inferring its types as it always does."""

import contextlib
import csv
import warnings
from collections.abc import Iterator
from dataclasses import replace

from orchestration.core.project import Node
from orchestration.drills.catalog import NotApplicable
from orchestration.drills.delivery.interface import Delivery
from orchestration.drills.faults import HIT, IN_ORDER, Fault
from orchestration.drills.results import DrillRequest
from orchestration.drills.target import DrillTarget, choose_columns, choose_period
from orchestration.engines.database import DatabaseError
from orchestration.runs.candidate import Candidate
from orchestration.runs.session import Session
from orchestration.sql import ident, literal
from orchestration.sql.type_names import TEXT

_SCRATCH = "weir_drill"


class SeedDelivery(Delivery):
    def __init__(self, session: Session, baseline: Candidate, node: Node) -> None:
        super().__init__(session, baseline, node)
        entry = baseline.invocation([]).edits.entry(node.unique_id)
        self._file, self._delimiter = entry.seed_file, entry.config("delimiter") or ","

    @contextlib.contextmanager
    def open(self, request: DrillRequest) -> Iterator[DrillTarget]:
        """Each cell is kept as it is written, beside its value, so that only the fault changes the file."""
        baseline, node = self.baseline, self.node
        table = baseline.ledger.tables[node.name]
        period = choose_period(node, table, request.period)
        with self._file.open(encoding="utf-8-sig", newline="") as file:
            header = next(csv.reader(file, delimiter=self._delimiter), [])
        columns = [(name, table.type_of(name) or TEXT) for name in header]
        texts = ", ".join(f"{_text(at)}: 'varchar'" for at in range(len(header)))
        values = ", ".join(
            f"try_cast({_text(at)} as {kind}) as {ident(n)}" for at, (n, kind) in enumerate(columns)
        )
        options = (
            f"header = true, delim = {literal(self._delimiter)}, columns = {{{texts}}}, auto_detect = false"
        )
        with baseline.database.in_duckdb([], baseline.database.folder) as (local, _):
            try:
                local.create(
                    _SCRATCH, "seed", f"select {values}, * from read_csv({literal(self._file)}, {options})"
                )
            except DatabaseError:
                raise NotApplicable(
                    f"The file of {node.name} is not plain CSV with a name for each column.", place=node.path
                ) from None
            table, rows = replace(table, columns=columns), ident(local.catalog, _SCRATCH, "seed")
            target = DrillTarget(node, table, node.relation, local, rows, period, is_typed=False)
            choose_columns(baseline, target, request)
            yield target

    @contextlib.contextmanager
    def deliver(self, faulty: Candidate, target: DrillTarget, fault: Fault) -> Iterator[Session]:
        cells = []
        for at, (name, _) in enumerate(target.table.columns):
            cell = _text(at)
            if name in fault.values:
                cell = (
                    f"coalesce(case when {HIT} then cast({fault.cell(target, name)} as varchar) end, {cell})"
                )
            cells.append(f"{cell} as {ident(fault.renamed.get(name, name))}")
        file = faulty.database.folder / _SCRATCH / self._file.name
        file.parent.mkdir()
        query = f"select {', '.join(cells)} from {fault.rows(target)} {IN_ORDER}"
        options = f"format csv, header, delimiter {literal(self._delimiter)}"
        target.local.execute(f"copy ({query}) to {literal(file)} ({options})")
        faulty.manifest_changes.append(lambda edits: edits.entry(self.node.unique_id).load_from(file))
        faulty.scope.forced[self.node.name] = None
        with warnings.catch_warnings():
            # dbt's reader of CSV prints one if `column_types` names a column that the fault has renamed.
            warnings.filterwarnings("ignore", ".*does not match the name of any column")
            yield self.session

    def period_of(self, target: DrillTarget, fault: Fault) -> str | None:
        """A file has one header for all its periods."""
        return None if fault.renamed else target.period


def _text(position: int) -> str:
    return f"weir_text_{position}"
