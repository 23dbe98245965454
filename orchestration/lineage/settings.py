"""What users write: `meta.weir` of tables and columns, and the files in the project's `lineage` folder."""

from dataclasses import dataclass, field
from datetime import date
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from orchestration.errors import did_you_mean
from orchestration.lineage.edges import SUBTYPES

FORMAT = 1


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _subtype(value: Any) -> str:
    if str(value).upper() not in SUBTYPES:
        raise ValueError(f"'{value}' is not an edge subtype. {did_you_mean(str(value), SUBTYPES)}")
    return str(value).upper()


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Names = Annotated[list[str], BeforeValidator(_listed)]
Subtypes = Annotated[list[Annotated[str, BeforeValidator(_subtype)]], BeforeValidator(_listed)]
Level = Annotated[Literal["public", "internal", "restricted"], BeforeValidator(_lower)]
Text = Annotated[str, Field(min_length=1)]


class Spec(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, coerce_numbers_to_str=True)


class SmallGroups(Spec):
    count: Text
    k: int = Field(ge=2)
    action: Literal["block", "suppress"] = "block"
    keys: Names = []


class Release(Spec):
    audiences: Names = Field(min_length=1)
    access: dict[str, Names] = {}
    small_groups: SmallGroups | None = None


class Declared(Spec):
    columns: dict[str, dict[str, Subtypes]] = Field(min_length=1)
    rows: dict[str, Subtypes] | None = None


class TableSettings(Spec):
    classification: Level = "public"
    release: Release | None = None
    lineage: Declared | None = None
    columns: dict[str, Level] = {}


class Audience(Spec):
    description: str = ""
    clearance: Annotated[Literal["public", "internal"], BeforeValidator(_lower)] = "public"


class File(Spec):
    version: int = FORMAT


class Policy(File):
    min_coverage: float | None = Field(default=None, ge=0, le=1)
    audiences: dict[str, Annotated[Audience, BeforeValidator(lambda value: value or {})]] = {}


class Fixture(File):
    field: Text
    reviewed_by: Text
    reaches: dict[str, Subtypes] = {}
    does_not_reach: Names = []


class Review(File):
    kind: Annotated[Literal["masking", "unknown"], BeforeValidator(_lower)]
    subject: Text
    covers: Text
    rule_version: str = ""
    by: Text
    on: date | None = Field(default=None, alias="date")
    reason: Text
    clears: Names = []


@dataclass
class Governance:
    """The `lineage` folder."""

    policy: Policy = field(default_factory=Policy)
    fixtures: dict[str, Fixture] = field(default_factory=dict)
    """By the name of its check."""
    reviews: list[Review] = field(default_factory=list)
