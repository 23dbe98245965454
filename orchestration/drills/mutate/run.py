"""`weir mutate`: judges every mutant of the selected models, and stores the results."""

from orchestration.core.folder import WorkspaceFolder
from orchestration.core.selection import Selection
from orchestration.drills.mutate.baseline import choose_models, open_baseline
from orchestration.drills.mutate.harness import open_harness
from orchestration.drills.mutate.results import (
    LeftOut,
    ModelMutants,
    MutantResult,
    MutationRun,
    load_mutants,
    save_mutants,
    score,
    versions,
)
from orchestration.project.model_files import ModelFile, model_files
from orchestration.runs.calls import Progress
from orchestration.runs.host import Host
from orchestration.runs.session import Session


def run_mutants(
    workspace: WorkspaceFolder, selection: Selection, min_score: float | None, progress: Progress
) -> MutationRun:
    """Mutate today's code, on today's data. It takes no lock, and changes neither the project nor the warehouse."""
    load_mutants(workspace)  # a newer format is refused before the work, and not after it
    session = Session.as_published(workspace, Host(progress), "mutate")
    if not (models := choose_models(session, selection)):
        return MutationRun(score([]), [], [], [], min_score)
    results: list[MutantResult] = []
    with open_baseline(session, models) as baseline, open_harness(session, baseline, models) as harness:
        judged, total, last = harness.judge_all(), len(harness.mutants), None
        for number, mutant in enumerate(harness.mutants, 1):
            if mutant.model is not last:
                progress(f"Mutating {mutant.model.name}, from mutant {number:,} of {total:,}")
            results.append(next(judged))
            last = mutant.model
    chosen = {model.name for model in models}
    others = [
        file for file in model_files(session.loader.runner(), session.project) if file.name not in chosen
    ]
    _save(session, models, results, others)
    packages = [] if selection.arguments else sorted({file.package for file in others if file.package})
    left_out = [
        LeftOut(f"package:{name}", "a package's models are mutated only if selected") for name in packages
    ]
    return MutationRun(
        score(results), results, [*harness.not_mutated, *left_out], harness.checks_not_counted, min_score
    )


def _save(
    session: Session, models: list[ModelFile], results: list[MutantResult], others: list[ModelFile]
) -> None:
    ran_at, stored = session.started_at.isoformat(timespec="seconds"), []
    for model in models:
        # A model with no mutant is stored too, so that the report can tell it from one that was not tried.
        own = [result.without_values() for result in results if result.model == model.name]
        if model.tables:
            rule, guards = versions(session.project, model.tables)
            stored.append(ModelMutants(model.name, model.tables, rule, guards, ran_at, own))
    save_mutants(session.workspace, stored, (file.name for file in others))
