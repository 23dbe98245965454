"""What a runner's process is asked, and what it answers. Both are JSON."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from orchestration.errors import WeirError

FORMAT = 2
"""2 added `container`. A job without one is saved as 1, which an older weir can still run."""
EXTRA = "weir_job"
"""The Pipes extra that holds the job's folder."""
VARIABLES = "weir_variables"
"""The Pipes extra that names the variables which the launcher adds, for a container to get too."""


@dataclass(frozen=True)
class Container:
    """The container that a job runs in: the step's keys, and what its `image` stood for when the job was made."""

    image: str
    network: bool | Literal["host"]
    memory_mb: int
    env: list[str]
    python: str
    engine: str
    """The path of `podman` or `docker`."""
    digest: str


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
    container: Container | None = None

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
        document = asdict(self) | {"format": FORMAT if self.container else 1}
        del document["folder"]
        (self.folder / "job.json").write_text(json.dumps(document))

    @classmethod
    def load(cls, folder: Path) -> "Job":
        # A container has this module and not that one.
        from orchestration.core.stored import DamagedError, StoredFormat

        path, stored = folder / "job.json", StoredFormat(cls, FORMAT, {1: dict})
        try:
            return stored.load(json.loads(path.read_bytes()) | {"folder": folder}, path)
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
