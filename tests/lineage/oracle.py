"""Ground truth for lineage: change one input column at a time in real DuckDB, and see which outputs move."""

import random
from collections import Counter

import duckdb

from orchestration.lineage.extract.flow import distinct_names

SCHEMA = {
    "orders": {
        "id": "INTEGER",
        "buyer_id": "INTEGER",
        "shop_id": "INTEGER",
        "state": "VARCHAR",
        "price": "INTEGER",
        "tax": "INTEGER",
        "day": "DATE",
        "memo": "VARCHAR",
        "labels": "VARCHAR[]",
        "ship": "STRUCT(city VARCHAR, zip INTEGER)",
        "lines": "STRUCT(sku VARCHAR, qty INTEGER)[]",
    },
    "returns": {"id": "INTEGER", "order_id": "INTEGER", "price": "INTEGER", "why": "VARCHAR"},
    "shops": {"shop_id": "INTEGER", "name": "VARCHAR", "parent_id": "INTEGER"},
    "buyers": {"buyer_id": "INTEGER", "email": "VARCHAR", "shop_id": "INTEGER"},
}
ROWS = 14


def _random_value(kind, rng):
    if kind.endswith("[]"):
        return f"[{', '.join(_random_value(kind[:-2], rng) for _ in range(rng.randrange(3)))}]"
    if kind.startswith("STRUCT"):
        fields = (field.split() for field in kind[7:-1].split(", "))
        return "{" + ", ".join(f"{name}: {_random_value(part, rng)}" for name, part in fields) + "}"
    if rng.random() < 0.08:
        return f"null::{kind}"
    number = rng.randrange(5)
    return {
        "INTEGER": f"{number}",
        "VARCHAR": f"'{'abcde'[number]}'",
        "DATE": f"date '2026-0{number + 1}-01'",
    }[kind]


class Oracle:
    """Each variant of the data is a schema of its own, so that a query is only ever re-run."""

    def __init__(self, setup=(), seed=7):
        rng = random.Random(seed)
        self.connection = duckdb.connect(config={"threads": 1})
        self.variants = []

        def cells(kind):
            return [_random_value(kind, rng) for _ in range(ROWS)]

        data = {table: {c: cells(kind) for c, kind in columns.items()} for table, columns in SCHEMA.items()}
        for table, columns in SCHEMA.items():
            self._create("main", table, data[table])
            for column, kind in columns.items():
                self.connection.execute(f"create schema {table}_{column}")
                self._create(f"{table}_{column}", table, {**data[table], column: cells(kind)})
                self.variants.append((table, column))
        for statement in setup:
            self.connection.execute(statement)

    def _create(self, schema, table, data):
        columns = ", ".join(f'"{name}" {kind}' for name, kind in SCHEMA[table].items())
        rows = ", ".join(f"({', '.join(row)})" for row in zip(*data.values(), strict=True))
        self.connection.execute(f"create table {schema}.{table} ({columns})")
        self.connection.execute(f"insert into {schema}.{table} values {rows}")

    def outputs(self, sql, schema="main"):
        self.connection.execute(f"set search_path = '{schema},main'")
        result = self.connection.execute(sql)
        names = distinct_names([column[0] for column in result.description])
        rows = result.fetchall()
        return {name: Counter(repr(row[at]) for row in rows) for at, name in enumerate(names)}

    def missed(self, sql, traced):
        """The influences that have no edge, as (input, output)."""
        before = self.outputs(sql)
        assert set(before) == {*traced.fields, *traced.unknown}
        on_rows = {edge[:2] for edge in traced.rows}
        missed = []
        for table, column in self.variants:
            unlinked = [
                name for name, edges in traced.fields.items() if (table, column) not in {e[:2] for e in edges}
            ]
            if unlinked and (table, column) not in on_rows:
                after = self.outputs(sql, f"{table}_{column}")
                missed += [
                    (f"{table}.{column}", name) for name in unlinked if after.get(name) != before[name]
                ]
        return missed
