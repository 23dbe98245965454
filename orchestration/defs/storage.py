"""Dagster's SQLite event log, with its connections kept open and its many small events stored together.

The stock class makes new engines for each event, and closing the last connection to a file flushes
it. That is some 30 ms an event, and a run has hundreds. The files and their schema are the same.
"""

import contextlib
import sqlite3
import threading
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, Self

import dagster as dg
import sqlalchemy
from alembic.script import ScriptDirectory
from dagster._core.storage.event_log import SqliteEventLogStorage

from orchestration.defs import event_batch

_INDEX = "index"
_BUSY_SECONDS = 30
_BATCH = 500


class PooledEventLog(SqliteEventLogStorage):
    """Materializations and check results wait until anything else is stored or read, as the end of their step is."""

    def __init__(self, base_dir: str, inst_data: Any = None) -> None:
        self._engines: dict[str, sqlalchemy.Engine] = {}
        self._engine_lock = threading.Lock()
        self._tables: set[str] = set()
        self._waiting: list[dg.EventLogEntry] = []
        self._waiting_lock = threading.RLock()
        super().__init__(base_dir, inst_data)

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> Self:
        return cls(inst_data=inst_data, **config_value)

    def store_event(self, event: dg.EventLogEntry) -> None:
        if not (event_batch.can_be_batched(event) and self.supports_asset_checks):
            super().store_event(event)
            return
        with self._waiting_lock:
            if len(self._waiting) >= _BATCH or (self._waiting and self._waiting[0].run_id != event.run_id):
                self._store_waiting()
            self._waiting.append(event)

    def _store_waiting(self) -> None:
        with self._waiting_lock:
            events, self._waiting = self._waiting, []
            if events:
                rows = [event_batch.row_of(event) for event in events]
                with self.run_connection(events[0].run_id) as connection:
                    event_batch.write_run_log(connection, rows)
                with self.index_connection() as connection:
                    event_batch.write_index(self, connection, events, rows)

    def run_connection(self, run_id: str | None = None) -> Any:
        return self._pooled(str(run_id), super().run_connection)

    def index_connection(self) -> Any:
        return self._pooled(_INDEX, super().run_connection)

    def has_table(self, table_name: str) -> bool:
        if table_name not in self._tables and super().has_table(table_name):
            self._tables.add(table_name)
        return table_name in self._tables

    @contextlib.contextmanager
    def _pooled(self, shard: str, stock: Callable[[str], Any]) -> Iterator[sqlalchemy.Connection]:
        self._store_waiting()
        with self._engine_lock:
            if shard not in self._engines:
                # The stock connection creates the file's tables.
                with stock(shard):
                    url = self.conn_string_for_shard(shard)
                self._engines[shard] = sqlalchemy.create_engine(url, connect_args={"timeout": _BUSY_SECONDS})
        with self._engines[shard].begin() as connection:
            yield connection

    def dispose(self) -> None:
        self._store_waiting()
        for engine in self._engines.values():
            engine.dispose()
        super().dispose()


@cache
def read_migrations_once() -> None:
    """Alembic loads all of Dagster's migrations for each database that it opens, only to name the latest."""
    stock = ScriptDirectory.from_config
    known: dict[str | None, ScriptDirectory] = {}

    def from_config(config: Any) -> ScriptDirectory:
        key = config.get_main_option("script_location")
        if key not in known:
            known[key] = stock(config)
        return known[key]

    ScriptDirectory.from_config = staticmethod(from_config)  # type: ignore[method-assign]


def flush_less() -> None:
    """Stop SQLite flushing each commit of this process. A power cut may then lose the last events, which the
    next run records again, but cannot damage a file that is in use: only new ones lack a write-ahead log."""

    @sqlalchemy.event.listens_for(sqlalchemy.Engine, "connect")
    def set_synchronous(connection: Any, _: Any) -> None:
        if isinstance(connection, sqlite3.Connection):
            is_new = connection.execute("pragma page_count").fetchone()[0] == 0
            connection.execute(f"pragma synchronous = {'off' if is_new else 'normal'}")
