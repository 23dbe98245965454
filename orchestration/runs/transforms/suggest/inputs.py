"""Opens the inputs of a suggestion: files, and tables of the published generation."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from anyascii import anyascii

from orchestration.core.folder import WorkspaceFolder
from orchestration.core.project import Node
from orchestration.errors import UsageError, WeirError, did_you_mean
from orchestration.landing.file_sets import files_of
from orchestration.landing.spec import BOOKKEEPING, fold
from orchestration.sql import ident
from orchestration.transforms.spec.load import stem, table_in
from orchestration.transforms.suggest.fields import Field
from orchestration.transforms.suggest.sampling import Sample, sample_file

if TYPE_CHECKING:
    from orchestration.runs.session import Session

_MOST_ROWS = 100_000


@dataclass(frozen=True)
class Input:
    given: str
    table: str
    """What the draft's `inputs` call it."""
    file: Path
    """For a table, a copy of its rows."""
    sample: Sample


def as_identifier(text: str) -> str:
    name = re.sub(r"[^a-z0-9]+", "_", anyascii(text).lower()).strip("_")
    return name if name[:1].isalpha() else f"t_{name}".rstrip("_")


@dataclass
class InputReader:
    workspace: WorkspaceFolder | None
    settings: Mapping[str, Any]
    scratch: Path
    require_allowed: Callable[[Path], None]
    hides_values: bool = False
    """Whether the reader's messages must quote no value."""

    def read(self, given: Sequence[str]) -> dict[str, Input]:
        """Each is `REF` or `FILE`, with or without `ALIAS=` before it."""
        if not given:
            raise UsageError("There is no input.", fix="Pass --input with a table or a file.")
        found: dict[str, Input] = {}
        for item in given:
            alias, equals, what = item.partition("=")
            if not (equals and alias.isidentifier() and alias.isascii()) or Path(item).exists():
                alias, what = "", item
            opened = self._table(what, len(found)) if self._is_table(what) else self._file(what)
            alias = alias or as_identifier(opened.table.rpartition(".")[2])
            if alias.lower() in map(str.lower, found) or (found and alias.lower() == "source"):
                raise UsageError(
                    f"The name '{alias}' is taken.", place=item, fix=f"Pass --input ALIAS={what}."
                )
            found[alias] = opened
        return found

    def _is_table(self, what: str) -> bool:
        path = Path(what)
        if self.workspace is None or path.is_file() or re.search(r"[/\\*]", what):
            return False
        if what in self._session.ledger.tables:
            return True
        return not (
            path.exists() or re.fullmatch(r"\.([ct]sv|jsonl?|parquet|xml|xlsx|gz)", path.suffix.lower())
        )

    def _file(self, what: str) -> Input:
        self.require_allowed(path := Path(what))
        for file in (files_of(path) or {}).values():
            self.require_allowed(file)
        if not path.exists() and not re.search(r"[*?\[]", what):
            fix = "Check the path. To read a table, run this in a workspace, or name one with -C."
            raise WeirError("There is no such file.", place=what, fix=fix)
        table = table_in(path.as_posix()) if "landing" in path.parts[:-1] else stem(path.resolve())
        is_landed = self.workspace is not None and table.startswith("landing.")
        sample = sample_file(path, self.settings, restricted=self.hides_values or is_landed)
        sample.fields = self.classified(path, sample.fields)
        return Input(what, table if table.startswith("landing.") else as_identifier(table), path, sample)

    @cached_property
    def _session(self) -> "Session":
        from orchestration.runs.host import Host
        from orchestration.runs.session import Session

        assert self.workspace
        return Session.as_published(self.workspace, Host())

    def _table(self, name: str, number: int) -> Input:
        from pyarrow import parquet

        from orchestration.lineage.field_graph import FieldGraph
        from orchestration.lineage.secret_names import SecretNames

        session = self._session
        table, node = session.ledger.tables.get(name), session.project.nodes.get(name)
        if node is None:
            raise WeirError(
                f"There is no table or file '{name}'.", fix=did_you_mean(name, session.project.nodes)
            )
        if not (table and table.stored and session.published):
            fix = "Build it with `weir run`. Read an external source or an ephemeral model through a model."
            raise WeirError(f"{name} has no published rows to compare.", fix=fix)
        secret = SecretNames(FieldGraph.stored_in(session.ledger))
        names = [own for own, _ in table.columns if own not in BOOKKEEPING and secret.text(own) == own]
        file = self.scratch / f"input_{number}.parquet"
        with session.published.read() as database:
            query = f"select {', '.join(map(ident, names))} from {table.relation} limit {_MOST_ROWS}"
            parquet.write_table(database.fetch_arrow(query), file)
        sample = sample_file(file, {}, restricted=True)
        sample.fields = self._as_declared(node, sample.fields)
        if number and table.rows > _MOST_ROWS:
            sample.notes.append(f"The trial joins only the first {_MOST_ROWS:,} rows of {name}.")
        return Input(name, name, file, sample)

    def classified(self, path: Path, fields: list[Field]) -> list[Field]:
        """Give the fields of a landing file what its source says of them."""
        if not (self.workspace and path.resolve().is_relative_to(self.workspace.landing_dir.resolve())):
            return fields
        files = [file.resolve() for file in (files_of(path) or {"": path}).values()]
        for node in self._session.landing_tables:
            if any(file.is_relative_to(self._session.landing_folder(node).resolve()) for file in files):
                fields = self._as_declared(node, fields, node.landing.get("rename", {}))
        return fields

    def _as_declared(
        self, node: Node, fields: list[Field], renamed: Mapping[str, str] | None = None
    ) -> list[Field]:
        from orchestration.lineage.masking import hidden_columns
        from orchestration.project.describe_settings import declared_restricted

        columns = {fold(old): fold(new) for old, new in (renamed or {}).items()}
        names = [columns.get(own := fold(each.root or each.path[0]), own) for each in fields]
        hidden = hidden_columns(self._session.ledger, node.name) | declared_restricted(node, names)
        described = {fold(own): column.get("description") or "" for own, column in node.columns.items()}
        return [
            replace(each, restricted=each.restricted or own in hidden, description=described.get(own, ""))
            for each, own in zip(fields, names, strict=True)
        ]
