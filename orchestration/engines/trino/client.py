"""A connection to Trino, whose failures are each one message."""

import contextlib
import os
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import requests
import trino

from orchestration.core.ledger import Columns
from orchestration.engines.database import DatabaseError, TooCostlyError
from orchestration.engines.trino.types import from_trino
from orchestration.errors import EngineError
from orchestration.sql import ident, literal

_REPORTED = re.compile(r'Trino\w+Error\(type=(\w+), name=(\w+), message="(.*?)", query_id=(\w+)\)', re.DOTALL)
_LOST = re.compile(r"failed to (?:execute|fetch)|Failed to establish a new connection|error 50[234]\b")
_OF_THE_CATALOG = re.compile(r"(HIVE|ICEBERG)_(METASTORE|CATALOG|FILESYSTEM)_ERROR")
_BUNDLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
"""`requests` prefers these to the certificate that Trino's client gives it."""
_RETRY_SECONDS = 5
_PARTITIONS = (
    "Raise iceberg.max-partitions-per-writer in the catalog, or give the model a coarser `partitioning`"
)


@dataclass
class TrinoServer:
    """A dbt target of type `trino`."""

    address: str
    catalog: str
    schema: str
    place: str
    """Where the profile is."""
    login: Callable[[], dict[str, Any]] = field(repr=False)
    """The arguments of the client's `connect`, secrets among them."""
    scrub: Callable[[str], str] = field(repr=False)
    """A text, less any secret of the profile."""
    staging_catalog: str | None = None
    staging_location: str | None = None


class QueryError(DatabaseError):
    def __init__(self, message: str, name: str = "") -> None:
        super().__init__(message)
        self.name = name


class Client:
    def __init__(
        self, server: TrinoServer, schema: str | None = None, session: dict[str, str] | None = None
    ) -> None:
        """`schema` is where a bare table name is looked for, and `session` has more session properties."""
        self.server = server
        self._schema, self._session = schema or server.schema, session or {}
        self._connection: Any = None
        self._unreachable: tuple[EngineError, float] | None = None

    def relation(self, schema: str, name: str) -> str:
        return ident(self.server.catalog, schema, name)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        return self.fetch_typed(sql)[1]

    def fetch_typed(self, sql: str) -> tuple[Columns, list[tuple[Any, ...]]]:
        with self.cursor(sql) as cursor:
            rows = [tuple(row) for row in cursor.fetchall()]
            return [(column[0], from_trino(column[1])) for column in cursor.description or []], rows

    def columns(self, relation: str) -> Columns:
        return self.fetch_typed(f"select * from {relation} where false")[0]

    def fetch_if_there(self, sql: str) -> list[tuple[Any, ...]] | None:
        """None if the query names a table or a schema that does not exist."""
        try:
            return self.fetch(sql)
        except QueryError as error:
            if error.name in ("TABLE_NOT_FOUND", "SCHEMA_NOT_FOUND", "CATALOG_NOT_FOUND"):
                return None
            raise

    def create_schema(self, schema: str) -> None:
        self.fetch(f"create schema if not exists {ident(self.server.catalog, schema)}")

    def drop_schema(self, schema: str) -> None:
        self.fetch(f"drop schema if exists {ident(self.server.catalog, schema)} cascade")

    def listing(self, schemas: list[str]) -> dict[tuple[str, str], str]:
        """`table` or `view`, by schema and name."""
        if not schemas:
            return {}
        rows = self.fetch(
            f"select table_schema, table_name, table_type from {self.relation('information_schema', 'tables')} "
            f"where table_schema in ({', '.join(map(literal, schemas))})"
        )
        return {(schema, name): "view" if kind == "VIEW" else "table" for schema, name, kind in rows}

    @contextlib.contextmanager
    def cursor(self, sql: str) -> Iterator[Any]:
        # The steps that tidy up after such an error need not each wait for the server again.
        if self._unreachable and time.monotonic() < self._unreachable[1] + _RETRY_SECONDS:
            raise self._unreachable[0]
        try:
            cursor = self._connect().cursor()
            try:
                yield cursor.execute(sql)
            except KeyboardInterrupt:
                cursor.cancel()
                raise
        except trino.exceptions.TrinoQueryError as error:
            raise failure(self.server, str(error)) or QueryError(
                self.server.scrub(plain(str(error))), error.error_name or ""
            ) from None
        except (trino.exceptions.Error, trino.exceptions.HttpError, requests.RequestException) as error:
            self._unreachable = _unreachable(self.server, str(error)), time.monotonic()
            raise self._unreachable[0] from None

    @contextlib.contextmanager
    def time_limit(self, seconds: float) -> Iterator[None]:
        """The server stops each statement that runs for longer. Time in its queue does not count."""
        self.close()
        usual, self._session = self._session, self._session | {"query_max_execution_time": f"{seconds:.1f}s"}
        try:
            yield
        except EngineError as error:
            if not (limit := re.match(r"Trino failed \(EXCEEDED_(\w+)", error.cause)):
                raise
            is_late = limit[1] == "TIME_LIMIT"
            raise TooCostlyError(
                f"takes over {seconds:.0f} seconds" if is_late else "exceeds the cluster's limits"
            ) from None
        finally:
            self._session = usual
            self.close()

    def _connect(self) -> Any:
        if self._connection is None:
            login = self.server.login()
            login["session_properties"] = (login.get("session_properties") or {}) | self._session
            # Which period a moment falls in must not depend on the machine.
            self._connection = trino.dbapi.connect(**login | {"schema": self._schema, "timezone": "UTC"})
        return self._connection


def plain(message: str) -> str:
    """A message, with each error that Trino reported in it cut down to its own words."""
    return _REPORTED.sub(lambda found: re.sub(r"^line 1:\d+: ", "", found[3]), message)


def failure(server: TrinoServer, message: str) -> EngineError | None:
    """The error to stop with, if a message tells of trouble with the server and not with the SQL."""
    found = _REPORTED.search(message)
    if found is None:
        return _unreachable(server, message) if _LOST.search(message) else None
    kind, name, text, query = found.groups()
    is_ours = name == "CATALOG_NOT_FOUND" and f"'{server.catalog.lower()}'" in text
    if kind == "USER_ERROR" and not is_ours and name not in ("ADMINISTRATIVELY_KILLED", "ABANDONED_QUERY"):
        return None
    fix = "See that the cluster's workers are up and have room, and run again"
    if name == "CATALOG_NOT_FOUND":
        fix = f"Correct the catalog's name in {server.place}"
    elif name == "ICEBERG_TOO_MANY_OPEN_PARTITIONS":
        fix = _PARTITIONS
    elif _OF_THE_CATALOG.fullmatch(name):
        fix = "See that the cluster reaches the catalog's metastore and storage, and run again"
    return EngineError(
        server.scrub(f"Trino failed ({name}): {text.splitlines()[0] if text else ''}"),
        place=f"{server.address}, query {query}",
        fix=f"{fix}.",
    )


def _unreachable(server: TrinoServer, message: str) -> EngineError:
    if re.search(r"\berror 40[13]\b", message):
        cause, fix = "refused the login", "Correct the target's `user`, `method` and secret."
    elif "SSL" in message:
        why = re.search(r"\[SSL: \w+\] ([^(]+?) \(", message)
        cause = "could not be reached over TLS" + (f": {why[1]}" if why else "")
        fix = "Check the target's `http_scheme`, and its `cert`."
        if "CERTIFICATE_VERIFY_FAILED" in message and (bundles := list(filter(os.environ.get, _BUNDLES))):
            fix = (
                f"The environment overrides the target's `cert`. Unset {' and '.join(bundles)}, "
                f"or add the server's certificate to the file that {bundles[0]} names."
            )
    else:
        why = re.search(r"\[Errno -?\d+\] ([\w ]+)|(timed out|error 50\d)", message)
        cause = "cannot be reached" + (f": {(why[1] or why[2]).lower()}" if why else "")
        fix = "Start it (`make trino` starts a local one), or correct the target's `host` and `port`."
    return EngineError(f"Trino at {server.address} {cause}.", place=server.place, fix=fix)
