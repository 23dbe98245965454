"""The steps that a run, a check and a drill take on a candidate: open, land, build and check. None publishes."""

import contextlib
import json
from collections.abc import Iterator
from dataclasses import replace

from orchestration.core.checks import CheckResult
from orchestration.core.ledger import Ledger
from orchestration.core.project import Project
from orchestration.core.request import RunRequest
from orchestration.core.scope import RunScope
from orchestration.engines.builder import BuildContext
from orchestration.engines.database import Database
from orchestration.runs import gate, sources
from orchestration.runs.candidate import Candidate
from orchestration.runs.drop_removed_models import drop_removed_models
from orchestration.runs.land import land_table
from orchestration.runs.notices import missed_batches
from orchestration.runs.outside import Outside
from orchestration.runs.session import Session
from orchestration.runs.transforms.input_schema_check import ChangedInputs
from orchestration.runs.views import require_views_bind
from orchestration.runs.write_artifacts import write_artifacts


@contextlib.contextmanager
def open_candidate(
    session: Session, scope: RunScope | None = None, *, rows: bool = True
) -> Iterator[Candidate]:
    """Copy the published generation, or with `rows=False` its ledger alone. This needs no lock."""
    project, published = session.project, session.published if rows else None
    with session.warehouse.candidate(project.profile.catalog, published) as database:
        scope = scope or RunScope.everything(project)
        with contextlib.closing(_candidate(session, database, session.ledger, scope, project)) as candidate:
            yield candidate


@contextlib.contextmanager
def fork(session: Session, original: Candidate, scope: RunScope | None = None) -> Iterator[Candidate]:
    """Copy a candidate as it is now."""
    original.close()
    with session.warehouse.candidate(original.ledger.catalog, original.database) as database:
        scope = scope or RunScope(original.scope.selected)
        with contextlib.closing(
            _candidate(session, database, original.ledger, scope, original.project)
        ) as copy:
            yield copy


def _candidate(
    session: Session, database: Database, base: Ledger, scope: RunScope, project: Project
) -> Candidate:
    ledger = replace(
        base.copy(),
        generation=max(session.warehouse.next_number(), session.ledger.generation + 1),
        previous=base.generation,
        run_id=session.run_id,
        created_at=session.started_at.isoformat(timespec="seconds"),
        catalog=project.profile.catalog,
        target=session.target or "",
        built_for=project.profile.target,
        variables=session.variables,
        publication=None,
    )
    context = BuildContext(session.loader, ledger, scope, session.profile_database, session.host.progress)
    builder = session.warehouse.builder(database, context)
    return Candidate(database, base, project, builder, Outside(session, ledger))


def bring_up_to_date(session: Session, candidate: Candidate, request: RunRequest) -> ChangedInputs | None:
    """Take every step of a run up to its gate, unless a transform must first be hydrated again."""
    candidate.full_refresh, candidate.threads = request.full_refresh, request.threads
    candidate.request = request
    if session.ledger.variables and not request.variables:
        earlier = json.dumps(session.ledger.variables, default=str)
        candidate.notices.append(f"The last run had --vars '{earlier}'. This one uses the project's own.")
    drop_removed_models(candidate, request.drop)
    land(session, candidate)
    if changed_inputs := build(session, candidate):
        return changed_inputs
    candidate.notices += missed_batches(candidate)
    check(session, candidate)
    require_views_bind(candidate, session.published)
    candidate.notices += gate.apply_waivers(candidate.ledger, request)
    write_artifacts(session, candidate, request)
    return None


def land(session: Session, candidate: Candidate) -> None:
    """Bring the candidate's sources up to date."""
    ledger, scope = candidate.ledger, candidate.scope
    stale = sources.stale_sources(session, ledger, scope.selected)
    stale += [n for n in candidate.project.sources if scope.forced.get(n.name, ()) is None and n not in stale]
    is_copy_stale, copy_version = sources.is_copy_stale(session, ledger), sources.copy_version(session)
    if is_copy_stale:
        candidate.builder.take_definitions()
    sources.take_stored(session, candidate, [node for node in stale if node.origin == "stored"])
    if is_copy_stale:
        ledger.copied_version = copy_version if candidate.builder.take_undeclared() else "unknown"
        candidate.functions.refresh()
    for node in stale:
        if node.origin == "landing":
            land_table(session, candidate, node)
        elif node.origin == "external":
            sources.track_outside(session, candidate, node)


def build(session: Session, candidate: Candidate) -> ChangedInputs | None:
    """Build what is stale. If a transform's inputs have changed, the build is left unfinished and they are returned."""
    from orchestration.runs.build import build_models

    return build_models(session, candidate)


def check(session: Session, candidate: Candidate, *, everything: bool = False) -> list[CheckResult]:
    """Evaluate the checks whose inputs have changed, or all of them, and enter them in the ledger."""
    from orchestration.runs.evaluate import evaluate

    candidate.ledger.checks = evaluate(session, candidate, everything=everything)
    return candidate.ledger.checks
