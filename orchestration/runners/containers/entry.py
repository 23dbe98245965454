"""A container's first process. It starts the worker, and when it exits, the kernel ends all the others.

Standard output carries the worker's messages, and standard error what it prints. Nothing is ever written to standard
input: it closes when the supervisor ends, however that happens, and then so does the container.
"""

import json
import os
import select
import time
from pathlib import Path

from orchestration.runners.job import Container, Job
from orchestration.runners.worker import fork_worker

JOB = Path("/weir/job")
"""Where the job's folder is mounted."""
CODE = JOB / "code"
"""Holds a copy of each of the step's files, under the whole of its path."""
STARTED, ENDED = "started", "ended"
_POLL_SECONDS = 0.02
_GRACE_SECONDS = 5


def main() -> None:
    job = _load_job()
    _send(STARTED, None)
    worker = fork_worker(job, printing=2, sending=os.dup(1))
    # The supervisor keeps the time limit. This one is for a supervisor that is suspended.
    deadline = time.monotonic() + job.timeout_seconds + _GRACE_SECONDS
    while time.monotonic() < deadline and not select.select([0], [], [], _POLL_SECONDS)[0]:
        # The first process also inherits, and must reap, each process whose parent has ended.
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == worker:
                _send(ENDED, os.waitstatus_to_exitcode(ended[1]))
                return


def _load_job() -> Job:
    """The job, with the container's paths. This code is a copy of the code that saved it, so the format is known."""
    document = json.loads((JOB / "job.json").read_bytes())
    del document["format"]
    file, *files = (f"{CODE}{path}" for path in (document["file"], *document["files"]))
    own = {"folder": JOB, "file": file, "files": files, "container": Container(**document["container"])}
    return Job(**document | own)


def _send(kind: str, value: int | None) -> None:
    # A worker that was killed may have left half a line.
    print(f"\n{json.dumps([kind, value])}", flush=True)
