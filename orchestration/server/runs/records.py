"""What is kept of each run that the API has started, in a folder of `.weir/server/runs/`.

The server and the run's worker share a lock on that folder's `lock`, which is free once both have let go of the run.
"""

import contextlib
import json
import re
import shutil
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from orchestration.core.folder import WorkspaceFolder
from orchestration.core.locks import is_locked
from orchestration.core.storage import write_atomically
from orchestration.core.stored import DamagedError, StoredFormat
from orchestration.errors import NotFoundError

FORMAT = 1
KEPT_RUNS = 1000

RunStatus = Literal["pending", "running", "completed", "failed", "cancelled"]


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


@dataclass
class RunRecord:
    """A run that the API has started."""

    run_id: str
    """It is also the id of the run in Dagster."""
    options: dict[str, Any]
    transform: str | None = None
    status: RunStatus = "pending"
    created_at: str = field(default_factory=now)
    started_at: str | None = None
    ended_at: str | None = None
    outcome: str | None = None
    generation: int | None = None
    error: dict[str, str | None] | None = None
    format: int = field(default=FORMAT, repr=False)

    @property
    def is_over(self) -> bool:
        return self.status not in ("pending", "running")


_RECORD = StoredFormat(RunRecord, FORMAT)


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.lock = path, path / "lock"

    @property
    def is_held(self) -> bool:
        return is_locked(self.lock)

    def read(self) -> RunRecord | None:
        with contextlib.suppress(OSError, DamagedError):
            return _RECORD.load((self.path / "run.json").read_bytes(), self.path)
        return None

    def require(self) -> RunRecord:
        if (record := self.read()) is None:
            raise NotFoundError("This run is no longer kept.", fix="Dagster's history has it.")
        return record

    def write(self, record: RunRecord) -> None:
        write_atomically(self.path / "run.json", json.dumps(asdict(record)))

    def end(self, record: RunRecord, status: RunStatus, last_words: str, result: Any = None) -> None:
        """Write the record last, so that whoever sees that the run is over finds the rest."""
        self.log(last_words, "error" if status == "failed" else "info")
        if result is not None:
            write_atomically(self.path / "result.json", json.dumps(result))
        record.status, record.ended_at = status, now()
        self.write(record)

    def result(self) -> Any:
        with contextlib.suppress(OSError, ValueError):
            return json.loads((self.path / "result.json").read_bytes())
        return None

    def log(self, message: str, level: str = "info") -> None:
        """Each entry starts a line of its own, so one that a kill cut short spoils no other."""
        with (self.path / "log.jsonl").open("a", encoding="utf-8") as file:
            file.write("\n" + json.dumps({"time": now(), "level": level, "message": message}))

    def lines(self) -> list[dict[str, str]]:
        found, path = [], self.path / "log.jsonl"
        for line in path.read_bytes().splitlines() if path.exists() else []:
            with contextlib.suppress(ValueError):
                found.append(json.loads(line))
        return found


class RunRecords:
    def __init__(self, workspace: WorkspaceFolder) -> None:
        self._path = workspace.state_dir / "server" / "runs"

    def folder(self, run_id: str) -> RunFolder:
        return RunFolder(self._path / run_id)

    def find(self, run_id: str) -> RunFolder | None:
        """Take an id from a client, which may be any text."""
        is_id = re.fullmatch(r"[0-9a-f-]{36}", run_id)
        return folder if is_id and (folder := self.folder(run_id)).read() else None

    def all(self) -> list[RunRecord]:
        """List the runs, newest first."""
        records = filter(None, (RunFolder(path).read() for path in self._path.glob("*")))
        return sorted(records, key=lambda record: record.created_at, reverse=True)

    def prune(self) -> None:
        for record in self.all()[KEPT_RUNS:]:
            if record.is_over:
                shutil.rmtree(self.folder(record.run_id).path, ignore_errors=True)
