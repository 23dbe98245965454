"""Runs a Python step inside a Dagster op, through the launcher resource."""

import contextlib
import tempfile
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import dagster as dg

from orchestration.errors import BuildError, WeirError
from orchestration.runners.job import EXTRA, VARIABLES, Job, JobReport
from orchestration.runners.launch import report_in
from orchestration.runs.transforms.results import STEP_STARTS
from orchestration.transforms.hydration.store import Artifact
from orchestration.workspace import Workspace

if TYPE_CHECKING:
    from orchestration.transforms.compiler.plan import PythonCall


class _WithoutAssets:
    """An op's context, as if it had no assets. Pipes would expect a result for each, before the gate is passed."""

    has_assets_def = has_partition_key = False

    def __init__(self, context: dg.OpExecutionContext) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)


def launch(context: dg.OpExecutionContext, workspace: Workspace, job: Job) -> JobReport:
    """Run a job with the op's launcher, or with the workspace's if the op has none, as in a command's run."""
    from orchestration.defs.launcher import LAUNCHER_FILE, launcher_of

    context.log.info(f"{STEP_STARTS}{job.name}")
    try:
        with contextlib.ExitStack() as stack:
            stack.enter_context(warnings.catch_warnings())
            warnings.simplefilter("ignore", dg.PreviewWarning)  # Pipes warns of its own internals
            resources: Any = context.resources
            if "launcher" not in context.op_def.required_resource_keys:
                wanted = {"launcher": launcher_of(workspace)}
                resources = stack.enter_context(dg.build_resources(wanted, context.instance))
            plain = cast(dg.OpExecutionContext, _WithoutAssets(context))
            extras = {EXTRA: str(job.folder), VARIABLES: list(resources.launcher.env)}
            messages = resources.launcher.launch(plain, job, extras).get_custom_messages()
    except WeirError:
        raise
    except Exception as error:
        raise BuildError(
            f"The launcher could not run {job.name}: {type(error).__name__}: {error}",
            place=LAUNCHER_FILE if (workspace.root / LAUNCHER_FILE).exists() else job.file,
            fix="Check that its Python has weir installed and can read the job's folder.",
        ) from None
    return report_in(job, messages)


def run_log_only_transform(context: dg.OpExecutionContext, workspace: Workspace, artifact: Artifact) -> None:
    """Run a transform that creates no table, on the published tables that it reads."""
    from orchestration.transforms.hydration.python import restored_call

    call, tables = restored_call(workspace, artifact.log_only or {}), workspace.session().ledger.tables
    reads = {alias: artifact.reads[own] for alias, own in call.inputs.items()}
    if missing := [name for name in reads.values() if name not in tables]:
        raise WeirError(f"{artifact.name} reads {missing[0]}, which is not published.", fix="Run `weir run`.")
    run_log_only(context, workspace, call, {alias: tables[name].relation for alias, name in reads.items()})


def run_log_only(
    context: dg.OpExecutionContext, workspace: Workspace, call: "PythonCall", inputs: dict[str, str]
) -> None:
    """Run a step that writes nothing. `inputs` has the SQL name of each table in the published warehouse."""
    from orchestration.runners.steps import LaunchContext, finished_job

    with contextlib.ExitStack() as stack:
        relations = {}
        if inputs:
            database = stack.enter_context(workspace.session().warehouse.require_published().read())
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="weir-")))
            local, names = stack.enter_context(database.in_duckdb(list(inputs.values()), folder))
            relations = {a: local.connection.sql(f"from {n}") for a, n in zip(inputs, names, strict=True)}
        stack.enter_context(
            finished_job(call, relations, LaunchContext(lambda job: launch(context, workspace, job)))
        )
