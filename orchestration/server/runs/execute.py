"""Does one of the API's runs, in a worker, and keeps its record."""

import contextlib
import signal
from collections.abc import Callable
from dataclasses import replace

from orchestration.core.cancelling import cancellable
from orchestration.core.locks import locked
from orchestration.core.request import RunRequest
from orchestration.core.results import as_json
from orchestration.errors import WeirError
from orchestration.runs.dagster_sync.remote import RemoteHost
from orchestration.runs.result import RunResult
from orchestration.runs.session import Session
from orchestration.runs.transforms.hydration import run_tag
from orchestration.server.masking import Masking
from orchestration.server.runs.records import RunFolder, RunRecord, now
from orchestration.workspace import Workspace

TRIGGER_TAG = "weir/trigger"


def execute(
    started: Callable[[], None],
    workspace: Workspace,
    record: RunRecord,
    folder: RunFolder,
    earlier: list[RunFolder],
    request: RunRequest | None,
) -> None:
    """Wait for the `earlier` runs, and do this one. A transform that creates no table has no `request`."""
    run = _Execution(workspace, record, folder, earlier, request)
    with cancellable() as cancellation:
        try:
            run.build(request, started) if request else run.for_log(started)
        except (KeyboardInterrupt, Exception) as error:
            _stop_hearing_signals()
            # After a second signal it may have published, which `end_abandoned` finds out.
            if cancellation.is_stopping and not cancellation.was_too_late:
                folder.end(record, "cancelled", "Cancelled. Nothing was published.")
            elif isinstance(error, WeirError) and not cancellation.is_stopping:
                run.conclude(RunResult("failed", record.run_id, error=error))
            else:
                raise


def _stop_hearing_signals() -> None:
    """The outcome is settled, so a request to cancel must not keep it from being recorded."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)


class _Execution:
    def __init__(
        self,
        workspace: Workspace,
        record: RunRecord,
        folder: RunFolder,
        earlier: list[RunFolder],
        request: RunRequest | None,
    ) -> None:
        self._workspace = replace(workspace, progress=folder.log)
        self._record, self._folder, self._earlier = record, folder, earlier
        self._request = request

    def _own(self, request: RunRequest) -> RunRequest:
        name = self._record.transform
        tags = {TRIGGER_TAG: "api"} | ({run_tag(name): "none"} if name else {})
        return replace(request, run_id=self._record.run_id, tags=tags)

    def build(self, request: RunRequest, started: Callable[[], None]) -> None:
        workspace, name, request = self._workspace, self._record.transform, self._own(request)
        with (
            RemoteHost(workspace, workspace.progress, request=request) as host,
            contextlib.ExitStack() as stack,
        ):
            # At once, so that Dagster also has a run that finds nothing stale, or is cancelled while it waits.
            host.begin(request)
            started()
            self._take_turn(host.progress)
            try:
                if name:
                    # An earlier run may have published with other variables since this one was asked for.
                    written = replace(workspace.current(), target=request.target)
                    request.variables = Session.as_published(written).variables
                    self._request = request
                    request, _ = stack.enter_context(workspace.transforms.starting(name, request))
                    host.tag(request.tags)
                result = stack.enter_context(workspace.hosted_run(request, host))
            except WeirError as error:
                result = RunResult("failed", request.run_id, error=error)
            _stop_hearing_signals()
            host.finish(result)
        self.conclude(result)

    def for_log(self, started: Callable[[], None]) -> None:
        record, workspace = self._record, self._workspace
        with RemoteHost(workspace, workspace.progress) as host:
            try:
                started()
                self._take_turn(workspace.progress)
            except KeyboardInterrupt:
                # Its job has not begun, so Dagster would not know of it.
                host.begin(self._own(RunRequest()))
                raise
        assert record.transform is not None
        log = workspace.transforms.run(record.transform, run_id=record.run_id)
        _stop_hearing_signals()
        shown = Masking(workspace).log(log.to_json())
        for line in shown["lines"]:
            self._folder.log(line["message"], line["level"])
        record.outcome = shown["outcome"]
        if record.outcome != "succeeded":
            record.error = as_json(WeirError(f"{record.transform} failed.", fix="Read this run's log."))
        self._folder.end(record, "failed" if record.error else "completed", f"It {record.outcome}.", shown)

    def conclude(self, result: RunResult) -> None:
        record, shown = self._record, Masking(self._workspace, self._request).result(result)
        record.outcome, record.generation, record.error = result.outcome, result.generation, shown["error"]
        if result.outcome == "blocked":
            checks = ", ".join(f"{check.name} on {check.model}" for check in result.checks if check.blocking)
            fix = "Correct the data or the model, or start a run that has `accept` and `reason`."
            record.error = as_json(WeirError(f"It was blocked by {checks}.", place="result.checks", fix=fix))
        for notice in shown["notices"]:
            self._folder.log(notice, "warning")
        if record.error:
            self._folder.end(record, "failed", str(record.error["cause"]), shown)
        else:
            said = "Published" if result.outcome == "published" else "Nothing changed in"
            self._folder.end(record, "completed", f"{said} generation {result.generation}.", shown)

    def _take_turn(self, progress: Callable[[str], None]) -> None:
        for other in self._earlier:
            with locked(other.lock, lambda: progress("Waiting for an earlier run")):
                pass
        self._record.status, self._record.started_at = "running", now()
        self._folder.write(self._record)
