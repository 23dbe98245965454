"""The command that a launcher starts. It holds the Pipes session and watches the worker.

The time limit is kept here, and so holds under any launcher. The worker has a process group of its
own, or a container, which ends with the job whatever the function started.
"""

import contextlib
import json
import logging
import os
import selectors
import signal
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from dagster_pipes import open_dagster_pipes

from orchestration.core.locks import is_locked
from orchestration.runners.containers.container import ContainerWorker
from orchestration.runners.containers.entry import ENDED, STARTED
from orchestration.runners.job import EXTRA, VARIABLES, Container, Job, JobReport
from orchestration.runners.worker import fork_worker

MAX_LOG_LINES = 2_000
_MAX_LINE = 10_000
_POLL_SECONDS = 0.05


class LocalWorker:
    """A job's worker as a child of this process."""

    def __init__(self, job: Job) -> None:
        (self.printed, printing), (self.sent, sending) = os.pipe(), os.pipe()
        self._id = fork_worker(job, printing, sending)
        os.close(printing)
        os.close(sending)

    def poll(self) -> int | None:
        """Its exit status, once it has ended. The processes that it started are then ended too."""
        ended, status = os.waitpid(self._id, os.WNOHANG)
        if not ended:
            return None
        self.stop()
        return os.waitstatus_to_exitcode(status)

    def stop(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._id, signal.SIGKILL)
        with contextlib.suppress(ChildProcessError):
            os.waitpid(self._id, 0)

    def shown(self, line: str) -> str:
        return line


class Supervisor:
    def __init__(self, job: Job, log: logging.Logger, variables: Sequence[str] = ()) -> None:
        self._job, self._log, self._variables = job, log, variables
        self._report = JobReport()
        self._streams = selectors.DefaultSelector()
        self._last_printed: deque[str] = deque(maxlen=5)
        self._lines = 0
        self._stopped = False
        self._from_container: dict[str, int | None] = {}
        """What its first process has said: that it started, and the status with which the worker ended."""

    def run(self) -> JobReport:
        self._worker = worker = self._start()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, self._stop)
        try:
            self._streams.register(worker.printed, selectors.EVENT_READ, (self._printed, bytearray()))
            self._streams.register(worker.sent, selectors.EVENT_READ, (self._sent, bytearray()))
            self._watch()
        finally:
            worker.stop()
        return self._report

    def _start(self) -> LocalWorker | ContainerWorker:
        if (container := self._job.container) is None:
            return LocalWorker(self._job)
        self._log.info(f"Running in the image {container.image} ({container.digest})")
        return ContainerWorker(self._job, container, self._variables)

    def _stop(self, *_: object) -> None:
        self._stopped = True

    def _watch(self) -> None:
        job = self._job
        # A launcher may run this where weir's lock can't be seen, but a container is on weir's own machine.
        deadline, is_awaited = time.monotonic() + job.timeout_seconds, job.container or is_locked(job.lock)
        while (status := self._worker.poll()) is None:
            self._read(_POLL_SECONDS)
            if time.monotonic() > deadline and ENDED not in self._from_container:
                cause = f"It was stopped at its time limit of {job.timeout_seconds:g} s."
                return self._fail(cause, "Make it quicker, or raise `timeout_seconds`.")
            if self._stopped or job.is_interrupted or (is_awaited and not is_locked(job.lock)):
                return self._fail("It was interrupted.", "Run it again.")
        # A process that left the worker's group could print for ever. None outlasts a container.
        while self._read(0) and (job.container or time.monotonic() < deadline):
            pass
        return self._judge_container(job.container, status) if job.container else self._judge(status)

    def _judge(self, status: int) -> None:
        if status > 0:
            self._fail(f"It exited with status {status}.", "Read its log.")
        elif status < 0:
            fix = "It may have run out of memory: read with `batches()`." if status == -9 else "Read its log."
            self._fail(f"It was killed by signal {-status} ({signal.strsignal(-status)}).", fix)

    def _judge_container(self, container: Container, engine_status: int) -> None:
        """The engine's status says nothing of the worker, which has succeeded only if the container says so."""
        status = self._from_container.get(ENDED)
        if status == -signal.SIGKILL or (status is None and engine_status == 128 + signal.SIGKILL):
            cause = f"It was killed, most likely at its memory limit of {container.memory_mb:,} MB."
            self._fail(cause, "Raise `memory_mb`, or read with `batches()`.")
        elif STARTED not in self._from_container:
            fix = f"Check that the engine can run it, and that it has `{container.python}` (the step's `python`)."
            self._fail(f"A container of the image '{container.image}' could not start.", fix)
        elif status is None:
            self._fail("Its container was stopped before it had finished.", "Run it again.")
        else:
            self._judge(status)

    def _fail(self, cause: str, fix: str) -> None:
        last = "".join(f"\n    {line}" for line in self._last_printed)
        cause += f" It last printed:{last}" if last else ""
        self._report.error = self._report.error or {"cause": cause, "place": self._job.file, "fix": fix}

    def _read(self, wait: float) -> bool:
        """Handle the whole lines that have come. Returns whether anything did."""
        ready = self._streams.select(wait if self._streams.get_map() else wait / 10)
        for key, _ in ready:
            handle, pending = key.data
            chunk = os.read(key.fd, 1 << 16)
            if not chunk:
                self._streams.unregister(key.fd)
            *lines, pending[:] = (pending + (chunk or b"\n")).split(b"\n")
            for line in filter(None, lines):
                handle(self._worker.shown(line.decode(errors="replace")))
        return bool(ready)

    def _printed(self, line: str) -> None:
        self._last_printed.append(line[:300])
        self._relay(logging.INFO, line)

    def _sent(self, line: str) -> None:
        report = self._report
        try:
            kind, value = json.loads(line)
        except (
            ValueError,
            TypeError,
        ):  # the worker died in mid-message, or an image's Python printed as it started
            return
        if kind == "log":
            self._relay(*value)
        elif kind == "metric":
            report.metrics[value[0]] = value[1]
        elif kind == "lineage":
            report.lineage.setdefault(value[0], []).extend(value[1])
        elif kind == "row_lineage":
            report.row_lineage = [*(report.row_lineage or []), *value]
        elif kind in (STARTED, ENDED):
            self._from_container[kind] = value
        elif kind == "error":
            report.error = value

    def _relay(self, level: int, text: str) -> None:
        """Log a line, up to a limit, since each is an event in Dagster's storage."""
        self._lines += 1
        if self._lines == MAX_LOG_LINES + 1:
            self._log.warning(f"The log is cut off after {MAX_LOG_LINES:,} lines.")
        if self._lines <= MAX_LOG_LINES:
            self._log.log(level, text[:_MAX_LINE])


def main() -> None:
    with open_dagster_pipes() as pipes:
        job = Job.load(Path(pipes.get_extra(EXTRA)))
        report = Supervisor(job, pipes.log, pipes.extras.get(VARIABLES, ())).run()
        if report.metrics:
            pipes.log.info(
                "Metrics: " + ", ".join(f"{name} = {value}" for name, value in report.metrics.items())
            )
        pipes.report_custom_message({EXTRA: asdict(report)})


if __name__ == "__main__":
    main()
