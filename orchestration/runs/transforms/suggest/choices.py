"""Lists what a suggestion can be made from: the published tables, and the files of the workspace."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from orchestration.config.text_files import read_text
from orchestration.core.results import Result
from orchestration.errors import WeirError
from orchestration.landing.files import kind_of
from orchestration.runs.session import Session
from orchestration.runs.transforms.suggest.workspace_files import WorkspaceFiles

_MOST_FILES = 5000


@dataclass
class TableChoice(Result):
    """A published table."""

    name: str
    rows: int


@dataclass
class FileChoice(Result):
    """A file of data, a JSON Schema or a contract."""

    path: str
    """Relative to the workspace."""
    bytes: int
    is_contract: bool
    """If so, it can only be a target."""
    table: str | None
    """The seed or the landing table that is loaded from it."""


@dataclass
class Choices(Result):
    """What can be an input or a target."""

    project: str
    tables: list[TableChoice]
    files: list[FileChoice]
    """At most 5,000, those nearest to the workspace's own folder first."""


def choices(session: Session) -> Choices:
    tables = [
        TableChoice(name, table.rows)
        for name, table in sorted(session.ledger.tables.items())
        if table.stored and name in session.project.nodes
    ]
    return Choices(session.project.name, tables, list(islice(_files(session), _MOST_FILES)))


def _files(session: Session) -> Iterator[FileChoice]:
    files = WorkspaceFiles(session)
    for path in files.walk():
        with contextlib.suppress(WeirError, OSError):
            is_yaml = path.suffix.lower() in (".yaml", ".yml")
            if path.is_file() and not path.match("requirements*.txt") and (is_yaml or kind_of(path)):
                files.require_readable(path)
                if not is_yaml or _has_model(path):
                    shown = session.workspace.shown(path)
                    yield FileChoice(shown, path.stat().st_size, is_yaml, files.table_of(path))


def _has_model(path: Path) -> bool:
    """Tell a contract from dbt's many YAML files, without parsing each."""
    return bool(re.search(r"""^["']?model["']?\s*:""", read_text(path, path.name), re.MULTILINE))
