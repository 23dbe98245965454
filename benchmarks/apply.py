"""`weir apply` on a contract of ten ops, against one hand-written query and lakelogic's DuckDB engine.

Run: .venv/bin/python -m benchmarks.apply [--rows 5000000] [--lakelogic PYTHON]

lakelogic needs an older DuckDB, and so its own environment:
    uv venv /tmp/lakelogic && uv pip install --python /tmp/lakelogic 'lakelogic==1.84.*'
"""

import argparse
import sys
import tempfile
from pathlib import Path

import duckdb

from benchmarks.timing import measure

CONTRACT = """\
version: 1.0.0
info: {title: Orders}
links: [{name: countries, path: countries.parquet, type: parquet}]
model:
  fields:
    - {name: order_id, type: long}
    - {name: email, type: string}
    - {name: status, type: string}
    - {name: country_code, type: string}
    - {name: quantity, type: int}
    - {name: unit_price, type: double}
    - {name: updated_at, type: timestamp}
transformations:
  - {phase: pre, rename: {from: ord_id, to: order_id}}
  - {phase: pre, trim: {fields: [email]}}
  - {phase: pre, lower: {fields: [email]}}
  - {phase: pre, cast: {columns: {quantity: int}}}
  - {phase: pre, map_values: {field: status, mapping: {A: ACTIVE, I: INACTIVE, P: PENDING}, default: UNKNOWN}}
  - {phase: pre, filter: {sql: "country_code <> 'C0'"}}
  - {phase: pre, deduplicate: {"on": [order_id], sort_by: [updated_at], order: desc, blank_keys: keep}}
  - derive: {field: line_total, sql: quantity * unit_price}
  - lookup: {field: country_name, reference: countries, "on": country_code, key: code, value: name}
  - bucket: {field: band, source: line_total, default: high,
             bins: [{lt: 1000, label: low}, {lt: 10000, label: mid}]}
quality:
  row_rules:
    - {name: email_present, sql: email IS NOT NULL}
    - {name: quantity_positive, sql: quantity > 0}
    - {name: price_nonneg, sql: unit_price >= 0}
"""
GENERATE = """
copy (
  select i % ({rows} * 9 // 10) as ord_id,
    if(hash(i, 1) % 100 = 0, null, '  User' || hash(i, 2) % 500000 || '@Example.COM ') as email,
    ['A', 'I', 'P', 'X'][1 + (hash(i, 3) % 4)::int] as status,
    'C' || hash(i, 4) % 210 as country_code,
    (hash(i, 5) % 50)::varchar as quantity,
    ((hash(i, 6) % 100000)::bigint - 1000) / 100.0 as unit_price,
    timestamp '2024-01-01' + to_seconds(i) as updated_at
  from range({rows}) t(i)
) to 'orders.parquet';
copy (select 'C' || i as code, 'Country ' || i as name from range(200) t(i)) to 'countries.parquet'
"""
BY_HAND = """
copy (
  with latest as (
    select ord_id as order_id, lower(trim(email)) as email,
      case status when 'A' then 'ACTIVE' when 'I' then 'INACTIVE' when 'P' then 'PENDING' else 'UNKNOWN' end
        as status,
      country_code, quantity::int as quantity, unit_price, updated_at
    from 'orders.parquet' where country_code <> 'C0'
    qualify row_number() over (partition by ord_id order by updated_at desc) = 1
  ), checked as (
    select *, nullif(concat_ws(',',
      case when email is null then 'email_present' end,
      case when (quantity > 0) is not true then 'quantity_positive' end,
      case when (unit_price >= 0) is not true then 'price_nonneg' end), '') as errors
    from latest
  )
  select checked.*, quantity * unit_price as line_total, countries.name as country_name,
    case when line_total < 1000 then 'low' when line_total < 10000 then 'mid' else 'high' end as band,
    errors is not null as bad
  from checked left join 'countries.parquet' countries on country_code = countries.code
) to 'hand' (format parquet, partition_by (bad), overwrite_or_ignore)
"""
LAKELOGIC = """
from lakelogic import DataProcessor
result = DataProcessor("contract.yaml", engine="duckdb").run_source("orders.parquet")
for name, rows in (("good", result.good), ("bad", result.bad)):
    (getattr(rows, "write_parquet", None) or rows.to_parquet)(f"lakelogic_{name}.parquet")
"""
COLUMNS = (
    "order_id, email, status, country_code, quantity, unit_price, updated_at, line_total, country_name, band"
)


def on_duckdb(sql: str) -> list[str]:
    return [sys.executable, "-c", "import duckdb, sys; duckdb.execute(sys.argv[1])", sql]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--repeat", type=int, default=3, help="The run with the least CPU counts.")
    parser.add_argument("--lakelogic", metavar="PYTHON", help="A Python that has lakelogic.")
    options = parser.parse_args()
    arguments = ["apply", "contract.yaml", "--input", "orders.parquet", "--out", "weir"]
    commands = {
        "weir apply": [sys.executable, "-m", "orchestration", *arguments],
        "by hand": on_duckdb(BY_HAND),
    }
    if options.lakelogic:
        commands["lakelogic"] = [options.lakelogic, "-c", LAKELOGIC]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "contract.yaml").write_text(CONTRACT)
        measure(on_duckdb(GENERATE.format(rows=options.rows)), folder)
        rounds = [{name: measure(c, folder) for name, c in commands.items()} for _ in range(options.repeat)]
        ours, theirs = (
            duckdb.execute(f"select count(*), bit_xor(hash({COLUMNS})) from '{folder}/{files}'").fetchall()[0]
            for files in ("weir/accepted.parquet", "hand/bad=false/*.parquet")
        )
    if ours != theirs:
        sys.exit(f"weir's accepted rows differ from the query's: {ours} and {theirs}")
    cpu = {name: min(each[name].cpu for each in rounds) for name in commands}
    peak = {name: max(each[name].peak_mb for each in rounds) for name in commands}
    print(f"{options.rows:,} rows; weir and the query accept the same {ours[0]:,}")
    for name in commands:
        print(
            f"{name:<11}{cpu[name]:6.1f} CPU s {peak[name]:6.0f} MB   weir / this: {cpu['weir apply'] / cpu[name]:.2f}"
        )
    limits = {"by hand": 1.25, "lakelogic": 0.5}
    too_slow = [name for name in cpu if cpu["weir apply"] > limits.get(name, 1) * cpu[name]]
    if too_slow or peak["weir apply"] >= 2048:
        sys.exit(f"Missed a target: CPU against {too_slow}" if too_slow else "Missed the target of 2 GB")


if __name__ == "__main__":
    main()
