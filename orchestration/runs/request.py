"""What a run is asked, what it answers, and who is listening."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from orchestration.checks import CheckResult
from orchestration.errors import WeirError
from orchestration.project.selection import Selection
from orchestration.warehouse.ledger import Ledger

Outcome = Literal["published", "unchanged", "blocked", "failed"]
WAREHOUSE_TAG = "weir/warehouse"


@dataclass
class Request:
    select: str | list[str] | None = None
    """One or more dbt selectors. What the selected models read is brought up to date too."""
    models: list[str] | None = None
    """Names, in place of a selector."""
    periods: list[tuple[str, str]] | None = None
    lenient_periods: bool = False
    """Allow periods for which there is no data, as Dagster's partitions may be."""
    force: bool = False
    """Rebuild what is selected, stale or not."""
    full_refresh: bool = False
    """Rebuild incremental models from nothing, which discards their history."""
    variables: dict[str, Any] = field(default_factory=dict)
    target: str | None = None
    accept: list[str] = field(default_factory=list)
    """Checks to waive, each as `CHECK` or `MODEL.CHECK`, with `@PERIOD` to waive only some periods."""
    reason: str | None = None
    drop: list[str] = field(default_factory=list)
    """Removed models whose tables should go, though they keep history."""
    tags: dict[str, str] = field(default_factory=dict)
    """For the Dagster run."""
    run_id: str = field(default_factory=lambda: str(uuid.uuid4()))
    exclude: list[str] = field(default_factory=list)
    selector: str | None = None
    """The name of one in selectors.yml."""
    threads: int | None = None

    @property
    def selection(self) -> Selection:
        select = [self.select] if isinstance(self.select, str) else self.select or []
        return Selection(tuple(select), tuple(self.exclude), self.selector)


@dataclass
class Result:
    outcome: Outcome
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


class Host:
    """Whoever started the run: a terminal, a Dagster op, or nobody."""

    def __init__(self, progress: Callable[[str], None] = lambda _: None) -> None:
        self._show = progress

    def expect_work(self) -> None:
        """Slow work is about to start, and the run may well have something to record."""

    def begin(self, request: Request) -> None:
        """Something is stale."""

    def progress(self, message: str) -> None:
        """What the run is doing now."""
        self._show(message)

    def tag(self, tags: dict[str, str]) -> None:
        """Add tags to the Dagster run."""

    def call(self, service: str, payload: Any) -> Any:
        """Have something done inside the Dagster run, by a service of `defs.extras`."""
        raise WeirError(f"'{service}' needs a Dagster run.", fix="Use `weir run`.")

    def finish(self, result: Result) -> None:
        """Record the result. The writer's lock is still held, so results are recorded in order."""
