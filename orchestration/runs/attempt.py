"""What a run and a preview both do around their candidate. It imports neither dbt nor the pipeline."""

import errno
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from orchestration.core.folder import WorkspaceFolder
from orchestration.core.periods import WHOLE
from orchestration.core.request import RunRequest
from orchestration.core.scope import RunScope
from orchestration.errors import BuildError, WeirError
from orchestration.project import dbt_environment
from orchestration.runs import gate
from orchestration.runs.drop_removed_models import leftovers
from orchestration.runs.due import due_checks, due_hooks
from orchestration.runs.forecast import check_periods, scope_of
from orchestration.runs.notices import misplaced_files, unread_settings
from orchestration.runs.outside import Outside
from orchestration.runs.result import RunResult
from orchestration.runs.session import Session
from orchestration.runs.sources import is_copy_stale, stale_sources
from orchestration.runs.transforms.input_schema_check import ChangedInputs

if TYPE_CHECKING:
    from orchestration.runs.candidate import Candidate

T = TypeVar("T")

_MOST_ATTEMPTS = 20


def until_hydrated(session: Session, attempt: Callable[[Session], T | ChangedInputs]) -> T:
    """Repeat an attempt, on a fresh reading of the project, while a transform must be hydrated again."""
    attempts = 1
    while isinstance(outcome := attempt(session), ChangedInputs):
        if (attempts := attempts + 1) > _MOST_ATTEMPTS:
            raise BuildError(
                f"The inputs of {outcome.transform} come out with other columns in each build.",
                fix="Give the models that it reads a fixed list of columns.",
            )
        session.host.progress(
            f"Hydrating {outcome.transform} again, for the columns that its inputs now have"
        )
        session.start_again(outcome.columns)
    return outcome


def checked_scope(session: Session, request: RunRequest) -> RunScope:
    """Work out what the request covers, and refuse one that does not fit the project."""
    scope = scope_of(session, request)
    session.notices += [
        *misplaced_files(session),
        *unread_settings(session.project),
        *dbt_environment.notices(),
    ]
    gate.check_acceptances(request, session.check_specs if request.accept else [])
    check_periods(session, request, scope)
    return scope


def nothing_to_do(session: Session, scope: RunScope, request: RunRequest) -> bool:
    project, ledger = session.project, session.ledger
    planner, outside = session.planner(ledger, scope), Outside(session, ledger)
    return not (
        ledger.features != session.features_version
        or request.drop
        or gate.waives_published(ledger, request)
        or stale_sources(session, ledger, scope.selected)
        or leftovers(project, ledger, scope.selected)
        or is_copy_stale(session, ledger)
        or planner.forecast()
        or due_checks(planner, outside, session.started_at)
        or due_hooks(project, outside)
    )


def result_of(candidate: "Candidate", request: RunRequest) -> RunResult:
    """Describe what was landed, built and checked in a candidate, as if it were published."""
    ledger, changes = candidate.ledger, candidate.planner.changes
    result = RunResult(
        "published", request.run_id, checks=ledger.checks, notices=candidate.notices, ledger=ledger
    )
    result.scope = candidate.scope
    for name, node in candidate.project.nodes.items():
        built, equal = changes.built.get(name), changes.equal.get(name)
        if built is None or equal is None:
            continue
        if not node.is_source:
            result.built[name] = sorted(built - {WHOLE})
            result.skipped |= {name: sorted(equal - {WHOLE})} if equal else {}
        elif built != equal and ledger.tables[name].stored:
            result.landed[name] = sorted(built - equal - {WHOLE})
    return result


def expected(error: Exception, workspace: WorkspaceFolder) -> WeirError:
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
