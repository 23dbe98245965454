"""The resource that starts a runner's process."""

import runpy
import sys
from typing import Any

import dagster as dg
from pydantic import Field

from orchestration.errors import WeirError
from orchestration.runners.job import Job
from orchestration.runners.launch import command
from orchestration.workspace import Workspace

LAUNCHER_FILE = "weir_launcher.py"


class Launcher(dg.ConfigurableResource):
    """A subprocess. To use a cluster, override `launch` with another Pipes client."""

    python: str | None = Field(
        default=None, description="An interpreter that has weir installed. Default: weir's own."
    )
    env: dict[str, str] = Field(default={}, description="Environment variables to add.")

    @property
    def command(self) -> list[str]:
        return command(self.python or sys.executable)

    def launch(self, context: dg.OpExecutionContext, job: Job, extras: dict[str, Any]) -> Any:
        """Run `self.command` where `job.folder` has the same path, and return what the client's `run` does."""
        return dg.PipesSubprocessClient(env=self.env).run(
            context=context, command=self.command, extras=extras
        )


def launcher_of(workspace: Workspace) -> Launcher:
    """Load the `launcher` that the workspace's `weir_launcher.py` defines, or else a subprocess."""
    path = workspace.root / LAUNCHER_FILE
    if not path.is_file():
        return Launcher()
    fix = "Make it set `launcher` to an `orchestration.defs.launcher.Launcher`."
    try:
        launcher = runpy.run_path(str(path)).get("launcher")
    except Exception as error:
        raise WeirError(f"{type(error).__name__}: {error}", place=LAUNCHER_FILE, fix=fix) from None
    if not isinstance(launcher, Launcher):
        raise WeirError("It defines no launcher.", place=LAUNCHER_FILE, fix=fix)
    return launcher
