"""What `weir transform suggest` and its parts return."""

from dataclasses import dataclass, field
from typing import Any

from orchestration.core.results import Result
from orchestration.transforms.suggest.mappings import FieldMapping, Join
from orchestration.transforms.suggest.propose import Alternative


@dataclass
class InputField(Result):
    """A column of the inputs, or a member of a nested one."""

    name: str
    """As mappings call it: with the prefix of its join, and a member by its path."""
    input: str
    type: str
    description: str
    restricted: bool
    samples: list[Any]
    """A few distinct values. Those of a restricted field are `***`."""
    expression: str
    """SQL that reads it."""


@dataclass
class InputFields(Result):
    """The fields of some inputs, once they are joined."""

    inputs: dict[str, str]
    """By alias, the table or file."""
    joins: list[Join]
    fields: list[InputField]
    notes: list[str]


@dataclass
class TargetField(Result):
    """A field of the target."""

    name: str
    type: str
    description: str
    required: bool
    options: list[Any]
    """The only values that it accepts, if it lists them."""
    samples: list[Any]
    alternatives: list[Alternative]


@dataclass
class TrialError(Result):
    """Why a draft could not be compiled or run."""

    cause: str
    place: str | None
    fix: str | None


@dataclass
class Trial(Result):
    """What a draft made of the first input's first rows."""

    rows_accepted: int = 0
    rows_quarantined: int = 0
    failed_rules: dict[str, int] = field(default_factory=dict)
    columns: list[str] = field(default_factory=list)
    rows: list[dict[str, Any]] = field(default_factory=list)
    """The first accepted rows. What may come from a restricted column is `***`."""
    quarantined: list[dict[str, Any]] = field(default_factory=list)
    """The first rejected rows, with `_failed_rules` and `_invalid_values`."""
    error: TrialError | None = None


@dataclass
class MappedDraft(Result):
    """A draft spec, with its mappings and its trial."""

    name: str
    mappings: list[FieldMapping]
    unmapped: list[str]
    joins: list[Join]
    trial: Trial
    spec: str
    """The YAML."""
    file: str | None
    """Where it was written, if it was."""
    notes: list[str]


@dataclass
class SuggestedDraft(MappedDraft):
    """A draft of suggested mappings, and what else might fill each field."""

    fields: list[TargetField]
    model: str | None
    """The embedding model that was used, if any."""
