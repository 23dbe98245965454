"""What a drill is asked and what it finds, and the latest findings as the report reads them."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from orchestration.core.folder import WorkspaceFolder
from orchestration.core.locks import locked
from orchestration.core.results import Result
from orchestration.core.storage import write_atomically
from orchestration.core.stored import DamagedError, StoredFormat
from orchestration.drills.catalog import DRILLS


@dataclass
class DrillRequest:
    """Which drills to run, and on what. What is left out comes from the source's `meta.weir`, or is inferred."""

    names: list[str] = field(default_factory=list)
    source: str | None = None
    period: str | None = None
    key: list[str] = field(default_factory=list)
    measure: str | None = None
    group: str | None = None
    group_value: str | None = None
    model: str | None = None
    model_measure: str | None = None


@dataclass
class Drill:
    """One injected fault, and what noticed it."""

    name: str
    source: str
    period: str | None
    """None for a table without periods, and for a rule drill, which affects them all."""
    fault: str = ""
    skipped: str | None = None
    """Why the fault could not be injected."""
    rows_affected: int = 0
    caught: bool = False
    input_checks: list[str] = field(default_factory=list)
    output_checks: list[str] = field(default_factory=list)
    unit_tests: list[str] = field(default_factory=list)
    findings: list[dict[str, Any]] = field(default_factory=list)
    """For each check that noticed: `check`, `model`, `kind`, `severity`, `periods` and `rows`."""
    build_error: str | None = None
    """Landing or a model failed on the fault. That stops a run, so it counts as caught."""
    first_caught_at: str | None = None
    blocked: bool = False
    serving_changed: bool = False
    changed_outputs: list[str] = field(default_factory=list)
    """The models whose values would change, of those that serve, that nothing reads, or that were mutated."""
    rows: dict[str, int] = field(default_factory=dict)
    """Each affected table's row count under the fault."""
    blind_spot: bool = False
    advice: dict[str, str] | None = None
    """For a blind spot: `why`, the `file` to edit, and the `yaml` to add."""
    ran_at: str = ""
    project_version: str = ""

    @property
    def verdict(self) -> str:
        if self.skipped or self.blind_spot:
            return "skipped" if self.skipped else "BLIND SPOT"
        return "blocked" if self.blocked else "warned" if self.caught else "harmless"


@dataclass
class DrillRun(Result):
    """What came of drilling one source."""

    source: str
    period: str | None
    chosen: dict[str, dict[str, Any]]
    """Each choice's `value`, and `from` where: `flag`, `meta` or `inferred`."""
    drills: list[Drill]

    @property
    def exit_status(self) -> int:
        return int(any(drill.blind_spot for drill in self.drills))


@dataclass
class _StoredDrills:
    drills: list[Drill]


_FORMAT = StoredFormat(_StoredDrills, 1)


def matrix_columns(drills: list[Drill]) -> list[tuple[str, str]]:
    """List the model and name of each check that noticed a fault: input checks, output checks, unit tests."""
    order = {"input": 0, "unit": 2}
    findings = sorted((f for drill in drills for f in drill.findings), key=lambda f: order.get(f["kind"], 1))
    return list(dict.fromkeys((finding["model"], finding["check"]) for finding in findings))


def load_drills(workspace: WorkspaceFolder) -> list[Drill]:
    """Read the latest result of each drill on each source."""
    path = workspace.state_dir / "drills.json"
    try:
        return _FORMAT.load(path.read_bytes(), path).drills
    except (OSError, DamagedError):
        return []


def save_drills(workspace: WorkspaceFolder, drills: list[Drill]) -> None:
    with locked(workspace.state_dir / "drills.lock"):
        latest = {(drill.source, drill.name): drill for drill in [*load_drills(workspace), *drills]}
        order = {name: place for place, name in enumerate(DRILLS)}
        kept = [asdict(latest[key]) for key in sorted(latest, key=lambda key: (key[0], order.get(key[1], 0)))]
        write_atomically(
            workspace.state_dir / "drills.json", json.dumps({"format": _FORMAT.version, "drills": kept})
        )
