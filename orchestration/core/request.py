"""What a run is asked to do."""

import uuid
from dataclasses import dataclass, field
from typing import Any

from orchestration.core.selection import Selection


@dataclass
class RunRequest:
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
    accept_only: set[tuple[str, str, str, str]] | None = None
    """If given, `accept` waives no failure but these: each is a model, a check, a period and a fingerprint."""
    drop: list[str] = field(default_factory=list)
    """Removed models whose tables should go, though they keep history."""
    without_transforms: list[str] = field(default_factory=list)
    """Transforms that the run treats as deleted."""
    tags: dict[str, str] = field(default_factory=dict)
    """For the Dagster run."""
    run_id: str = field(default_factory=lambda: str(uuid.uuid4()))
    exclude: list[str] = field(default_factory=list)
    selector: str | None = None
    """The name of one in selectors.yml."""
    threads: int | None = None
    remembers_target: bool = True
    """Whether later commands that name no target are to work on this one."""

    @property
    def selection(self) -> Selection:
        select = [self.select] if isinstance(self.select, str) else self.select or []
        return Selection(tuple(select), tuple(self.exclude), self.selector)
