"""A small project that either engine can build, and a client of each engine that knows nothing of weir."""

import shutil
import signal
import subprocess
import sys

import duckdb

from tests.support import Space

FILES = {
    "models/sources.yml": """
        sources:
          - name: landing
            tables:
              - name: orders
                config: {meta: {weir: {period: day}}}
                columns:
                  - {name: id, data_type: integer}
                  - {name: day, data_type: date}
                  - {name: amount, data_type: integer}
        models:
          - name: sales
            config: {meta: {weir: {period: day}}}
            columns:
              - name: amount
                data_tests: [{no_negative: {name: no_refunds}}]
        """,
    "models/sales.sql": "select id, day, amount from {{ source('landing', 'orders') }}",
    "models/total.sql": "{{ config(materialized='view') }} select sum(amount) as amount from {{ ref('sales') }}",
    "models/totals_seen.sql": """
        {{ config(materialized='incremental', on_schema_change='append_new_columns',
                  meta={'weir': {'refresh': 'inputs'}}) }}
        select amount from {{ ref('total') }}
        """,
    "landing/orders/2026-01.csv": "id,day,amount\n1,2026-01-05,10\n2,2026-01-31,20\n",
    "landing/orders/2026-02.csv": "id,day,amount\n3,2026-02-01,30\n",
    "landing/orders/2026-03.csv": "id,day,amount\n4,2026-03-09,40\n",
}
_KILLED_AT = """
import os, pathlib, pkgutil, signal
from orchestration.core.request import RunRequest
from orchestration.runs.run import run
from orchestration.workspace import Workspace
owner = pkgutil.resolve_name("{owner}")
original = getattr(owner, "{name}")
def die(*arguments, **options):
    if {after}:
        original(*arguments, **options)
    os.kill(os.getpid(), signal.SIGKILL)
setattr(owner, "{name}", die)
run(Workspace.open(pathlib.Path()), RunRequest())
"""


class Shop(Space):
    cluster = schema = None

    @classmethod
    def on(cls, cluster, root, files=FILES):
        """On DuckDB if there is no cluster."""
        shop = cls.of(root, files)
        if cluster:
            shop.cluster, shop.schema = cluster, cluster.adopt(shop)
        return shop

    def elsewhere(self, root):
        """The same project and target, checked out on another machine."""
        other = self.copy(root)
        shutil.rmtree(root / ".weir")
        shop = Shop(other.root)
        shop.cluster, shop.schema = self.cluster, self.schema
        return shop

    def seen(self, table, columns="*"):
        """What a client reads of a published table."""
        if self.cluster:
            return sorted(self.cluster.rows(f"select {columns} from {self.schema}.{table}"), key=str)
        with duckdb.connect() as connection:
            connection.execute(f"attach '{self.root / 'warehouse.duckdb'}' as warehouse (read_only)")
            return sorted(connection.execute(f"select {columns} from warehouse.{table}").fetchall(), key=str)

    def everything_seen(self):
        return [self.seen(table) for table in ("sales", "total", "totals_seen")]

    def deliver_february(self, amount):
        self.write("landing/orders/2026-02.csv", f"id,day,amount\n3,2026-02-01,{amount}\n")

    def run_and_kill(self, owner, name, *, after):
        script = _KILLED_AT.format(owner=owner, name=name, after=after)
        assert subprocess.run([sys.executable, "-c", script], cwd=self.root).returncode == -signal.SIGKILL
