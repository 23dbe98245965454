"""Starts and cancels the API's runs. Each has a worker from the start, which waits for those before it."""

import fcntl
import threading
import time
import uuid
from dataclasses import dataclass
from typing import IO, Any

from orchestration.core.request import RunRequest
from orchestration.errors import WeirError
from orchestration.server.problems import Problem
from orchestration.server.runs.execute import execute
from orchestration.server.runs.records import RunFolder, RunRecord, RunRecords
from orchestration.server.runs.recovery import end_abandoned
from orchestration.server.warm.calls import Call
from orchestration.server.warm.workers import Workers
from orchestration.workspace import Workspace

MOST_UNFINISHED = 16


@dataclass
class _Unfinished:
    record: RunRecord
    folder: RunFolder
    call: Call


class RunQueue:
    def __init__(self, workspace: Workspace, workers: Workers) -> None:
        self.records = RunRecords(workspace)
        self._workspace, self._workers = workspace, workers
        self._unfinished: dict[str, _Unfinished] = {}
        self._lock = threading.Lock()

    def start(
        self,
        workspace: Workspace,
        request: RunRequest | None,
        options: dict[str, Any],
        transform: str | None = None,
    ) -> RunRecord:
        with self._lock:
            waiting = [
                run for run in self._unfinished.values() if not (run.folder.read() or run.record).is_over
            ]
            _require_room(waiting, transform)
            record = RunRecord(str(uuid.uuid4()), options, transform)
            folder = self.records.folder(record.run_id)
            folder.path.mkdir(parents=True)
            lock = folder.lock.open("a")
            fcntl.flock(lock, fcntl.LOCK_EX)
            folder.write(record)
            arguments = (workspace, record, folder, [run.folder for run in waiting], request)
            try:
                call = self._workers.start(execute, *arguments, files=[lock.fileno()])
            except WeirError as error:
                with lock:
                    end_abandoned(workspace, folder, error)
                raise
            run = self._unfinished[record.run_id] = _Unfinished(record, folder, call)
        threading.Thread(target=self._see_out, args=[run, lock], daemon=True).start()
        return record

    def cancel(self, run_id: str) -> None:
        with self._lock:
            if run := self._unfinished.get(run_id):
                run.call.cancel()

    def wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self._unfinished and time.monotonic() < deadline:
            time.sleep(0.05)

    def _see_out(self, run: _Unfinished, lock: IO[str]) -> None:
        try:
            run.call.result()
        except WeirError as error:
            end_abandoned(self._workspace, run.folder, error)
        finally:
            # A process that the worker forked may still have the file open.
            fcntl.flock(lock, fcntl.LOCK_UN)
            lock.close()
            with self._lock:
                del self._unfinished[run.record.run_id]
        self.records.prune()


def _require_room(waiting: list[_Unfinished], transform: str | None) -> None:
    if other := next((run for run in waiting if transform and run.record.transform == transform), None):
        fix = f"Wait for the run {other.record.run_id} to end, or cancel it."
        raise Problem(f"{transform} is already running.", fix=fix, status=409)
    if len(waiting) >= MOST_UNFINISHED:
        fix = "Wait for one to end, or cancel some."
        raise Problem(f"{len(waiting)} runs are already pending or running.", fix=fix, status=429)
