"""Obstacles in a project, gathered so that all of them can be shown at once."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

from orchestration.errors import WeirError


@dataclass(frozen=True)
class Problem:
    model: str | None
    """None for one of the whole project."""
    cause: str
    fix: str | None
    blocking: bool
    place: str | None = None

    @classmethod
    def of(cls, model: str | None, error: WeirError) -> "Problem":
        return cls(model, error.cause, error.fix, True, error.place)


class Problems:
    def __init__(self) -> None:
        self.found: list[Problem] = []

    def add(self, problem: Problem) -> None:
        if problem not in self.found:
            self.found.append(problem)

    @contextlib.contextmanager
    def collecting(self, model: str | None) -> Iterator[None]:
        """Note a WeirError as a blocking problem, and go on after the block."""
        try:
            yield
        except WeirError as error:
            self.add(Problem.of(model, error))


def refuse_blocking(problems: list[Problem]) -> None:
    """Raise the first problem that blocks, and say if there are others."""
    if blocking := [problem for problem in problems if problem.blocking]:
        first, others = blocking[0], len(blocking) - 1
        more = f" `weir doctor` lists this and {others} more." if others else ""
        raise WeirError(first.cause, place=first.place, fix=f"{first.fix or ''}{more}".strip())
