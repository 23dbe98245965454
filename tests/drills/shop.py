"""A project with one source of each kind, all with the same rows, and a model over each."""

import hashlib

import duckdb

from tests.support import Space

ROWS = """
    select n as id, date '2026-01-01' + (n % 3 * 31)::int as sold_on, ['card', 'cash', 'coupon'][n // 7 % 3 + 1] as "pay by",
        (100 + n)::int as amount
    from range(30) as numbers (n)
"""
SOURCES = """
sources:
  - name: raw
    schema: raw
    tables:
      - name: sales
        config: {meta: {weir: {period: sold_on}}}
      - {name: keyed}
      - {name: empty}
      - {name: unread}
  - name: files
    tables:
      - {name: plain, config: {external_location: data/plain_sales.csv}}
      - {name: typed, config: {external_location: "read_parquet('data/*.parquet')"}}
      - {name: lines, config: {external_location: data/lines.json}}
      - name: fixed
        config: {external_location: "read_csv('data/plain_sales.csv', types = ['int', 'date', 'text', 'bigint'])"}
  - {name: crm, database: crm, schema: main, tables: [{name: sales}]}
  - {name: over_seed, schema: main, tables: [{name: sales, identifier: seeded}]}
"""
PROFILE = """
shop:
  target: dev
  outputs:
    dev: {type: duckdb, path: shop.duckdb, attach: [{path: crm.duckdb, alias: crm}]}
"""
READS = {
    "seeded": "{{ ref('seeded') }}",
    "stored": "{{ source('raw', 'sales') }}",
    "keyed": "{{ source('raw', 'keyed') }}",
    "empty": "{{ source('raw', 'empty') }}",
    "plain": "(select plain_sales.* from {{ source('files', 'plain') }})",
    "typed": "{{ source('files', 'typed') }}",
    "lines": "{{ source('files', 'lines') }}",
    "fixed": "{{ source('files', 'fixed') }}",
    "attached": "(select sales.* from {{ source('crm', 'sales') }})",
}


def build(root):
    models = {
        f"models/of_{name}.sql": f'select "pay by", sum(amount) as amount from {rows} group by 1'
        for name, rows in READS.items()
    }
    space = Space.of(root, models | {"models/sources.yml": SOURCES, "profiles.yml": PROFILE})
    for folder in ("data", "seeds"):
        (root / folder).mkdir()
    with duckdb.connect(root / "shop.duckdb") as database:
        database.execute(
            f"create schema raw; create table raw.sales as {ROWS}; create table raw.unread as {ROWS}"
        )
        database.execute(f"create table raw.empty as {ROWS} limit 0; create table raw.keyed as {ROWS}")
        database.execute("alter table raw.keyed add primary key (id)")
        for file in ("seeds/seeded.csv", "data/plain_sales.csv", "data/typed.parquet", "data/lines.json"):
            database.execute(f"copy ({ROWS}) to '{root / file}'")
    with duckdb.connect(root / "crm.duckdb") as database:
        database.execute(f"create table sales as {ROWS}")
    return space


def users_files(space):
    files = (path for path in space.root.rglob("*") if path.is_file() and ".weir" not in path.parts)
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in files}
