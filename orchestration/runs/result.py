"""What came of a run, a check or a rollback."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from orchestration.core.checks import CheckResult
from orchestration.core.ledger import Ledger
from orchestration.core.results import Result
from orchestration.core.scope import RunScope
from orchestration.errors import UsageError, WeirError

if TYPE_CHECKING:
    from orchestration.runs.state import WorkspaceState

RunOutcome = Literal["published", "unchanged", "blocked", "failed"]


@dataclass
class RunResult(Result):
    """What came of a run."""

    outcome: RunOutcome
    """`published`, `unchanged`, `blocked` or `failed`."""
    run_id: str
    generation: int | None = None
    """The generation that is published once the run is over."""
    warehouse: str | None = None
    """On DuckDB: the file at which the target is published, relative to the workspace."""
    built: dict[str, list[str]] = field(default_factory=dict)
    """Periods by model; a model without periods has none."""
    skipped: dict[str, list[str]] = field(default_factory=dict)
    """The part of `built` that came out as it was."""
    landed: dict[str, list[str]] = field(default_factory=dict)
    """The sources whose rows changed."""
    checks: list[CheckResult] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    next: list[str] = field(default_factory=list)
    """What to do next, each as a label, a colon and a `weir` command."""
    error: WeirError | None = None
    """Why it failed."""
    dry_run: bool = False
    ledger: Ledger | None = field(default=None, repr=False)
    """The candidate's if the run was blocked, else the published one."""
    checks_only: bool = field(default=False, repr=False)
    rolled_back: bool = field(default=False, repr=False)
    scope: RunScope | None = field(default=None, repr=False)
    """What it brought to the gate, if it got that far."""
    state: "WorkspaceState | None" = field(default=None, repr=False)
    """The state that it left, unless the project cannot be read."""

    @property
    def advice(self) -> list[str]:
        return self.next

    @property
    def exit_status(self) -> int:
        return self.error.exit_status if self.error else int(self.outcome == "blocked")


class RefusedRunError(UsageError):
    """A run's arguments do not fit the project, so nothing was built."""

    result: RunResult


@dataclass
class CheckRun(Result):
    """Every check, as evaluated on the published generation."""

    generation: int | None
    checks: list[CheckResult]
    notices: list[str]

    @property
    def exit_status(self) -> int:
        return int(any(check.blocking for check in self.checks))


@dataclass
class Rollback(Result):
    """What came of a rollback."""

    outcome: str
    """`rolled_back`, or `unchanged` if that generation was published already."""
    run_id: str
    generation: int | None
    notices: list[str]
