"""Has a preview keep its base's data, where the workspace lacks that data or has another target's.

The base's ledger is copied, and the copy says that those sources are up to date. Such a preview is never published.
"""

from orchestration.core.folder import WorkspaceFolder
from orchestration.core.ledger import Ledger
from orchestration.core.planner import Work
from orchestration.core.project import Node
from orchestration.runs.candidate import Candidate
from orchestration.runs.files_read import FilesRead
from orchestration.runs.previews.other_target import move_to_own_name
from orchestration.runs.session import Session
from orchestration.runs.sources import copy_version, source_version

_SHOWN = 5


class FilesOrMarks(FilesRead):
    """A file that is not here is taken to be as the base read it."""

    def __init__(self, workspace: WorkspaceFolder, base: Ledger) -> None:
        super().__init__(workspace)
        self._marks = {key: mark for seen in base.seen.values() for key, mark in seen.marks.items()}

    def version(self, pattern: str) -> str | None:
        return super().version(pattern) or self._marks.get(f"file {pattern}")


class BaseData:
    def __init__(self, session: Session, ledger: Ledger, *, is_file: bool, is_other_target: bool) -> None:
        """`ledger` is the copy, which is changed."""
        self._session, self._ledger = session, ledger
        self._is_file, self._is_other_target = is_file, is_other_target
        self.kept: list[Node] = []
        """The sources whose rows are the base's, in whole or in part."""
        self.notes: list[str] = []
        self._keeps_copies = is_other_target or session.profile_database is None
        if self._keeps_copies:
            ledger.copied_version = copy_version(session)
        for node in session.project.sources:
            if (table := ledger.tables.get(node.name)) and self._keeps(node):
                table.version = source_version(session, node)
                self.kept.append(node)
        if names := [node.name for node in self.kept if session.project.is_used(node)]:
            more = f" and {len(names) - _SHOWN} more" if names[_SHOWN:] else ""
            self.notes.append(f"The base's rows stand for {', '.join(names[:_SHOWN])}{more}.")

    def _keeps(self, node: Node) -> bool:
        session, table = self._session, self._ledger.tables[node.name]
        if node.origin == "landing":
            return self._is_file and self._keeps_files(node)
        if node.origin == "external":
            return self._is_file and not (node.files and all(map(session.files.stamps, node.files)))
        is_copied = session.warehouse.engine.capabilities.copies_sources
        return (
            self._keeps_copies
            and table.stored
            and (table.relation == node.relation or (self._is_other_target and is_copied))
        )

    def _keeps_files(self, node: Node) -> bool:
        """A file that is here is a delivery as usual. One that is not counts as unchanged, and not as deleted."""
        session = self._session
        landed = {name: record["hash"] for name, record in self._ledger.files.get(node.name, {}).items()}
        here = session.scan_landing(node)
        if not (absent := landed.keys() - here.keys()):
            return False
        if self._ledger.tables[node.name].version != source_version(session, node):
            here = {}
            self.notes.append(
                f"The settings of {node.name} have changed, and {len(absent)} of its files are not here to be read "
                "again. The preview does not show what that change does."
            )
        session.assume_landing_files(node, landed | here)
        return True

    def prepare(self, candidate: Candidate) -> None:
        """Put each kept source where this target has it, and divide it into the periods that the project gives it."""
        for node in self.kept:
            candidate.scope.forced.pop(node.name, None)
            if self._is_other_target:
                move_to_own_name(candidate, node)
            table = candidate.ledger.tables[node.name]
            if table.stored and table.relation == node.relation and candidate.planner.table_of(node) is None:
                candidate.measure(node, Work(set(), whole=True)).version = table.version
