"""A Spark session of weir's own, beside the user's. It works alike on a classic session and on Spark Connect."""

import itertools
import logging
import re
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import duckdb
import pyarrow
from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.logger import PySparkLogger
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

from orchestration.engines.cluster import Cluster, ClusterError
from orchestration.engines.spark import native
from orchestration.engines.spark.failures import reason
from orchestration.engines.spark.settings import isolated
from orchestration.engines.spark.translate.respelling import name, respelt
from orchestration.engines.spark.translate.translation import SparkTranslation
from orchestration.engines.translation import Unsupported
from orchestration.sql.binding import schema_of
from orchestration.sql.native import NativeSql
from orchestration.sql.trees import Schema

_NO_EQUAL = re.compile(
    r'"(?:type|elementType|keyType|valueType)":"(variant|interval|udt|geo|timestamp_\w+\(|time\([7-9])'
    r'|"fields":\[\]|"keyType":"void"'
)
"""Types, in a schema's JSON, that Arrow would pass off as others, or that it or DuckDB can't hold."""


@contextmanager
def opened(find_session: Callable[[], SparkSession]) -> Iterator[Cluster]:
    with ExitStack() as stack:
        # pyspark would log each failure, with its stack trace, as well as raise it.
        log = PySparkLogger.getLogger("SQLQueryContextLogger")
        stack.callback(log.setLevel, log.level)
        log.setLevel(logging.CRITICAL)
        try:
            yield _SparkCluster(stack, find_session)
        except (PySparkException, Py4JError) as error:
            raise ClusterError(reason(error)) from None


class _SparkCluster(Cluster):
    def __init__(self, stack: ExitStack, find_session: Callable[[], SparkSession]) -> None:
        self._stack, self._find_session, self._numbers = stack, find_session, itertools.count(1)

    @cached_property
    def _users(self) -> SparkSession:
        return self._find_session()

    @cached_property
    def _own(self) -> SparkSession:
        own = isolated(self._users)
        if self._is_remote:
            self._stack.callback(own.client.close)
            self._stack.callback(own.client.release_session)
        return own

    @property
    def _is_remote(self) -> bool:
        return ".connect." in type(self._users).__module__

    def view(self, query: str) -> str:
        return self._named(self._own.sql(query))

    def keep(self, query: str) -> str:
        return self._named(self._held(self._own.sql(query)))

    def read(self, folder: Path, *, like: str | None = None, with_file_name: bool = False) -> str:
        reader = self._own.read.schema(self._own.sql(like).schema) if like else self._own.read
        rows = reader.option("__globPaths__", "false").parquet(f"file:{folder}")
        return self._named(
            rows.select("*", rows.metadataColumn("_metadata").file_name) if with_file_name else rows
        )

    def write(self, query: str, folder: Path, *, one_file: bool, metadata: dict[str, str]) -> None:
        rows = self._own.sql(query)
        first, *others = (rows[name(column)] for column in rows.columns)
        rows = rows.select(first.alias(rows.columns[0], metadata=metadata), *others)
        (rows.coalesce(1) if one_file else rows).write.parquet(f"file:{folder}")

    def fetch(self, query: str) -> list[tuple]:
        return [tuple(row) for row in self._own.sql(query).collect()]

    def columns(self, query: str) -> Schema:
        return _in_duckdb(self._own.sql(query).schema)

    def native_sql(self, text: str, columns: Schema) -> NativeSql:
        reads, has_window = native.examined(text, columns)
        try:
            nulls = ", ".join(["1", *["null"] * len(reads)])
            row = {"weir_row": "INTEGER"} | {column: columns[column] for column in reads}
            rows = respelt(SparkTranslation().select(row, f"(select {nulls})"))
            # With another column beside it, an aggregate is an error. In `coalesce`, so is a generator.
            found = self.columns(f"select weir_row, coalesce(({text}\n)) as value from ({rows})")
        except PySparkException as error:
            raise ValueError(reason(error).removesuffix(".")) from None
        except Unsupported as error:
            raise ValueError(f"it has {error.what}") from None
        return NativeSql(text, found["value"], reads, has_window)

    def frame_columns(self, frame: Any) -> Schema:
        return _in_duckdb(frame.schema)

    def from_arrow(self, table: pyarrow.Table) -> str:
        return self._named(self._own.createDataFrame(table))

    def from_frame(self, frame: Any) -> str:
        # It is computed once, and under its own session's settings.
        return self._named(self._own.table(self._shared(self._held(frame))))

    def to_frame(self, query: str) -> Any:
        rows = self._users.table(self._shared(self._own.sql(query)))
        # A frame of Spark Connect would look for the view again whenever it is used.
        return self._held(rows) if self._is_remote else rows

    def _held(self, rows: DataFrame) -> DataFrame:
        """Compute rows, and hold them on the executors for as long as the frame is used."""
        held: Any = rows.localCheckpoint()
        if self._is_remote:
            # pyspark gives the checkpoint to the active session, whichever made it.
            held._session = held._plan._spark_session = rows.sparkSession
        return held

    def _named(self, rows: DataFrame) -> str:
        table = f"weir_table_{next(self._numbers)}"
        rows.createTempView(table)
        self._stack.callback(lambda: rows)  # Spark Connect frees a checkpoint when its frame is dropped.
        return table

    def _shared(self, rows: DataFrame) -> str:
        """Show rows to the cluster's other sessions, until this one closes."""
        view = f"weir_{uuid.uuid4().hex}"
        rows.createGlobalTempView(view)
        self._stack.callback(lambda: rows.sparkSession.catalog.dropGlobalTempView(view))
        return f"{name(self._own.conf.get('spark.sql.globalTempDatabase') or 'global_temp')}.{view}"


def _in_duckdb(schema: StructType) -> Schema:
    for field in schema:
        if _NO_EQUAL.search(field.json()):
            what = f"the column '{field.name}', which is {field.dataType.simpleString().upper()}"
            raise Unsupported(what, "Cast it to text or a number, or drop it.")
    names = [field.name for field in schema]
    if not names or not all(names):
        raise Unsupported("a frame with no columns, or with one that has no name", "Name each column.")
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise Unsupported(f"a frame with two columns named '{twice}'", "Rename or drop one.")
    empty = to_arrow_schema(schema.toNullable(), timezone="UTC").empty_table()
    with duckdb.connect(config={"threads": 1}) as connection:
        found = schema_of(connection.from_arrow(empty)).values()
    # Arrow is told that every time of day has nanoseconds.
    return {name: re.sub(r"\bTIME_NS\b", "TIME", type_) for name, type_ in zip(names, found, strict=True)}
