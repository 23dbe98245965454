"""The baseline: today's data and code with no fault, built and checked once for all drills."""

import contextlib
from collections.abc import Iterable, Iterator

from orchestration.core import graph
from orchestration.core.project import Project
from orchestration.core.scope import RunScope
from orchestration.drills.compare import differing_columns
from orchestration.runs import pipeline
from orchestration.runs.candidate import Candidate
from orchestration.runs.observer import START_HOOKS
from orchestration.runs.outside import reason_for_always
from orchestration.runs.previews.outside_writes import OutsideWrites
from orchestration.runs.session import Session


def needed_for(project: Project, tables: Iterable[str]) -> set[str]:
    """Name what must be built to see all that a fault in these tables does."""
    selected = graph.reach(project.parents, graph.reach(project.children, tables))
    # A check that also reads some other table needs that table built.
    checked = (check.parents for check in project.checks if selected.intersection(check.parents))
    return graph.reach(project.parents, selected.union(*checked))


@contextlib.contextmanager
def open_baseline(session: Session, tables: Iterable[str]) -> Iterator[Candidate]:
    """Build and check these tables and their readers, in a candidate that is thrown away."""
    project = session.project
    reached = graph.reach(project.children, tables)
    # These would keep their published rows whatever the fault, or differ by their run's id alone.
    afresh = [
        node.name
        for node in project.models
        if node.name in reached and (node.materialized == "incremental" or "WEIR_RUN" in node.raw_code)
    ]
    scope = RunScope(needed_for(project, reached), forced=dict.fromkeys(afresh))
    with pipeline.open_candidate(session, scope) as baseline:
        baseline.full_refresh = True
        with OutsideWrites(baseline).left_out():
            pipeline.land(session, baseline)
            pipeline.build(session, baseline)
            pipeline.check(session, baseline)
        yield baseline


@contextlib.contextmanager
def fork_for(
    session: Session, baseline: Candidate, tables: Iterable[str], forced: Iterable[str] = ()
) -> Iterator[Candidate]:
    """Copy the baseline, to build again what a change to these tables reaches. No hook writes outside the copy."""
    project = baseline.project
    reached = graph.reach(project.children, tables) & baseline.scope.selected
    afresh = [name for name in reached if project.nodes[name].materialized == "incremental"]
    scope = RunScope(baseline.scope.selected, forced=dict.fromkeys([*afresh, *forced]))
    with pipeline.fork(session, baseline, scope) as copy, OutsideWrites(copy).left_out():
        copy.full_refresh = True
        yield copy


def unstable_columns(session: Session, baseline: Candidate) -> dict[str, set[str]]:
    """Find, by model, the columns that come out differently in a second build with no fault, such as a `uuid()`."""
    models = [node for node in baseline.project.models if node.name in baseline.scope.selected]
    volatile = [node.name for node in models if reason_for_always(baseline.ledger, node.name)]
    if not volatile and not reason_for_always(baseline.ledger, START_HOOKS):
        return {}
    with fork_for(session, baseline, volatile, volatile) as again:
        pipeline.build(session, again)
        return {node.name: differing_columns(baseline, again, node) for node in models}
