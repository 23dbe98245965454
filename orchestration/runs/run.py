"""The one run that every route goes through."""

import contextlib
import errno
import json
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

from orchestration.errors import BuildError, UsageError, WeirError
from orchestration.feature import StartOver
from orchestration.periods import WHOLE
from orchestration.runs import gate
from orchestration.runs.exports import write_exports
from orchestration.runs.forecast import check_periods, scope_of
from orchestration.runs.notices import misplaced_files, missed_batches
from orchestration.runs.plan import Planner
from orchestration.runs.request import Host, Request, Result
from orchestration.runs.scope import Scope
from orchestration.runs.session import Session
from orchestration.runs.sources import stale_sources
from orchestration.runs.tidy import leftovers, tidy
from orchestration.runs.warehouses import remember_target
from orchestration.warehouse.generations import KEEP
from orchestration.warehouse.journal import Entry
from orchestration.workspace import Workspace

if TYPE_CHECKING:
    from orchestration.runs.candidate import Candidate

_MOST_STARTS = 20


def run(workspace: Workspace, request: Request, host: Host | None = None) -> Result:
    """Build what is stale, check it, and publish it if the gate allows. An expected error is in the result."""
    with running(workspace, request, host) as result:
        if host:
            host.finish(result)
    return result


@contextlib.contextmanager
def running(workspace: Workspace, request: Request, host: Host | None) -> Iterator[Result]:
    """Do the run, and keep the writer's lock while the caller records its result."""

    def new_session() -> Session:
        session = Session(
            replace(workspace, target=request.target), request.variables, None, host, request.run_id
        )
        session.building = True
        return session

    session = new_session()
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(
                session.warehouse.writing(lambda: session.host.progress("Waiting for another run"))
            )
            remember_target(session.workspace, session.warehouse)
            for tries_left in reversed(range(_MOST_STARTS)):
                try:
                    result = _attempt(session, request)
                    break
                except StartOver as reason:
                    if not tries_left:
                        raise
                    session.host.progress(reason.cause)
                    warehouse, session = session.warehouse, new_session()
                    session.warehouse = warehouse
        except Exception as error:
            result = Result("failed", request.run_id, error=_expected(error, workspace))
        result.notices[:0] = session.notices
        with contextlib.suppress(WeirError):
            result.notices += session.warehouse.notices
            published = session.warehouse.published()
            result.ledger = result.ledger or (published.ledger if published else None)
            result.generation = published.number if published else None
        _enter_in_journal(session, result)
        yield result


def _expected(error: Exception, workspace: Workspace) -> WeirError:
    """The error as a user should see it. Any other kind is a fault in weir, and is raised again."""
    if getattr(error, "errno", None) == errno.ENOSPC or "No space left on device" in str(error):
        return BuildError(
            "The disk is full.",
            place=workspace.state_dir,
            fix="Free room for one more copy of the warehouse, and run again. Nothing was published.",
        )
    if isinstance(error, WeirError):
        return error
    from orchestration.warehouse.database import DatabaseError

    if not isinstance(error, OSError | DatabaseError):
        raise error
    place = getattr(error, "filename", None) or workspace.state_dir
    return BuildError(
        f"The run stopped: {error}", place=place, fix="Correct that and run again. Nothing was published."
    )


def _attempt(session: Session, request: Request) -> Result:
    scope = scope_of(session, request)
    session.notices += misplaced_files(session)
    gate.check_acceptances(request, session.check_specs if request.accept else [])
    check_periods(session, request, scope)
    keep = _generations_to_keep(session)
    if _nothing_to_do(session, scope, request):
        _forget_settled_block(session, scope)
        notices = gate.apply_waivers(session.ledger, request)
        return Result(
            "unchanged", request.run_id, checks=session.ledger.checks, notices=notices, ledger=session.ledger
        )

    session.host.expect_work()
    from orchestration.runs.candidate import Candidate
    from orchestration.warehouse.database import DatabaseError

    with Candidate.open(session, scope) as candidate:
        session.host.begin(request)
        candidate.full_refresh = request.full_refresh
        if session.ledger.variables and not request.variables:
            earlier = json.dumps(session.ledger.variables, default=str)
            candidate.notices.append(f"The last run had --vars '{earlier}'. This one uses the project's own.")
        tidy(candidate, request.drop)
        candidate.land()
        candidate.build()
        candidate.notices += missed_batches(candidate)
        candidate.check()
        candidate.notices += gate.apply_waivers(candidate.ledger, request)
        result = _conclude(candidate, request)
    if result.outcome != "blocked":
        # The data is published by now, so trouble in tidying up must not be reported as a failure to publish.
        try:
            _after_publishing(session, scope, result, keep)
        except (OSError, BuildError, DatabaseError) as error:
            result.notices.append(f"Old generations could not be removed: {getattr(error, 'cause', error)}")
    return result


def _nothing_to_do(session: Session, scope: Scope, request: Request) -> bool:
    project, ledger = session.project, session.ledger
    return not (
        ledger.features != session.features_version
        or request.drop
        or stale_sources(session, ledger, scope.selected)
        or leftovers(project, ledger, scope.selected)
        or Planner(project, ledger, ledger, scope, session.outside_version).forecast()
    )


def _conclude(candidate: "Candidate", request: Request) -> Result:
    """The gate, and what follows from it."""
    from orchestration.runs.advice import after_block, after_publishing

    session, ledger, changes = candidate.session, candidate.ledger, candidate.planner.changes
    result = Result(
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
        result.outcome, result.advice = "blocked", after_block(candidate, request, blocking)
    else:
        session.host.progress(f"Publishing generation {ledger.generation}")
        session.warehouse.publish(candidate.database, ledger)
        result.advice = after_publishing(candidate.project, result.built)
    return result


def _after_publishing(session: Session, scope: Scope, result: Result, keep: int) -> None:
    result.notices += write_exports(session, result.built)
    session.warehouse.prune(keep)
    _forget_settled_block(session, scope)


def _forget_settled_block(session: Session, scope: Scope) -> None:
    """A blocked candidate is kept until a run that covers its failures gets through."""
    blocked = session.warehouse.blocked()
    if blocked is None:
        return
    failing = {
        check.model for check in blocked.ledger.checks if check.blocking
    } & session.project.nodes.keys()
    ledger = session.warehouse.require_published().ledger
    planner = Planner(session.project, ledger, ledger, scope, session.outside_version)
    nodes = [session.project.nodes[name] for name in failing]
    is_pending = scope.periods is not None and (
        stale_sources(session, ledger, scope.selected)
        or any(planner.is_stale(n) for n in nodes if not n.is_source)
    )
    if failing <= scope.selected and not is_pending:
        session.warehouse.forget_blocked()


def _generations_to_keep(session: Session) -> int:
    keep = session.project.settings.get("keep_generations", KEEP)
    if type(keep) is not int or keep < 1:
        raise WeirError(
            f"keep_generations is {keep!r}.",
            place="dbt_project.yml, under vars: weir:",
            fix="Give a number from 1 up.",
        )
    return keep


def _enter_in_journal(session: Session, result: Result) -> None:
    if isinstance(result.error, UsageError) or (result.outcome == "unchanged" and not result.built):
        return
    entry = Entry(result.outcome, result.run_id, result.generation, built=result.built)
    entry.error = str(result.error) if result.error else None
    entry.failed_checks = [
        {"name": c.name, "model": c.model, "severity": c.severity, "periods": c.periods, "rows": c.rows}
        | {"blocking": bool(c.blocking), "detail": c.failures[0].detail if c.failures else c.unknown}
        for c in result.checks
        if not c.passed
    ]
    if result.outcome == "published" and result.ledger:
        entry.waivers = [asdict(waiver) for waiver in result.ledger.waivers if waiver.run_id == result.run_id]
    with contextlib.suppress(OSError, WeirError):
        session.warehouse.journal.append(entry)
