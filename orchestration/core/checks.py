"""The result of a check, whatever evaluated it: a dbt test, an input check or one of weir's own."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from orchestration.core.periods import WHOLE

Severity = Literal["error", "warn"]
CheckKind = Literal["output", "input", "unit", "rule"]

DRIFT = "drift"
"""The name of the check that is learned from history."""
SAMPLE_ROWS = 5
MOST_ABSENT_PERIODS = 366
"""When more periods than this fail for having no rows, they are one failure of the whole table."""


@dataclass(frozen=True)
class CheckSpec:
    """A check that can be named before it is evaluated, as Dagster needs."""

    name: str
    model: str
    description: str = ""
    by_period: bool = False
    blocking: bool = True


@dataclass
class Failure:
    """What a check found in one period, or in the whole table (`periods.WHOLE`)."""

    period: str
    rows: int
    fingerprint: str
    """Equal only for the same failure on the same data. A waiver covers one fingerprint."""
    detail: str = ""
    observed: str | None = None
    sample: list[dict[str, Any]] = field(default_factory=list)
    """Up to `SAMPLE_ROWS` failing rows, as JSON values."""
    severity: Severity | None = None
    """Set where it differs from the check's: an input check may warn of one period and block another."""
    waiver: str | None = None
    """The reason given, if a waiver covers this failure."""


@dataclass
class CheckResult:
    name: str
    model: str
    """A model's name, or `landing.<table>` for a source."""
    severity: Severity
    kind: CheckKind = "output"
    failures: list[Failure] = field(default_factory=list)
    threshold: str | None = None
    observed: str | None = None
    unknown: str | None = None
    """Why the check could not be evaluated, in which case it does not count as passed."""
    rows_table: str | None = None
    """The table that holds every failing row."""
    waivable: bool = True
    by_period: bool = False
    """As its `CheckSpec` says: whether Dagster shows it for each partition."""
    version: str = ""
    """A hash of the check's definition and of the data that it read, to tell when it is due again."""
    expires: str | None = None
    """The time after which it would say something else of the same rows, as a check of freshness does."""
    learning: bool = False
    """For `drift`: it has too little history to judge anything. It does not fail, and it guards nothing yet."""

    @property
    def passed(self) -> bool:
        return not self.failures and self.unknown is None

    @property
    def periods(self) -> list[str]:
        return sorted({failure.period for failure in self.failures} - {WHOLE})

    @property
    def rows(self) -> int:
        return sum(failure.rows for failure in self.failures)

    @property
    def blocking(self) -> list[Failure]:
        return [f for f in self.failures if (f.severity or self.severity) == "error" and f.waiver is None]

    @property
    def to_waive(self) -> list[Failure]:
        """What a waiver can cover. That includes the warnings of `drift`, which learns from what is accepted."""
        return [] if not self.waivable else self.failures if self.name == DRIFT else self.blocking

    @property
    def waived(self) -> bool:
        is_covered = all(failure.waiver is not None for failure in (*self.blocking, *self.to_waive))
        return is_covered and any(failure.waiver is not None for failure in self.failures)

    @property
    def detail(self) -> str | None:
        """What its first failure says, or why it could not tell."""
        return self.failures[0].detail if self.failures else self.observed if self.learning else self.unknown

    def to_json(self) -> dict[str, Any]:
        """The form in which every command, the journal and the audit trail give a check."""
        return {
            "name": self.name,
            "model": self.model,
            "severity": self.severity,
            "passed": self.passed,
            "periods": self.periods,
            "kind": self.kind,
            "rows": self.rows,
            "observed": self.observed,
            "threshold": self.threshold,
            "blocking": bool(self.blocking),
            "waived": self.waived,
            "unknown": self.unknown,
            "learning": self.learning,
            "detail": self.detail,
            "rows_table": None if self.passed else self.rows_table,
            "failures": [asdict(failure) for failure in self.failures],
        }
