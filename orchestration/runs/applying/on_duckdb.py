"""A plan's run on DuckDB."""

import tempfile
import uuid
from contextlib import ExitStack

import duckdb

from orchestration.core.masking import MASK
from orchestration.errors import WeirError
from orchestration.runners.steps import run_step
from orchestration.runs.applying.plan_run import PlanRun
from orchestration.sql import ident, literal
from orchestration.sql.binding import empty_query
from orchestration.sql.native import NativeReader
from orchestration.sql.trees import Schema
from orchestration.sql.type_names import for_parquet
from orchestration.transforms.compiler.compile import compile_transform
from orchestration.transforms.compiler.plan import FAILED_RULES, INVALID_VALUES, Plan, given_input
from orchestration.transforms.execution import Execution, columns_of
from orchestration.transforms.files import OpenFiles, untype_empty_columns
from orchestration.transforms.json_input import with_types_found
from orchestration.transforms.spec.load import Transform

UNREADABLE = "readable_row"


def connect(stack: ExitStack) -> duckdb.DuckDBPyConnection:
    """Open a database in memory, which spills to a temporary folder, until `stack` closes."""
    spill = stack.enter_context(tempfile.TemporaryDirectory(prefix="weir-"))
    connection = duckdb.connect(config={"temp_directory": spill, "autoinstall_known_extensions": False})
    stack.enter_context(connection)
    return connection.execute("set enable_progress_bar = false; set TimeZone = 'UTC'")


def compile_for(
    connection: duckdb.DuckDBPyConnection,
    transform: Transform,
    opened: OpenFiles,
    native: NativeReader | None = None,
) -> Plan:
    """Compile a transform for inputs that are views named `given_input(alias)`."""
    transform = with_types_found(connection, transform, opened.schemas.get(transform.main or "", {}))
    try:
        return compile_transform(transform, opened.schemas, origin=opened.origin, native=native)
    except WeirError:
        if not untype_empty_columns(connection, opened):
            raise
        return compile_transform(transform, opened.schemas, origin=opened.origin, native=native)


def unreadable_rows(transform: Transform, unreadable: str) -> str:
    """Write a query of the reasons for which the lines of `OpenFiles.unreadable` are quarantined."""
    # Such a line has no fields to mask one by one.
    is_masked = any(item.field.mask for item in transform.fields)
    shown = literal(MASK) if is_masked else "reason, ': ', raw"
    reasons = f"[{literal(UNREADABLE)}] as {FAILED_RULES}, concat('row ', _row, ': ', {shown})"
    return f"select {reasons} as {INVALID_VALUES} from {unreadable}"


class DuckRun(PlanRun):
    """A subclass has `store` and `earlier`. `unreadable` is as in `OpenFiles`."""

    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        transform: Transform,
        plan: Plan,
        unreadable: str | None = None,
    ) -> None:
        self.connection, self._unreadable = connection, unreadable
        self._execution = Execution(connection, plan, str(uuid.uuid4()), run_step)
        super().__init__(transform, plan, self._execution)

    def storable(self, query: str) -> str:
        """Cast the 128-bit integers that sums give, which Parquet and Arrow lack, to decimals."""
        return f"select {for_parquet(self.columns(query), only=['HUGEINT'])} from ({query})"

    def fetch(self, query: str) -> list[tuple]:
        return self.connection.execute(query).fetchall()

    def columns(self, query: str) -> Schema:
        return columns_of(self.connection, query)

    def as_stored(self, columns: Schema) -> Schema:
        return self.columns(self.storable(empty_query(columns)))

    def quarantined(self) -> str:
        query = self._execution.quarantined()
        if not self._unreadable:
            return query
        return f"({query}) union all by name {unreadable_rows(self.transform, self._unreadable)}"

    def failed_rules(self, query: str) -> str:
        return f"select unnest({FAILED_RULES}) as rule from ({query})"

    def rows_input(self) -> int:
        rows = self.count(ident(given_input(self.transform.main or "")))
        return rows + (self.count(self._unreadable) if self._unreadable else 0)
