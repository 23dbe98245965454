"""Run drills: build the data without a fault once, then each fault in a copy that is thrown away."""

from collections.abc import Callable

from orchestration.core import graph
from orchestration.core.folder import WorkspaceFolder
from orchestration.core.masking import MASK
from orchestration.core.project import Node
from orchestration.core.scope import RunScope
from orchestration.drills import advice
from orchestration.drills.catalog import NotApplicable, chosen_drills
from orchestration.drills.compare import new_failures, output_models, serving_models, values_differ
from orchestration.drills.delivery import deliver
from orchestration.drills.injectors import INJECTORS
from orchestration.drills.mutations import MUTATIONS
from orchestration.drills.results import Drill, DrillRequest, DrillRun, save_drills
from orchestration.drills.target import DrillTarget, choose_source, choose_target, downstream
from orchestration.errors import EngineError, WeirError
from orchestration.lineage.masking import hidden_columns
from orchestration.runs import pipeline
from orchestration.runs.candidate import Candidate
from orchestration.runs.host import Host
from orchestration.runs.session import Session


def run_drills(
    workspace: WorkspaceFolder,
    request: DrillRequest,
    progress: Callable[[str], None] = lambda _: None,
    host: Host | None = None,
) -> DrillRun:
    """Drill today's files and code. It takes no lock, and changes neither landing nor the warehouse."""
    names = chosen_drills(request.names)
    session = Session.as_published(workspace, host, "drill")
    project, source = session.project, choose_source(session, request)
    below = downstream(project, source.name)
    selected = graph.reach(project.parents, [source.name, *(node.name for node in below)])
    # A check that also reads some other table needs that table built.
    selected = graph.reach(
        project.parents,
        selected.union(*(c.parents for c in project.checks if selected.intersection(c.parents))),
    )
    # These would keep their published rows whatever the fault, or differ by their run's id alone.
    afresh = [
        node.name for node in below if node.materialized == "incremental" or "WEIR_RUN" in node.raw_code
    ]

    with pipeline.open_candidate(session, RunScope(selected, forced=dict.fromkeys(afresh))) as baseline:
        progress("Building the data without a fault")
        baseline.full_refresh = True
        pipeline.land(session, baseline)
        with choose_target(session, baseline, source, request) as target:
            pipeline.build(session, baseline)
            pipeline.check(session, baseline)
            _mask_group(baseline, target)
            drills = []
            for name in names:
                progress(f"Drilling {name}")
                drills.append(_try_drill(name, session, baseline, target, request))
    save_drills(workspace, drills)
    return DrillRun(target.name, target.period, target.chosen, drills)


def _mask_group(baseline: Candidate, target: DrillTarget) -> None:
    hidden = hidden_columns(baseline.ledger, target.node.name)
    if target.group and target.group.lower() in hidden and "group_value" in target.chosen:
        target.chosen["group_value"]["value"] = MASK


def _try_drill(
    name: str, session: Session, baseline: Candidate, target: DrillTarget, request: DrillRequest
) -> Drill:
    drill = Drill(
        name, target.name, None, ran_at=baseline.ledger.created_at, project_version=baseline.project.version
    )
    try:
        _drill(drill, session, baseline, target, request)
    except NotApplicable as error:
        if request.names:
            raise
        drill.skipped = error.cause
    return drill


def _drill(
    drill: Drill, session: Session, baseline: Candidate, target: DrillTarget, request: DrillRequest
) -> None:
    if drill.name in INJECTORS:
        fault = INJECTORS[drill.name](target)
        drill.period, drill.fault = target.period, fault.description

        def deliver_fault(faulty: Candidate) -> Session:
            with_fault, drill.rows_affected = deliver(session, faulty, target, fault)
            return with_fault

        _observe(drill, session, baseline, target.node, deliver_fault)
        drill.advice = advice.for_data_fault(drill.name, baseline, target) if drill.blind_spot else None
    else:
        mutation = MUTATIONS[drill.name](baseline, target, request)
        model = mutation.model
        drill.fault, drill.rows_affected = mutation.description, baseline.ledger.tables[model.name].rows

        def mutate(faulty: Candidate) -> Session:
            faulty.override(model.name, mutation.raw_code)
            return session

        _observe(drill, session, baseline, model, mutate)
        drill.advice = (
            advice.for_rule_fault(drill.name, session, baseline, mutation) if drill.blind_spot else None
        )


def _observe(
    drill: Drill, session: Session, baseline: Candidate, start: Node, inject: Callable[[Candidate], Session]
) -> None:
    """Take the fault through a run's steps, in the session that `inject` returns, and note what came of it."""
    project = baseline.project
    models = [*([] if start.is_source else [start]), *downstream(project, start.name)]
    afresh = [node.name for node in models if node.materialized == "incremental"]
    with pipeline.fork(
        session, baseline, RunScope(baseline.scope.selected, forced=dict.fromkeys(afresh))
    ) as faulty:
        faulty.full_refresh = True
        session = inject(faulty)
        stopped_at = None
        try:
            pipeline.land(session, faulty)
            pipeline.build(session, faulty)
        except EngineError:
            raise  # the server's trouble is no check's catch
        except WeirError as error:
            drill.build_error = error.cause
            stopped_at = next((node.name for node in models if node.path == error.place), start.name)
        found = new_failures(
            baseline.ledger.checks, [] if stopped_at else pipeline.check(session, faulty), drill.period
        )
        if not stopped_at:
            outputs = output_models(project, models)
            changed = [
                n for n in models if (n is start or n in outputs) and values_differ(baseline, faulty, n)
            ]
            drill.changed_outputs = [node.name for node in changed]
            drill.serving_changed = any(node in changed for node in serving_models(project, models))
            drill.rows = {node.name: faulty.ledger.tables[node.name].rows for node in (start, *models)}

    place = {
        name: number for number, name in enumerate([n.name for n in (*project.sources, *project.models)])
    }
    found.sort(key=lambda check: place.get(check.model, len(place)))
    for check in found:
        names = {"input": drill.input_checks, "unit": drill.unit_tests}.get(check.kind, drill.output_checks)
        names += [] if check.name in names else [check.name]
        severity = "error" if check.blocking else "warn"
        about = {"check": check.name, "model": check.model, "kind": check.kind, "severity": severity}
        drill.findings.append(about | {"periods": check.periods, "rows": check.rows})
    drill.first_caught_at = found[0].model if found else stopped_at
    drill.caught = drill.first_caught_at is not None
    drill.blocked = bool(stopped_at) or any(check.blocking for check in found)
    drill.blind_spot = bool(drill.changed_outputs) and not drill.caught
