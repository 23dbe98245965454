"""`weir suggest`: find what is missed, choose few checks that catch it, have dbt confirm them, and write them."""

from collections.abc import Callable
from dataclasses import replace

from orchestration.core.folder import WorkspaceFolder
from orchestration.core.selection import Selection
from orchestration.drills.catalog import RULE_DRILLS
from orchestration.drills.mutate.baseline import choose_models, open_baseline
from orchestration.drills.mutate.harness import open_harness
from orchestration.drills.plan import DrillPlan, Subject, plan_drills
from orchestration.drills.results import DrillRequest
from orchestration.drills.suggest.confirm import edited_project, failure_of
from orchestration.drills.suggest.files import ProjectFiles
from orchestration.drills.suggest.findings import Findings
from orchestration.drills.suggest.proposal import UNIT_TEST, Missed, Proposal, choose_few
from orchestration.drills.suggest.results import Gap, Suggestion, Suggestions
from orchestration.errors import EngineError, WeirError
from orchestration.project.model_files import ModelFile, model_files
from orchestration.runs.candidate import Candidate
from orchestration.runs.session import Session

_REVIEW = (
    "A generated unit test records what its model does today, right or wrong. Read its expected rows before you "
    "commit it. Its given rows are taken from your data, with made-up values in restricted columns."
)
_PLAIN_DBT = (
    "Plain dbt lacks weir's {tests}. To run the project with dbt itself, pass it `--project-dir .weir/cache/dbt`, "
    "or copy the files of .weir/cache/dbt/weir_macros/ to macros/weir/."
)


def suggest(
    workspace: WorkspaceFolder,
    selection: Selection,
    write: bool,
    progress: Callable[[str], None] = lambda _: None,
) -> Suggestions:
    """Work on today's data and code. It takes no lock, and changes nothing but, with `write`, the YAML files."""
    session = Session.as_published(workspace, None, "suggest")
    selected, models = _choose(session, selection)
    plan, files = _plan(session, selected), ProjectFiles(workspace)
    if not selected and not models:
        return Suggestions([], [], 1.0, 1.0, 0, 0, notices=["The selection is empty."])
    progress("Building the data without a fault")
    with open_baseline(session, models, [name for each in plan.subjects for name in each.tables]) as baseline:
        findings = Findings(baseline, progress)
        notices = findings.drill(session, baseline, plan)
        with open_harness(session, baseline, models) as harness:
            findings.mutate(harness)
        blind_spots = [missed for missed in findings.missed if not missed.is_mutant]
        chosen = _Choice(session, baseline, plan, findings, files, selected, progress).settle()
        say, is_plain = findings.advisor.tables.secret_names.text, not findings.advisor.tables.needs_weir

    caught = {missed for proposal in chosen for missed in proposal.catches}
    left = [missed for missed in findings.missed if missed.has_effect and missed not in caught]
    notices += [_REVIEW] * any(proposal.test == UNIT_TEST for proposal in chosen)
    if weirs := sorted({f"`{proposal.test}`" for proposal in chosen if proposal.needs_weir and is_plain}):
        notices.append(_PLAIN_DBT.format(tests=" and ".join(weirs)))
    found = Suggestions(
        [_suggestion(proposal, workspace, files, say) for proposal in chosen],
        [Gap(missed.table, say(missed.what), findings.obstacle(missed)) for missed in left],
        findings.score(set()),
        findings.score(caught),
        len(blind_spots),
        sum(not missed.is_mutant for missed in left),
        notices=notices,
    )
    if write:
        files.write(texts := files.edited(chosen))
        found.written = [workspace.shown(path) for path in texts]
    return found


def _choose(session: Session, selection: Selection) -> tuple[set[str], list[ModelFile]]:
    """Name the selected tables, and list the models to mutate."""
    project = session.project
    if not selection.arguments:
        return set(project.nodes), choose_models(session, selection)
    listed = session.loader.listed(selection)
    models = [file for file in model_files(session.loader.runner(), project) if file.unique_id in listed]
    tables = {name for name, node in project.nodes.items() if node.unique_id in listed}
    # Only `choose` refuses a misspelt name.
    return tables if tables or models else session.loader.choose(selection).nodes, models


def _plan(session: Session, selected: set[str]) -> DrillPlan:
    """Plan the drills of the selected sources and seeds, and the rule drills of the selected models."""
    plan, subjects = plan_drills(session, DrillRequest(every_source=True)), []
    for subject in plan.subjects:
        models = [node for node in subject.models if node.name in selected]
        if subject.source and subject.source.name in selected:
            subjects.append(replace(subject, models=models))
        elif models:
            subjects.append(replace(subject, models=models, drills=list(RULE_DRILLS)))
    return replace(plan, subjects=subjects or [Subject(None, [], [])])


def _suggestion(
    proposal: Proposal, workspace: WorkspaceFolder, files: ProjectFiles, say: Callable[[str], str]
) -> Suggestion:
    def words(missed: Missed) -> str:
        return say(missed.what if missed.table == proposal.table else f"{missed.what}, in {missed.table}")

    catches = [words(missed) for missed in sorted(proposal.catches, key=lambda missed: not missed.has_effect)]
    file, is_unit_test = workspace.shown(proposal.file), proposal.test == UNIT_TEST
    return Suggestion(
        proposal.table,
        file,
        files.snippet(proposal),
        catches,
        proposal.test,
        proposal.label,
        proposal.why,
        is_unit_test,
    )


class _Choice:
    """Chooses again for as long as dbt turns a chosen check down, or the added checks bring a new blind spot."""

    def __init__(
        self,
        session: Session,
        baseline: Candidate,
        plan: DrillPlan,
        findings: Findings,
        files: ProjectFiles,
        selected: set[str],
        progress: Callable[[str], None],
    ) -> None:
        self._session, self._baseline, self._plan = session, baseline, plan
        self._findings, self._files, self._progress = findings, files, progress
        self._unselected = set(baseline.project.nodes) - selected
        self._rejected: set[Proposal] = set()
        self._confirmed: set[Proposal] = set()

    def settle(self) -> list[Proposal]:
        while True:
            offered = [p for p in self._findings.proposals() if p.table not in self._unselected]
            chosen = choose_few((p for p in offered if p not in self._rejected), self._findings.missed)
            if unwritable := [proposal for proposal in chosen if self._files.document(proposal) is None]:
                for proposal in unwritable:
                    self._reject(proposal, "weir cannot add to its YAML file without changing other entries")
            elif self._confirmed.issuperset(chosen):
                return chosen
            else:
                self._progress(f"Trying {len(chosen)} check{'s' * (len(chosen) != 1)} with dbt")
                self._confirm(chosen)

    def _reject(self, proposal: Proposal, why: str) -> None:
        self._rejected.add(proposal)
        self._findings.reject(proposal, why)

    def _confirm(self, proposals: list[Proposal]) -> None:
        """Confirm or reject each. If dbt refuses them as a whole, halving finds those that it refuses."""
        try:
            with edited_project(self._session, self._baseline, self._files.edited(proposals)) as (
                session,
                edited,
            ):
                failures = {proposal: failure_of(proposal, self._baseline, edited) for proposal in proposals}
                self._findings.drill_other_rules(session, edited, self._plan)
        except EngineError:
            raise
        except WeirError as error:
            if len(proposals) > 1:
                before = len(self._rejected)
                self._confirm(proposals[: len(proposals) // 2])
                self._confirm(proposals[len(proposals) // 2 :])
                if len(self._rejected) == before:
                    raise
                return
            failures = {proposals[0]: f"dbt refuses it: {' '.join(error.cause.split()).rstrip('.')}"}
        for proposal, failure in failures.items():
            if failure:
                self._reject(proposal, failure)
            else:
                self._confirmed.add(proposal)
