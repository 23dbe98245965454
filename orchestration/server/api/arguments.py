"""What several routes take: names, a page of a list, and the options of a run."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

from fastapi import Depends, Path, Query, Request
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue

from orchestration.core.results import as_json
from orchestration.workspace import Workspace

MOST_ITEMS = 500
TRANSFORM_NAME = r"^[a-z][a-z0-9_]{0,99}$"
TARGET_NAME = r"^[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}$"
ONE_LINE = r"^[^\x00-\x1f]+$"

TransformName = Annotated[str, Path(max_length=100, pattern=ONE_LINE)]
Line = Annotated[str, Field(max_length=1000, pattern=ONE_LINE)]
Word = Annotated[str, Field(max_length=1000, pattern=r"^[^\x00-\x20-][^\x00-\x1f]*$")]
"""A text that dbt cannot take for a flag."""


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


def _opened(
    request: Request,
    target: Annotated[
        str | None, Query(pattern=TARGET_NAME, description="A target of the dbt profile.")
    ] = None,
) -> Workspace:
    """It is opened without `Workspace.open`, as this process does no work of its own on a workspace."""
    workspace: Workspace = request.app.state.workspace
    return replace(workspace, target=target, _remembered=None) if target else workspace


Opened = Annotated[Workspace, Depends(_opened)]


class _Paging:
    def __init__(
        self,
        limit: Annotated[int, Query(ge=1, le=MOST_ITEMS)] = 100,
        offset: Annotated[int, Query(ge=0, le=1_000_000)] = 0,
    ) -> None:
        self.limit, self.offset = limit, offset

    def of(self, items: Sequence[Any]) -> dict[str, Any]:
        end = self.offset + self.limit
        return {
            "items": [as_json(item) for item in items[self.offset : end]],
            "total": len(items),
            "limit": self.limit,
            "offset": self.offset,
            "next_offset": end if end < len(items) else None,
        }


Paging = Annotated[_Paging, Depends()]


def _without_jinja(variables: dict[str, JsonValue]) -> dict[str, JsonValue]:
    """dbt renders a variable's text, so a template in it could read any file or secret."""
    values: list[Any] = [variables]
    for value in values:
        if isinstance(value, dict | list):
            values += [*value, *value.values()] if isinstance(value, dict) else value
        elif isinstance(value, str) and any(start in value for start in ("{{", "{%", "{#")):
            raise ValueError(f"A variable may hold no Jinja, and {json.dumps(value[:40])} does")
    return variables


class RunOptions(Body):
    """The flags of `weir run`."""

    select: list[Word] | Word = Field(default=[], description="dbt selectors.")
    exclude: list[Word] | Word = []
    selector: Word | None = Field(default=None, description="A selector of selectors.yml.")
    period: Line | None = Field(default=None, examples=["2026-01..2026-06"])
    full: bool = Field(
        default=False, description="Rebuild what is selected, stale or not. With `period`, a backfill."
    )
    full_refresh: bool = False
    vars: Annotated[dict[str, JsonValue], AfterValidator(_without_jinja)] = {}
    accept: list[Line] | Line = Field(
        default=[], description="Checks to waive, each as `[MODEL.]CHECK[@PERIOD]`."
    )
    reason: Line | None = Field(default=None, description="Needed with `accept`.")
    threads: int | None = Field(default=None, ge=1, le=256)

    model_config = Body.model_config | {"json_schema_extra": {"examples": [{}]}}
