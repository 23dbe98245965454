"""The process that runs a runner's function. Its supervisor reads what it sends and prints."""

import inspect
import json
import linecache
import logging
import os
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


class _Relay(logging.Handler):
    def __init__(self, send: Send) -> None:
        super().__init__()
        self._send = send

    def emit(self, record: logging.LogRecord) -> None:
        level = next((known for known in _LEVELS if record.levelno >= known), logging.DEBUG)
        self._send("log", [level, self.format(record)])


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
    return {"cause": cause, "place": place, "fix": "Correct the runner's code, or its input."}
