"""What `weir suggest` finds."""

from dataclasses import dataclass, field

from orchestration.core.results import Result


@dataclass
class Suggestion:
    """A check that passes on today's data, and catches something that is missed now."""

    model: str
    """The model, seed or source that it is on."""
    file: str
    yaml: str
    """What to merge into the file."""
    catches: list[str]
    """The faults and the mutants, in words."""
    test: str
    """The generic test, or `unit_test`."""
    name: str
    """The unit test's name, or the column that a generic test is on."""
    why: str
    needs_review: bool
    """It is a unit test, which records what the model does today, right or wrong."""


@dataclass
class Gap:
    """A fault or a mutant that no check was found for."""

    model: str
    missed: str
    why: str


@dataclass
class Suggestions(Result):
    """The checks to add, and the gaps that they leave."""

    checks: list[Suggestion]
    gaps: list[Gap]
    score_before: float
    """The mutation score."""
    score_after: float
    """What it is with these checks."""
    blind_spots_before: int
    blind_spots_after: int
    written: list[str] = field(default_factory=list)
    """The files that were changed or made."""
    notices: list[str] = field(default_factory=list)
