"""What a runner's process is asked, and what it answers. Both are JSON."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from orchestration.core.stored import DamagedError, StoredFormat
from orchestration.errors import WeirError

FORMAT = 1
EXTRA = "weir_job"
"""The Pipes extra that holds the job's folder."""


@dataclass(frozen=True)
class Job:
    folder: Path
    """Holds the job, its inputs and its target. It is all that a launcher must share with the process."""
    name: str
    file: str
    source: str
    """The code to run. It is the file as it was when the transform was compiled."""
    function: str
    params: dict[str, Any]
    inputs: dict[str, dict[str, str]]
    """The columns of each input, by alias."""
    columns: dict[str, str] | None
    """The target's columns. A log-only run has none."""
    timeout_seconds: float
    files: list[str]

    @property
    def lock(self) -> Path:
        """weir holds this while it waits for the job."""
        return self.folder / "waiting.lock"

    @property
    def is_interrupted(self) -> bool:
        return (self.folder / "interrupted").exists() or not self.folder.exists()

    def interrupt(self) -> None:
        """Have its process stop, under any launcher."""
        (self.folder / "interrupted").touch()

    @property
    def target(self) -> Path:
        return self.folder / "target"

    @property
    def written(self) -> list[Path]:
        return sorted(self.target.glob("*.parquet"))

    def input(self, alias: str) -> Path:
        return self.folder / f"input_{list(self.inputs).index(alias)}.parquet"

    def save(self) -> None:
        self.target.mkdir()
        document = asdict(self) | {"format": FORMAT}
        del document["folder"]
        (self.folder / "job.json").write_text(json.dumps(document))

    @classmethod
    def load(cls, folder: Path) -> Self:
        path = folder / "job.json"
        try:
            return StoredFormat(cls, FORMAT).load(json.loads(path.read_bytes()) | {"folder": folder}, path)
        except (WeirError, DamagedError):
            raise WeirError(
                "The runner's process has another version of weir than the one that started it.",
                fix="Install the same version in the launcher's environment.",
            ) from None


@dataclass
class JobReport:
    """The last message of a job."""

    error: dict[str, str | None] | None = None
    """`cause`, `place` and `fix`."""
    metrics: dict[str, float | str | bool] = field(default_factory=dict)
    lineage: dict[str, list[list[str]]] = field(default_factory=dict)
    """For each column, its inputs as `[alias, column, subtype]`."""
    row_lineage: list[list[str]] | None = None
