"""What a run needs of an engine to build in a candidate: its sources, and dbt pointed at it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from orchestration.core.ledger import Ledger
from orchestration.core.project import Node
from orchestration.core.scope import RunScope
from orchestration.project.load import ProjectLoader

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

    from orchestration.project.invocation import Invocation, NodeOutcome, OnEvent
    from orchestration.project.manifest import Entry


@dataclass
class BuildContext:
    """What a builder shares with its candidate."""

    loader: ProjectLoader
    ledger: Ledger
    scope: RunScope
    profile_file: Path | None
    """The target's own database file, if it has one."""
    progress: Callable[[str], None]
    notices: list[str] = field(default_factory=list)
    errors: list[BaseException] = field(default_factory=list)
    """Errors raised inside dbt's threads. The first is reported in place of what dbt makes of it."""


class BulkLoader(ABC):
    """Copies a table of a DuckDB on this machine into the candidate, under the same schema and name."""

    @abstractmethod
    def create(self, local: "DuckDBPyConnection", name: tuple[str, str], node: Node | None) -> None:
        """Replace the candidate's table. If `node` has periods, the engine may partition it by them."""

    @abstractmethod
    def append(self, local: "DuckDBPyConnection", name: tuple[str, str]) -> None:
        """Add to the candidate's table, which has been given to `Database.prepare_write`."""


class Builder(ABC):
    """Each candidate has one."""

    bulk_loader: BulkLoader | None = None
    """None if the candidate is a DuckDB database, into which files are read directly."""
    most_partial_writes: int | None = None
    """After this many builds that wrote only its changed rows, a table is written whole, to compact it."""

    def __init__(self, context: BuildContext) -> None:
        self.context = context
        self._project, self._ledger = context.loader.project, context.ledger

    @abstractmethod
    def take_stored(self, nodes: list[Node]) -> dict[str, bool]:
        """Take in sources, and models' earlier history, from the target's own database.

        Returns, for each that is there, whether it can change only in ways that its version shows.
        """

    @abstractmethod
    def absent(self, sources: list[Node]) -> list[Node]:
        """Return those that are not in the target's own database."""

    @abstractmethod
    def not_stored(self, node: Node) -> str:
        """Say why `take_stored` did not find a source."""

    @abstractmethod
    def history_place(self, node: Node) -> str:
        """Say where `take_stored` found a model's history."""

    @abstractmethod
    def run_dbt(
        self, invocation: "Invocation", command: str, on_event: "OnEvent"
    ) -> dict[str, "NodeOutcome"]:
        """Point an invocation at the candidate, and run it."""

    @abstractmethod
    def store_rows(self, schema: str, name: str, sql: str) -> None:
        """Keep the rows of a test's query as a table, whatever its columns are called."""

    @abstractmethod
    def prepare_history(
        self, transforms: list[Node], watermark_schema: str, *, writes_watermarks: bool
    ) -> None:
        """Let the macros of these transforms find their earlier rows and watermarks, and write new ones."""

    @abstractmethod
    def written_outside(self, statement: str) -> str | None:
        """Name what one of dbt's statements would write outside the candidate. Give it each, in their order."""

    def take_definitions(self) -> None:
        """Take in the schemas, types and sequences that the tables of the target's own database may need."""
        return

    def take_undeclared(self) -> bool:
        """Take in what else of the target's own database the project might read.

        Returns whether that can change only in ways that the database's version shows.
        """
        return True

    def enforced_keys(self, source: Node) -> list[list[str]]:
        """List the keys that the target's own database keeps unique in a source's table."""
        return []

    def macros(self) -> list[tuple[str, str, str]]:
        """List the name, the signature and the body, as a query, of each macro that the database holds."""
        return []

    def plugin_functions(self) -> set[str]:
        """Name the functions that dbt's connection has, and that the engine itself does not."""
        return set()

    def require_free_names(self, nodes: list[Node]) -> None:
        """Raise if these new tables could not be published, because someone else's have their names."""
        return

    def before_dbt(self, invocation: "Invocation", nodes: list[Node]) -> None:
        """Prepare for the models that dbt may be about to build."""
        return

    def before_model(self, node: Node, entry: "Entry") -> None:
        """Prepare for a model that is compiled, once it is settled what of it dbt builds."""
        return

    def logical(self, sql: str) -> str:
        """Rewrite SQL that dbt has compiled in the project's own names."""
        return sql
