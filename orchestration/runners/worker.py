"""The process that runs a runner's function. Its supervisor reads what it sends and prints."""

import contextlib
import errno
import inspect
import json
import linecache
import logging
import math
import os
import signal
import socket
import sys
import threading
import traceback
import types
from pathlib import Path
from typing import Any, TextIO

from orchestration.errors import WeirError
from orchestration.runners.job import Job
from orchestration.runners.sdk import Runner, RunnerError, Send

_LEVELS = (logging.CRITICAL, logging.ERROR, logging.WARNING, logging.INFO)
_OFFLINE = (errno.ENETUNREACH, errno.ECONNREFUSED, socket.EAI_AGAIN, socket.EAI_NONAME)


class _Relay(logging.Handler):
    def __init__(self, send: Send) -> None:
        super().__init__()
        self._send = send

    def emit(self, record: logging.LogRecord) -> None:
        level = next((known for known in _LEVELS if record.levelno >= known), logging.DEBUG)
        self._send("log", [level, self.format(record)])


def fork_worker(job: Job, printing: int, sending: int) -> int:
    """Start the job in a process group of its own, which prints and sends to these descriptors. Returns its id."""
    if worker := os.fork():
        with contextlib.suppress(OSError):
            os.setpgid(worker, worker)
        return worker
    status = 1
    try:
        os.setpgid(0, 0)
        # In case its parent is killed.
        signal.alarm(math.ceil(job.timeout_seconds) + 5)
        for source, stream in ((os.open(os.devnull, os.O_RDONLY), 0), (printing, 1), (printing, 2)):
            os.dup2(source, stream)
        status = work(job, os.fdopen(sending, "w"))
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        os._exit(status if 0 <= status < 256 else 1)


def work(job: Job, channel: TextIO) -> int:
    """Call the job's function, and send what it reports to `channel`. Returns the exit status."""
    lock = threading.Lock()

    def send(kind: str, value: Any) -> None:
        with lock:
            print(json.dumps([kind, value]), file=channel, flush=True)

    logging.basicConfig(level=logging.INFO, handlers=[_Relay(send)], format="%(message)s", force=True)
    try:
        _call(job, Runner(job, send))
    except SystemExit as stop:
        if isinstance(stop.code, int | None):
            return stop.code or 0
        print(stop.code, file=sys.stderr)
        return 1
    except BaseException as error:
        send("error", _explain(job, error))
        return 1
    return 0


def _call(job: Job, runner: Runner) -> None:
    folder = Path(job.file).parent
    if folder.is_dir():
        os.chdir(folder)
        sys.path.insert(0, str(folder))
        # Bytecode beside a helper module would look like an edit of the project.
        sys.dont_write_bytecode = True
    linecache.cache[job.file] = (len(job.source), None, job.source.splitlines(keepends=True), job.file)
    module = sys.modules["weir_runner"] = types.ModuleType("weir_runner")
    module.__file__ = job.file
    exec(compile(job.source, job.file, "exec"), module.__dict__)
    function = getattr(module, job.function, None)
    if not callable(function):
        raise RunnerError(f"It has no function '{job.function}'.", fix=f"Add `def {job.function}(runner):`.")
    result = function(runner)
    if inspect.iscoroutine(result):
        import asyncio

        asyncio.run(result)


def _explain(job: Job, error: BaseException) -> dict[str, str | None]:
    frames = traceback.extract_tb(error.__traceback__)
    own = [number for number, frame in enumerate(frames) if frame.filename == job.file]
    place = f"{job.file}:{frames[own[-1]].lineno}" if own else job.file
    if isinstance(error, WeirError):
        return {"cause": error.cause, "place": error.place or place, "fix": error.fix}
    cause = f"{type(error).__name__}: {error}"
    calls = "".join(traceback.format_list(frames[own[0] :] if own else []))
    logging.error("%s%s", calls, cause)
    return {"cause": cause, "place": place, "fix": _fix(job, error)}


def _fix(job: Job, error: BaseException) -> str:
    if job.container:
        if isinstance(error, ImportError):
            return f"Install it in the image {job.container.image}."
        if isinstance(error, FileNotFoundError):
            return "A container has only the files that the step lists under `files`."
        # A URLError holds the socket's error as its reason.
        number = getattr(getattr(error, "reason", error), "errno", None)
        if number == errno.EROFS:
            return "A container can write only its target, and scratch files in /tmp."
        if number in _OFFLINE and not job.container.network:
            return "The container has no network. Set the step's `network` if it needs one."
    return "Correct the runner's code, or its input."
