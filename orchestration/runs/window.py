"""A model's SQL, cut down to some of its periods.

The model is written once, for the whole table. weir filters each period parent to the periods that
the declared lookback reaches, and the result to the periods wanted.
"""

from collections.abc import Collection

from orchestration.core.ledger import Columns, Ledger, Table
from orchestration.core.project import Node
from orchestration.core.scope import periods_read
from orchestration.engines.database import Database, DatabaseError
from orchestration.engines.period_column import PeriodColumn
from orchestration.project.guards import TableNames
from orchestration.sql.locality import Parent, why_not_local
from orchestration.sql.reads import restrict_reads
from orchestration.sql.statements import TableRead


class Windows:
    def __init__(self, database: Database, ledger: Ledger, names: TableNames) -> None:
        self._database = database
        self._ledger = ledger
        self._names = names

    def query(self, node: Node, sql: str, column: PeriodColumn, wanted: Collection[str]) -> str:
        def condition(read: TableRead) -> str | None:
            parent = self._parent(node, read)
            if parent is None or (parent_column := PeriodColumn.of(parent[1])) is None:
                return None
            return parent_column.within(
                {p for period in wanted for p in periods_read(node, period, parent_column.grain)}
            )

        restricted = restrict_reads(sql, self._database.dialect.name, condition)
        return f"select * from (\n{restricted}\n) as weir_window where {column.within(wanted)}"

    def columns(self, sql: str) -> Columns | None:
        """Return the query's columns, or None if only dbt's own connection can bind it."""
        try:
            return self._database.columns(f"(\n{sql}\n)")
        except DatabaseError:
            return None

    def why_whole(self, node: Node, sql: str) -> str | None:
        """Say why the model must be built whole. None if it is proved, or trusted, to keep to its lookback."""
        if node.settings.get("trust_lookback") or node.period is None:
            return None

        def resolve(catalog: str, schema: str, name: str) -> Parent | None:
            if (parent := self._parent(node, TableRead(catalog, schema, name))) is None:
                return None
            name, table = parent
            return Parent(
                name, table.relation, dict(table.columns), table.period, table.period and table.grain
            )

        return why_not_local(
            sql,
            dialect=self._database.dialect,
            period=node.period,
            grain=node.grain,
            lookback=node.lookback,
            resolve=resolve,
            fetch=self._database.fetch,
        )

    def _parent(self, node: Node, read: TableRead) -> tuple[str, Table] | None:
        parent = self._names.find(read)
        table = self._ledger.tables.get(parent.name) if parent and parent.name in node.parents else None
        return (parent.name, table) if parent and table and table.stored else None
