"""The one run that every route goes through."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

from orchestration.core.cancelling import last_chance_to_cancel
from orchestration.core.folder import WorkspaceFolder
from orchestration.core.request import RunRequest
from orchestration.core.scope import RunScope
from orchestration.engines.choose import remember_target
from orchestration.engines.journal import JournalEntry
from orchestration.errors import UsageError, WeirError
from orchestration.project import dbt_environment
from orchestration.runs import gate
from orchestration.runs.alerts.alerting import alerting
from orchestration.runs.artifacts import link_published
from orchestration.runs.attempt import checked_scope, expected, nothing_to_do, result_of, until_hydrated
from orchestration.runs.exports import write_exports
from orchestration.runs.host import WAREHOUSE_TAG, Host
from orchestration.runs.notices import incomplete_tables
from orchestration.runs.resolve import state_after
from orchestration.runs.result import RunResult
from orchestration.runs.session import Session
from orchestration.runs.sources import stale_sources
from orchestration.runs.transforms.input_schema_check import ChangedInputs

if TYPE_CHECKING:
    from orchestration.runs.candidate import Candidate

Attempt = Callable[[Session, RunRequest], RunResult | ChangedInputs]


def run(workspace: WorkspaceFolder, request: RunRequest, host: Host | None = None) -> RunResult:
    """Build what is stale, check it, and publish it if the gate allows. An expected error is in the result."""
    with running(workspace, request, host) as result:
        if host:
            host.finish(result)
    return result


@contextlib.contextmanager
def running(
    workspace: WorkspaceFolder, request: RunRequest, host: Host | None, attempt: Attempt | None = None
) -> Iterator[RunResult]:
    """Do the run, and keep the writer's lock while the caller records its result.

    `attempt` takes the place of the pipeline, as when a preview is published.
    """
    if dbt_environment.is_on("FULL_REFRESH"):
        request = replace(request, full_refresh=True)
    session = Session(
        replace(workspace, target=request.target), request.variables, None, host, request.run_id
    )
    session.building, session.without_transforms = True, request.without_transforms
    is_writer = False
    with alerting(session) as alerts, contextlib.ExitStack() as stack:
        try:
            stack.enter_context(
                session.warehouse.writing(lambda: session.host.progress("Waiting for another run"))
            )
            is_writer = True
            if request.remembers_target:
                remember_target(session.workspace, session.warehouse)
            result = until_hydrated(session, lambda session: (attempt or _attempt)(session, request))
        except Exception as error:
            result = RunResult("failed", request.run_id, error=expected(error, workspace))
        last_chance_to_cancel()
        result.notices[:0] = session.notices
        if is_writer:
            # An earlier run may have been stopped between its publish and its files.
            with only_a_notice(result, "The files of external models could not be written"):
                result.notices += write_exports(session)
            with only_a_notice(result, "The link to dbt's artifacts could not be moved"):
                link_published(session.workspace, session.warehouse)
        with contextlib.suppress(WeirError):
            result.notices += session.warehouse.notices
            published = session.warehouse.published()
            result.ledger = result.ledger or (published.ledger if published else None)
            result.generation = published.number if published else None
            if published and (file := session.warehouse.file):
                result.warehouse = session.workspace.shown(file)
        _enter_in_journal(session, result)
        if is_writer:
            with only_a_notice(result, "The state of the tables could not be worked out"):
                result.state = state_after(session, result)
                result.notices += incomplete_tables(result)
        alerts.enter(result)
        yield result


@contextlib.contextmanager
def only_a_notice(result: RunResult, what: str) -> Iterator[None]:
    """The outcome is settled by now, and no trouble in tidying up may change it."""
    try:
        yield
    except Exception as error:
        if result.outcome != "failed":
            result.notices.append(f"{what}: {getattr(error, 'cause', error)}")


def _attempt(session: Session, request: RunRequest) -> RunResult | ChangedInputs:
    """The pipeline. It stops short, and its candidate is dropped, if a transform must first be hydrated again."""
    scope = checked_scope(session, request)
    keep = session.project.settings["keep_generations"]
    if nothing_to_do(session, scope, request):
        ledger = session.ledger
        result = RunResult("unchanged", request.run_id, checks=ledger.checks, ledger=ledger, scope=scope)
        result.notices = gate.apply_waivers(ledger, request)
        _tidy_up(session, scope, result, keep)
        return result

    session.host.expect_work()
    from orchestration.runs import pipeline

    with pipeline.open_candidate(session, scope) as candidate:
        begin(session, request)
        if changed_inputs := pipeline.bring_up_to_date(session, candidate, request):
            return changed_inputs
        result = _conclude(session, candidate, request)
    if result.outcome != "blocked":
        _tidy_up(session, scope, result, keep)
    return result


def begin(session: Session, request: RunRequest) -> None:
    """Have the host start recording the run."""
    folder = session.workspace.shown(session.warehouse.folder)
    session.host.begin(replace(request, tags=request.tags | {WAREHOUSE_TAG: folder}))


def _conclude(session: Session, candidate: "Candidate", request: RunRequest) -> RunResult:
    """The gate, and what follows from it."""
    from orchestration.runs.advice import after_block, after_publishing

    ledger, result = candidate.ledger, result_of(candidate, request)
    blocking = [check for check in ledger.checks if check.blocking]
    last_chance_to_cancel()
    if not blocking and session.published and ledger.content == candidate.base.content:
        # The generation stays, and its ledger learns that today's files and inputs give the same rows.
        ledger.stand_for(candidate.base)
        session.published.save(ledger, candidate.database)
        result.outcome = "unchanged"
        return result

    candidate.close()
    if blocking:
        session.warehouse.keep_blocked(candidate.database, ledger)
        result.outcome, result.next = "blocked", after_block(candidate, request, blocking)
    else:
        session.host.progress(f"Publishing generation {ledger.generation}")
        session.warehouse.publish(candidate.database, ledger)
        result.next = after_publishing(candidate.project, result.built)
    return result


def _tidy_up(session: Session, scope: RunScope, result: RunResult, keep: int) -> None:
    with only_a_notice(result, "Old generations could not be removed"):
        if result.outcome == "published" or result.built:
            session.warehouse.prune(keep)
    with only_a_notice(result, "The blocked candidate could not be removed"):
        _forget_settled_block(session, scope)


def _forget_settled_block(session: Session, scope: RunScope) -> None:
    """A blocked candidate is kept until a run that covers its failures gets through."""
    blocked = session.warehouse.blocked()
    if blocked is None:
        return
    failing = {
        check.model for check in blocked.ledger.checks if check.blocking
    } & session.project.nodes.keys()
    ledger = session.warehouse.require_published().ledger
    planner = session.planner(ledger, scope)
    nodes = [session.project.nodes[name] for name in failing]
    is_pending = scope.periods is not None and (
        stale_sources(session, ledger, scope.selected)
        or any(planner.is_stale(n) for n in nodes if not n.is_source)
    )
    if failing <= scope.selected and not is_pending:
        session.warehouse.forget_blocked()


def _enter_in_journal(session: Session, result: RunResult) -> None:
    if isinstance(result.error, UsageError) or (result.outcome == "unchanged" and not result.built):
        return
    entry = JournalEntry(result.outcome, result.run_id, result.generation, built=result.built)
    entry.error = str(result.error) if result.error else None
    entry.failed_checks = [check.to_json() for check in result.checks if not check.passed]
    if result.outcome == "published" and result.ledger:
        entry.waivers = [asdict(waiver) for waiver in result.ledger.waivers if waiver.run_id == result.run_id]
        entry.publication = result.ledger.publication
    with contextlib.suppress(OSError, WeirError):
        session.warehouse.journal.append(entry)
