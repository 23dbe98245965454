"""The command that a launcher starts. It holds the Pipes session and watches the worker.

The time limit is kept here, and so holds under any launcher. The worker has a process group of its
own, which ends with the job whatever the function started.
"""

import contextlib
import json
import logging
import math
import os
import selectors
import signal
import sys
import time
from collections import deque
from dataclasses import asdict
from pathlib import Path

from dagster_pipes import open_dagster_pipes

from orchestration.core.locks import is_locked
from orchestration.runners.job import EXTRA, Job, JobReport
from orchestration.runners.worker import work

MAX_LOG_LINES = 2_000
_MAX_LINE = 10_000
_POLL_SECONDS = 0.05


class Supervisor:
    def __init__(self, job: Job, log: logging.Logger) -> None:
        self._job, self._log = job, log
        self._report = JobReport()
        self._streams = selectors.DefaultSelector()
        self._last_printed: deque[str] = deque(maxlen=5)
        self._lines = 0
        self._stopped = False

    def run(self) -> JobReport:
        worker = self._start()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, self._stop)
        try:
            self._watch(worker)
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(worker, signal.SIGKILL)
            with contextlib.suppress(ChildProcessError):
                os.waitpid(worker, 0)
        return self._report

    def _start(self) -> int:
        (printed, printing), (sent, sending) = os.pipe(), os.pipe()
        if worker := os.fork():
            with contextlib.suppress(OSError):
                os.setpgid(worker, worker)
            os.close(printing)
            os.close(sending)
            self._streams.register(printed, selectors.EVENT_READ, (self._printed, bytearray()))
            self._streams.register(sent, selectors.EVENT_READ, (self._sent, bytearray()))
            return worker
        status = 1
        try:
            os.setpgid(0, 0)
            # In case the supervisor is killed.
            signal.alarm(math.ceil(self._job.timeout_seconds) + 5)
            for source, stream in ((os.open(os.devnull, os.O_RDONLY), 0), (printing, 1), (printing, 2)):
                os.dup2(source, stream)
            status = work(self._job, os.fdopen(sending, "w"))
            sys.stdout.flush()
            sys.stderr.flush()
        finally:
            os._exit(status if 0 <= status < 256 else 1)

    def _stop(self, *_: object) -> None:
        self._stopped = True

    def _watch(self, worker: int) -> None:
        job = self._job
        deadline, is_awaited = time.monotonic() + job.timeout_seconds, is_locked(job.lock)
        while not (ended := os.waitpid(worker, os.WNOHANG))[0]:
            self._read(_POLL_SECONDS)
            if time.monotonic() > deadline:
                cause = f"It was stopped at its time limit of {job.timeout_seconds:g} s."
                return self._fail(cause, "Make it quicker, or raise `timeout_seconds`.")
            if self._stopped or job.is_interrupted or (is_awaited and not is_locked(job.lock)):
                return self._fail("It was interrupted.", "Run it again.")
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(worker, signal.SIGKILL)
        while self._read(0) and time.monotonic() < deadline:
            pass
        if (status := os.waitstatus_to_exitcode(ended[1])) > 0:
            self._fail(f"It exited with status {status}.", "Read its log.")
        elif status < 0:
            fix = "It may have run out of memory: read with `batches()`." if status == -9 else "Read its log."
            self._fail(f"It was killed by signal {-status} ({signal.strsignal(-status)}).", fix)
        return None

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
                handle(line.decode(errors="replace"))
        return bool(ready)

    def _printed(self, line: str) -> None:
        self._last_printed.append(line[:300])
        self._relay(logging.INFO, line)

    def _sent(self, line: str) -> None:
        report = self._report
        try:
            kind, value = json.loads(line)
        except ValueError:  # the worker died in the middle of a message
            return
        if kind == "log":
            self._relay(*value)
        elif kind == "metric":
            report.metrics[value[0]] = value[1]
        elif kind == "lineage":
            report.lineage.setdefault(value[0], []).extend(value[1])
        elif kind == "row_lineage":
            report.row_lineage = [*(report.row_lineage or []), *value]
        else:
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
        report = Supervisor(Job.load(Path(pipes.get_extra(EXTRA))), pipes.log).run()
        if report.metrics:
            pipes.log.info(
                "Metrics: " + ", ".join(f"{name} = {value}" for name, value in report.metrics.items())
            )
        pipes.report_custom_message({EXTRA: asdict(report)})


if __name__ == "__main__":
    main()
