"""Runs one of dbt's reading commands over a published generation, with dbt's own flags and output."""

import contextlib
import os
import tempfile
from pathlib import Path
from typing import Any

from dbt.cli.exceptions import DbtUsageException
from dbt.cli.main import cli, dbtRunner
from dbt_common.exceptions import DbtRuntimeError

from orchestration.config.yaml import dbt_yaml_line
from orchestration.core.quoting import ident
from orchestration.errors import UsageError, WeirError
from orchestration.project import dbt_environment, state
from orchestration.project.dbt_arguments import DbtArguments
from orchestration.project.manifest import Edits
from orchestration.project.read_access import ReadAccess
from orchestration.project.reading_patches import only_reading
from orchestration.project.runner import Dbt
from orchestration.project.state import ComparedState
from orchestration.project.stopping import invoke_until_cancelled


def print_help(arguments: DbtArguments) -> None:
    cli.main([*arguments.command.split(), "--help"], prog_name="weir dbt", standalone_mode=False)


def target_folder(dbt: Dbt, arguments: DbtArguments) -> Path:
    """Return where dbt would write its output in the user's project."""
    named = arguments.taken.get("--target-path") or dbt_environment.value("TARGET_PATH")
    return dbt.workspace.project_dir / named if named else dbt.shadow.target_dir


def invoke(
    dbt: Dbt, arguments: DbtArguments, access: ReadAccess, compared: ComparedState | None
) -> tuple[int, Any]:
    """Return dbt's exit status and its result. `dbt` is left as the command leaves it, and is of no more use."""
    if arguments.command == "docs serve" and not (target_folder(dbt, arguments) / "catalog.json").is_file():
        raise WeirError(
            "There are no docs to serve.",
            place=dbt.workspace.shown(target_folder(dbt, arguments)),
            fix="Run `weir dbt docs generate` first.",
        )

    def refuse_writes(event: Any) -> None:
        if event.info.name == "SQLQuery" and access.writes(event.data.sql):
            raise DbtRuntimeError("`weir dbt` only reads, and this statement may write. It was not run.")

    with contextlib.ExitStack() as stack:
        profiles = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (profiles / "profiles.yml").write_text(dbt.target.for_candidates(access.output), encoding="utf-8")
        os.environ[dbt_environment.PATH_VARIABLE] = str(
            access.file or profiles / f"{dbt.profile.catalog}.duckdb"
        )
        words = [*arguments.others, *_locations(dbt, arguments, profiles)]
        stack.enter_context(dbt_environment.overridden(SEND_ANONYMOUS_USAGE_STATS="false", HOST="127.0.0.1"))
        if compared:
            stack.enter_context(compared.given_to(dbt))
        stack.enter_context(contextlib.chdir(dbt.workspace.project_dir))
        stack.enter_context(only_reading(dbt))
        stack.callback(dbt.release)
        _point_at_published(dbt, access)
        invoked = invoke_until_cancelled(dbtRunner(dbt.manifest, [refuse_writes]), words)
    if isinstance(invoked.exception, DbtUsageException):
        command = f"weir dbt {arguments.command}"
        raise UsageError(
            str(invoked.exception), place=command, fix=f"`{command} --help` lists what it takes."
        )
    if compared:
        compared.explain(invoked.exception)
    return (0 if invoked.success else 1 if invoked.exception is None else 2), invoked.result


def compares(dbt: Dbt, arguments: DbtArguments) -> bool:
    """Whether the command may need a state to compare with, and names none."""
    is_named = "--state" in arguments.taken or state.is_named()
    return not is_named and state.may_compare(dbt.workspace, arguments.others)


def _locations(dbt: Dbt, arguments: DbtArguments, profiles: Path) -> list[str]:
    """Give dbt the shadow project. It would look there for relative paths, so those are made absolute."""
    log_path = arguments.taken.get("--log-path") or dbt_environment.value("LOG_PATH")
    flags = {
        "--project-dir": dbt.shadow.folder,
        "--profiles-dir": profiles,
        "--target": dbt.target.name,
        "--target-path": target_folder(dbt, arguments),
        "--log-path": Path(log_path).absolute() if log_path else dbt.folder / "logs" / "reading",
        "--vars": dbt_yaml_line(dbt.variables),
        "--host": arguments.taken.get("--host"),
    }
    for flag, variable in (("--state", "STATE"), ("--defer-state", "DEFER_STATE")):
        if named := arguments.taken.get(flag) or dbt_environment.value(variable):
            flags[flag] = dbt.workspace.project_dir / named
    return [str(part) for pair in flags.items() if pair[1] for part in pair]


def _point_at_published(dbt: Dbt, access: ReadAccess) -> None:
    edits = Edits(dbt.manifest)
    for entry in edits.entries():
        catalog, _, name = entry.place
        if schema := access.shown_in(*entry.place):
            entry.move(schema=schema, relation_name=ident(catalog, schema, name))
