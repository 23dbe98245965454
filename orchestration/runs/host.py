"""Whoever started a run, and is told how it goes."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from orchestration.core.request import RunRequest
from orchestration.runs.result import RunResult

if TYPE_CHECKING:
    from orchestration.runners.job import Job, JobReport

WAREHOUSE_TAG = "weir/warehouse"
WORKSPACE_TAG = "weir/workspace"


class Host:
    """Whoever started the run: a terminal, a Dagster op, or nobody."""

    def __init__(self, progress: Callable[[str], None] = lambda _: None) -> None:
        self._show = progress

    def expect_work(self) -> None:
        """Prepare to record the run: slow work is about to start."""

    def begin(self, request: RunRequest) -> None:
        """Start recording the run, which has found something stale."""

    def progress(self, message: str) -> None:
        """Show what the run is doing now."""
        self._show(message)

    def add_notice(self, result: RunResult, notice: str) -> None:
        """Add to a result's notices, though it may have been recorded already."""
        result.notices.append(notice)

    def tag(self, tags: dict[str, str]) -> None:
        """Add tags to the Dagster run."""

    def launch_step(self, job: "Job", model: str) -> "JobReport":
        """Run the Python step of a model, and wait for it."""
        from orchestration.runners.launch import launch_here

        return launch_here(job, self.progress)

    def finish(self, result: RunResult) -> None:
        """Record the result. The writer's lock is still held, so results are recorded in order."""
