"""The files in the project's `lineage` folder, and what lineage takes from a table's `meta.weir`."""

from dataclasses import dataclass, field
from datetime import date
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from orchestration.config.settings import (
    ANY_CASE,
    DeclaredLineage,
    Level,
    OneOrList,
    Release,
    Subtypes,
    Text,
    TrimmedSettings,
)
from orchestration.config.validation import expects

FORMAT = 1


class TableSettings(TrimmedSettings):
    classification: Level = "public"
    release: Release | None = None
    lineage: DeclaredLineage | None = None
    columns: dict[str, Level] = Field(default_factory=dict)


class Audience(TrimmedSettings):
    description: str | None = None
    clearance: Annotated[Literal["public", "internal"], ANY_CASE] = "public"


class VersionedFile(TrimmedSettings):
    version: int = FORMAT


class Policy(VersionedFile):
    min_coverage: float | None = Field(default=None, ge=0, le=1)
    audiences: dict[str, Annotated[Audience, BeforeValidator(lambda value: value or {})]] = Field(
        default_factory=dict
    )


class Fixture(VersionedFile):
    field: Text
    reviewed_by: Text
    reaches: dict[str, Subtypes] = Field(default_factory=dict)
    does_not_reach: OneOrList[str] = Field(default_factory=list)


class Review(VersionedFile):
    kind: Annotated[Literal["masking", "unknown"], ANY_CASE]
    subject: Text
    covers: Text
    rule_version: str = ""
    by: Text
    on: Annotated[date | None, expects("a date, such as 2026-07-14")] = Field(default=None, alias="date")
    reason: Text
    clears: OneOrList[str] = Field(default_factory=list)


@dataclass
class Governance:
    """The `lineage` folder."""

    policy: Policy = field(default_factory=Policy)
    fixtures: dict[str, Fixture] = field(default_factory=dict)
    """By the name of its check."""
    reviews: list[Review] = field(default_factory=list)
