"""One generation on DuckDB: a folder with a database file and its ledger."""

import contextlib
import fcntl
import json
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from orchestration.core.ledger import LEDGER, Ledger
from orchestration.core.storage import write_atomically
from orchestration.core.stored import DamagedError
from orchestration.engines import artifact_files
from orchestration.engines.warehouse import Generation
from orchestration.errors import WeirError

if TYPE_CHECKING:
    from orchestration.engines.database import Database
    from orchestration.project.read_access import ReadAccess

_FICLONE = 0x40049409


@dataclass
class FileGeneration(Generation):
    """A folder with a DuckDB file and its ledger."""

    folder: Path
    was_recovered: bool = field(default=False, compare=False)

    @property
    def number(self) -> int:
        return int(self.folder.name) if self.folder.name.isdecimal() else self.ledger.generation

    @cached_property
    def ledger(self) -> Ledger:
        """Read from beside the database, where no reader's lock can get in the way."""
        path = self.folder / "ledger.json"
        try:
            return LEDGER.load(path.read_bytes(), path)
        except (OSError, DamagedError) as error:
            if (ledger := self._own_copy()) is None:
                raise WeirError(
                    f"A generation's ledger cannot be read: {error}.",
                    place=path,
                    fix="Restore the file, or go back to another generation with `weir rollback N`.",
                ) from None
            self.was_recovered = True
            return ledger

    def _own_copy(self) -> Ledger | None:
        """The ledger as it was sealed in the database. Later runs can only have found more of it unchanged."""
        from orchestration.engines.database import DatabaseError
        from orchestration.engines.duckdb.database import DuckDatabase

        for path in self.folder.glob("*.duckdb"):
            with (
                contextlib.suppress(DatabaseError, ValueError, KeyError),
                DuckDatabase(path, read_only=True) as database,
            ):
                return database.read_ledger()
        return None

    @property
    def path(self) -> Path:
        return self.folder / f"{self.ledger.catalog}.duckdb"

    def save(self, ledger: Ledger, candidate: "Database | None" = None) -> None:
        if candidate:
            artifact_files.write(self.folder, artifact_files.read(candidate.folder))
        write_atomically(self.folder / "ledger.json", json.dumps(ledger.to_json(), default=str), durable=True)
        self.ledger = ledger

    def with_ledger(self, ledger: Ledger) -> "FileGeneration":
        other = FileGeneration(self.folder)
        other.ledger = ledger
        return other

    def artifacts(self) -> Path | None:
        return artifact_files.found_in(self.folder)

    def for_dbt(self) -> contextlib.AbstractContextManager["ReadAccess"]:
        from orchestration.engines.duckdb.dbt_access import read_access

        return read_access(self)

    @contextlib.contextmanager
    def read(self) -> Iterator["Database"]:
        """A read-only connection, to a copy if some client has taken the file for writing."""
        from orchestration.engines.database import DatabaseError
        from orchestration.engines.duckdb.database import DuckDatabase

        with contextlib.ExitStack() as stack:
            database = DuckDatabase(self.path, read_only=True)
            try:
                database.execute("select 1")
            except DatabaseError as error:
                if "lock" not in str(error) and "configuration" not in str(error):
                    fix = "Go back to another generation with `weir rollback N`."
                    raise WeirError(
                        f"The warehouse cannot be opened: {error}", place=self.path, fix=fix
                    ) from None
                import tempfile

                copy = Path(stack.enter_context(tempfile.TemporaryDirectory())) / self.path.name
                copy_database(self.path, copy)
                database = DuckDatabase(copy, read_only=True)
            yield stack.enter_context(database)


def copy_database(source: Path, destination: Path) -> None:
    """A reflink where the file system has them, else a plain copy."""
    try:
        with source.open("rb") as original, destination.open("wb") as clone:
            fcntl.ioctl(clone, _FICLONE, original.fileno())
    except OSError:
        shutil.copyfile(source, destination)
