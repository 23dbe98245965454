"""Has a second process record a run in Dagster. This does not import Dagster.

Importing Dagster takes as long as dbt takes to read a project. So the run itself stays in this
process, and a second one, `defs.recorder`, starts meanwhile and is the Dagster run that records it.
"""

import contextlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from orchestration.core import cancelling
from orchestration.core.folder import WorkspaceFolder
from orchestration.core.request import RunRequest
from orchestration.errors import BuildError, UsageError, WeirError
from orchestration.runs.dagster_sync.home import (
    DagsterSyncState,
    dagster_home,
    killed_recordings,
    prepare_home,
)
from orchestration.runs.host import Host
from orchestration.runs.result import RunResult

if TYPE_CHECKING:
    from orchestration.runners.job import Job, JobReport
    from orchestration.runs.dagster_sync.launching import Recorder
    from orchestration.runs.transforms.results import TransformLog, TransformRun


@dataclass
class Command:
    """What the recorder is told of the command whose run it starts."""

    job: str
    run_id: str
    tags: dict[str, str]
    settings: dict[str, Any]
    """Its flags as the launchpad takes them, so that Dagster can execute it again."""
    pid: int | None
    """The process, if a SIGINT would cancel the run and do no more."""


class RemoteHost(Host):
    def __init__(
        self,
        workspace: WorkspaceFolder,
        progress: Callable[[str], None],
        job: str = "weir_run",
        request: RunRequest | None = None,
    ) -> None:
        """`request` is what a run was asked, which is recorded even if it fails before it has begun."""
        super().__init__(progress)
        self._workspace = workspace
        self._job, self._request = job, request
        self._log = workspace.cache_dir / "dagster.log"
        self._recorder: Recorder | None = None
        self._begun = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if self._recorder:
            if self._begun and (kind is KeyboardInterrupt or cancelling.is_cancelled()):
                self._send("cancelled")
            self._recorder.connection.close()
            # A recorder that has no run yet may be migrating Dagster's storage, so it is left to end by itself.
            if self._begun:
                self._recorder.wait()

    def expect_work(self) -> None:
        if self._recorder:
            return
        from orchestration.runs.dagster_sync.launching import Launch, start_recorder

        workspace = self._workspace
        environment = os.environ | {"DAGSTER_HOME": str(prepare_home(workspace))}
        self._recorder = start_recorder(Launch(workspace.root, workspace.target, environment, self._log))

    def begin(self, request: RunRequest) -> None:
        if self._begun:
            self.tag(request.tags)
            return
        self.expect_work()
        self._begun = True
        pid = os.getpid() if cancelling.hears_sigint() else None
        settings = _settings(self._job, self._request or request)
        self._send("begin", Command(self._job, request.run_id, request.tags, settings, pid))

    def progress(self, message: str) -> None:
        super().progress(message)
        if self._begun:
            self._send("progress", message)

    def tag(self, tags: dict[str, str]) -> None:
        if self._begun and tags:
            self._send("tag", tags)

    def launch_step(self, job: "Job", model: str) -> "JobReport":
        self.begin(RunRequest())
        return self._ask("launch_step", job.folder, model)

    def transform_runs(self, names: list[str], limit: int) -> dict[str, list["TransformRun"]]:
        """Read the latest runs of each of these transforms from Dagster's storage."""
        if not names or not dagster_home(self._workspace).exists():
            return {name: [] for name in names}
        return self._ask("transform_runs", names, limit)

    def transform_log(self, name: str, run_id: str | None) -> "TransformLog":
        return self._ask("transform_log", name, run_id)

    def run_for_log(self, name: str, run_id: str) -> "TransformLog":
        """Run the Dagster job of a transform that creates no table."""
        self._begun = True
        return self._ask("run_for_log", name, run_id)

    def end_killed_runs(self) -> None:
        """Have Dagster show as failed the runs of commands that were killed together with their recorders."""
        if killed_recordings(self._workspace):
            self._ask("end_killed_runs")

    def finish(self, result: RunResult) -> None:
        if not self._begun and not self._is_news(result):
            return
        try:
            super().progress("Recording the run in Dagster")
            self.begin(RunRequest(run_id=result.run_id))
            self._ask("finish", result)
        except (OSError, WeirError):
            log = self._workspace.shown(self._log)
            result.notices.append(
                f"Dagster could not record this run (see {log}). The next run brings it up to date."
            )

    def _is_news(self, result: RunResult) -> bool:
        """Whether a run that built nothing still has something to tell Dagster."""
        if result.error:
            is_watched = self._recorder is not None or dagster_home(self._workspace).exists()
            return is_watched and not isinstance(result.error, UsageError)
        shown = DagsterSyncState.read(self._workspace, dagster_home(self._workspace))
        state = result.state
        return state is not None and shown.shows(state.warehouse) and shown.version != state.version

    def _send(self, *message: object) -> None:
        assert self._recorder is not None
        # Without Dagster the run is still valid, and `finish` says that it was not recorded.
        with contextlib.suppress(OSError):
            self._recorder.connection.send(message)

    def _ask(self, *message: object) -> Any:
        self.expect_work()
        assert self._recorder is not None
        self._send(*message)
        try:
            answer = self._recorder.connection.recv()
        except (EOFError, OSError):
            raise BuildError(
                "The Dagster process stopped.", place=self._log, fix="Read that log, and run again."
            ) from None
        if isinstance(answer, WeirError):
            raise answer
        return answer


def _settings(job: str, request: RunRequest) -> dict[str, Any]:
    """A waiver and a full refresh are left out: each is a decision about the data as it was then."""
    if job == "publish" and (preview := request.tags.get("weir/preview")):
        return {"preview": preview, "target": request.target}
    if job != "weir_run":
        return {}
    flags = {
        "target": request.target,
        "select": list(request.selection.select),
        "exclude": request.exclude,
        "selector": request.selector,
        "period": ",".join(f"{first}..{last}" for first, last in request.periods or []),
        "full": request.force,
    }
    return {"vars": request.variables} | {name: value for name, value in flags.items() if value}
