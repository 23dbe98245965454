"""What came of each mutant, and the latest results as the report reads them."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from orchestration.core import graph
from orchestration.core.folder import WorkspaceFolder
from orchestration.core.locks import locked
from orchestration.core.project import Node, Project
from orchestration.core.results import Result
from orchestration.core.storage import digest, write_atomically
from orchestration.core.stored import DamagedError, StoredFormat

Verdict = Literal["caught", "survived", "no_effect", "invalid"]
BUILD = "build"
"""Stands among the checks for a table that could not be built."""


@dataclass
class ColumnMove:
    """How one column of a served table would change. A restricted one has no sums and no example."""

    name: str
    changed_rows: int | None = None
    """Of the rows that are in both tables. None if the table has no key by which to pair them."""
    sum_before: int | float | None = None
    sum_after: int | float | None = None
    example: dict[str, Any] | None = None
    """One changed row: its `key`, and the value `before` and `after`."""

    def sentence(self) -> str:
        count = self.changed_rows
        text = f"{self.name} changes" + (f" in {_rows(count)}" if count else "")
        if self.sum_before != self.sum_after:
            text += f", and its sum goes from {_shown(self.sum_before)} to {_shown(self.sum_after)}"
        if self.example:
            key = ", ".join(f"{name} {_shown(value)}" for name, value in self.example["key"].items())
            change = f"{_shown(self.example['before'])} becomes {_shown(self.example['after'])}"
            text += f" ({key}: {change})" if key else f" ({change})"
        return text


@dataclass
class Move:
    """How one table would change."""

    model: str
    rows_before: int
    rows_after: int
    columns: list[ColumnMove] = field(default_factory=list)
    served: bool = True

    def sentences(self) -> list[str]:
        rows = f"it has {_rows(self.rows_after)} in place of {self.rows_before:,}"
        found = [rows] * (self.rows_before != self.rows_after) + [each.sentence() for each in self.columns]
        return found or ["it has other rows"]


def _rows(count: int) -> str:
    return f"{count:,} row{'s' * (count != 1)}"


def _shown(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.11g}"
    return "NULL" if value is None else str(value)


@dataclass
class MutantResult:
    """One planted defect, and what noticed it."""

    model: str
    defect: str
    line: int | None
    """In the model's own file. Where a macro wrote the SQL, it is the line of the call."""
    result: Verdict
    caught_by: list[str] = field(default_factory=list)
    """The checks that noticed, up to the first table at which dbt would stop."""
    kind: str = ""
    file: str = ""
    caught_at: str | None = None
    """The table of the first of those checks."""
    blocks: bool = False
    """False if they only warn."""
    why: str | None = None
    """Why it is invalid, or the error with which it stops the build."""
    changed: list[str] = field(default_factory=list)
    """The tables whose values differ, of those that were built."""
    moves: list[Move] = field(default_factory=list)
    """For a survivor, the served tables that would change. If none would, the last table that does."""

    def without_values(self) -> "MutantResult":
        """Leave out the sums, the examples and an engine's error, as a column may be restricted later."""
        moves = [
            replace(move, columns=[ColumnMove(column.name, column.changed_rows) for column in move.columns])
            for move in self.moves
        ]
        return replace(self, moves=moves, why=self.why and self.why.partition(": ")[0])


@dataclass
class LeftOut:
    """A model or a check that the score does not cover."""

    name: str
    why: str


@dataclass
class MutationRun(Result):
    """What came of planting defects in the selected models."""

    score: float
    """Caught, over caught and survived. It is 1 if there are none of either."""
    mutants: list[MutantResult]
    not_mutated: list[LeftOut]
    checks_not_counted: list[LeftOut]
    min_score: float | None = None

    @property
    def exit_status(self) -> int:
        return int(self.min_score is not None and self.score < self.min_score)


def score(mutants: Iterable[MutantResult]) -> float:
    results = [mutant.result for mutant in mutants]
    caught, survived = results.count("caught"), results.count("survived")
    return caught / (caught + survived) if survived else 1.0


@dataclass
class ModelMutants:
    """The latest results of one model."""

    model: str
    tables: list[str]
    """The model itself, or for an ephemeral one the tables that take it in."""
    rule: str
    """Its rule version, or a hash of those tables'."""
    guards: str
    """A hash of the rules of its readers and of the checks that can notice its defects."""
    ran_at: str
    mutants: list[MutantResult]

    def is_current(self, project: Project) -> bool:
        """Whether the code and the checks are still those that were tried. The data may have changed."""
        exists = all(name in project.nodes for name in self.tables)
        return exists and versions(project, self.tables) == (self.rule, self.guards)


def versions(project: Project, tables: list[str]) -> tuple[str, str]:
    """Give the `rule` and the `guards` of a model's results."""
    rules, reached = [project.nodes[name].rule for name in tables], graph.reach(project.children, tables)
    # dbt's tests of an ephemeral model are on the tables that it reads.
    near = reached.union(*(project.parents[name] for name in tables))
    checks = sorted(
        check.rule for check in project.checks if near.intersection([check.model, *check.parents])
    )
    readers = {name: _logic(project.nodes[name]) for name in reached}
    return rules[0] if len(rules) == 1 else digest(rules), digest(readers, checks)


def _logic(node: Node) -> list[object]:
    """A contract guards a table, and is no part of its rule."""
    return [node.rule, node.config.get("contract"), node.constraints]


@dataclass
class _Stored:
    models: list[ModelMutants]


_FORMAT = StoredFormat(_Stored, 1)


def load_mutants(workspace: WorkspaceFolder) -> list[ModelMutants]:
    """Read the latest results of each model."""
    path = workspace.state_dir / "mutants.json"
    try:
        return _FORMAT.load(path.read_bytes(), path).models
    except (OSError, DamagedError):
        return []


def save_mutants(workspace: WorkspaceFolder, models: list[ModelMutants], others: Iterable[str]) -> None:
    """Store these results. Earlier ones are kept only for the models named in `others`."""
    with locked(workspace.state_dir / "mutants.lock"):
        kept = set(others)
        earlier = [each for each in load_mutants(workspace) if each.model in kept]
        stored = [asdict(each) for each in sorted([*earlier, *models], key=lambda each: each.model)]
        document = {"format": _FORMAT.version, "models": stored}
        write_atomically(workspace.state_dir / "mutants.json", json.dumps(document))
