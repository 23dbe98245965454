"""The subcommands of `weir transform`, which the Python API has as `Workspace.transforms`."""

import builtins
import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from orchestration.core.folder import WorkspaceFolder
from orchestration.core.request import RunRequest
from orchestration.core.results import Results
from orchestration.errors import BuildError, WeirError
from orchestration.runs.calls import OneOrMore, exclusive, listed, require_range
from orchestration.runs.commands import recorded_run
from orchestration.runs.dagster_sync.remote import RemoteHost
from orchestration.runs.host import Host
from orchestration.runs.library import Files, Library
from orchestration.runs.result import RunResult
from orchestration.runs.run import run
from orchestration.runs.session import Session
from orchestration.runs.transforms import editing, lifecycle
from orchestration.runs.transforms.acceptance import accept
from orchestration.runs.transforms.editing import Spec, SpecFile
from orchestration.runs.transforms.hydration import hydrate_for, run_tag
from orchestration.runs.transforms.results import (
    DeletedTransform,
    TransformInfo,
    TransformLog,
    TransformRun,
    describe,
    status_of,
)
from orchestration.transforms.hydration.store import Artifact, TransformState

if TYPE_CHECKING:
    from orchestration.runs.transforms.generate import GeneratedDraft
    from orchestration.runs.transforms.suggest.choices import Choices
    from orchestration.runs.transforms.suggest.new_files import LandedFile, UploadedFile
    from orchestration.runs.transforms.suggest.results import SuggestedDraft


@dataclass(frozen=True)
class Transforms:
    """A workspace's transforms. They are read with the published generation's variables."""

    _workspace: WorkspaceFolder
    _progress: Callable[[str], None]
    _library: Library

    @exclusive()
    def list(self) -> Results[TransformInfo]:
        """List the transforms, each with its stage and its last run."""
        return self._described(builtins.list(lifecycle.survey(self._workspace).entries.values()))

    @exclusive()
    def show(self, name: str) -> TransformInfo:
        """Show a transform: its inputs, columns, rules and watermarks."""
        return self._described([self._find(name)])[0]

    @exclusive()
    def sql(self, name: str) -> str:
        """Return a transform's hydrated dbt model."""
        store = lifecycle.survey(self._workspace)
        artifact = store.artifact(lifecycle.find(store, name))
        if artifact is None or artifact.log_only:
            fix = f"If it creates a table, run `weir transform hydrate {name}`."
            raise WeirError(f"{name} has no dbt model.", fix=fix)
        return artifact.files[f"models/{name}.sql"]

    def suggest(self, inputs: Files, target: str | Path, **options: Any) -> "SuggestedDraft":
        """Suggest a mapping for each field of a target. It takes the options of `library.suggest_mappings`."""
        return self._library.suggest_mappings(inputs, target, **{"progress": self._progress, **options})

    @exclusive()
    def choices(self) -> "Choices":
        """List the published tables, and the files that a `confined` suggestion may take as inputs or targets."""
        from orchestration.runs.transforms.suggest.choices import choices

        return choices(self._session())

    @exclusive()
    def upload(self, name: str, content: bytes, *, replace: bool = False) -> "UploadedFile":
        """Save a target of suggestions in the workspace's `uploads/`."""
        from orchestration.runs.transforms.suggest.new_files import upload

        return upload(self._workspace, name, content, replace=replace)

    @exclusive()
    def land(self, file: str, *, read: OneOrMore = None) -> "LandedFile":
        """Copy a file of the workspace into `landing/` and declare its source, so that a transform can read it."""
        from orchestration.runs.transforms.suggest.new_files import land

        return land(self._session(), file, listed(read))

    @exclusive()
    def generate(
        self,
        name: str,
        inputs: OneOrMore,
        prompt: str,
        *,
        send_rows: int = 0,
        repairs: int = 2,
        timeout: float = 300,
        endpoint: str | None = None,
        model: str | None = None,
        replace: bool = False,
        dry_run: bool = False,
    ) -> "GeneratedDraft":
        """Have a language model write a draft from a description. Nothing builds it until it is accepted."""
        from orchestration.runs.transforms.generate import Request, generate

        request = Request(
            name, listed(inputs), prompt, send_rows, repairs, timeout, endpoint, model, replace, dry_run
        )
        return generate(self._session(), request)

    @exclusive()
    def accept(self, name: str, *, by: str | None = None, digest: str | None = None) -> TransformInfo:
        """Record that a person has read a spec, and hydrate it. With `digest`, only if it has not changed."""
        entry = accept(session := self._session(), name, by, digest)
        return describe(lifecycle.survey(self._workspace), entry, session.ledger)

    @exclusive()
    def spec(self, name: str) -> SpecFile:
        """Read a transform's spec, with the `version` that `update` asks for."""
        return editing.read_spec(self._workspace, name)

    @exclusive()
    def create(self, spec: Spec, name: str | None = None, *, confined: bool = False) -> SpecFile:
        """Save a new draft, from YAML text or a dict. A `confined` one may read nothing outside the workspace."""
        return editing.create(self._workspace, spec, name, confined=confined)

    @exclusive()
    def update(self, name: str, spec: Spec, *, version: str, confined: bool = False) -> SpecFile:
        """Replace a spec, unless its file has changed since that `version`. Its stage stays."""
        return editing.update(self._workspace, name, spec, version, confined=confined)

    @exclusive()
    def hydrate(self, names: OneOrMore = None) -> Results[TransformInfo]:
        """Compile these specs, or all, into dbt models. One that fails has an `error`, and keeps its artifact."""
        session = self._session()
        store, entries = lifecycle.hydrate(session, listed(names))
        return Results(describe(store, entry, session.ledger) for entry in entries)

    @exclusive()
    def promote(self, name: str) -> TransformInfo:
        """Hydrate a transform and make it ready, which starts its schedule."""
        entry = lifecycle.promote(session := self._session(), name)
        return describe(lifecycle.survey(self._workspace), entry, session.ledger)

    @exclusive()
    def retire(self, name: str) -> TransformInfo:
        """Stop running a transform. Its spec and its table stay."""
        entry = lifecycle.retire(session := self._session(), name)
        return describe(lifecycle.survey(self._workspace), entry, session.ledger)

    @exclusive()
    def run(
        self, name: str, *, full_refresh: bool = False, run_id: str | None = None
    ) -> RunResult | TransformLog:
        """Build a transform now, stale or not, and publish it. One that creates no table returns its log.

        `run_id` is a new UUID for the run, for a caller that must know it in advance.
        """
        request = self.request(full_refresh=full_refresh)
        request.run_id = run_id or request.run_id
        self._find(name)
        with self.starting(name, request) as (request, artifact):
            if not (artifact and artifact.log_only):
                return recorded_run(self._workspace, request, self._progress)
        with self._dagster() as dagster:
            return dagster.run_for_log(name, request.run_id)

    @exclusive()
    def runs(self, name: str, limit: int = 20) -> Results[TransformRun]:
        """List a transform's runs, newest first, from Dagster's storage."""
        require_range("limit", limit, 1, 100_000)
        with self._dagster() as dagster:
            return Results(dagster.transform_runs([self._find(name).name], limit)[name])

    @exclusive()
    def logs(self, name: str, run_id: str | None = None) -> TransformLog:
        """Return what a run logged. `run_id` may be the start of an id; the default is the last run."""
        with self._dagster() as dagster:
            return dagster.transform_log(self._find(name).name, run_id)

    @exclusive()
    def delete(self, name: str, *, drop_output: bool = False) -> DeletedTransform:
        """Delete a transform's spec. Its table stays, unless `drop_output` drops it in a new generation."""
        with self._dagster() as dagster:
            copy, dropped = delete(self._session(), name, dagster, drop_output=drop_output)
        return DeletedTransform(name, dropped, copy)

    def request(self, *, full_refresh: bool = False) -> RunRequest:
        """Give the request that `starting` takes."""
        session = self._session()
        return RunRequest(variables=session.variables, target=session.target, full_refresh=full_refresh)

    @contextlib.contextmanager
    def starting(self, name: str, request: RunRequest) -> Iterator[tuple[RunRequest, Artifact | None]]:
        """Claim a transform and hydrate its edits. Yield the request that builds it, stale or not."""
        with exclusive(), lifecycle.claimed(self._workspace, name):
            session = Session(self._workspace, request.variables, request.target, Host(self._progress))
            entry, artifact = lifecycle.runnable(session, name)
            models = builtins.list(artifact.models) if artifact else [name]
            tags = request.tags | {run_tag(name): entry.artifact or "none"}
            yield replace(request, models=models, force=True, tags=tags), artifact

    def _session(self) -> Session:
        return Session.as_published(self._workspace, Host(self._progress))

    def _dagster(self) -> RemoteHost:
        return RemoteHost(self._workspace, self._progress)

    def _find(self, name: str) -> TransformState:
        return lifecycle.find(lifecycle.survey(self._workspace), name)

    def _described(self, entries: builtins.list[TransformState]) -> Results[TransformInfo]:
        store, ledger = lifecycle.survey(self._workspace), self._session().ledger
        with self._dagster() as dagster:
            runs = dagster.transform_runs([entry.name for entry in entries], 1)
        found = Results(describe(store, entry, ledger) for entry in entries)
        for item in found:
            item.last_run = next(iter(runs[item.name]), None)
            item.outcome = item.last_run.outcome if item.last_run else "none"
            item.status = status_of(item)
        return found


def delete(session: Session, name: str, host: Host, *, drop_output: bool) -> tuple[str, list[str]]:
    """Drop its tables if asked, and then its spec. Return where a copy of the spec is, and those tables."""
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
                    fix="Fix that and try again, or leave out --drop-output.",
                )
        return lifecycle.remove_spec(session, entry), dropped
