"""Python runners in Dagster: the launcher resource, the services that use it, and runners' metrics."""

import contextlib
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import dagster as dg

from orchestration.core.ledger import Ledger
from orchestration.errors import BuildError, WeirError
from orchestration.runners.job import EXTRA, Job, Report
from orchestration.runners.launch import report_in
from orchestration.runs.session import Session
from orchestration.runs.transforms.commands import published_relations
from orchestration.workspace import Workspace

if TYPE_CHECKING:
    from orchestration.transforms.compiler.plan import PythonCall

_METRICS: dict[str, dict[str, Any]] = {}
"""By table, until this process's run records it. In the ledger, a timing would count as a change."""


class _WithoutAssets:
    """An op's context, as if it had no assets. Pipes would expect a result for each, before the gate is passed."""

    has_assets_def = has_partition_key = False

    def __init__(self, context: dg.OpExecutionContext) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)


def definitions(session: Session) -> dg.Definitions:
    from orchestration.defs.launcher import launcher_of

    return dg.Definitions(resources={"launcher": launcher_of(session.workspace)})


def asset_metadata(ledger: Ledger, name: str) -> dict[str, Any]:
    return {f"runner/{key}": value for key, value in _METRICS.pop(name, {}).items()}


def launch(context: dg.OpExecutionContext, workspace: Workspace, job: Job) -> Report:
    """With the op's launcher if it asked for one. A command's run has no resources, and gets the workspace's."""
    from orchestration.defs.launcher import LAUNCHER_FILE, launcher_of

    context.log.info(f"Running {job.name}")
    try:
        with contextlib.ExitStack() as stack:
            stack.enter_context(warnings.catch_warnings())
            warnings.simplefilter("ignore", dg.PreviewWarning)  # Pipes warns of its own internals
            resources: Any = context.resources
            if "launcher" not in context.op_def.required_resource_keys:
                wanted = {"launcher": launcher_of(workspace)}
                resources = stack.enter_context(dg.build_resources(wanted, context.instance))
            plain = cast(dg.OpExecutionContext, _WithoutAssets(context))
            messages = resources.launcher.launch(plain, job, {EXTRA: str(job.folder)}).get_custom_messages()
    except WeirError:
        raise
    except Exception as error:
        raise BuildError(
            f"The launcher could not run {job.name}: {type(error).__name__}: {error}",
            place=LAUNCHER_FILE if (workspace.root / LAUNCHER_FILE).exists() else job.file,
            fix="Check that its Python has weir installed and can read the job's folder.",
        ) from None
    return report_in(job, messages)


def run_log_only(
    context: dg.OpExecutionContext, workspace: Workspace, call: "PythonCall", inputs: dict[str, str]
) -> None:
    """Run a step that writes nothing. `inputs` has the SQL name of each table in the published warehouse."""
    from orchestration.runners.steps import LaunchContext, finished_job

    site = LaunchContext(lambda job: launch(context, workspace, job))
    with contextlib.ExitStack() as stack:
        relations = stack.enter_context(published_relations(workspace, inputs)) if inputs else {}
        stack.enter_context(finished_job(call, relations, site))


def _run_model(
    context: dg.OpExecutionContext, workspace: Workspace, payload: tuple[str, list[str]]
) -> Report:
    folder, tables = payload
    report = launch(context, workspace, Job.load(Path(folder)))
    for table in tables:
        _METRICS.setdefault(table, {}).update(report.metrics)
    return report


SERVICES: dict[str, Callable[..., Any]] = {
    "runner": _run_model,
    "log_only": lambda context, workspace, payload: run_log_only(context, workspace, *payload),
}
