"""The settings under which weir's SQL means on Spark what it means on DuckDB."""

import re

from pyspark.sql import SparkSession

_FIXED = {
    "spark.sql.ansi.enabled": "true",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.variable.substitute": "false",
    # With these two, a decimal that does not fit is an error, and is not rounded.
    "spark.sql.decimalOperations.allowPrecisionLoss": "false",
    "spark.sql.legacy.decimal.retainFractionDigitsOnTruncate": "true",
    "spark.sql.variant.allowDuplicateKeys": "true",
    "spark.sql.timeType.enabled": "true",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    # The translator binds a long operand with a lambda. A subquery is then its argument, and never in its body.
    "spark.sql.analyzer.allowSubqueryExpressionsInLambdasOrHigherOrderFunctions": "true",
    # Each lambda within another takes the analyzer several passes, and by default it gives up after 100.
    "spark.sql.analyzer.maxIterations": "10000",
}
_QUICKER = {
    # The JVM does not compile a longer method, so Spark is better off with several short ones.
    "spark.sql.codegen.hugeMethodLimit": "8000",
    # weir adds no classes. With a class loader for each session, each run would compile its code again.
    "spark.sql.artifact.isolation.enabled": "false",
}
_TUNING = re.compile(
    r"spark\.sql\.(adaptive|autoBroadcastJoinThreshold|broadcastTimeout|codegen|files\.(max|min|open)|join"
    r"|leafNodeDefaultParallelism|parquet\.(compression|output\.committer)|shuffle|sources\.commitProtocol)"
)
"""The settings that change how a query runs, and not its rows."""


def isolated(session: SparkSession) -> SparkSession:
    """Open another session on the same cluster, with this one's tuning and otherwise Spark's defaults."""
    own = session.newSession()
    for key in own.conf.getAll:
        if key.startswith("spark.sql.") and not _TUNING.match(key) and own.conf.isModifiable(key):
            own.conf.unset(key)
    tuning = {k: v for k, v in session.conf.getAll.items() if _TUNING.match(k) and own.conf.isModifiable(k)}
    for key, value in (_QUICKER | tuning | _FIXED).items():
        own.conf.set(key, value)
    return own
