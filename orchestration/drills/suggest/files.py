"""The project's YAML files with the chosen checks in them: as texts first, and then written all or none."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from orchestration.core.cancelling import last_chance_to_cancel
from orchestration.core.folder import WorkspaceFolder
from orchestration.core.storage import write_atomically
from orchestration.drills.suggest.proposal import Proposal
from orchestration.drills.suggest.yaml_edit import LayoutError, merged, respelled
from orchestration.drills.suggest.yaml_layout import Style, spans
from orchestration.errors import WeirError

_NEW_FILE = "version: 2\n"


class ProjectFiles:
    """Each file is read once, so that an edit of it in the meantime is noticed and not overwritten."""

    def __init__(self, workspace: WorkspaceFolder) -> None:
        self._workspace = workspace
        self._read: dict[Path, bytes | None] = {}

    def _text(self, path: Path) -> str:
        if path not in self._read:
            self._read[path] = _content(path)
        content = self._read[path]
        return _NEW_FILE if content is None else content.decode()

    def document(self, proposal: Proposal) -> dict[str, Any] | None:
        """Choose the first form of a proposal that its file can take."""
        for document in proposal.documents:
            try:
                merged(self._text(proposal.file), document, self._workspace.shown(proposal.file))
            except LayoutError:
                continue
            return document
        return None

    def snippet(self, proposal: Proposal) -> str:
        """Write a proposal as a document of its own, in the spelling and indentation of its file."""
        text, document = self._text(proposal.file), self.document(proposal) or proposal.documents[0]
        document = respelled(document, text, self._workspace.shown(proposal.file))
        return "".join(line + "\n" for line in Style.of(spans(text.removeprefix("\ufeff"))).lines(document))

    def edited(self, proposals: Iterable[Proposal]) -> dict[Path, str]:
        texts: dict[Path, str] = {}
        for proposal in proposals:
            path, document = proposal.file, self.document(proposal) or proposal.documents[0]
            texts[path] = merged(texts.get(path) or self._text(path), document, self._workspace.shown(path))
        return texts

    def write(self, texts: dict[Path, str]) -> None:
        """Write every file, or leave each as it was."""
        for path in texts:
            if _content(path) != self._read[path]:
                raise WeirError(
                    "The file changed while the checks were being tried.",
                    place=self._workspace.shown(path),
                    fix="Run `weir suggest --write` again. Nothing was written.",
                )
        last_chance_to_cancel()
        written: list[Path] = []
        try:
            for path, text in texts.items():
                _replace(path, text.encode())
                written.append(path)
        except BaseException as error:
            for done in written:
                _replace(done, self._read[done])
            if not isinstance(error, OSError):
                raise
            raise WeirError(
                f"Can't write the file: {error.strerror}.",
                place=self._workspace.shown(path),
                fix="Make it writable and run the command again. No file was changed.",
            ) from None


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def _replace(path: Path, content: bytes | None) -> None:
    """Keep a file's permissions, and any link to it."""
    path = path.resolve()
    if content is None:
        path.unlink()
        return
    mode = path.stat().st_mode if path.is_file() else None
    write_atomically(path, content)
    if mode is not None:
        path.chmod(mode)
