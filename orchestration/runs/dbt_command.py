"""`weir dbt`: dbt's commands that only read, over the published generation. It takes no writer's lock."""

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from orchestration.config.yaml import parse_dbt_yaml
from orchestration.core.folder import WorkspaceFolder
from orchestration.core.results import Result
from orchestration.engines.choose import open_warehouse
from orchestration.errors import UsageError
from orchestration.project import dbt_environment
from orchestration.project.dbt_arguments import DbtArguments, read_arguments
from orchestration.project.read_access import ReadAccess
from orchestration.runs.artifacts import compared_state
from orchestration.runs.host import Host
from orchestration.runs.session import Session

_NO_TABLES = ReadAccess(writes=lambda _: True)


@dataclass
class DbtRun(Result):
    """What came of a dbt command. dbt has printed its own output."""

    command: str
    status: int
    """dbt's exit status."""
    generation: int | None = None
    target_path: str | None = None
    """The folder in which dbt wrote compiled SQL, artifacts and docs."""
    result: Any = field(default=None, repr=False)
    """What `dbtRunner` gives, such as the lines of `ls`."""

    @property
    def exit_status(self) -> int:
        return self.status


def run_dbt(workspace: WorkspaceFolder, given: str | Iterable[str], host: Host) -> DbtRun:
    arguments = read_arguments(given)
    from orchestration.project import reading

    if arguments.wants_help:
        reading.print_help(arguments)
        return DbtRun(arguments.command, 0)
    with _chosen_profile(arguments):
        session = _session(workspace, arguments, host)
        dbt = session.loader.dbt
        # Parsing takes a while, in which a run may have published another generation and pruned this one.
        warehouse = open_warehouse(session.workspace, session.variables)
        published = warehouse.require_published() if arguments.reads_tables else warehouse.published()
        compared = compared_state(warehouse, published) if reading.compares(dbt, arguments) else None
        with contextlib.ExitStack() as stack:
            access = _NO_TABLES
            if published and arguments.reads_tables:
                access = stack.enter_context(published.for_dbt())
            status, result = reading.invoke(dbt, arguments, access, compared)
    folder = str(reading.target_folder(dbt, arguments))
    return DbtRun(arguments.command, status, published.number if published else None, folder, result)


def _chosen_profile(arguments: DbtArguments) -> contextlib.AbstractContextManager[None]:
    flags = {}
    if folder := arguments.taken.get("--profiles-dir"):
        if not Path(folder, "profiles.yml").is_file():
            raise UsageError(
                f"There is no profiles.yml in {folder}.", place="--profiles-dir", fix="Name its folder."
            )
        flags["PROFILES_DIR"] = str(Path(folder).absolute())
    if profile := arguments.taken.get("--profile"):
        flags["PROFILE"] = profile
    return dbt_environment.overridden(**flags)


def _session(workspace: WorkspaceFolder, arguments: DbtArguments, host: Host) -> Session:
    """Read the project with the variables that built the published generation, and any that `--vars` gives."""
    if (named := arguments.taken.get("--project-dir")) and Path(named).resolve() != workspace.project_dir:
        raise UsageError(
            f"{named} is not this workspace's dbt project.",
            place="--project-dir",
            fix="Leave it out, and name the workspace with `weir -C DIR dbt ...`.",
        )
    given = parse_dbt_yaml(arguments.taken.get("--vars") or "{}", "--vars")
    if not isinstance(given, dict):
        fix = "Write, for example, --vars '{factor: 1.05}'."
        raise UsageError("The variables are not a YAML mapping.", place="--vars", fix=fix)
    workspace = replace(workspace, target=arguments.taken.get("--target", workspace.target))
    warehouse = open_warehouse(workspace, given)
    published = warehouse.require_published() if arguments.reads_tables else warehouse.published()
    session = Session(workspace, (published.ledger.variables if published else {}) | given, None, host)
    session.warehouse = warehouse
    return session
