"""The Python API: a method for each command. The command line and Dagster act through it.

Each method imports its work when it is called, so that importing this loads neither dbt nor Dagster.
"""

from __future__ import annotations

import contextlib
import inspect
import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from orchestration.core.folder import WorkspaceFolder
from orchestration.errors import UsageError, did_you_mean
from orchestration.runs.calls import (
    OneOrMore,
    Progress,
    exclusive,
    listed,
    require_file_format,
    require_range,
)
from orchestration.runs.library import Library

if TYPE_CHECKING:
    import pyarrow

    from orchestration.core.request import RunRequest
    from orchestration.core.results import Results
    from orchestration.drills.mutate.results import MutationRun
    from orchestration.drills.results import DrillRequest, DrillRun
    from orchestration.drills.suggest.results import Suggestions
    from orchestration.report.page import ReportFile
    from orchestration.runs.alerts.command import AlertSetup
    from orchestration.runs.artifacts import Artifacts
    from orchestration.runs.backup import Backup
    from orchestration.runs.dbt_command import DbtRun
    from orchestration.runs.diff import Diff
    from orchestration.runs.doctor import Diagnosis
    from orchestration.runs.history import HistoryEntry
    from orchestration.runs.host import Host
    from orchestration.runs.lineage_commands import AuditTrail, ExportManifest, Impact, ReviewFile, Reviews
    from orchestration.runs.previews.results import Preview
    from orchestration.runs.previews.stored import DroppedPreview, KeptPreview
    from orchestration.runs.query import QueryRows
    from orchestration.runs.restore import Restore
    from orchestration.runs.result import CheckRun, Rollback, RunResult
    from orchestration.runs.serving import Server
    from orchestration.runs.session import Session
    from orchestration.runs.status import BuildOrder, Status
    from orchestration.runs.transforms.commands import Transforms
    from orchestration.sample.init import SampleWorkspace

Variables = dict[str, Any] | None


def _silent(message: str) -> None:
    return


@dataclass(frozen=True)
class Workspace(WorkspaceFolder, Library):
    """A folder with a dbt project. It caches nothing, so each call sees the files as they are then."""

    progress: Progress = field(default=_silent, repr=False, compare=False)
    _remembered: str | None = field(default=None, repr=False, compare=False)

    @classmethod
    @exclusive()
    def open(cls, folder: str | Path, target: str | None = None, *, progress: Progress = _silent) -> Self:
        """Open a workspace. `progress` is called with a line of text whenever a slow step starts.

        With a `target` of the dbt profile, every call works on it. With none, a run writes the profile's
        default target, and the other calls read the one that the last run wrote.
        """
        found = super().open(Path(folder), target)
        return replace(found, progress=progress, _remembered=None if target else found.target)

    @staticmethod
    @exclusive()
    def init(
        folder: str | Path,
        *,
        subscribers: int = 200,
        correction: bool = True,
        format: Literal["csv", "parquet"] = "csv",
        progress: Progress = _silent,
    ) -> SampleWorkspace:
        """Make a sample workspace, with landing files in `csv` or `parquet`."""
        from orchestration.sample.init import init_workspace

        require_range("subscribers", subscribers, 1, 100_000_000)
        require_file_format(format)
        return init_workspace(
            Path(folder), subscribers, correction=correction, file_format=format, progress=progress
        )

    @exclusive()
    def run(
        self,
        select: OneOrMore = None,
        *,
        exclude: OneOrMore = None,
        selector: str | None = None,
        period: str | None = None,
        full: bool = False,
        full_refresh: bool = False,
        vars: Variables = None,
        accept: OneOrMore = None,
        reason: str | None = None,
        target: str | None = None,
        threads: int | None = None,
        dry_run: bool = False,
    ) -> RunResult:
        """Build what is stale, check it, publish it if the checks allow, and record the run in Dagster.

        The arguments are the flags of `weir run`. A blocked or failed run is a result, and raises nothing.
        """
        from orchestration.runs.commands import plan, recorded_run

        flags = (select, exclude, selector, period, full, full_refresh, vars, accept, reason, target, threads)
        return (plan if dry_run else recorded_run)(self._folder, self.request(*flags), self.progress)

    def backfill(self, period: str, **options: Any) -> RunResult:
        """Rebuild periods, such as `2026-01..2026-06`, and what depends on them. It takes the options of `run`."""
        _require_options("backfill", options, self.run)
        return self.run(period=period, **options | {"full": True})

    @exclusive()
    def preview(
        self,
        name: str | None = None,
        *,
        base: str | Path | None = None,
        markdown: str | Path | None = None,
        html: str | Path | None = None,
        **options: Any,
    ) -> Preview:
        """Build, check and compare what the working tree changes, and keep that under a name. Nothing is published.

        The name is the git branch's by default. `base` is another target, or a copy of a published file. It takes
        the options of `run` but `dry_run`. A blocked or failed preview is a result, and raises nothing.
        """
        from orchestration.report.preview_files import PreviewFiles
        from orchestration.runs.host import Host
        from orchestration.runs.previews.build import preview

        if options.pop("dry_run", False):
            raise UsageError(
                "A preview has no dry_run.", fix="`run(dry_run=True)` shows what it would build."
            )
        _require_options("preview", options, self.request, self.preview)
        files = PreviewFiles(
            *(Path(out).expanduser().absolute() if out else None for out in (markdown, html))
        )
        result = preview(self._folder, name, base, self.request(**options), Host(self.progress))
        files.write(result)
        return result

    @exclusive()
    def previews(self) -> Results[KeptPreview]:
        """List the previews that are kept, oldest first."""
        from orchestration.runs.previews.stored import list_previews

        return list_previews(replace(self._folder, target=self._named_target))

    @exclusive()
    def drop_preview(self, name: str | None = None) -> DroppedPreview:
        """Drop a preview: by default, the git branch's."""
        from orchestration.runs.previews.stored import drop_preview

        return drop_preview(replace(self._folder, target=self._named_target), name)

    @exclusive()
    def publish(self, name: str, *, by: str | None = None, target: str | None = None) -> RunResult:
        """Publish exactly the rows of a preview, and record that in Dagster. `by` defaults to the login name.

        It raises if the preview is blocked or for another target, or if its base is no longer published.
        """
        from orchestration.runs.previews.publish import recorded_publish

        return recorded_publish(
            replace(self._folder, target=target or self._named_target), name, by, self.progress
        )

    @exclusive()
    def check(self) -> CheckRun:
        """Evaluate every check on the published generation, and build nothing."""
        from orchestration.runs.commands import recorded_check

        return recorded_check(self._folder, self.progress)

    @exclusive()
    def rollback(self, generation: int | None = None) -> Rollback:
        """Publish an earlier generation again. The default is the one before the published one."""
        from orchestration.runs.commands import recorded_rollback

        return recorded_rollback(self._folder, generation, self.progress)

    @exclusive()
    def status(self, select: OneOrMore = None, *, vars: Variables = None) -> Status:
        """Show what is published, stale, blocked or under mixed rules."""
        from orchestration.runs.status import status

        return status(self._session(self._folder, vars), listed(select))

    @exclusive()
    def doctor(self, *, vars: Variables = None) -> Diagnosis:
        """List all that stops or changes the project under weir, on the target that `run` would write."""
        from orchestration.runs.doctor import diagnose

        return diagnose(self._session(replace(self._folder, target=self._named_target), vars))

    @exclusive()
    def graph(self, select: OneOrMore = None, *, order: OneOrMore = None) -> BuildOrder:
        """Give the order in which models are built, and the edges that another `order` would break."""
        from orchestration.runs.status import build_order

        return build_order(self._session(self._folder), listed(select), listed(order))

    @exclusive()
    def query(
        self, sql: str, *, generation: int | None = None, candidate: bool = False, preview: str | None = None
    ) -> pyarrow.Table:
        """Run one query on what is published, an earlier `generation`, the blocked `candidate`, or a `preview`."""
        from orchestration.runs.query import choose_generation, query_arrow

        return query_arrow(choose_generation(self._folder, generation, candidate, preview), sql)

    @exclusive()
    def rows(
        self, sql: str, *, generation: int | None = None, candidate: bool = False, preview: str | None = None
    ) -> QueryRows:
        """Run a query as `query` does, and return Python values. This is what `weir query` prints."""
        from orchestration.runs.query import QueryRows, choose_generation, query

        return QueryRows(*query(choose_generation(self._folder, generation, candidate, preview), sql))

    @exclusive()
    def history(self, limit: int = 50) -> Results[HistoryEntry]:
        """List the latest generations, blocked and failed runs, and rollbacks, oldest first."""
        from orchestration.runs.history import history

        require_range("limit", limit, 1)
        return history(self._folder, limit)

    @exclusive()
    def diff(
        self,
        a: int | str | None = None,
        b: int | str | None = None,
        *,
        candidate: bool = False,
        preview: str | None = None,
        limit: int = 20,
        markdown: str | Path | None = None,
        html: str | Path | None = None,
    ) -> Diff:
        """Show what changed from generation `a` to `b`, and why. The default is the last change.

        `candidate` compares with the blocked candidate, and `preview` compares a preview with its base. All of
        a table's differing rows are given if they are at most `limit`.
        """
        from orchestration.runs.diff import diff_of, later_side

        require_range("limit", limit, 0)
        later = later_side(b, candidate, preview)
        if not (markdown or html):
            return diff_of(self._folder, a, later, limit)
        from orchestration.report.preview_files import PreviewFiles

        files = PreviewFiles(
            *(Path(out).expanduser().absolute() if out else None for out in (markdown, html))
        )
        found = diff_of(self._folder, a, later, limit)
        files.write_review(found, found.span)
        return found

    @exclusive()
    def drill(
        self,
        names: OneOrMore = None,
        *,
        source: str | None = None,
        period: str | None = None,
        key: OneOrMore = None,
        measure: str | None = None,
        group: str | None = None,
        group_value: str | None = None,
        model: str | None = None,
        model_measure: str | None = None,
        gentle: bool = False,
        every_source: bool = False,
    ) -> DrillRun:
        """Inject these faults, or all, into throwaway candidates, and show which checks catch them."""
        from orchestration.drills.results import DrillRequest
        from orchestration.drills.run import run_drills

        request = DrillRequest(
            listed(names), source, period, listed(key), measure, group, group_value, model, model_measure
        )
        request.gentle, request.every_source = gentle, every_source
        return run_drills(self._folder, request, self.progress)

    @exclusive()
    def mutate(
        self,
        select: OneOrMore = None,
        *,
        exclude: OneOrMore = None,
        selector: str | None = None,
        min_score: float | None = None,
    ) -> MutationRun:
        """Plant defects in the SQL of these models, or of all, and show which of them the checks catch."""
        from orchestration.core.selection import Selection
        from orchestration.drills.mutate.run import run_mutants

        require_range("min_score", min_score, 0, 1)
        selection = Selection(tuple(listed(select)), tuple(listed(exclude)), selector)
        return run_mutants(self._folder, selection, min_score, self.progress)

    @exclusive()
    def suggest(
        self,
        select: OneOrMore = None,
        *,
        exclude: OneOrMore = None,
        selector: str | None = None,
        write: bool = False,
    ) -> Suggestions:
        """Propose the checks that catch what drills and mutants show to be missed, and with `write`, add them."""
        from orchestration.core.selection import Selection
        from orchestration.drills.suggest.run import suggest

        selection = Selection(tuple(listed(select)), tuple(listed(exclude)), selector)
        return suggest(self._folder, selection, write, self.progress)

    @exclusive()
    def impact(
        self,
        field: str,
        *,
        upstream: bool = False,
        candidate: bool = False,
        full_paths: bool = False,
        save_fixture: str | None = None,
    ) -> Impact:
        """Show what `TABLE.COLUMN` can affect, or what it came from. `save_fixture` names the reviewing team."""
        from orchestration.runs.lineage_commands import impact

        return impact(self._folder, field, upstream, candidate, full_paths, save_fixture)

    @exclusive()
    def lineage(self, *, candidate: bool = False, min_coverage: float | None = None) -> AuditTrail:
        """Give the field graph, its coverage and its gate."""
        from orchestration.runs.lineage_commands import audit

        require_range("min_coverage", min_coverage, 0, 1)
        return audit(self._folder, candidate, min_coverage)

    @exclusive()
    def verify_lineage(self, source: OneOrMore = None, *, min_coverage: float | None = None) -> AuditTrail:
        """Give `lineage`, with its edges tested by perturbing these sources, or all, in a throwaway candidate."""
        from orchestration.drills.verify_lineage import verify_lineage

        trail = self.lineage(min_coverage=min_coverage)
        found = verify_lineage(self.session(), listed(source))
        return replace(trail, passed=trail.passed and found["passed"], verification=found)

    @exclusive()
    def openlineage(
        self, namespace: str | None = None, *, standard_names: bool = False
    ) -> Results[dict[str, Any]]:
        """Give the published generation's lineage as OpenLineage run events, by default in the namespace `weir`.

        With `standard_names`, jobs and datasets are named as OpenLineage's dbt integration names them.
        """
        from orchestration.runs.lineage_commands import openlineage

        return openlineage(self._folder, namespace, standard_names)

    @exclusive()
    def reviews(self) -> Reviews:
        """List the reviews that the last run needed, given or still due."""
        from orchestration.runs.lineage_commands import reviews

        return reviews(self._folder)

    @exclusive()
    def review(self, subject: str, *, by: str, reason: str, clear: OneOrMore = None) -> ReviewFile:
        """Record a review of a released `MODEL.COLUMN`, or of a `MODEL` with unknown outputs."""
        from orchestration.runs.lineage_commands import review

        return review(self._folder, subject, by, reason, listed(clear))

    @exclusive()
    def export(self, out: str | Path, *, audience: str, format: str = "parquet") -> ExportManifest:
        """Write what one audience may see of the published generation into a folder, as `parquet` or `csv`."""
        from orchestration.runs.lineage_commands import export

        require_file_format(format)
        return export(self._folder, audience, Path(out), format)

    @exclusive()
    def report(self, out: str | Path | None = None, *, preview: str | None = None) -> ReportFile:
        """Write one self-contained HTML file about what is published, or about a `preview`.

        The default is `report.html` in the workspace.
        """
        from orchestration.report.page import ReportFile, write_report

        path = Path(out or self.root / "report.html").expanduser().absolute()
        return ReportFile(str(path), write_report(self._folder, path, preview))

    @exclusive()
    def dbt(self, arguments: str | Iterable[str]) -> DbtRun:
        """Run dbt's `show`, `compile`, `ls` or `docs` over the published generation, read-only.

        `arguments` is a list, or a command line such as `"show -s orders"`. dbt prints as it always does.
        """
        from orchestration.runs.dbt_command import run_dbt
        from orchestration.runs.host import Host

        return run_dbt(self._folder, arguments, Host(self.progress))

    @exclusive()
    def artifacts(
        self, *, generation: int | None = None, candidate: bool = False, preview: str | None = None
    ) -> Artifacts:
        """Find dbt's `manifest.json` and `run_results.json` of the published generation, or of another."""
        from orchestration.runs.artifacts import find_artifacts
        from orchestration.runs.query import choose_generation

        return find_artifacts(self._folder, choose_generation(self._folder, generation, candidate, preview))

    @exclusive()
    def backup(self, out: str | Path) -> Backup:
        """Write all that cannot be rebuilt, for every target, as one file. A run may be going on."""
        from orchestration.runs.backup import back_up

        return back_up(self._folder, Path(out), self.progress)

    @exclusive()
    def restore(self, file: str | Path) -> Restore:
        """Verify a backup and publish what it holds. What was published before is kept."""
        from orchestration.runs.restore import recorded_restore

        return recorded_restore(self._folder, Path(file), self.progress)

    @exclusive()
    def alerts(self, *, test: bool = False) -> AlertSetup:
        """List where alerts go, as `WEIR_ALERT_URLS` says. With `test`, send a test to each."""
        from orchestration.runs.alerts.command import alert_setup

        return alert_setup(self._folder, test)

    def watch(
        self, name: str = "watch", *, on_change: Progress | None = None, **options: Any
    ) -> Iterator[Preview]:
        """Preview now, and again each time that a file is saved, for as long as the next is asked for.

        It takes the options of `preview`. `on_change` is told which files changed, in place of `progress`.
        """
        from orchestration.runs.watch import previews, saves

        written = {
            Path(out).expanduser().resolve() for key in ("markdown", "html") if (out := options.get(key))
        }
        moments = saves(self, on_change or self.progress, written)
        return previews(name, lambda: self.preview(name, **options), moments)

    def serve(self, port: int = 8740) -> contextlib.AbstractContextManager[Server]:
        """Run `weir serve` in a process of its own, for the length of a `with` block. The port 0 is any free one."""
        from orchestration.runs.serving import serving

        require_range("port", port, 0, 65535)
        return serving(replace(self, target=self._named_target), port)

    def ui(self, port: int = 3000) -> int:
        """Run Dagster's UI and daemon on loopback until interrupted, and return their exit status."""
        from orchestration.runs.dagster_sync.ui import serve

        require_range("port", port, 1, 65535)
        return serve(self._folder, port, self.progress)

    @property
    def transforms(self) -> Transforms:
        """The subcommands of `weir transform`."""
        from orchestration.runs.transforms.commands import Transforms

        return Transforms(self._folder, self.progress, self)

    # For a client that is itself the host of a run, as a Dagster op is. These take and give internal types.

    def session(self) -> Session:
        """Read the project and the warehouse, with the published generation's variables."""
        from orchestration.runs.host import Host
        from orchestration.runs.session import Session

        return Session.as_published(self._folder, Host(self.progress))

    @contextlib.contextmanager
    def hosted_run(self, request: RunRequest, host: Host) -> Iterator[RunResult]:
        """Do a run, and keep the writer's lock while the host records its result."""
        from orchestration.runs.run import running

        with exclusive(), running(self._folder, request, host) as result:
            yield result

    @contextlib.contextmanager
    def hosted_publish(
        self, name: str, by: str | None, request: RunRequest, host: Host
    ) -> Iterator[RunResult]:
        """Publish a preview, and keep the writer's lock while the host records the result."""
        from orchestration.runs.previews.publish import publishing

        with exclusive(), publishing(self._folder, name, by, request, host) as result:
            yield result

    @exclusive()
    def hosted_check(self, request: RunRequest, host: Host) -> RunResult:
        from orchestration.runs.check import check_published

        return check_published(self._folder, request, host)

    @exclusive()
    def hosted_drill(self, request: DrillRequest, host: Host) -> DrillRun:
        from orchestration.drills.run import run_drills

        return run_drills(self._folder, request, host.progress, host)

    def current(self) -> WorkspaceFolder:
        """Give the folder with the target that a call would read now."""
        return self._folder

    @property
    def _named_target(self) -> str | None:
        return None if self.target == self._remembered else self.target

    @property
    @exclusive()
    def _folder(self) -> WorkspaceFolder:
        """Look again for the last run's target, which may have changed since this was opened."""
        return WorkspaceFolder.open(self.root, self._named_target)

    def request(
        self,
        select: OneOrMore = None,
        exclude: OneOrMore = None,
        selector: str | None = None,
        period: str | None = None,
        full: bool = False,
        full_refresh: bool = False,
        vars: Variables = None,
        accept: OneOrMore = None,
        reason: str | None = None,
        target: str | None = None,
        threads: int | None = None,
    ) -> RunRequest:
        """Turn the options of `run` into what `hosted_run` takes."""
        from orchestration.core import periods
        from orchestration.core.request import RunRequest

        require_range("threads", threads, 1)
        return RunRequest(
            select=listed(select),
            exclude=listed(exclude),
            selector=selector,
            periods=None if period is None else periods.parse(period),
            force=full,
            full_refresh=full_refresh,
            variables=_plain(vars),
            accept=listed(accept),
            reason=reason,
            target=target or self._named_target,
            threads=threads,
        )

    def _session(self, folder: WorkspaceFolder, variables: Variables = None) -> Session:
        from orchestration.runs.host import Host
        from orchestration.runs.session import Session

        return Session(folder, _plain(variables), None, Host(self.progress))


def _require_options(call: str, options: dict[str, Any], *takers: Callable[..., Any]) -> None:
    """Refuse an option that none of these methods names."""
    parameters = (each for taker in takers for each in inspect.signature(taker).parameters.values())
    known = {each.name for each in parameters if each.kind != each.VAR_KEYWORD}
    if unknown := sorted(options.keys() - known):
        raise UsageError(f"`{call}` has no option '{unknown[0]}'.", fix=did_you_mean(unknown[0], known))


def _plain(variables: Variables) -> dict[str, Any]:
    """Make dbt variables JSON values, as the ledger stores them."""
    return json.loads(json.dumps(variables or {}, default=str))
