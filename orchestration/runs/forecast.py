"""What a run would build, worked out without building it."""

from orchestration.periods import WHOLE
from orchestration.runs.arrivals import known_periods
from orchestration.runs.plan import Planner
from orchestration.runs.request import Request
from orchestration.runs.scope import Scope, check_range
from orchestration.runs.session import Session
from orchestration.runs.sources import stale_sources


def scope_of(session: Session, request: Request) -> Scope:
    project = session.project
    chosen = None if request.models is None else {project.node(name).name for name in request.models}
    if request.select is not None:
        chosen = session.loader.select(request.select)
    return Scope.of(project, request, chosen)


def check_periods(session: Session, request: Request, scope: Scope) -> None:
    """Refuse a period for which there is no data, published or arriving."""
    if request.periods is None or request.lenient_periods:
        return
    nodes = session.project.nodes
    stale = stale_sources(session, session.ledger, scope.selected)
    finds_its_own_periods = any(
        node.period and node.origin != "landing" and not any(nodes[name].period for name in node.parents)
        for node in nodes.values()
    )
    # Such a table's periods are not known until the rows that it reads have been.
    if not (finds_its_own_periods and any(node.origin != "landing" or not node.period for node in stale)):
        check_range(request.periods, known_periods(session))


def forecast(session: Session, request: Request) -> dict[str, list[str]]:
    """The periods of each model that a run may build. Changed files are landed in a throwaway candidate."""
    scope, ledger = scope_of(session, request), session.ledger
    check_periods(session, request, scope)
    if stale := stale_sources(session, ledger, scope.selected):
        from orchestration.runs.candidate import Candidate

        scope.forced = {
            name: found for name, found in scope.forced.items() if not session.project.nodes[name].is_source
        }
        # Only a table that was landed before needs its published rows, and the copy may be large.
        with Candidate.open(
            session, scope, rows=any(node.name in ledger.files for node in stale)
        ) as candidate:
            candidate.land()
            planned = candidate.planner.forecast()
    else:
        planned = Planner(session.project, ledger, ledger, scope, session.outside_version).forecast()
    return {name: sorted(found - {WHOLE}) for name, found in planned.items()}
