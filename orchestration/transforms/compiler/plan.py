"""What the compiler gives: named steps, and the rules that they check. It belongs to no engine."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlglot import exp

from orchestration.config.yaml import Place
from orchestration.core.checks import Severity
from orchestration.sql import types
from orchestration.sql.run_values import RUN_STARTED_AT as RUN_STARTED_AT  # patterns import it from here
from orchestration.sql.trees import Expr, Schema, identifier, render, select, sql

FAILED_RULES = "_failed_rules"
INVALID_VALUES = "_invalid_values"
LATE = "_late"
"""The column of a watermark table that marks a row which arrived behind the watermark."""

PREVIOUS = "weir_previous"
"""The given table that holds the target as the last run left it."""
OUTPUT = "weir_output"
"""The given table that dataset rules judge."""
VAULT = "weir_vault"
"""The given table that holds the vault as the last run left it."""
EXTERNAL_LOGIC = "weir_external_logic"
"""The function of a Python call that runs a contract's script, which it may do only if the user allows it."""
STORED = "stored"
"""In `ByKey.matches`, the name of the table's rows."""


def given_input(alias: str) -> str:
    return f"weir_input_{alias}"


def given_watermark(alias: str) -> str:
    return f"weir_watermark_{alias}"


def run_value(name: str) -> Expr:
    """A value that differs from run to run. Whatever executes the plan supplies it."""
    return types.cast(
        sql("getvariable($name)", name=name), "TIMESTAMP" if name == RUN_STARTED_AT else "VARCHAR"
    )


@dataclass(frozen=True)
class PythonCall:
    """A step that a Python function computes. It holds only JSON values."""

    pattern: str
    file: str
    function: str
    version: str
    """A hash of the file."""
    params: dict[str, Any]
    inputs: dict[str, str]
    """The step that stands behind each alias, such as `source`."""
    columns: Schema
    """What it must write."""
    timeout_seconds: float | None = None
    source: str = ""
    """The file's text, which is what runs."""
    files: list[str] = field(default_factory=list)
    """Other files that the result depends on."""
    container: dict[str, Any] | None = None
    """The `image` that it runs in, with `network`, `memory_mb`, `env` and `python`."""


@dataclass
class PlanStep:
    name: str
    columns: Schema
    body: exp.Query | PythonCall
    reads: list[str]
    """Earlier steps, and given tables."""
    place: Place
    shared: bool = False
    """Rows part ways here, so that storing it saves computing it twice."""

    @property
    def origin(self) -> str:
        """The step's name in a message, in the spec's terms."""
        found = re.search(r"step_(\d+)_(\w+?)(?:_checked|_valid|_finished)?$", self.name)
        return f"step {found[1]} (`{found[2]}`)" if found else f"the step `{self.name}`"


@dataclass(frozen=True)
class Rule:
    name: str
    severity: Severity
    description: str
    step: str | None = None
    """For a dataset rule, the step that gives one row of `passed` and `observed`."""


@dataclass(frozen=True)
class Appends:
    """A history pattern's promise that its query is the stored rows, `UNION ALL` the rows to add."""


@dataclass(frozen=True)
class ByKey:
    """A history pattern's promise that it treats each key by itself, and changes nothing if no row arrives."""

    keys: list[str]
    compared: list[str]
    """An arriving row changes nothing if a stored row has the same values in these columns, and `matches` it."""
    matches: Expr | None = None
    identity: Sequence[str] = ()
    """With the keys, these columns tell stored rows apart."""
    members: Expr | None = None
    """False for a constant row that the pattern adds by itself."""


@dataclass
class Plan:
    steps: dict[str, PlanStep]
    given: dict[str, Schema]
    """The tables that whatever executes the plan must supply."""
    accepted: str
    target: str
    """The table as materialized: `accepted`, or its merger with `PREVIOUS`."""
    quarantined: str | None
    warned: str | None
    row_rules: list[Rule]
    dataset_rules: list[Rule]
    watermarks: dict[str, str] = field(default_factory=dict)
    """For each input that is read by delta, the step that gives its next watermark table."""
    history: Appends | ByKey | None = None
    """How the rows that a run changes can be found, if the history pattern says."""
    reads_date: bool = False
    """The result depends on the day of the run."""
    notes: list[str] = field(default_factory=list)
    vault: str | None = None
    """The step that lists each token with the value that it stands for."""
    restricted: list[str] = field(default_factory=list)
    """The columns, beyond the model's own, that share values with a masked field."""

    def needs(self, names: Iterable[str], stored: Collection[str] = ()) -> list[str]:
        """These steps and all that they read, in order. What a stored step reads is not needed."""
        wanted = set(names)
        for step in reversed(self.steps.values()):
            if step.name in wanted and step.name not in stored:
                wanted.update(step.reads)
        return [name for name in (*self.given, *self.steps) if name in wanted]

    def query(self, name: str, stored: Collection[str] = ()) -> exp.Select:
        """One query for a step, with a CTE for each step before it. Stored steps are read as tables."""
        query = select(self.steps[name].columns, name)
        ctes = [
            exp.CTE(this=step.body.copy(), alias=exp.TableAlias(this=identifier(step.name)))
            for step in map(self.steps.get, self.needs([name], stored))
            if step and step.name not in stored and isinstance(step.body, exp.Query)
        ]
        if ctes:
            query.set("with_", exp.With(expressions=ctes))
        return query

    def as_text(self) -> dict[str, str]:
        """The SQL of each table that the plan gives. The step of a Python pattern appears as a table."""
        return {label: render(self.query(step, self.python_steps)) for label, step in self.tables.items()}

    @property
    def tables(self) -> dict[str, str]:
        """The step behind each table that the plan gives."""
        tables = {"accepted": self.accepted, "quarantined": self.quarantined, "target": self.target}
        return {label: step for label, step in tables.items() if step}

    @property
    def python_steps(self) -> list[str]:
        return [step.name for step in self.steps.values() if isinstance(step.body, PythonCall)]
