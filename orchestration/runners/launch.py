"""Starting a job's process where there is no Dagster run: `weir apply`, examples and drills."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterable
from typing import Any

from orchestration.errors import BuildError
from orchestration.runners.job import EXTRA, Job, JobReport

Launch = Callable[[Job], JobReport]


def command(python: str = sys.executable) -> list[str]:
    return [python, "-P", "-u", "-m", "orchestration.runners.supervisor"]


def report_in(job: Job, messages: Iterable[Any]) -> JobReport:
    """Find the job's report among a Pipes session's custom messages."""
    for message in messages:
        if isinstance(message, dict) and EXTRA in message:
            return JobReport(**message[EXTRA])
    raise BuildError(
        f"The process of {job.name} ended without a report.",
        place=job.file,
        fix="Check that the launcher's Python has weir installed and can read the job's folder.",
    )


def launch_here(
    job: Job, show: Callable[[str], None] = lambda line: print(line, file=sys.stderr)
) -> JobReport:
    """Run a job in a child process, playing Dagster's side of Pipes. `show` gets each line of its log."""
    from dagster_pipes import (
        DAGSTER_PIPES_CONTEXT_ENV_VAR,
        DAGSTER_PIPES_MESSAGES_ENV_VAR,
        encode_param,
    )

    context = {"run_id": job.folder.name, "retry_number": 0, "extras": {EXTRA: str(job.folder)}}
    environment = os.environ | {
        DAGSTER_PIPES_CONTEXT_ENV_VAR: encode_param({"data": context}),
        DAGSTER_PIPES_MESSAGES_ENV_VAR: encode_param({"stdio": "stdout"}),
    }
    custom = []
    with subprocess.Popen(
        command(), env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
    ) as process:
        try:
            for line in process.stdout or ():
                message = json.loads(line) if line.startswith(b"{") else {"method": None}
                if message["method"] == "log":
                    show(f"{job.name}: {message['params']['message']}")
                elif message["method"] == "report_custom_message":
                    custom.append(message["params"]["payload"])
        except BaseException:
            process.terminate()
            process.communicate()  # it may have a container to remove
            raise
    return report_in(job, custom)
