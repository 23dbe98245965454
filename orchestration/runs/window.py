"""A model's SQL, cut down to some of its periods.

The model is written once, for the whole table. weir filters each period parent to the periods that
the declared lookback reaches, and the result to the periods wanted.
"""

from collections.abc import Collection

from orchestration.project.guards import TableNames
from orchestration.project.model import Node
from orchestration.project.reads import TableRead, restrict_reads
from orchestration.runs.scope import periods_read
from orchestration.sql import ident
from orchestration.warehouse.database import Database, DatabaseError
from orchestration.warehouse.ledger import Columns, Ledger, Table
from orchestration.warehouse.slices import PeriodColumn, measure

_ENOUGH_FOR_ONE_PROBE = 8


class Windows:
    def __init__(self, database: Database, ledger: Ledger, names: TableNames) -> None:
        self._database = database
        self._ledger = ledger
        self._names = names

    def query(self, node: Node, sql: str, column: PeriodColumn, wanted: Collection[str]) -> str:
        def condition(read: TableRead) -> str | None:
            parent = self._names.find(read)
            table = self._ledger.tables.get(parent.name) if parent and parent.name in node.parents else None
            if table is None or (parent_column := PeriodColumn.of(table)) is None:
                return None
            return parent_column.within(
                {p for period in wanted for p in periods_read(node, period, table.grain)}
            )

        return filtered(restrict_reads(sql, self._database.dialect, condition), column.within(wanted))

    def columns(self, sql: str) -> Columns | None:
        """What the query returns, or None if only dbt's own connection can bind it."""
        try:
            return self._database.columns(f"(\n{sql}\n)")
        except DatabaseError:
            return None

    def holds(self, node: Node, sql: str, table: Table, known: Collection[str], *, is_built: bool) -> bool:
        """Whether a period built alone equals that period of the whole, as the declared lookback promises.

        It is tried when the rule changes, while the periods are few, and each time that they double. `is_built`
        says that the table has just been built whole, so its checksums can stand for the whole query.
        """
        dated = sorted(period for period in known if period[:1].isdigit())
        column = PeriodColumn.of(table)
        # With few periods, a window is most of the table and proves little.
        is_short = len(dated) < node.lookback + _ENOUGH_FOR_ONE_PROBE
        is_due = is_short or node.rule not in table.window_holds or len(dated) >= 2 * table.probed_periods
        if column is None or len(dated) < 2 or not is_due or not table.window_holds.get(node.rule, True):
            return table.window_holds.get(node.rule, True)
        # The last period but one has others on both sides of it.
        probed = dated[-2:] if is_short else dated[-2:-1]
        try:
            agrees = all(self._agrees(node, sql, table, column, period, is_built) for period in probed)
        except DatabaseError:
            agrees = False
        table.window_holds, table.probed_periods = {node.rule: agrees}, 0 if is_short else len(dated)
        return agrees

    def _agrees(
        self, node: Node, sql: str, table: Table, column: PeriodColumn, period: str, is_built: bool
    ) -> bool:
        alone = self._checksum(self.query(node, sql, column, [period]), table, is_built)
        if is_built:
            part = table.slices.get(period)
            return alone == (part.checksum if part and part.rows else None)
        return alone == self._checksum(filtered(sql, column.within([period])), table, is_built)

    def _checksum(self, query: str, table: Table, is_built: bool) -> str | None:
        columns = table.columns if is_built else self._database.columns(f"({query})")
        typed = ", ".join(
            f"cast({ident(name)} as {self._database.type(type_)}) as {ident(name)}" for name, type_ in columns
        )
        [found] = measure(self._database, f"(select {typed} from ({query}))", columns).values()
        return found.checksum if found.rows else None


def filtered(sql: str, predicate: str) -> str:
    return f"select * from (\n{sql}\n) as weir_window where {predicate}"
