"""What a run needs of an engine, besides its warehouse."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from orchestration.core.project import Node

if TYPE_CHECKING:
    from orchestration.core.planner import Work
    from orchestration.landing.records import Records
    from orchestration.landing.sync import Synced
    from orchestration.project.runner import NodeOutcome
    from orchestration.runs.candidate import Candidate

Callback = Callable[[Any], None]


class Builder(ABC):
    """One candidate's. The methods that take a manifest `entry` are called within `Dbt.changing`."""

    def __init__(self, candidate: "Candidate") -> None:
        self._candidate = candidate

    @abstractmethod
    def land(self, node: Node, files: dict[str, str], previous: "Records") -> "Synced":
        """Bring a landing table in line with these files, as `landing.sync.sync_table` does."""

    @abstractmethod
    def take_stored(self, nodes: list[Node]) -> dict[str, bool]:
        """Take in sources, and models' earlier history, from the target's own database.

        For each that is there: whether it can change only in ways that its version shows.
        """

    @abstractmethod
    def absent(self, sources: list[Node]) -> list[Node]:
        """Those that are not in the target's own database."""

    @abstractmethod
    def not_stored(self, node: Node) -> str:
        """Why `take_stored` did not find a source."""

    @abstractmethod
    def history_place(self, node: Node) -> str:
        """Where `take_stored` found a model's history."""

    @abstractmethod
    def run_dbt(self, command: str, callback: Callback = lambda _: None) -> dict[str, "NodeOutcome"]:
        """Run `build`, `run`, `test` or `compile` on the candidate, for the nodes given to `Dbt.changing`."""

    @abstractmethod
    def store_rows(self, schema: str, name: str, sql: str) -> None:
        """Keep the rows of a test's query as a table, whatever its columns are called."""

    def take_definitions(self) -> None:
        """Take in the schemas, types and sequences that the tables of the target's own database may need."""
        return

    def take_undeclared(self) -> bool:
        """Take in what else of the target's own database the project might read.

        Returns whether that can change only in ways that the database's version shows.
        """
        return True

    def macros(self) -> list[tuple[str, str, str]]:
        """The name, the signature and the body, as a query, of each macro that the database holds."""
        return []

    def plugin_functions(self) -> set[str]:
        """The functions that dbt's connection has, and that the engine itself does not."""
        return set()

    def before_dbt(self, nodes: list[Node]) -> None:
        """Called with the models that dbt may be about to build."""
        return

    def before_model(self, node: Node, entry: Any, work: "Work") -> None:
        """Called when a model is compiled, and it is settled what of it dbt builds."""
        return

    def logical(self, sql: str) -> str:
        """SQL that dbt has compiled, in the project's own names."""
        return sql
