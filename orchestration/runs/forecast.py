"""What a run would build, worked out without building it."""

from collections.abc import Collection
from dataclasses import dataclass

from orchestration.core.ledger import Ledger
from orchestration.core.periods import WHOLE
from orchestration.core.planner import Planner
from orchestration.core.project import Node
from orchestration.core.request import RunRequest
from orchestration.core.scope import RunScope, check_range
from orchestration.errors import UsageError
from orchestration.project import dbt_environment
from orchestration.runs.outside import Outside
from orchestration.runs.pending_periods import known_periods
from orchestration.runs.session import Session
from orchestration.runs.sources import is_copy_stale, stale_sources


@dataclass
class Forecast:
    stale: dict[str, list[str]]
    reasons: dict[str, str]
    landed: Ledger
    """The published ledger, with its selected sources as today's files make them."""


def scope_of(session: Session, request: RunRequest) -> RunScope:
    project = session.project
    selection = request.selection
    if selection.selector and (selection.select or selection.exclude):
        raise UsageError(
            "--selector cannot be combined with --select or --exclude.",
            fix="Give one or the other, or put them all in the selector's definition.",
        )
    has_default = project.has_default_selector or dbt_environment.selection_flags()
    if not selection.arguments and (request.models is not None or not has_default):
        named = None if request.models is None else {project.node(name).name for name in request.models}
        return RunScope.of(project, request, named)
    chosen = session.loader.choose(selection)
    scope = RunScope.of(project, request, chosen.nodes, chosen.excluded)
    scope.excluded_checks = chosen.excluded_checks
    return scope


def check_periods(session: Session, request: RunRequest, scope: RunScope) -> None:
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


def forecast(session: Session, request: RunRequest) -> dict[str, list[str]]:
    """The periods of each model that a run may build."""
    return explained_forecast(session, request).stale


def explained_forecast(session: Session, request: RunRequest) -> Forecast:
    """With the reason for each model. Changed files are landed in a throwaway candidate."""
    scope, ledger = scope_of(session, request), session.ledger
    check_periods(session, request, scope)
    stale = stale_sources(session, ledger, scope.selected)
    if stale or (ledger.generation and is_copy_stale(session, ledger)):
        from orchestration.runs import pipeline
        from orchestration.runs.drop_removed_models import drop_removed_models

        scope.forced = {
            name: found for name, found in scope.forced.items() if not session.project.nodes[name].is_source
        }
        # Only a table that was landed before, or that only weir holds, needs the copy, which may be large.
        needs_rows = any(node.name in ledger.files or node.origin == "stored" for node in stale) or not stale
        with pipeline.open_candidate(session, scope, rows=needs_rows) as candidate:
            if needs_rows:
                drop_removed_models(candidate, ())
            pipeline.land(session, candidate)
            return _explained(candidate.planner, candidate.outside)
    return _explained(session.planner(ledger, scope), Outside(session, ledger))


def _explained(planner: Planner, outside: Outside) -> Forecast:
    planned = planner.forecast()
    stale = {name: sorted(found - {WHOLE}) for name, found in planned.items()}
    return Forecast(stale, stale_reasons(planner, outside, planned), planner.ledger)


def stale_reasons(planner: Planner, outside: Outside, planned: Collection[str]) -> dict[str, str]:
    """Say why each of the planned models is stale."""
    reasons = {}
    for node in (planner.project.nodes[name] for name in planned):
        table = planner.table_of(node)
        stale_parents = [name for name in node.parents if name in planned]
        if table is None:
            reasons[node.name] = "it is not built"
        elif node.kind == "seed" and table.rules.keys() - {node.rule}:
            reasons[node.name] = "its file or its config has changed"
        elif reason := outside.why_due(node.name, node.definition):
            reasons[node.name] = reason
        elif stale_parents:
            reasons[node.name] = f"{stale_parents[0]} is stale"
        else:
            reasons[node.name] = _why_inputs_differ(planner, node)
    return reasons


def _why_inputs_differ(planner: Planner, node: Node) -> str:
    for parent in (planner.project.nodes[name] for name in node.parents):
        before, now = planner.base.tables.get(parent.name), planner.ledger.tables.get(parent.name)
        if before is None or now is None or before.checksum != now.checksum:
            unknown = parent.definition.unknown or (
                parent.optional and now and not now.stored and "a hook may make it"
            )
            return f"it reads {parent.name}, and {unknown}" if unknown else f"{parent.name} has changed"
    slices = planner.ledger.tables[node.name].slices.values()
    if slices and not any(part.inputs for part in slices):
        return "a hook has changed its table since it was built"
    if node.name in planner.scope.forced:
        return "it was asked for"
    return "its parents or its own table have changed since some of it was built"
