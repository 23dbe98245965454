"""A table in DuckDB whose drift check is evaluated without dbt."""

from orchestration.core.ledger import Ledger, Slice, Table
from orchestration.core.project import Node
from orchestration.drift.check import Surroundings, check_drift
from orchestration.drift.policy import Policy
from orchestration.engines.period_column import PeriodColumn, measure

SALES = """
    select date '2026-03-02' + d::int as day, d * 1000 + i as order_id,
        ['north', 'south', 'east'][(hash(d, i, 1) % 3)::int + 1] as region,
        'item ' || hash(d, i, 2) % 500 as product, (hash(d, i, 3) % 3 + 1)::int as quantity,
        round(8 + hash(d, i, 4) % 900 / 100, 2)::double as amount
    from range({days}) days(d), range(900) lines(i) where i < {rows}
"""


def sales(days=30, rows="200 + hash(d) % 40"):
    """Days from Monday 2 March 2026. `rows` is an expression of the day's number, `d`."""
    return SALES.format(days=days, rows=rows)


class Feed:
    def __init__(self, database):
        self.database, self.ledger = database, Ledger()
        self.node = Node("shop.sales", "source.shop.sales", "source", "main", "sales", "sources.yml", [])
        self.policy, self.period, self.grain, self.today = Policy(), "day", "day", "2030-01-01"
        self.accepted, self.hidden = set(), set()

    def check(self, query=None):
        """Evaluate the check, as a run would if the table had this query's rows."""
        if query:
            self.database.execute(f"create or replace table sales as {query}")
        columns = self.database.columns("sales")
        sizes = measure(self.database, "sales", columns, PeriodColumn.find(columns, self.period, self.grain))
        table = Table("source", "main", "sales", columns=columns, period=self.period, grain=self.grain)
        table.slices = {key: Slice(size.rows, size.checksum, "", "") for key, size in sizes.items()}
        self.ledger.tables[self.node.name] = table
        around = Surroundings(
            self.today, self.hidden, lambda _: [], lambda period, _: period in self.accepted
        )
        return check_drift(self.database, self.ledger, self.node, self.policy, around)

    def details(self, query=None):
        return {failure.period: failure.detail for failure in self.check(query).failures}
