"""What a pattern declares about itself."""

import inspect
import typing
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from orchestration.engines.choose import CLUSTERS, ENGINES
from orchestration.transforms.spec.base import Keys

Runtime = Literal["sql", "python"]


class Parameters(Keys):
    """A pattern's parameters. Give each a `description`: the reference and the JSON Schema show it."""


@dataclass(frozen=True)
class Output:
    """A pattern's output contract. The compiler holds it to `keeps_columns`, and its examples to `rows`."""

    description: str
    rows: Literal["same", "fewer", "more", "any"] = "same"
    """How many rows it gives for those that it takes, not counting the ones that it rejects."""
    keeps_columns: bool = True


@dataclass(frozen=True)
class Pattern:
    """A step that specs can name. `pattern` makes one, and explains its fields."""

    build: Callable[[Any, Any], Any]
    params: type[Parameters]
    version: int
    output: Output
    runtime: Runtime = "sql"
    engines: tuple[str, ...] = (*ENGINES, *CLUSTERS)
    carries_rejected: bool = False
    history: bool = False
    reads_source: bool = True
    shorthand: str | None = None

    @property
    def file(self) -> Path:
        return Path(self.build.__code__.co_filename)

    @property
    def id(self) -> str:
        return self.file.parent.name

    @property
    def family(self) -> str:
        return self.file.parent.parent.name

    @property
    def description(self) -> str:
        return inspect.getdoc(self.build) or ""

    @property
    def summary(self) -> str:
        return self.description.partition("\n")[0]


def pattern(
    *,
    version: int,
    output: Output,
    runtime: Runtime = "sql",
    engines: tuple[str, ...] = (*ENGINES, *CLUSTERS),
    carries_rejected: bool = False,
    history: bool = False,
    reads_source: bool = True,
    shorthand: str | None = None,
) -> Callable[[Callable[[Any, Any], Any]], Pattern]:
    """Make `build(step: Step, params: Params)` the pattern of its folder. Its docstring is the manual.

    `version` rises whenever the same parameters would give other rows.
    `runtime` is `sql`, or `python` for one that returns `step.python(...)`.
    `engines` leaves out one on which its rows would differ. SQL that an engine can't run is refused anyway.
    `carries_rejected` promises a plain SELECT from `source` in which rows that an earlier step rejected
    (`step.rejected`) are kept, and affect no other row. They then collect the later rules that they fail.
    `history` makes it a materialization: a spec's last step, which reads `step.previous()`.
    `reads_source=False` lets it be the first step of a spec that has no input.
    `shorthand` names the parameter that may be written alone, as `filter: amount > 0`.
    """

    def define(build: Callable[[Any, Any], Any]) -> Pattern:
        params = typing.get_type_hints(build)["params"]
        return Pattern(
            build,
            params,
            version,
            output,
            runtime,
            engines,
            carries_rejected,
            history,
            reads_source,
            shorthand,
        )

    return define
