"""A job's worker in a container, as its supervisor sees it."""

import contextlib
import os
import shutil
import subprocess
import uuid
from collections.abc import Sequence
from pathlib import Path

from orchestration.runners.containers.engine import Engine
from orchestration.runners.containers.entry import CODE, JOB
from orchestration.runners.job import Container, Job

LABEL = "weir.job"
"""The label that each of weir's containers has. Its value is the job's folder."""
SDK = (
    "errors.py",
    "runners/job.py",
    "runners/sdk.py",
    "runners/worker.py",
    "runners/containers/entry.py",
)
"""All of weir that a container gets. These import only each other and the standard library as they load."""
_PACKAGE = Path(__file__).parents[2]
_START = f"""\
import sys
if sys.version_info < (3, 10):
    sys.exit("The image has Python %d.%d, and the SDK needs 3.10 or later." % sys.version_info[:2])
sys.path.insert(0, "{JOB}/sdk")
from orchestration.runners.containers.entry import main
main()
"""
_STOP_SECONDS = 5


class ContainerWorker:
    """Starts the container. `variables` names what it gets from the environment, besides the step's own `env`."""

    def __init__(self, job: Job, container: Container, variables: Sequence[str]) -> None:
        self._engine, self._name = Engine(container.engine), f"weir-{uuid.uuid4().hex}"
        _copy_code(job)
        self._client = subprocess.Popen(
            run_command(job, container, self._name, variables),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            # A client that is killed with weir's process group could leave a container created and never started.
            start_new_session=True,
        )
        assert self._client.stdout and self._client.stderr
        self.sent, self.printed = self._client.stdout.fileno(), self._client.stderr.fileno()

    def poll(self) -> int | None:
        return self._client.poll()

    def stop(self) -> None:
        """End the container, and wait until it is removed."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._client.communicate(timeout=_STOP_SECONDS)  # closes its standard input
        if self._client.returncode != 0:
            self._client.kill()
            self._client.wait()
            self._engine.ask("rm", "--force", "--volumes", self._name)

    def shown(self, line: str) -> str:
        """A line from the container, with the paths that the step's files have outside it."""
        return line.replace(f"{CODE}/", "/")


def run_command(job: Job, container: Container, name: str, variables: Sequence[str] = ()) -> list[str]:
    engine = Engine(container.engine)
    network = {False: ["--network=none"], True: [], "host": ["--network=host"]}[container.network]
    return [
        *engine.command,
        "run",
        f"--name={name}",
        f"--label={LABEL}={job.folder}",
        "--rm",
        "--interactive",
        "--pull=never",
        "--log-driver=none",
        "--no-healthcheck",
        "--read-only",
        "--tmpfs=/tmp:rw,exec,mode=1777",
        engine.mount(job.folder, JOB, is_writable=False),
        *([engine.mount(job.target, JOB / job.target.name, is_writable=True)] if job.columns else []),
        *network,
        f"--memory={container.memory_mb}m",
        f"--memory-swap={container.memory_mb}m",
        "--pids-limit=2048",
        "--cap-drop=all",
        "--security-opt=no-new-privileges",
        f"--user={engine.user()}",
        "--workdir=/tmp",
        "--env=HOME=/tmp",
        # By name alone, so that no value shows in the list of processes.
        *(f"--env={variable}" for variable in (*variables, *container.env)),
        *engine.own_options(),
        f"--entrypoint={container.python}",
        container.digest,
        *("-B", "-u", "-c", _START),
    ]


def _copy_code(job: Job) -> None:
    """Put the SDK and the step's files in the job's folder, so that nothing else of the machine is mounted."""

    def inside(path: Path) -> Path:
        return job.folder / CODE.name / path.relative_to("/")

    copies = {job.folder / "sdk" / _PACKAGE.name / module: _PACKAGE / module for module in SDK}
    for copy, original in (copies | {inside(file): file for file in map(Path, job.files)}).items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(original, copy)
    for copy in copies:
        (copy.parent / "__init__.py").touch()
    file = Path(job.file)
    inside(file.parent).mkdir(parents=True, exist_ok=True)
    inside(file).write_text(job.source)
    # A file is listed by its real path, and the runner may know it by a link in its folder.
    for link in file.parent.glob("*"):
        if link.is_symlink() and inside(link.resolve()).exists() and not inside(link).exists():
            inside(link).symlink_to(os.path.relpath(link.resolve(), file.parent))
