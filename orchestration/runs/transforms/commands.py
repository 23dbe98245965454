"""The runs that `weir transform` starts."""

import contextlib
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import duckdb

from orchestration.core.folder import WorkspaceFolder
from orchestration.core.request import RunRequest
from orchestration.engines.choose import open_warehouse
from orchestration.engines.duckdb.database import DuckDatabase
from orchestration.errors import BuildError, WeirError
from orchestration.runs.host import Host
from orchestration.runs.run import run
from orchestration.runs.session import Session
from orchestration.runs.transforms import lifecycle
from orchestration.runs.transforms.hydration import hydrate_for, run_tag
from orchestration.transforms.hydration.store import Artifact, TransformState

if TYPE_CHECKING:
    from orchestration.transforms.compiler.plan import PythonCall


def for_transform(request: RunRequest, entry: TransformState, artifact: Artifact | None) -> RunRequest:
    """The request, made to build this transform whether or not it is stale. Stale inputs are built first."""
    models = list(artifact.models) if artifact else [entry.name]
    return replace(request, models=models, force=True, tags={run_tag(entry.name): entry.artifact or "none"})


def log_only_call(session: Session, artifact: Artifact) -> tuple["PythonCall", dict[str, str]]:
    """The call of a transform that creates no table, and the published table behind each of its inputs."""
    from orchestration.transforms.hydration.python import restored_call

    call = restored_call(session.workspace, artifact.log_only or {})
    relations = {}
    for alias, own in call.inputs.items():
        if (table := session.ledger.tables.get(artifact.reads[own])) is None:
            raise WeirError(
                f"{artifact.name} reads {artifact.reads[own]}, which is not published.", fix="Run `weir run`."
            )
        relations[alias] = table.relation
    return call, relations


@contextlib.contextmanager
def published_relations(
    workspace: WorkspaceFolder, tables: dict[str, str]
) -> Iterator[dict[str, duckdb.DuckDBPyRelation]]:
    """These published tables, by alias. Trino's are copied to this machine."""
    with open_warehouse(workspace).require_published().read() as database:
        if isinstance(database, DuckDatabase):
            yield {alias: database.connection.sql(f"from {table}") for alias, table in tables.items()}
            return
        from orchestration.engines.trino.python_models import fetched

        with (
            tempfile.TemporaryDirectory(prefix="weir-") as folder,
            duckdb.connect(f"{folder}/inputs.duckdb") as local,
        ):
            yield {alias: fetched(database, local, table) for alias, table in tables.items()}


def delete(session: Session, name: str, host: Host, *, drop_output: bool) -> tuple[str, list[str]]:
    """Returns where a copy of the spec is, and the tables that were dropped. They go first, in a generation."""
    workspace = session.workspace
    entry = lifecycle.find(lifecycle.survey(workspace), name)
    with lifecycle.claimed(workspace, name):
        lifecycle.refuse_if_read(session, entry, "deleted")
        ledger, nodes = session.ledger, session.project.nodes
        own = {node.name for node in nodes.values() if node.settings.get("transform") == name}
        own |= {name, f"{name}_quarantine", f"{name}_warnings"} & ledger.retained.keys()
        own |= {name, f"{name}_quarantine", f"{name}_warnings"} & (ledger.tables.keys() - nodes.keys())
        dropped = sorted(own & {*ledger.tables, *ledger.retained}) if drop_output else []
        if dropped:
            request = RunRequest(models=[], drop=dropped, variables=session.variables, target=session.target)
            try:
                result = run(workspace, replace(request, without_transforms=[name]), host)
            finally:
                hydrate_for(session)
            if result.outcome != "published":
                failing = ", ".join(
                    f"{check.name} on {check.model}" for check in result.checks if check.blocking
                )
                reason = result.error.cause if result.error else f"The gate blocked it: {failing}."
                raise BuildError(
                    f"The table of {name} could not be dropped, so nothing was deleted. {reason}",
                    place=result.error and result.error.place,
                    fix="Mend that and try again, or leave out --drop-output.",
                )
        return lifecycle.remove_spec(session, entry), dropped
