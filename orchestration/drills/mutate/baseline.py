"""Chooses the models to mutate, and builds them and their readers once, with dbt and with no defect."""

import contextlib
from collections.abc import Collection, Iterator

from orchestration.core import graph
from orchestration.core.project import Check, Project
from orchestration.core.scope import RunScope
from orchestration.core.selection import Selection
from orchestration.drills.baseline import needed_for
from orchestration.errors import UsageError
from orchestration.project.model_files import ModelFile, model_files
from orchestration.runs import pipeline
from orchestration.runs.attempt import until_hydrated
from orchestration.runs.candidate import Candidate
from orchestration.runs.previews.outside_writes import OutsideWrites
from orchestration.runs.session import Session
from orchestration.runs.transforms.input_schema_check import ChangedInputs


def choose_models(session: Session, selection: Selection) -> list[ModelFile]:
    """List the selected models. With no `--select`, a package's are left out, as their gaps are not the user's."""
    files = model_files(session.loader.runner(), session.project)
    if not selection.arguments:
        return [file for file in files if not file.package] or files
    listed = session.loader.listed(selection)
    if chosen := [file for file in files if file.unique_id in listed]:
        return chosen
    # This refuses a misspelt name, and lets `state:modified` select nothing.
    if others := session.loader.choose(selection).nodes:
        raise UsageError(
            f"Only models can be mutated, and this selects none: {', '.join(sorted(others)[:5])}.",
            place=selection.arguments[0],
            fix="Put `+` after a seed's or a source's name for the models that read it, or try `weir drill`.",
        )
    return []


def affected_tables(project: Project, models: list[ModelFile]) -> set[str]:
    """Name the tables that a defect in these models can change."""
    return graph.reach(project.children, [name for model in models for name in model.tables])


def guarding_checks(project: Project, models: list[ModelFile]) -> list[Check]:
    """List the checks that a defect in these models can fail."""
    affected = affected_tables(project, models)
    own = {unique_id for model in models for unique_id in (*model.tests, *model.unit_tests)}
    return [
        check
        for check in project.checks
        if not check.unresolved and (check.unique_id in own or affected & {check.model, *check.parents})
    ]


@contextlib.contextmanager
def open_baseline(
    session: Session, models: list[ModelFile], drilled: Collection[str] = ()
) -> Iterator[Candidate]:
    """Land, build and check today's files and code in a throwaway candidate. It takes no lock.

    It also serves as the baseline for drills of the tables named in `drilled`.
    """
    with contextlib.ExitStack() as stack:

        def attempt(session: Session) -> Candidate | ChangedInputs:
            stack.close()
            scope = _scope(session.project, models, drilled)
            baseline = stack.enter_context(pipeline.open_candidate(session, scope))
            with OutsideWrites(baseline).left_out():
                return _build(session, baseline) or baseline

        session.host.progress("Building the models without a defect")
        yield until_hydrated(session, attempt)


def _scope(project: Project, models: list[ModelFile], drilled: Collection[str]) -> RunScope:
    """What a defect can change is built even if it is current, since only a build shows its SQL."""
    affected = affected_tables(project, models)
    checked = (name for check in guarding_checks(project, models) for name in (check.model, *check.parents))
    selected = graph.reach(project.parents, [*affected, *checked]) | needed_for(project, drilled)
    readers = graph.reach(project.children, drilled)
    afresh = affected | {node.name for node in project.models if node.name in readers}
    others = {check.unique_id for check in project.checks if not {check.model, *check.parents} <= selected}
    return RunScope(selected, forced=dict.fromkeys(afresh), excluded_checks=others)


def _build(session: Session, baseline: Candidate) -> ChangedInputs | None:
    baseline.full_refresh = True
    pipeline.land(session, baseline)
    if changed_inputs := pipeline.build(session, baseline):
        return changed_inputs
    pipeline.check(session, baseline, everything=True)
    return None
