"""What came of building a preview."""

from dataclasses import dataclass, field
from typing import Any, Literal

from orchestration.core.checks import CheckResult
from orchestration.core.ledger import Ledger
from orchestration.errors import WeirError
from orchestration.runs.change_review import ChangeReview


@dataclass(kw_only=True)
class Preview(ChangeReview):
    """A preview, and its review against its base."""

    name: str
    outcome: Literal["ready", "unchanged", "blocked", "failed"]
    """`ready`, `unchanged`, `blocked` or `failed`. A failed one is not kept."""
    run_id: str
    target: str = ""
    base: str = ""
    """In words, such as `generation 3`."""
    built: dict[str, list[str]] = field(default_factory=dict)
    landed: dict[str, list[str]] = field(default_factory=dict)
    checks: list[CheckResult] = field(default_factory=list)
    target_differences: list[dict[str, Any]] = field(default_factory=list)
    """Where the base is another target's: each `model` that differs for that reason, and whether for that `alone`."""
    publishable: bool = False
    expires_at: str | None = None
    notices: list[str] = field(default_factory=list)
    next: list[str] = field(default_factory=list)
    """What to do next, each as a label, a colon and a `weir` command."""
    error: WeirError | None = None
    """Why it failed."""
    ledger: Ledger | None = field(default=None, repr=False)

    @property
    def exit_status(self) -> int:
        return self.error.exit_status if self.error else int(self.outcome == "blocked")
