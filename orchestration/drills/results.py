"""What a drill is asked and what it finds, and the latest findings as the report reads them."""

import json
from dataclasses import asdict, dataclass, field, replace
from operator import attrgetter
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
    gentle: bool = False
    """Also look for the smallest size at which each fault is caught."""
    every_source: bool = False

    @property
    def is_about_one_table(self) -> bool:
        about = (self.period, self.key, self.measure, self.group, self.group_value, self.model_measure)
        return any((self.source, self.model, *about))


@dataclass
class Smallest:
    """The sizes between which a fault starts to be caught."""

    summary: str
    unit: str
    """What a size is: a `share` of the drilled rows, or a `factor`."""
    passes: float | None
    """The largest size that was tried and not caught."""
    caught: float | None
    """The smallest size that was tried and caught."""
    caught_by: list[str]
    """The checks that noticed that size, each as `model.check`."""
    blocked: bool
    """Whether that size stops the run, and does not only warn."""
    changed_outputs: list[str]
    """The outputs that the size which passes would change."""
    trials: int
    """How many more sizes were built and checked."""


@dataclass
class Drill:
    """One injected fault, and what noticed it."""

    name: str
    source: str | None
    """As `--source` takes it. None for a rule drill on a model that reads no source."""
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
    table: str | None = None
    """The source's name in the graph, which for a landing table starts with `landing.`."""
    model: str | None = None
    """The model that a rule drill changed."""
    smallest: Smallest | None = None
    """What a gentle drill found, for a fault that has a size."""
    drift_learning: bool = False
    """The table's `drift` check had too little history to judge the rows that have the fault."""

    @property
    def verdict(self) -> str:
        if self.skipped or self.blind_spot:
            return "skipped" if self.skipped else "BLIND SPOT"
        return "blocked" if self.blocked else "warned" if self.caught else "harmless"


@dataclass
class DrilledSource:
    """A source or a seed, and what was chosen to corrupt in it."""

    source: str
    kind: str
    """`landing`, `seed`, `stored` for a table of the target's own database, or `external`."""
    period: str | None = None
    chosen: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Each choice's `value`, and `from` where: `flag`, `meta` or `inferred`."""


@dataclass
class DrillRun(Result):
    """What came of the drills. `source`, `period` and `chosen` are those of the main source."""

    source: str | None
    period: str | None
    chosen: dict[str, dict[str, Any]]
    drills: list[Drill]
    """Of every source that was drilled. The main source's come last."""
    sources: list[DrilledSource] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    @property
    def exit_status(self) -> int:
        return int(any(drill.blind_spot for drill in self.drills))


@dataclass
class _StoredDrills:
    drills: list[Drill]


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 1 knew only landing tables."""
    return stored | {"drills": [each | {"table": f"landing.{each['source']}"} for each in stored["drills"]]}


_FORMAT = StoredFormat(_StoredDrills, 2, {1: _from_format_1})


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


def save_drills(workspace: WorkspaceFolder, drills: list[Drill], *, is_complete: bool = False) -> None:
    """Store these results in place of the earlier ones of the same drills, or if `is_complete` of all."""

    def replaces(new: Drill, old: Drill) -> bool:
        return new.name == old.name and bool(new.table == old.table or (new.model and new.model == old.model))

    def with_smallest(new: Drill, earlier: list[Drill]) -> Drill:
        """A plain drill keeps what a gentle one found, as long as the code and the outcome are the same."""
        outcome = attrgetter("table", "name", "period", "fault", "verdict", "project_version")
        same = (old.smallest for old in earlier if outcome(old) == outcome(new))
        return replace(new, smallest=new.smallest or next(same, None))

    with locked(workspace.state_dir / "drills.lock"):
        earlier = load_drills(workspace)
        kept = [old for old in earlier if not is_complete and not any(replaces(new, old) for new in drills)]
        kept += [with_smallest(new, earlier) for new in drills]
        order = {name: place for place, name in enumerate(DRILLS)}
        kept.sort(key=lambda drill: (drill.source is None, drill.table or "", order.get(drill.name, 0)))
        document = {"format": _FORMAT.version, "drills": list(map(asdict, kept))}
        write_atomically(workspace.state_dir / "drills.json", json.dumps(document))
