"""Has dbt itself parse, build and test the project with the new checks in it, while its files stay as they are."""

import contextlib
import copy
import os
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from orchestration.core.folder import WorkspaceFolder
from orchestration.core.project import Check
from orchestration.core.storage import digest
from orchestration.drills.baseline import fork_for
from orchestration.drills.suggest.proposal import UNIT_TEST, Proposal
from orchestration.engines.choose import ENGINES
from orchestration.errors import WeirError
from orchestration.project.load import ProjectLoader
from orchestration.runs import pipeline
from orchestration.runs.candidate import Candidate
from orchestration.runs.session import Session


@dataclass(frozen=True)
class _EditedFolder(WorkspaceFolder):
    """The workspace as dbt would find it with some files' texts replaced. Its cache is a scratch folder."""

    scratch: Path = Path()
    texts: Mapping[Path, str] = field(default_factory=dict)

    @property
    def cache_dir(self) -> Path:
        return self.scratch / "cache"

    def as_dbt_reads(self, folder: Path) -> Path:
        edited = {
            path.relative_to(folder): text for path, text in self.texts.items() if path.is_relative_to(folder)
        }
        if not edited:
            return folder
        mirror = self.scratch / digest(str(folder))
        shutil.copytree(folder, mirror, copy_function=os.symlink, ignore_dangling_symlinks=True)
        for inner in (mirror, *(path for path in mirror.rglob("*") if path.is_dir())):
            inner.chmod(0o700)
        for path, text in edited.items():
            (mirror / path).unlink(missing_ok=True)
            (mirror / path).write_bytes(text.encode())
        return mirror


@contextlib.contextmanager
def edited_project(
    session: Session, baseline: Candidate, texts: Mapping[Path, str]
) -> Iterator[tuple[Session, Candidate]]:
    """Build and check a copy of the baseline under the edited files. Raises `WeirError` if dbt refuses them."""
    workspace = session.workspace
    baseline.close()
    with session.warehouse.candidate_folder() as scratch:
        folder = _EditedFolder(workspace.root, workspace.project_dir, workspace.target, scratch, texts)
        edited = copy.copy(session)
        edited.start_again({})
        edited.transforms = session.transforms
        edited.loader = ProjectLoader(folder, ENGINES, session.variables)
        original = copy.copy(baseline)
        original.project = edited.project
        with fork_for(edited, original, []) as candidate:
            pipeline.build(edited, candidate)
            pipeline.check(edited, candidate)
            _require_no_harm(baseline, candidate)
            yield edited, candidate


def _require_no_harm(baseline: Candidate, candidate: Candidate) -> None:
    old = {check.unique_id for check in baseline.project.checks}
    if old - {check.unique_id for check in candidate.project.checks}:
        raise WeirError("With it, dbt no longer finds one of the project's own tests.")
    own = {(c.model, c.name) for c in candidate.project.checks}
    passed = {(result.model, result.name) for result in baseline.ledger.checks if not result.blocking}
    for result in candidate.ledger.checks:
        if result.blocking and (result.model, result.name) in passed - own:
            raise WeirError(f"With it, {result.name} fails on {result.model}.")


def failure_of(proposal: Proposal, baseline: Candidate, candidate: Candidate) -> str | None:
    """Say why a proposal did not pass in the edited project, if it did not. No message of dbt's is passed on."""
    old = {check.unique_id for check in baseline.project.checks}
    results = {(result.model, result.name): result for result in candidate.ledger.checks}
    checks = [c for c in candidate.project.checks if c.unique_id not in old and _is_from(c, proposal)]
    found = [results.get((check.model, check.name)) for check in checks]
    if not found or None in found:
        return "dbt did not run it"
    return None if all(result and result.passed for result in found) else "it does not pass under dbt"


def _is_from(check: Check, proposal: Proposal) -> bool:
    if proposal.test == UNIT_TEST:
        return check.kind == "unit" and check.name == proposal.label
    is_on_column = not proposal.label or proposal.label.lower() in map(str.lower, check.columns)
    return (
        check.model == proposal.table and (check.test or check.package_test) == proposal.test and is_on_column
    )
