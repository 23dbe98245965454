"""Builds a preview: a run's steps on a held base, with no lock and no record outside the preview."""

import contextlib
import shlex
from dataclasses import fields, replace
from datetime import timedelta
from pathlib import Path

from orchestration.core.folder import WorkspaceFolder
from orchestration.core.request import RunRequest
from orchestration.engines import artifact_files
from orchestration.engines.database import DatabaseError
from orchestration.engines.previews import Draft, PreviewRecord
from orchestration.engines.warehouse import EmptyGeneration, Warehouse
from orchestration.errors import UsageError, WeirError
from orchestration.project import dbt_environment
from orchestration.runs import gate, pipeline
from orchestration.runs.attempt import checked_scope, expected, nothing_to_do, result_of, until_hydrated
from orchestration.runs.candidate import Candidate
from orchestration.runs.change_review import review_change
from orchestration.runs.host import Host
from orchestration.runs.outline import record_outline, record_targets
from orchestration.runs.previews.base import choose_base, describe_base, target_of_base
from orchestration.runs.previews.base_data import BaseData, FilesOrMarks
from orchestration.runs.previews.code_only import code_only
from orchestration.runs.previews.names import preview_name
from orchestration.runs.previews.other_target import OtherTarget, with_rules
from orchestration.runs.previews.outside_writes import OutsideWrites
from orchestration.runs.previews.restrictions import lifts_a_restriction, without_values
from orchestration.runs.previews.results import Preview
from orchestration.runs.previews.session import PreviewSession
from orchestration.runs.session import Session
from orchestration.runs.transforms.input_schema_check import ChangedInputs


def preview(
    workspace: WorkspaceFolder, name: str | None, base: str | Path | None, request: RunRequest, host: Host
) -> Preview:
    """Build, check, compare and keep. Bad arguments are raised, and any other expected error is in the result."""
    if dbt_environment.is_on("FULL_REFRESH"):
        request = replace(request, full_refresh=True)
    result = Preview(name=preview_name(name, workspace.root), outcome="failed", run_id=request.run_id)
    with contextlib.ExitStack() as stack:
        session = PreviewSession(replace(workspace, target=request.target), request, host, stack)
        try:
            result.target = session.warehouse.target_name
            source = choose_base(session, base)
            draft = stack.enter_context(session.warehouse.previews.draft(source))
            until_hydrated(session, _Attempt(session, request, source, draft, result).run)
        except UsageError:
            raise
        except Exception as error:
            result.outcome, result.error = "failed", expected(error, workspace)
            # The error may quote a restricted value, and the review may be posted where anyone can read it.
            result.failure = "The preview could not be built, so nothing was compared. Its log says why."
    result.notices[:0] = session.notices
    # The outcome is settled, and the next preview or run removes what this one cannot.
    with contextlib.suppress(WeirError, OSError, DatabaseError):
        if not result.error:
            session.warehouse.previews.remove_outdated()
        elif any(
            each.record.target == result.target for each in session.warehouse.previews.find(result.name)
        ):
            result.notices.append(
                f"The earlier preview {result.name} is kept as it was, without this change."
            )
    return result


class _Attempt:
    def __init__(
        self,
        session: PreviewSession,
        request: RunRequest,
        source: Warehouse | Path,
        draft: Draft,
        result: Preview,
    ) -> None:
        self._session, self._request, self._source = session, request, source
        self._draft, self._result = draft, result
        self._other: OtherTarget | None = None
        self._data: BaseData | None = None
        self._unpublishable: str | None = None
        self._notes: list[str] = []
        result.base = describe_base(session, source, draft.base)
        if isinstance(source, Path):
            session.base_file = source
            self._unpublishable = f"Its base is a copy, {source.name}, and not the published generation."
        elif source is not session.warehouse:
            self._unpublishable = f"Its base is another target's: {result.base}."

    def run(self, _: Session) -> ChangedInputs | None:
        session, request = self._session, self._request
        self._start_from_base()
        scope = checked_scope(session, request)
        is_idle = not self._other and nothing_to_do(session, scope, request)
        with pipeline.open_candidate(session, scope) as candidate:
            if is_idle:
                self._take_as_it_is(candidate)
            elif changed_inputs := self._build(candidate):
                return changed_inputs
            candidate.close()
            self._conclude(candidate)
        return None

    def _start_from_base(self) -> None:
        session, base = self._session, self._draft.base
        session.published = base
        if base is None or self._source is session.warehouse:
            return
        is_file = isinstance(self._source, Path)
        if is_file:
            session.files = FilesOrMarks(session.workspace, base.ledger)
        if name := target_of_base(session, self._source, base):
            self._other = OtherTarget(session, name)
        ledger = with_rules(base.ledger, self._other.same_rules if self._other else {})
        session.published = base.with_ledger(ledger)
        self._data = BaseData(session, ledger, is_file=is_file, is_other_target=bool(self._other))

    def _prepare(self, candidate: Candidate) -> None:
        if self._data:
            self._data.prepare(candidate)
        if self._other:
            self._other.prepare(candidate)

    def _take_as_it_is(self, candidate: Candidate) -> None:
        # The selection may have left out a model that was edited.
        record_outline(candidate.project, candidate.ledger)
        candidate.notices += gate.apply_waivers(candidate.ledger, self._request)
        if self._draft.base and (folder := self._draft.base.artifacts()):
            artifact_files.write(candidate.database.folder, artifact_files.read(folder.parent))

    def _build(self, candidate: Candidate) -> ChangedInputs | None:
        self._prepare(candidate)
        writes = OutsideWrites(candidate)
        with writes.left_out():
            if changed_inputs := pipeline.bring_up_to_date(self._session, candidate, self._request):
                return changed_inputs
        self._notes = [*writes.notices, *filter(None, [writes.read_back])]
        self._unpublishable = self._unpublishable or writes.read_back
        return None

    def _conclude(self, candidate: Candidate) -> None:
        """Review the candidate, and then keep it, so that no preview is kept that could not be reviewed."""
        session, draft, result, ledger = self._session, self._draft, self._result, candidate.ledger
        record = self._record(candidate)
        if self._other:
            result.target_differences = self._other.differences(ledger)
            record_targets(ledger, candidate.base, self._other.made_differently(ledger))
            record.notes[:0] = self._other.notes(result.target_differences)
        with draft.frozen(candidate.database, ledger) as after:
            with code_only(session, draft, candidate, self._prepare) as edits_alone:
                session.host.progress("Comparing the tables")
                review = review_change(
                    session, session.published or EmptyGeneration(), after, code_only=edits_alone
                )
            draft.keep(after, record)
        vars(result).update({each.name: getattr(review, each.name) for each in fields(review)})
        result.notes[:0] = record.notes
        result.outcome, result.expires_at = record.outcome, record.expires_at
        result.built, result.landed, result.notices = record.built, record.landed, candidate.notices
        result.ledger = without_values(ledger) if lifts_a_restriction(candidate.base, ledger) else ledger
        result.checks = result.ledger.checks
        result.publishable = record.outcome != "blocked" and not record.unpublishable
        result.next = _advice(result, self._request)

    def _record(self, candidate: Candidate) -> PreviewRecord:
        session, ledger, scope = self._session, candidate.ledger, candidate.scope
        made, settings, store = (
            result_of(candidate, self._request),
            candidate.project.settings,
            session.transforms,
        )
        is_same = session.published is not None and ledger.content == candidate.base.content
        expires_at = session.started_at + timedelta(days=settings["keep_preview_days"])
        return PreviewRecord(
            name=self._result.name,
            target=self._result.target,
            outcome="blocked"
            if any(c.blocking for c in ledger.checks)
            else "unchanged"
            if is_same
            else "ready",
            created_at=session.started_at.isoformat(timespec="microseconds"),
            created_by=gate.current_user(),
            expires_at=expires_at.isoformat(timespec="seconds"),
            base=self._result.base,
            base_run_id=candidate.base.run_id,
            keep_generations=settings["keep_generations"],
            unpublishable=self._unpublishable,
            built=made.built,
            skipped=made.skipped,
            landed=made.landed,
            covered=sorted(scope.selected) if scope.periods is None and not scope.excluded_checks else [],
            transforms={e.name: store.version(e) for e in store.active() if session.hydrates_for_itself},
            notes=[*(self._data.notes if self._data else ()), *self._notes],
            same_rules=self._other.same_rules if self._other else {},
        )


def _advice(result: Preview, request: RunRequest) -> list[str]:
    target = ["--target", request.target] if request.target else []
    advice = []
    if rows := next(
        (check.rows_table for check in result.checks if check.blocking and check.rows_table), None
    ):
        words = ["query", *target, "--preview", result.name, f"select * from {rows}"]
        advice.append(f"See the failing rows: weir {shlex.join(words)}")
    if result.publishable and result.outcome == "ready":
        name = ["--", result.name] if result.name.startswith("-") else [result.name]
        advice.append(f"Publish exactly these rows: weir {shlex.join(['publish', *target, *name])}")
    return advice
