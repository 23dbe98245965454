"""What came of a run."""

from dataclasses import dataclass, field
from typing import Literal

from orchestration.core.checks import CheckResult
from orchestration.core.ledger import Ledger
from orchestration.errors import WeirError

RunOutcome = Literal["published", "unchanged", "blocked", "failed"]


@dataclass
class RunResult:
    outcome: RunOutcome
    run_id: str
    generation: int | None = None
    """The generation that is published once the run is over."""
    built: dict[str, list[str]] = field(default_factory=dict)
    """Periods by model; a model without periods has none."""
    skipped: dict[str, list[str]] = field(default_factory=dict)
    """The part of `built` that came out as it was."""
    landed: dict[str, list[str]] = field(default_factory=dict)
    """The sources whose rows changed."""
    checks: list[CheckResult] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)
    error: WeirError | None = None
    ledger: Ledger | None = None
    """The candidate's if the run was blocked, else the published one."""
    checks_only: bool = False
    rolled_back: bool = False
    warehouse: str | None = None
    """On DuckDB: the file at which the target is published, relative to the workspace."""

    @property
    def exit_status(self) -> int:
        return self.error.exit_status if self.error else int(self.outcome == "blocked")
