"""Finding or starting a Spark session."""

import os
import re
import shutil
import warnings
from functools import cache
from pathlib import Path

from py4j.protocol import Py4JError
from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from orchestration.engines.spark.failures import reason
from orchestration.errors import WeirError

_QUIET = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false", "spark.log.level": "OFF"}
_LOOPBACK = {"spark.driver.bindAddress": "127.0.0.1", "spark.driver.host": "127.0.0.1"}
_ON_THIS_MACHINE = re.compile(r"local|spark://(localhost|127\.0\.0\.1):")
_JAVA_FIX = (
    "Install Java 17 or later, and put `java` on PATH or set JAVA_HOME. Spark Connect (sc://) needs none."
)


def session_at(address: str | None) -> SparkSession:
    """Give the session of a master or a Spark Connect URL.

    With no address, that is the process's own session, or else what Spark is configured with, or else a local one.
    """
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")  # weir gives it none
    running = SparkSession.getActiveSession()
    if running and not address:
        return running
    address = address or os.environ.get("SPARK_REMOTE")
    try:
        if address and address.startswith("sc://"):
            return _connected(address)
        if running and (master := running.conf.get("spark.master", None)) != address:
            raise WeirError(
                f"This process already has a Spark session, on {master}.",
                fix="Name no master, or stop that session.",
            )
        return running or _started(address)
    except (PySparkException, Py4JError) as error:
        # A URL's parameters may hold a token.
        where = f" at {address.partition(';')[0]}" if address else ""
        fix = "Check --master, which takes such as local[4], spark://HOST:7077 or sc://HOST:15002."
        raise WeirError(f"Spark did not start{where}: {reason(error)}", fix=fix) from None


@cache
def _connected(url: str) -> SparkSession:
    from pyspark.sql.connect.session import SparkSession as Remote

    # By default, a server that is not there is tried for ten minutes.
    session = Remote.builder.remote(url).create()
    patient = session.client.get_retry_policies()
    session.client.set_retry_policies([])
    session.version  # noqa: B018
    session.client.set_retry_policies(patient)
    return session  # type: ignore[return-value]


def _started(master: str | None) -> SparkSession:
    home = os.environ.get("JAVA_HOME")
    if not shutil.which(Path(home, "bin", "java") if home else "java"):
        where = f"JAVA_HOME is {home}, which has no bin/java" if home else "there is no `java` on PATH"
        raise WeirError(f"Spark needs Java, and {where}.", fix=_JAVA_FIX)
    try:
        SparkContext._ensure_initialized()  # Only the JVM reads spark-defaults.conf.
    except PySparkException:
        raise WeirError("Java ended before Spark had started.", fix=_JAVA_FIX) from None
    configured = SparkConf()
    master = master or configured.get("spark.master", "local[*]")
    defaults = _QUIET | (_LOOPBACK if _ON_THIS_MACHINE.match(master) else {})
    builder = SparkSession.builder.master(master).appName("weir")
    for key, value in defaults.items():
        # pyspark itself turns the progress bar on.
        builder.config(key, value if "Progress" in key else configured.get(key, value))
    return builder.getOrCreate()
