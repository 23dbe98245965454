"""A run on two executor processes, with more rows than the driver could hold."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec

import duckdb
import pytest

from tests.spark.session import require_spark

pytestmark = [pytest.mark.spark, pytest.mark.extended]

ROWS, ROW_BYTES = 700_000, 1024
QUICK = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
SETTINGS = f"""
spark.driver.memory 480m
spark.driver.maxResultSize 2m
spark.driver.extraJavaOptions {QUICK}
spark.executor.extraJavaOptions {QUICK}
spark.sql.shuffle.partitions 4
spark.sql.files.maxPartitionBytes 1m
spark.scheduler.minRegisteredResourcesRatio 1
spark.cores.max 2
spark.scheduler.maxRegisteredResourcesWaitingTime 10min
spark.eventLog.enabled true
spark.eventLog.compress false
"""
SPEC = f"""
transformations:
  - {{phase: pre, derive: {{field: body, sql: "rpad(id::varchar, {ROW_BYTES}, 'abcdefghijklmnopqrstuvwxyz012345')"}}}}
quality:
  row_rules: [{{name: known, sql: id % 10 <> 0}}]
"""


def test_nothing_depends_on_the_drivers_memory(tmp_path):
    require_spark()
    (tmp_path / "events").mkdir()
    (tmp_path / "spark-defaults.conf").write_text(f"{SETTINGS}spark.eventLog.dir file:{tmp_path}/events\n")
    (tmp_path / "spec.yaml").write_text(SPEC)
    duckdb.execute(f"copy (select range as id from range({ROWS})) to '{tmp_path}/in.parquet'")
    # The workers keep their logs under SPARK_HOME.
    (tmp_path / "home").mkdir()
    for part in ("bin", "jars", "python"):
        (tmp_path / "home" / part).symlink_to(f"{find_spec('pyspark').submodule_search_locations[0]}/{part}")
    environment = {key: value for key, value in os.environ.items() if not key.startswith("SPARK_")} | {
        "SPARK_HOME": str(tmp_path / "home"),
        "SPARK_CONF_DIR": str(tmp_path),
        "SPARK_LOCAL_IP": "127.0.0.1",
    }
    arguments = (
        "apply spec.yaml --input in.parquet --out out --json --engine spark --master local-cluster[2,1,1024]"
    )
    command = [sys.executable, "-m", "orchestration", *arguments.split()]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["failed_rules"] == {"known": ROWS // 10}
    [(size,)] = duckdb.sql(f"select sum(length(body)) from '{tmp_path}/out/accepted.parquet'").fetchall()
    assert size == ROWS * 9 // 10 * ROW_BYTES > 480 * 2**20
    events = [
        json.loads(line)
        for log in tmp_path.glob("events/**/events_*")
        for line in log.read_text().splitlines()
    ]
    assert {event["Task Info"]["Executor ID"] for event in events if "Task Info" in event} == {"0", "1"}
