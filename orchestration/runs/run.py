"""The one run that every route goes through."""

import contextlib
import errno
import json
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

from orchestration.core.folder import WorkspaceFolder
from orchestration.core.periods import WHOLE
from orchestration.core.request import RunRequest
from orchestration.core.scope import RunScope
from orchestration.engines.choose import remember_target
from orchestration.engines.journal import JournalEntry
from orchestration.errors import BuildError, UsageError, WeirError
from orchestration.project import dbt_environment
from orchestration.runs import gate
from orchestration.runs.drop_removed_models import drop_removed_models, leftovers
from orchestration.runs.due import due_checks, due_hooks
from orchestration.runs.exports import write_exports
from orchestration.runs.forecast import check_periods, scope_of
from orchestration.runs.host import WAREHOUSE_TAG, Host
from orchestration.runs.notices import misplaced_files, missed_batches, unread_settings
from orchestration.runs.outside import Outside
from orchestration.runs.result import RunResult
from orchestration.runs.session import Session
from orchestration.runs.sources import is_copy_stale, stale_sources
from orchestration.runs.transforms.input_schema_check import ChangedInputs
from orchestration.runs.views import require_views_bind

if TYPE_CHECKING:
    from orchestration.runs.candidate import Candidate

_MOST_ATTEMPTS = 20


def run(workspace: WorkspaceFolder, request: RunRequest, host: Host | None = None) -> RunResult:
    """Build what is stale, check it, and publish it if the gate allows. An expected error is in the result."""
    with running(workspace, request, host) as result:
        if host:
            host.finish(result)
    return result


@contextlib.contextmanager
def running(workspace: WorkspaceFolder, request: RunRequest, host: Host | None) -> Iterator[RunResult]:
    """Do the run, and keep the writer's lock while the caller records its result."""

    def new_session() -> Session:
        session = Session(
            replace(workspace, target=request.target), request.variables, None, host, request.run_id
        )
        session.building, session.without_transforms = True, request.without_transforms
        return session

    if dbt_environment.is_on("FULL_REFRESH"):
        request = replace(request, full_refresh=True)
    session, is_writer = new_session(), False
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(
                session.warehouse.writing(lambda: session.host.progress("Waiting for another run"))
            )
            is_writer = True
            remember_target(session.workspace, session.warehouse)
            attempts = 1
            while isinstance(attempt := _attempt(session, request), ChangedInputs):
                if (attempts := attempts + 1) > _MOST_ATTEMPTS:
                    raise BuildError(
                        f"The inputs of {attempt.transform} come out with other columns in each build.",
                        fix="Give the models that it reads a fixed list of columns.",
                    )
                session.host.progress(
                    f"Hydrating {attempt.transform} again, for the columns that its inputs now have"
                )
                earlier, session = session, new_session()
                session.warehouse = earlier.warehouse
                session.observed_columns = earlier.observed_columns | attempt.columns
            result = attempt
        except Exception as error:
            result = RunResult("failed", request.run_id, error=_expected(error, workspace))
        result.notices[:0] = session.notices
        if is_writer:
            # An earlier run may have been stopped between its publish and its files.
            with _only_a_notice(result, "The files of external models could not be written"):
                result.notices += write_exports(session)
        with contextlib.suppress(WeirError):
            result.notices += session.warehouse.notices
            published = session.warehouse.published()
            result.ledger = result.ledger or (published.ledger if published else None)
            result.generation = published.number if published else None
            if published and (file := session.warehouse.file):
                result.warehouse = session.workspace.shown(file)
        _enter_in_journal(session, result)
        yield result


@contextlib.contextmanager
def _only_a_notice(result: RunResult, what: str) -> Iterator[None]:
    """The outcome is settled by now, and no trouble in tidying up may change it."""
    try:
        yield
    except Exception as error:
        if result.outcome != "failed":
            result.notices.append(f"{what}: {getattr(error, 'cause', error)}")


def _expected(error: Exception, workspace: WorkspaceFolder) -> WeirError:
    """The error as a user should see it. Any other kind is a fault in weir, and is raised again."""
    if getattr(error, "errno", None) == errno.ENOSPC or "No space left on device" in str(error):
        return BuildError(
            "The disk is full.",
            place=workspace.state_dir,
            fix="Free room for one more copy of the warehouse, and run again. Nothing was published.",
        )
    if isinstance(error, WeirError):
        return error
    from orchestration.engines.database import DatabaseError

    if not isinstance(error, OSError | DatabaseError):
        raise error
    place = getattr(error, "filename", None) or workspace.state_dir
    return BuildError(
        f"The run stopped: {error}", place=place, fix="Correct that and run again. Nothing was published."
    )


def _attempt(session: Session, request: RunRequest) -> RunResult | ChangedInputs:
    """The pipeline. It stops short, and its candidate is dropped, if a transform must first be hydrated again."""
    scope = scope_of(session, request)
    session.notices += [
        *misplaced_files(session),
        *unread_settings(session.project),
        *dbt_environment.notices(),
    ]
    gate.check_acceptances(request, session.check_specs if request.accept else [])
    check_periods(session, request, scope)
    keep = session.project.settings["keep_generations"]
    if _nothing_to_do(session, scope, request):
        ledger = session.ledger
        result = RunResult("unchanged", request.run_id, checks=ledger.checks, ledger=ledger)
        result.notices = gate.apply_waivers(ledger, request)
        _tidy_up(session, scope, result, keep)
        return result

    session.host.expect_work()
    from orchestration.runs import pipeline

    with pipeline.open_candidate(session, scope) as candidate:
        # Writers of two targets may run at once, and Dagster must not take either for one that was killed.
        folder = session.workspace.shown(session.warehouse.folder)
        session.host.begin(replace(request, tags=request.tags | {WAREHOUSE_TAG: folder}))
        candidate.full_refresh, candidate.threads = request.full_refresh, request.threads
        if session.ledger.variables and not request.variables:
            earlier = json.dumps(session.ledger.variables, default=str)
            candidate.notices.append(f"The last run had --vars '{earlier}'. This one uses the project's own.")
        drop_removed_models(candidate, request.drop)
        pipeline.land(session, candidate)
        if changed_inputs := pipeline.build(session, candidate):
            return changed_inputs
        candidate.notices += missed_batches(candidate)
        pipeline.check(session, candidate)
        require_views_bind(candidate, session.published)
        candidate.notices += gate.apply_waivers(candidate.ledger, request)
        result = _conclude(session, candidate, request)
    if result.outcome != "blocked":
        _tidy_up(session, scope, result, keep)
    return result


def _nothing_to_do(session: Session, scope: RunScope, request: RunRequest) -> bool:
    project, ledger = session.project, session.ledger
    planner, outside = session.planner(ledger, scope), Outside(session, ledger)
    return not (
        ledger.features != session.features_version
        or request.drop
        or stale_sources(session, ledger, scope.selected)
        or leftovers(project, ledger, scope.selected)
        or is_copy_stale(session, ledger)
        or planner.forecast()
        or due_checks(planner, outside, session.started_at)
        or due_hooks(project, outside)
    )


def _conclude(session: Session, candidate: "Candidate", request: RunRequest) -> RunResult:
    """The gate, and what follows from it."""
    from orchestration.runs.advice import after_block, after_publishing

    ledger, changes = candidate.ledger, candidate.planner.changes
    result = RunResult(
        "published", request.run_id, checks=ledger.checks, notices=candidate.notices, ledger=ledger
    )
    for name, node in candidate.project.nodes.items():
        built, equal = changes.built.get(name), changes.equal.get(name)
        if built is None or equal is None:
            continue
        if not node.is_source:
            result.built[name] = sorted(built - {WHOLE})
            result.skipped |= {name: sorted(equal - {WHOLE})} if equal else {}
        elif built != equal and ledger.tables[name].stored:
            result.landed[name] = sorted(built - equal - {WHOLE})

    blocking = [check for check in ledger.checks if check.blocking]
    if not blocking and session.published and ledger.content == candidate.base.content:
        # The generation stays, and its ledger learns that today's files and inputs give the same rows.
        base = candidate.base
        ledger.generation, ledger.previous = base.generation, base.previous
        ledger.run_id, ledger.created_at = base.run_id, base.created_at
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
    with _only_a_notice(result, "Old generations could not be removed"):
        if result.outcome == "published" or result.built:
            session.warehouse.prune(keep)
    with _only_a_notice(result, "The blocked candidate could not be removed"):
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
    with contextlib.suppress(OSError, WeirError):
        session.warehouse.journal.append(entry)
