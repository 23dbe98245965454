"""The result of `apply`."""

from dataclasses import dataclass, field

from orchestration.core.checks import Severity
from orchestration.core.results import Result


@dataclass(frozen=True)
class Verdict:
    name: str
    severity: Severity
    passed: bool
    observed: str | None


@dataclass
class Applied(Result):
    """What `apply` read, checked and wrote."""

    outcome: str = "written"
    """Or `blocked`: a rule that the spec makes fatal failed, and nothing was written."""
    rows_input: int = 0
    rows_accepted: int = 0
    rows_quarantined: int = 0
    rows_target: int | None = None
    failed_rules: dict[str, int] = field(default_factory=dict)
    warned_rules: dict[str, int] = field(default_factory=dict)
    dataset_rules: list[Verdict] = field(default_factory=list)
    dataset_rules_failed: list[str] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def exit_status(self) -> int:
        return int(self.outcome == "blocked")
