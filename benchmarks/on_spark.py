"""`weir apply --engine spark` on the contract of benchmarks/apply.py, against one hand-written Spark query.

Run: .venv/bin/python -m benchmarks.on_spark [--rows 5000000] [--repeat 3]

Both run in one local session, in turns, after a round on a tenth of the rows that warms the JVM.
"""

import argparse
import contextlib
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import duckdb
from pyspark.sql import SparkSession

from benchmarks.apply import COLUMNS, CONTRACT, GENERATE
from orchestration.runs.library import Library

TARGET = 1.25
SETTINGS = {
    "spark.master": "local[*]",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.memory": "3g",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "OFF",
}
BY_HAND = """
with latest as (
  select ord_id as order_id, lower(trim(email)) as email,
    case status when 'A' then 'ACTIVE' when 'I' then 'INACTIVE' when 'P' then 'PENDING' else 'UNKNOWN' end as status,
    country_code, cast(quantity as int) as quantity, unit_price, updated_at,
    row_number() over (partition by ord_id order by updated_at desc) as place
  from {orders} where country_code <> 'C0'
), checked as (
  select * except (place), nullif(concat_ws(',',
    case when email is null then 'email_present' end,
    case when (quantity > 0) is not true then 'quantity_positive' end,
    case when (unit_price >= 0) is not true then 'price_nonneg' end), '') as errors
  from latest where place = 1
)
select checked.*, quantity * unit_price as line_total, countries.name as country_name,
  case when line_total < 1000 then 'low' when line_total < 10000 then 'mid' else 'high' end as band,
  errors is not null as bad
from checked left join {countries} countries on country_code = countries.code
"""


def contenders(spark: SparkSession, folder: Path, rows: int) -> dict[str, Callable[[], object]]:
    folder.mkdir()
    (folder / "contract.yaml").write_text(CONTRACT)
    with contextlib.chdir(folder):
        duckdb.execute(GENERATE.format(rows=rows))

    def by_hand() -> None:
        tables = {name: spark.read.parquet(f"{folder}/{name}.parquet") for name in ("orders", "countries")}
        spark.sql(BY_HAND, **tables).write.partitionBy("bad").parquet(f"{folder}/hand", mode="overwrite")

    def weir() -> None:
        paths = [folder / name for name in ("contract.yaml", "orders.parquet", "weir")]
        if any("landing's reader" in note for note in Library().apply(*paths, engine="spark").notes):
            sys.exit("Spark was to read the files itself, and weir made a copy.")

    return {"weir apply": weir, "by hand": by_hand}


def timed(spark: SparkSession, run: Callable[[], object]) -> tuple[float, float]:
    """Seconds of wall time, and of CPU in Python and the JVM together."""
    jvm = spark.sparkContext._jvm.java.lang
    stat = Path(f"/proc/{spark.sparkContext._gateway.proc.pid}/stat")

    def now() -> tuple[float, float]:
        ticks = sum(map(int, stat.read_text().split()[13:15]))
        return time.perf_counter(), time.process_time() + ticks / os.sysconf("SC_CLK_TCK")

    jvm.System.gc()  # so that neither pays for what the other left
    before = now()
    run()
    after = now()
    return after[0] - before[0], after[1] - before[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--repeat", type=int, default=3, help="The least of each figure counts.")
    options = parser.parse_args()
    spark = SparkSession.builder.config(map=SETTINGS).getOrCreate()
    with tempfile.TemporaryDirectory() as scratch:
        for run in contenders(spark, Path(scratch, "warm"), options.rows // 10).values():
            run()
        runs = contenders(spark, Path(scratch, "full"), options.rows)
        rounds = [{name: timed(spark, run) for name, run in runs.items()} for _ in range(options.repeat)]
        ours, theirs = (
            duckdb.sql(f"select count(*), bit_xor(hash({COLUMNS})) from '{scratch}/full/{files}'").fetchall()[
                0
            ]
            for files in ("weir/accepted.parquet", "hand/bad=false/*.parquet")
        )
    if ours != theirs:
        sys.exit(f"weir's accepted rows differ from the query's: {ours} and {theirs}")
    print(f"{options.rows:,} rows; weir and the query accept the same {ours[0]:,}")
    wall, cpu = ({name: min(each[name][n] for each in rounds) for name in runs} for n in (0, 1))
    for name in runs:
        print(f"{name:<11}{wall[name]:6.1f} s {cpu[name]:6.1f} CPU s")
    ratios = [figures["weir apply"] / figures["by hand"] for figures in (wall, cpu)]
    print("weir / by hand: {:.2f} in wall time, {:.2f} in CPU".format(*ratios))
    if ratios[1] > TARGET:
        sys.exit(f"Missed the target of {TARGET}")


if __name__ == "__main__":
    main()
