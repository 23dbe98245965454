"""The container engine's command, and the images that it has."""

import os
import re
import resource
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from orchestration.errors import BuildError

VARIABLE = "WEIR_CONTAINER_ENGINE"
_ANSWER_SECONDS = 60
_NO_IMAGE = re.compile("no such image|image not known|failed to find image", re.IGNORECASE)
_MOST_FILES_OR_PROCESSES = 32_768


@dataclass(frozen=True)
class Engine:
    """Podman or Docker. It holds what differs between them."""

    program: str

    @property
    def name(self) -> str:
        return Path(self.program).name

    @property
    def is_podman(self) -> bool:
        return "podman" in self.name

    @property
    def command(self) -> list[str]:
        # Podman prefers crun, which refuses a machine that mounts both versions of cgroups.
        needs_runc = self.is_podman and Path("/sys/fs/cgroup/unified").is_dir() and shutil.which("runc")
        return [self.program, "--runtime=runc"] if needs_runc else [self.program]

    def own_options(self) -> list[str]:
        """The options of `run` that only this engine has or needs."""
        if not self.is_podman:
            return []
        options = ["--read-only-tmpfs=false", "--image-volume=ignore", "--http-proxy=false"]
        # Podman's defaults may be above the machine's limits, and then no container starts.
        for name, kind in (("nofile", resource.RLIMIT_NOFILE), ("nproc", resource.RLIMIT_NPROC)):
            hard = resource.getrlimit(kind)[1]
            most = hard if 0 <= hard < _MOST_FILES_OR_PROCESSES else _MOST_FILES_OR_PROCESSES
            options.append(f"--ulimit={name}={most}:{most}")
        return options

    def user(self) -> str:
        """Who to be in a container, so as to be weir's user outside it. A rootless engine maps root to that user."""
        if os.geteuid() and (
            self.is_podman or "rootless" in self.ask("info", "--format={{.SecurityOptions}}").stdout
        ):
            return "0:0"
        return f"{os.geteuid()}:{os.getegid()}"

    def mount(self, source: Path, destination: Path, *, is_writable: bool) -> str:
        """The option that mounts a folder. Both engines read it as a line of CSV, so the path is quoted."""
        quoted = str(source).replace('"', '""')
        fields = ["type=bind", f'"source={quoted}"', f"target={destination}"]
        fields += [] if is_writable else ["readonly"]
        fields += ["relabel=private"] if self.is_podman else []
        return f"--mount={','.join(fields)}"

    def ask(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        try:
            return subprocess.run(
                [*self.command, *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_ANSWER_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            return subprocess.CompletedProcess(arguments, 1, "", str(error))


@dataclass(frozen=True)
class Image:
    engine: Engine
    digest: str
    """Its ID: the hash of its configuration, which lists the hash of each layer."""


def find_image(name: str) -> Image:
    """Look up the image that this name now stands for. Nothing is ever pulled."""
    engine = _find_engine(name)
    done = engine.ask("image", "inspect", "--format={{.Id}}", name)
    if not done.returncode and (found := re.search("[0-9a-f]{64}", done.stdout)):
        return Image(engine, f"sha256:{found[0]}")
    if _NO_IMAGE.search(done.stderr):
        raise BuildError(
            f"{engine.name} has no image '{name}'.",
            fix=f"Run `{engine.name} pull {name}`, or build it. If another engine has it, set {VARIABLE}.",
        )
    said = (done.stderr.strip().splitlines() or ["it gave no answer"])[-1]
    raise BuildError(
        f"{engine.name} could not look up the image '{name}': {said}",
        fix=f"Check that `{engine.name} info` works for this user, or name another engine in {VARIABLE}.",
    )


def _find_engine(image: str) -> Engine:
    chosen = os.environ.get(VARIABLE)
    for name in [chosen] if chosen else ["podman", "docker"]:
        if program := shutil.which(name):
            return Engine(str(Path(program).absolute()))
    if chosen:
        cause = f"{VARIABLE} is '{chosen}', and there is no such program to run the image '{image}'."
        raise BuildError(cause, fix="Set it to podman, docker, or the path of either.")
    raise BuildError(
        f"The image '{image}' needs Podman or Docker, and neither is on the PATH.",
        fix="Install one of them, or remove the step's `image` to run it as a local process.",
    )


class Images:
    """The images as one command sees them. Each is looked up once, so the digest that is recorded is the one run."""

    def __init__(self) -> None:
        self._found: dict[str, Image | BuildError] = {}

    def find(self, name: str) -> Image:
        if isinstance(found := self._look_up(name), BuildError):
            raise found
        return found

    def digest(self, name: str) -> str | None:
        """None if there is no such image, or no engine to ask."""
        return found.digest if isinstance(found := self._look_up(name), Image) else None

    def _look_up(self, name: str) -> Image | BuildError:
        if name not in self._found:
            # Of two threads that ask at once, the first to be answered decides for both.
            try:
                self._found.setdefault(name, find_image(name))
            except BuildError as error:
                self._found.setdefault(name, error)
        return self._found[name]
